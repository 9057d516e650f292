import json
import os
import pty
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from harness import (
    ADD,
    DIGITS,
    INVALID,
    IO_ERROR,
    UNSUPPORTED,
    Weft,
    only,
    port,
    save_adder,
    save_identities,
    save_model,
)
from onnx import TensorProto, helper, numpy_helper


def files_in(folder: str) -> list[str]:
    return sorted(path.name for path in Path(folder).iterdir())


@pytest.mark.parametrize("options", [[], ["--disable-passes=all"], ["--affinity=none"]])
def test_a_trained_model_agrees_with_onnxruntime(weft: Weft, options: list[str]) -> None:
    image = np.random.default_rng(2).random((3, 1, 28, 28), np.float32)
    np.save("image.npy", image)
    # Its weights go to a file of their own, which must be found beside the model.
    Path("models").mkdir()
    onnx.save(onnx.load(DIGITS), "models/digits.onnx", save_as_external_data=True, location="data")
    weft("run", "models/digits.onnx", "--input=image=image.npy", "--output-dir=a/b/", *options)
    (expected,) = onnxruntime.InferenceSession(DIGITS).run(None, {"image": image})
    np.testing.assert_allclose(np.load("a/b/probabilities.npy"), expected, atol=1e-5)


def test_outputs_are_summarized_without_a_folder(weft: Weft) -> None:
    save_adder()
    assert weft(*ADD) == (
        "sum: float32 [2,3], min -4, max 33 at 2, mean 12.0833\n  11 22 33 4 -4 6.5\n"
    )


def test_a_profile_names_each_node(weft: Weft) -> None:
    save_adder()
    weft(*ADD, "--profile", "trace.json")
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    assert [event["args"]["op_name"] for event in events if event["name"] == "adder"] == ["Add"]


def test_bad_feeds_name_their_cause(weft: Weft) -> None:
    save_adder()
    assert "'b'" in weft.fails(INVALID, *ADD[:4])
    assert "no input 'c'; it has 'a', 'b'" in weft.fails(INVALID, *ADD, "--input=c=a.npy")
    np.save("b.npy", np.ones((2, 3), np.float64))
    message = weft.fails(INVALID, *ADD)
    assert all(word in message for word in ("'b'", "float32", "float64"))
    np.save("b.npy", np.ones((2, 4), np.float32))
    assert "[2,4]" in weft.fails(INVALID, *ADD)
    Path("b.npy").unlink()
    assert "'b.npy': No such file" in weft.fails(IO_ERROR, *ADD)


def test_bad_models_name_their_cause(weft: Weft) -> None:
    assert "model.onnx" in weft.fails(IO_ERROR, *ADD)
    Path("model.onnx").write_bytes(DIGITS.read_bytes()[:1000])
    assert "truncated" in weft.fails(INVALID, *ADD)
    nodes = [helper.make_node("Warp", ["x"], ["t"]), helper.make_node("Woof", ["t"], ["y"])]
    save_model(nodes, [port("x", np.float32, [1])], [port("y", np.float32, [1])])
    message = weft.fails(UNSUPPORTED, *ADD)
    assert "Warp" in message
    assert "Woof" in message


def test_a_misspelt_name_is_not_ignored(weft: Weft) -> None:
    save_adder()
    assert "'row'" in weft.fails(INVALID, *ADD, "--dim", "row=2")
    assert "fold-konstants" in weft.fails(INVALID, *ADD, "--disable-passes", "fold-konstants")


def test_output_names_become_safe_distinct_files(weft: Weft, tmp_path: Path) -> None:
    files = {
        "../up": "_._up.npy",
        "/abs/y": "_abs_y.npy",
        "a:b": "a_b.npy",
        "a/b": "a_b-2.npy",
        "A_B": "A_B-3.npy",
        "a_b-2": "a_b-2-2.npy",
        "aux": "_aux.npy",
        "-\x1b[2J\n": "___2J_.npy",
        "n" * 300: "n" * 200 + ".npy",
    }
    nodes = [helper.make_node("Constant", [], [name], value_int=i) for i, name in enumerate(files)]
    save_model(nodes, [], [port(name, np.int64, []) for name in files])
    printed = weft("run", "model.onnx", "--output-dir", "out")
    assert "\x1b" not in printed
    assert len(printed.splitlines()) == len(list(tmp_path.rglob("*.npy"))) == len(files)
    assert [np.load(f"out/{file}") for file in files.values()] == list(range(len(files)))


