"""Every test runs on each form of the command line, in an empty folder of its own."""

import sys
from collections.abc import Callable
from pathlib import Path

import pytest
from harness import ROOT, Weft, node24

WASMTIME: list[str | Path] = [sys.executable, ROOT / "tests/support/run_wasmtime.py", "--dir=."]
COMMANDS: dict[str, Callable[[], list[str | Path]]] = {
    "native": lambda: [ROOT / "build/debug/weft"],
    "wasmtime": lambda: [*WASMTIME, ROOT / "dist/weft-cli.wasm"],
    "npx": lambda: ["node", ROOT / "wasi/weft.mjs"],
    # These differ from the others only in their kernels, so a test has to ask for them.
    "wasmtime-plain": lambda: [*WASMTIME, ROOT / "dist/weft-cli-plain.wasm"],
    "npx-24": lambda: [node24(), ROOT / "wasi/weft.mjs"],
}


@pytest.fixture(autouse=True)
def working_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    folder = tmp_path / "work"
    folder.mkdir()
    monkeypatch.chdir(folder)


@pytest.fixture(params=["native", "wasmtime", "npx"])
def weft(request: pytest.FixtureRequest) -> Weft:
    """Choose others with `only`."""
    return Weft(COMMANDS[request.param]())
