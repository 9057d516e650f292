"""Installs a pinned set of packages into the user's cache folder, once, and prints where it is.

    provide.py conda FILE    conda-forge packages, one to a line
    provide.py pip FILE      a Python environment from a requirements file

A folder is named after the file's contents, so a changed pin gets a new folder and checkouts with
different pins live side by side. Only the standard library is used here.
"""

from __future__ import annotations

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

HERE = Path(__file__).resolve().parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "weft"

Commands = list[list["str | Path"]]


def pins_in(file: Path) -> list[str]:
    lines = (line.strip() for line in file.read_text().splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def provide(file: Path, commands_for: Callable[[Path], Commands]) -> Path:
    """Returns the folder for `file`, first running the commands that fill it if need be."""
    pins = pins_in(file)
    digest = hashlib.sha256("\n".join(pins).encode()).hexdigest()[:10]
    folder = CACHE / f"{file.stem}-{digest}"
    # Environments cannot be moved, so they are built in place and marked when whole.
    marker = folder / ".complete"
    if marker.exists():
        return folder

    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{folder.name}.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print(f"Waiting for another process to install {folder}", file=sys.stderr)
            fcntl.flock(lock, fcntl.LOCK_EX)
        if not marker.exists():
            commands = commands_for(folder)
            print(f"Fetching {', '.join(pins)}\n    into {folder}", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            for command in commands:
                # The installer shares the lock, in case it outlives this process.
                subprocess.run(command, check=True, stdout=sys.stderr, pass_fds=[lock.fileno()])
            marker.touch()
    return folder


def pip_commands(python: str | Path, file: Path, folder: Path) -> Commands:
    install = ["-m", "pip", "install", "--disable-pip-version-check", "--no-compile"]
    return [[python, "-m", "venv", folder], [folder / "bin/python", *install, "-r", file]]


def provide_conda(file: Path) -> Path:
    def commands(folder: Path) -> Commands:
        pins = HERE / "pip/installer.txt"
        installer = provide(pins, lambda venv: pip_commands(sys.executable, pins, venv))
        script = HERE / "install_conda.py"
        return [[installer / "bin/python", script, CACHE / "downloads", folder, *pins_in(file)]]

    return provide(file, commands)


def provide_pip(file: Path) -> Path:
    def commands(folder: Path) -> Commands:
        # Pinned wheels exist for some versions of Python only, so the interpreter is pinned too.
        python = provide_conda(HERE / "conda/python.txt") / "bin/python"
        return pip_commands(python, file, folder)

    return provide(file, commands)


def main() -> None:
    providers = {"conda": provide_conda, "pip": provide_pip}
    if len(sys.argv) != 3 or sys.argv[1] not in providers:
        sys.exit(__doc__)
    try:
        print(providers[sys.argv[1]](Path(sys.argv[2])))
    except subprocess.CalledProcessError:
        sys.exit("The installation failed, as shown above. Run the command again to retry it.")


if __name__ == "__main__":
    main()
