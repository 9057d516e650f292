"""Every test runs on each build of the command line, in an empty folder of its own."""

import sys
from pathlib import Path

import pytest
from harness import ROOT, Weft

WASMTIME: list[str | Path] = [sys.executable, ROOT / "tests/support/run_wasmtime.py", "--dir=."]
COMMANDS: dict[str, list[str | Path]] = {
    "native": [ROOT / "build/debug/weft"],
    "wasmtime": [*WASMTIME, ROOT / "dist/weft-cli.wasm"],
    "npx": ["node", ROOT / "wasi/weft.mjs"],
}


@pytest.fixture(autouse=True)
def working_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    folder = tmp_path / "work"
    folder.mkdir()
    monkeypatch.chdir(folder)


@pytest.fixture(params=COMMANDS)
def weft(request: pytest.FixtureRequest) -> Weft:
    """Narrow it with `only`."""
    return Weft(COMMANDS[request.param])