def test_sequences_and_maps_become_one_file_for_each_tensor(weft: Weft) -> None:
    items = [np.array([[0.25, 0.75]], np.float32), np.array([3], np.float32)]
    Path("items.pb").write_bytes(numpy_helper.from_list(items).SerializeToString())
    np.save("scores.npy", items[0])
    zip_map = helper.make_node(
        "ZipMap", ["scores"], ["maps"], domain="ai.onnx.ml", classlabels_int64s=[3, 8]
    )
    sequences = [
        helper.make_tensor_sequence_value_info(name, TensorProto.FLOAT, None)
        for name in ("items", "copy")
    ]
    save_model(
        [helper.make_node("Identity", ["items"], ["copy"]), zip_map],
        [sequences[0], port("scores", np.float32, [1, 2])],
        [sequences[1], helper.make_empty_tensor_value_info("maps")],
    )
    inputs = ["--input=items=items.pb", "--input=scores=scores.npy"]
    weft("run", "model.onnx", *inputs, "--output-dir=out")
    assert {name: np.load(f"out/{name}").tolist() for name in files_in("out")} == {
        "copy.0.npy": [[0.25, 0.75]],
        "copy.1.npy": [3],
        "maps.0.keys.npy": [3, 8],
        "maps.0.values.npy": [0.25, 0.75],
    }


def test_a_failure_leaves_the_folder_as_it_was(weft: Weft) -> None:
    save_identities(np.float32, str)
    np.save("0.npy", np.ones(3, np.float32))
    np.save("1.npy", np.array([b"\xff"]))
    Path("out").mkdir()
    Path("out/y0.npy").write_text("earlier")
    words = ["run", "model.onnx", "--input=x0=0.npy", "--input=x1=1.npy"]
    assert "not UTF-8" in weft.fails(INVALID, *words, "--output-dir=out")
    assert files_in("out") == ["y0.npy"]
    assert Path("out/y0.npy").read_text() == "earlier"
    assert "0.npy" in weft.fails(IO_ERROR, *words, "--output-dir=0.npy")


@only("native", "npx")
def test_a_long_run_shows_progress_at_a_terminal(weft: Weft) -> None:
    flag, count = port("flag", bool, []), port("count", np.float32, [])
    body = helper.make_graph(
        [helper.make_node("Neg", ["count"], ["next"])],
        "body",
        [port("turn", np.int64, []), flag, count],
        [flag, port("next", np.float32, [])],
    )
    start = helper.make_node("Constant", [], ["start"], value_float=1.0)
    endless = helper.make_node("Loop", ["", "", "start"], ["y"], body=body)
    save_model([start, endless], [], [port("y", np.float32, [])])
    screen, terminal = pty.openpty()
    with subprocess.Popen([*weft.command, "run", "model.onnx"], stderr=terminal) as process:
        os.close(terminal)
        try:
            shown = b""
            while b"Running: " not in shown:
                shown += os.read(screen, 100)
            assert process.poll() is None
        finally:
            process.kill()
            os.close(screen)


def test_large_memory_survives_calls_to_the_host(weft: Weft) -> None:
    """Once memory has grown this far, Node wants to collect garbage at the next chance."""
    save_model(
        [onnx.helper.make_node("Expand", ["x", "shape"], ["y"])],
        [port("x", np.float32, [5000]), port("shape", np.int64, [2])],
        [port("y", np.float32, None)],
    )
    row = np.arange(5000, dtype=np.float32)
    np.save("x.npy", row)
    np.save("shape.npy", np.array([2000, 5000], np.int64))
    weft("run", "model.onnx", "--input=x=x.npy", "--input=shape=shape.npy", "--output-dir=out")
    np.testing.assert_array_equal(np.load("out/y.npy"), np.tile(row, (2000, 1)))
