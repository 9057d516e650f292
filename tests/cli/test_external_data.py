"""Weights in a file of their own, which a model may name only inside its folder."""

from pathlib import Path

import numpy as np
import pytest
from harness import INVALID, IO_ERROR, Weft, port, save_model
from onnx import TensorProto, helper

WEIGHTS = np.array([3, 4], np.float32).tobytes()


def save_reader(path: str, location: str) -> None:
    """A model whose output is the two floats at `location`."""
    weights = TensorProto(data_type=TensorProto.FLOAT, dims=[2], data_location=TensorProto.EXTERNAL)
    weights.external_data.add(key="location", value=location)
    nodes = [helper.make_node("Constant", [], ["y"], value=weights)]
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    save_model(nodes, [], [port("y", np.float32, [2])], path)


@pytest.mark.parametrize("location", ["données 1/w", "données 1\\w", ".\\données 1\\w"])
def test_either_separator_works(weft: Weft, location: str) -> None:
    save_reader("mes modèles/m.onnx", location)
    Path("mes modèles/données 1").mkdir()
    Path("mes modèles/données 1/w").write_bytes(WEIGHTS)
    assert weft("run", "mes modèles/m.onnx").endswith("\n  3 4\n")


def test_a_hubs_cache_loads_though_its_files_are_links(weft: Weft) -> None:
    save_reader("blobs/1a.onnx", "w")
    Path("blobs/2b").write_bytes(WEIGHTS)
    Path("snapshots/main").mkdir(parents=True)
    Path("snapshots/main/m.onnx").symlink_to("../../blobs/1a.onnx")
    Path("snapshots/main/w").symlink_to("../../blobs/2b")
    assert weft("run", "snapshots/main/m.onnx").endswith("\n  3 4\n")


def test_data_that_is_outside_absent_or_short_is_named(weft: Weft) -> None:
    Path("private").write_bytes(WEIGHTS)
    Path("model").mkdir()
    Path("model/link").symlink_to("../private")
    Path("model/short").write_bytes(WEIGHTS[:-1])
    outside = [str(Path("private").resolve()), "../private", "..\\private", "C:\\private"]
    faults = dict.fromkeys(outside, (INVALID, "outside the model's folder")) | {
        "link": (INVALID, "a link that leads out"),
        "absent": (IO_ERROR, "No such file"),
        "short": (INVALID, "short"),
    }
    for location, (status, fault) in faults.items():
        save_reader("model/m.onnx", location)
        assert fault in weft.fails(status, "run", "model/m.onnx")
