"""What differs between the forms of the command: their SIMD and their threads."""

import json
import os
import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import wasmtime
from harness import IO_ERROR, ROOT, Weft, node24, only, port, save_adder, save_model
from onnx import helper

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux")


def placement(weft: Weft, *options: str) -> tuple[int, bool]:
    report: Any = json.loads(weft("bench", "model.onnx", "--runs=1", "--json", *options))
    return report["threads"], report["pinned"]


def product(weft: Weft, *options: str) -> bytes:
    """The checked bits of a product that is large enough to share between threads."""
    matrix = np.random.default_rng(1).random((300, 300), np.float32)
    np.save("x.npy", matrix)
    x, y = (port(name, np.float32, matrix.shape) for name in "xy")
    save_model([helper.make_node("MatMul", ["x", "x"], ["y"])], [x], [y])
    weft("run", "model.onnx", "--input=x=x.npy", "--output-dir=out", *options)
    np.testing.assert_allclose(np.load("out/y.npy"), matrix @ matrix, rtol=1e-5)
    return Path("out/y.npy").read_bytes()


def package_without(name: str) -> Path:
    """The script of `npx weft`, in a copy of the package that lacks one file."""
    shutil.copytree(ROOT / "dist/node", "copy/dist/node")
    Path("copy/dist/node", name).unlink()
    Path("copy/wasi").mkdir()
    return Path(shutil.copy(ROOT / "wasi/weft.mjs", "copy/wasi"))


@only("native", "wasmtime", "wasmtime-plain", "npx", "npx-24")
def test_any_number_of_threads_gives_the_same_bits(weft: Weft) -> None:
    assert product(weft, "--threads=1") == product(weft, "--threads=3")


def test_wide_vectors_give_the_same_bits() -> None:
    script = ROOT / "wasi/weft.mjs"
    wide = Weft([node24(), "--experimental-wasm-revectorize", "--no-liftoff", script])
    assert product(wide, "--threads=2") == product(Weft([node24(), script]))


@only("native")
@on_linux
def test_threads_and_affinity(weft: Weft) -> None:
    save_adder()
    cores = sorted(os.sched_getaffinity(0))
    assert placement(weft, "--threads=3")[0] == 3
    assert placement(weft, "--affinity=none") == (min(len(cores), 64), False)
    assert placement(weft, "--affinity", ",".join(map(str, cores[:2]))) == (len(cores[:2]), True)


@only("npx")
@on_linux
@pytest.mark.parametrize(
    "options",
    [
        "",
        "--affinity=none",
        "--affinity=higher",
        "--affinity=middle",
        "--affinity=none --threads=5",
    ],
)
def test_node_has_as_many_threads_as_the_native_command(weft: Weft, options: str) -> None:
    save_adder()
    native_count, _ = placement(Weft([ROOT / "build/debug/weft"]), *options.split())
    assert placement(weft, *options.split()) == (native_count, False)


@only("npx")
def test_node_counts_a_list_of_cores(weft: Weft) -> None:
    save_adder()
    assert placement(weft, "--affinity=0,2,5,2") == (3, False)


@only("wasmtime")
def test_wasi_has_one_thread(weft: Weft) -> None:
    save_adder()
    assert placement(weft, "--threads=3", "--affinity=higher") == (1, False)


def test_a_worker_that_cannot_start_is_reported_and_its_work_is_done() -> None:
    weft = Weft(["node", package_without("weft-pool.cjs")])
    alone = product(weft, "--threads=1")
    words = ["run", "model.onnx", "--input=x=x.npy", "--output-dir=again", "--threads=3"]
    assert weft.call(words, 0).stderr.startswith("weft: a worker could not start")
    assert Path("again/y.npy").read_bytes() == alone


def test_a_node_with_relaxed_simd_needs_no_plain_binary() -> None:
    product(Weft([node24(), package_without("weft-command.wasm")]))


def test_only_the_plain_wasi_binary_does_without_relaxed_simd() -> None:
    config = wasmtime.Config()
    config.wasm_relaxed_simd = False
    engine = wasmtime.Engine(config)
    wasmtime.Module.validate(engine, (ROOT / "dist/weft-cli-plain.wasm").read_bytes())
    with pytest.raises(wasmtime.WasmtimeError, match="relaxed SIMD"):
        wasmtime.Module.validate(engine, (ROOT / "dist/weft-cli.wasm").read_bytes())


@only("npx")
@on_linux
def test_a_command_line_may_be_longer_than_the_stack(weft: Weft) -> None:
    inputs = [f"--input={index}={'x' * 100_000}" for index in range(12)]
    assert "missing.onnx" in weft.fails(IO_ERROR, "run", "missing.onnx", *inputs)
