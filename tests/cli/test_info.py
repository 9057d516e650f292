import json
import shutil
from collections import Counter

import numpy as np
import onnx
from harness import DIGITS, Weft, port, save_adder, save_model
from onnx import helper


def test_text(weft: Weft) -> None:
    save_adder()
    assert weft("info", "model.onnx").splitlines() == [
        "Opsets",
        "  ai.onnx 21",
        "Inputs",
        "  a: float32 [rows,3]",
        "  b: float32 [rows,3]",
        "Outputs",
        "  sum: float32 [rows,3]",
        "Operators",
        "      1 Add",
        "Unsupported: nothing",
    ]
    assert "sum: float32 [7,3]" in weft("info", "model.onnx", "--dim", "rows=7")


def test_json_agrees_with_onnx(weft: Weft) -> None:
    shutil.copy(DIGITS, "model.onnx")
    model = onnx.load(DIGITS)
    info = json.loads(weft("info", "model.onnx", "--json"))
    assert info["operators"] == Counter(node.op_type for node in model.graph.node)
    assert info["opsets"] == {"ai.onnx": model.opset_import[0].version}
    assert info["unsupported"] is None
    dims = model.graph.input[0].type.tensor_type.shape.dim
    shape = [dim.dim_param or dim.dim_value for dim in dims]
    assert info["inputs"] == [
        {"name": "image", "kind": "tensor", "type": "float32", "shape": shape, "optional": False}
    ]


def test_a_model_that_cannot_run_is_still_described(weft: Weft) -> None:
    name = 'say "hi"\\\n\x1b[31m<b>é'
    nodes = [
        helper.make_node("Warp", [name], ["t"], domain="com.example"),
        helper.make_node("Woof", ["t"], ["y"]),
    ]
    save_model(nodes, [port(name, np.int8, [name, None])], [port("y", np.int8, None)])
    info = json.loads(weft("info", "model.onnx", "--json"))
    assert info["inputs"][0]["name"] == name
    assert info["inputs"][0]["shape"] == [name, None]
    assert info["outputs"][0]["shape"] is None
    assert info["operators"] == {"com.example:Warp": 1, "Woof": 1}
    assert "Warp" in info["unsupported"]
    assert "Woof" in info["unsupported"]
    text = weft("info", "model.onnx")
    assert "\x1b" not in text
    assert "Woof" in text.splitlines()[-1]


def test_what_a_model_compiles_to(weft: Weft) -> None:
    nodes = [
        helper.make_node("Constant", [], ["two"], value_float=2.0),
        helper.make_node("Sqrt", ["two"], ["root"]),
        helper.make_node("Mul", ["x", "root"], ["scaled"]),
        helper.make_node("MatMul", ["scaled", "x"], ["y"]),
    ]
    save_model(nodes, [port("x", np.float32, ["n", "n"])], [port("y", np.float32, ["n", "n"])])
    show = ("info", "model.onnx", "--show")
    assert "MatMul" in weft(*show, "instructions")
    assert "Sqrt" not in weft(*show, "instructions")
    assert "Sqrt" in weft(*show, "instructions", "--disable-passes=all")
    plan = weft(*show, "memory", "--dim=n=11", "--disable-passes=all")
    assert [line.split()[1] for line in plan.splitlines() if line.endswith(" scaled")] == ["484"]
    assert weft(*show, "graphs").startswith("graph 'graph': ")
