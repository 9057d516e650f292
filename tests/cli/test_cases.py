"""`weft test` judges every other suite, so it must be seen to fail when it should."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from harness import INVALID, IO_ERROR, TEST_FAILED, Weft, save_identities, save_model
from onnx import TensorProto, helper, numpy_helper


def save_value(path: Path, value: Any) -> None:
    is_list = isinstance(value, list)
    proto = numpy_helper.from_list(value) if is_list else numpy_helper.from_array(value)
    path.write_bytes(proto.SerializeToString())


def save_case(name: str, actual: Any, expected: Any) -> Path:
    """A case whose model gives `actual`. A list is a sequence."""
    data = Path("cases", name, "test_data_set_0")
    data.mkdir(parents=True)
    model = data.parent / "model.onnx"
    if isinstance(actual, list):
        x, y = (helper.make_tensor_sequence_value_info(n, TensorProto.DOUBLE, None) for n in "xy")
        save_model([helper.make_node("Identity", ["x"], ["y"])], [x], [y], model)
    else:
        save_identities(actual.dtype, path=model)
    save_value(data / "input_0.pb", actual)
    save_value(data / "output_0.pb", expected)
    return data.parent


def verdicts(printed: str) -> dict[str, str]:
    return {line.split()[1].rstrip(":"): line.split()[0] for line in printed.splitlines()[:-1]}


def test_verdicts(weft: Weft) -> None:
    one, nan, infinity = np.array([1.0]), np.array([np.nan]), np.array([np.inf])
    passing = {
        "close": (one * 1.0009, one),
        "tiny": (one * 9e-8, one * 0),
        "nans": (nan, nan),
        "infinities": (infinity, infinity),
        "words": (np.array(["ab"], object), np.array(["ab"], object)),
        "items": ([one, nan], [one, nan]),
    }
    wrong = {
        "far": (one * 1.0011, one),
        "half": (one.astype("f2") * 2, one.astype("f2")),
        "nan": (nan, one),
        "not-nan": (one, nan),
        "finite": (one, infinity),
        "sign": (-infinity, infinity),
        "integer": (np.array([2**62]), np.array([2**62 + 1])),
        "word": (np.array(["ab"], object), np.array(["ac"], object)),
        "shape": (one, one.reshape(1, 1)),
        "type": (one, one.astype("f4")),
        "item": ([one, one], [one, nan]),
        "length": ([one], [one, one]),
    }
    for name, (actual, expected) in (passing | wrong).items():
        save_case(name, actual, expected)
    printed = weft("test", "cases", status=TEST_FAILED)
    assert verdicts(printed) == dict.fromkeys(passing, "pass") | dict.fromkeys(wrong, "wrong")
    assert "output 'y0': element 0 is 1.0011, not 1 (1 of 1 differ)" in printed
    assert printed.endswith("\n6 passed, 0 refused, 12 wrong\n")
    assert weft("test", "cases/close/", "cases/nans").endswith("2 passed, 0 refused, 0 wrong\n")


def test_data_json_sets_the_tolerances(weft: Weft) -> None:
    settings = {
        "relative": '{"rtol": 0.2}',
        "absolute": '{\r\n  "model_name": "m",\r\n  "atol" : 2e-1\r\n}',
        "largest": '{"largest_tol": 0.2}',
        "strict": '{"atol": 1e-2, "rtol": 0}',
        "broken": '{"rtol": "loose"}',
        "empty": "",
    }
    for name, text in settings.items():
        (save_case(name, np.array([1.1]), np.array([1.0])) / "data.json").write_text(text)
    assert verdicts(weft("test", "cases", status=TEST_FAILED)) == {
        "relative": "pass",
        "absolute": "pass",
        "largest": "pass",
        "strict": "wrong",
        "broken": "refused",
        "empty": "refused",
    }


def test_each_element_may_have_its_own_tolerance(weft: Weft) -> None:
    expected, off = np.array([1e6, 1.0, 0.0]), np.array([64, 0.25, 0])
    examples: dict[str, tuple[Any, Any, Any, str]] = {
        "within": (expected + off, expected, off.astype("f4"), "pass"),
        "past": (expected + off, expected, np.array([64, 0.125, 64]), "wrong"),
        "exact": (expected + 1e-9, expected, np.array([1.0, 1.0, 0.0]), "wrong"),
        "nan": (expected * np.nan, expected, off + np.inf, "wrong"),
        "integers": (np.array([1]), np.array([2]), np.array([5.0]), "wrong"),
        "items": ([expected, expected + off], [expected] * 2, [off * 0, off], "pass"),
        "item": ([expected, expected + off], [expected] * 2, [off, off * 0], "wrong"),
        "few-items": ([expected] * 2, [expected] * 2, [off], "refused"),
        "short-item": ([expected], [expected], [off[:2]], "refused"),
        "short": (expected, expected, off[:2], "refused"),
        "negative": (expected, expected, -off, "refused"),
        "no-number": (expected, expected, off * np.nan, "refused"),
        "words": (expected, expected, np.array(["a"] * 3, object), "refused"),
    }
    for name, (actual, wanted, bounds, _) in examples.items():
        save_value(save_case(name, actual, wanted) / "test_data_set_0/tolerance_0.pb", bounds)
    printed = weft("test", "cases", status=TEST_FAILED)
    assert verdicts(printed) == {name: example[-1] for name, example in examples.items()}
    assert "element 1 is 1.25, not 1 within 0.125 (1 of 3 differ)" in printed
    assert "tolerance_0.pb: its shape is not that of the expected output" in printed


def test_a_tolerance_goes_with_the_output_file_of_its_number(weft: Weft) -> None:
    data = Path("case/test_data_set_0")
    data.mkdir(parents=True)
    x, same, negated = (helper.make_tensor_value_info(n, TensorProto.DOUBLE, [1]) for n in "xab")
    nodes = [helper.make_node("Identity", ["x"], ["a"]), helper.make_node("Neg", ["x"], ["b"])]
    save_model(nodes, [x], [same, negated], data.parent / "model.onnx")
    save_value(data / "input_0.pb", np.array([1.0]))
    for number, (name, value) in enumerate([("b", -1.0), ("a", 1.5)]):
        proto = numpy_helper.from_array(np.array([value]), name)
        (data / f"output_{number}.pb").write_bytes(proto.SerializeToString())
    save_value(data / "tolerance_1.pb", np.array([0.5]))
    assert weft("test", "case").startswith("pass")
    (data / "tolerance_1.pb").rename(data / "tolerance_0.pb")
    assert "output 'a'" in weft("test", "case", status=TEST_FAILED)


def test_an_incomplete_case_never_passes(weft: Weft) -> None:
    one = np.array([1.0])
    (save_case("no-output", one, one) / "test_data_set_0/output_0.pb").unlink()
    (save_case("no-data", one, one) / "test_data_set_0").rename("elsewhere")
    path = save_case("unknown", one, one) / "model.onnx"
    model = onnx.load(path)
    model.graph.node[0].op_type = "Woof"
    onnx.save(model, path)
    printed = weft("test", "cases", status=TEST_FAILED)
    assert printed.endswith("0 passed, 3 refused, 0 wrong\n")
    assert all(cause in printed for cause in ("output_0.pb is missing", "no test_data_set", "Woof"))
    assert "no model.onnx" in weft.fails(INVALID, "test", "elsewhere")
    assert "'nowhere'" in weft.fails(IO_ERROR, "test", "nowhere")
