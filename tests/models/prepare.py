"""Builds the named models of the catalogue, with their reference outputs, in a folder."""

import argparse
import logging
from pathlib import Path

from catalogue import RECIPES, ensure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="the folder that receives one folder per model")
    parser.add_argument("names", nargs="+", choices=RECIPES, metavar="name")
    arguments = parser.parse_args()
    # Otherwise onnxruntime's quantizers turn on every library's progress notes.
    logging.basicConfig(level=logging.WARNING)
    for name in arguments.names:
        ensure(arguments.root / name)


if __name__ == "__main__":
    main()
