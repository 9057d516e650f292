"""Prints one line of JSON for each case folder: its values, as the onnx package reads them.

A tensor is {type, dims, data}, where data is base64 or a list of strings. A sequence is a list,
and an optional with no value is null. The line is null if JavaScript lacks one of the types.
"""

import base64
import json
import sys
from pathlib import Path
from typing import Any

import onnx
from onnx import numpy_helper

NUMERIC_TYPES = {"float16", "float32", "float64", "bool"} | {
    f"{sign}int{bits}" for sign in ("", "u") for bits in (4, 8, 16, 32, 64)
}


class NoJavaScriptTypeError(Exception):
    pass


def read_value(path: Path, declared: onnx.TypeProto) -> Any:
    if declared.HasField("sequence_type"):
        return numpy_helper.to_list(onnx.SequenceProto.FromString(path.read_bytes()))
    if declared.HasField("optional_type"):
        return numpy_helper.to_optional(onnx.OptionalProto.FromString(path.read_bytes()))
    return numpy_helper.to_array(onnx.load_tensor(path))


def describe_value(value: Any) -> Any:
    if value is None:
        return None
    if isinstance(value, list):
        return [describe_value(item) for item in value]
    if value.dtype.kind in "OUT":
        return {"type": "string", "dims": value.shape, "data": value.ravel().tolist()}
    if value.dtype.name not in NUMERIC_TYPES:
        raise NoJavaScriptTypeError
    # Going through ONNX packs the 4-bit types in pairs, as JavaScript's Tensor holds them.
    data = base64.b64encode(numpy_helper.from_array(value).raw_data).decode()
    return {"type": value.dtype.name, "dims": value.shape, "data": data}


def describe_files(folder: Path, stem: str, ports: list[onnx.ValueInfoProto]) -> dict[str, Any]:
    return {
        port.name: describe_value(read_value(folder / f"{stem}_{index}.pb", port.type))
        for index, port in enumerate(ports)
    }


def describe_case(folder: Path) -> Any:
    graph = onnx.load(folder / "model.onnx").graph
    initializers = {tensor.name for tensor in graph.initializer}
    inputs = [port for port in graph.input if port.name not in initializers]
    try:
        return [
            {
                "inputs": describe_files(data_set, "input", inputs),
                "outputs": describe_files(data_set, "output", list(graph.output)),
            }
            for data_set in sorted(folder.glob("test_data_set_*"))
        ]
    except NoJavaScriptTypeError:
        return None


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        print(json.dumps(describe_case(Path(argument))))
