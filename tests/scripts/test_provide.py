"""The cache of toolchains, with a stand-in installer that notes each time that it runs."""

import importlib.util
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pytest

SCRIPT = Path(__file__).resolve().parents[2] / "scripts/toolchain/provide.py"


@pytest.fixture
def module(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Any:
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    Path("tool.txt").write_text("tool=1\n")
    spec = importlib.util.spec_from_file_location("provide", SCRIPT)
    assert spec and spec.loader
    loaded = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(loaded)
    return loaded


def install(module: Any, file_name: str, status: int = 0) -> Path:
    code = (
        "import pathlib, sys; folder = pathlib.Path(sys.argv[1]); folder.mkdir();"
        f"(folder / '{file_name}').touch(); open('log', 'a').write('x'); sys.exit({status})"
    )
    return Path(module.provide(Path("tool.txt"), lambda to: [[sys.executable, "-c", code, to]]))


def test_concurrent_callers_install_once(module: Any) -> None:
    with ThreadPoolExecutor(4) as pool:
        folders = set(pool.map(lambda _: install(module, "program"), range(4)))
    assert [(folder / "program").exists() for folder in folders] == [True]
    assert Path("log").read_text() == "x"


def test_an_unfinished_install_is_thrown_away(module: Any) -> None:
    with pytest.raises(subprocess.CalledProcessError):
        install(module, "half", status=1)
    folder = install(module, "program")
    assert (folder / "program").exists()
    assert not (folder / "half").exists()


def test_a_new_pin_installs_again_and_a_comment_does_not(module: Any) -> None:
    first = install(module, "program")
    Path("tool.txt").write_text("# A reason.\ntool=1\n")
    assert install(module, "program") == first
    Path("tool.txt").write_text("tool=2\n")
    assert install(module, "program") != first
    assert Path("log").read_text() == "xx"
