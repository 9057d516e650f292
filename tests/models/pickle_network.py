"""Saves a model's PyTorch module and one case's inputs, for convert_litert.py to read."""

import argparse
from pathlib import Path

import torch
from catalogue import embedding, vision
from catalogue.suite import read_cases

NETWORKS = {
    "minilm": embedding.minilm_network,
    "mobilenetv2": vision.mobilenetv2_network,
    "resnet50": vision.resnet50_network,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder of a prepared model")
    parser.add_argument("pickle", type=Path)
    parser.add_argument("case", nargs="?", help="the first, if left out")
    arguments = parser.parse_args()
    cases = read_cases(arguments.folder)
    feeds = cases[arguments.case or next(iter(cases))]
    inputs = [torch.tensor(array) for array in feeds.values()]
    torch.save((NETWORKS[arguments.folder.name]().eval(), inputs), arguments.pickle)


if __name__ == "__main__":
    main()
