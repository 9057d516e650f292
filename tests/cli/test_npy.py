"""Arrays that NumPy writes go through a model that copies them, and NumPy reads them back."""

import io
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import onnx
import pytest
from harness import INVALID, UNSUPPORTED, Array, Weft, only, save_identities
from onnx import numpy_helper

NUMERIC_TYPES = ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"]


def sample(dtype: Any, *shape: int) -> Array:
    """Random bits, so that a misplaced byte shows."""
    bits = np.random.default_rng(1).bytes(int(np.prod(shape)) * np.dtype(dtype).itemsize)
    if np.dtype(dtype).kind == "b":
        return np.frombuffer(bits, np.uint8).reshape(shape) > 127
    return np.frombuffer(bits, dtype).reshape(shape)


def npy_bytes(array: Array, version: tuple[int, int] = (1, 0)) -> bytes:
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def copy_through(weft: Weft, arrays: list[Array], version: tuple[int, int] = (1, 0)) -> list[Array]:
    save_identities(*(array.dtype for array in arrays))
    for i, array in enumerate(arrays):
        Path(f"{i}.npy").write_bytes(npy_bytes(array, version))
    inputs = [f"--input=x{i}={i}.npy" for i in range(len(arrays))]
    weft("run", "model.onnx", *inputs, "--output-dir", "out")
    return [np.load(f"out/y{i}.npy") for i in range(len(arrays))]


def assert_copied(weft: Weft, arrays: list[Array], version: tuple[int, int] = (1, 0)) -> None:
    for array, copy in zip(arrays, copy_through(weft, arrays, version), strict=True):
        assert (copy.dtype.name, copy.shape) == (array.dtype.name, array.shape)
        np.testing.assert_array_equal(copy, array)


def test_every_type_in_either_byte_order(weft: Weft) -> None:
    assert_copied(weft, [sample(order + code, 3, 100) for code in NUMERIC_TYPES for order in "<>"])


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_shapes_and_orders(weft: Weft, version: tuple[int, int]) -> None:
    shapes = [(), (5,), (0,), (2, 0, 3), (2, 3), (2, 3, 4, 5)]
    arrays = [sample("i4", *shape) for shape in shapes]
    assert_copied(weft, [*arrays, *(array.T for array in arrays)], version)


def test_strings(weft: Weft) -> None:
    words = np.array([["", "weft", "a\0b"], ["naïve", "織物", "🧵 thread"]])
    arrays = [words, words.T, words.astype(">U9"), np.array([""]), np.char.encode(words, "utf-8")]
    copies = [copy.tolist() for copy in copy_through(weft, arrays)]
    assert copies == [words.tolist(), words.T.tolist(), words.tolist(), [""], words.tolist()]


@pytest.mark.parametrize(
    ("dtype", "widened"),
    [(ml_dtypes.bfloat16, "float32"), (ml_dtypes.float8_e5m2, "float32"), (ml_dtypes.int4, "int8")],
)
def test_types_that_numpy_lacks_are_read_from_pb(weft: Weft, dtype: Any, widened: str) -> None:
    array = np.array([-3, 0, 7], dtype)
    save_identities(dtype)
    onnx.save_tensor(numpy_helper.from_array(array), "x.pb")
    weft("run", "model.onnx", "--input", "x0=x.pb", "--output-dir", "out")
    np.testing.assert_array_equal(np.load("out/y0.npy"), array.astype(widened), strict=True)


GOOD = npy_bytes(np.ones((2, 3), np.float32))
BAD_FILES = {
    "empty": (b"", INVALID, "is empty"),
    "text": (b"1,2,3\n4,5,6\n7,8,9\n", INVALID, "not a .npy file"),
    "npz": (b"PK\3\4" + GOOD, INVALID, ".npz"),
    "cut header": (GOOD[:40], INVALID, "truncated"),
    "cut data": (GOOD[:-1], INVALID, "truncated: shape [2,3] takes 24 bytes, and it has 23"),
    "two arrays": (GOOD + GOOD, INVALID, "goes on after its array"),
    "version": (GOOD[:6] + b"\4" + GOOD[7:], UNSUPPORTED, "version 4"),
    "negative": (GOOD.replace(b"(2, 3)", b"(2,-3)"), INVALID, "damaged"),
    "no shape": (GOOD.replace(b"shape", b"shove"), INVALID, "damaged"),
    "huge": (GOOD.replace(b"2, 3), }     ", b"99999999,3),}"), INVALID, "truncated"),
    "complex": (npy_bytes(np.ones(2, "c8")), UNSUPPORTED, "'<c8'"),
    "dates": (npy_bytes(np.ones(2, "M8[s]")), UNSUPPORTED, "'<M8[s]'"),
    "objects": (npy_bytes(np.array(["a", 1], object)), UNSUPPORTED, "pickled"),
    "records": (npy_bytes(np.ones(2, [("a", "f4")])), UNSUPPORTED, "structured"),
    "surrogate": (npy_bytes(np.array(["\ud800"])), INVALID, "not a Unicode character"),
}


@only("native", "npx")
@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_named_with_its_fault(weft: Weft, name: str) -> None:
    contents, status, fault = BAD_FILES[name]
    save_identities(np.float32)
    Path("bad.npy").write_bytes(contents)
    message = weft.fails(status, "run", "model.onnx", "--input", "x0=bad.npy")
    assert "bad.npy" in message
    assert fault in message
