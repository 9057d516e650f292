"""Writes the first inputs for onnx_fuzz: the forms of a file that graph_fuzz never makes."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from onnx import ModelProto, SparseTensorProto, TensorProto, helper, parser

FUNCTIONS = """
<ir_version: 10, opset_import: ["": 21, "local": 1]>
main (float[n,2] x, bool c, seq(float[2]) s, optional(int64) o) => (float[n,2] y, float[?] z) {
    y = local.Outer<gain = 0.5>(x, c)
    turns = Constant<value_int = 3>()
    z = Loop(turns, c, y) <body = body (int64 i, bool go, float[?] a) => (bool go, float[?] b) {
        b = Add(a, x)
    }>
}
<domain: "local", opset_import: ["": 21]>
Outer<gain: float = 2.0>(p, q) => (r) {
    r = If(q) <then_branch = t () => (float[?] u) { u = LeakyRelu<alpha: float = @gain>(p) },
               else_branch = e () => (float[?] v) { v = Identity(p) }>
}
"""


def stored_forms() -> Iterator[tuple[list[TensorProto], list[SparseTensorProto]]]:
    """Every element type as a list, and sparse and external tensors."""
    for number in range(1, TensorProto.INT2 + 1):
        items: Any = [b"a", b"", b"bc"] if number == TensorProto.STRING else [1, 0, 1]
        yield [helper.make_tensor("w", number, [3], items)], []
    external = TensorProto(name="w", data_type=1, dims=[2], data_location=TensorProto.EXTERNAL)
    for key, value in {"location": "w.bin", "offset": "4", "length": "8"}.items():
        external.external_data.add(key=key, value=value)
    yield [external], []
    values = helper.make_tensor("w", TensorProto.FLOAT, [2], [1, 2])
    for dims, indices in ([2], [1, 5]), ([2, 2], [0, 1, 1, 2]):
        positions = helper.make_tensor("", TensorProto.INT64, dims, indices)
        yield [], [helper.make_sparse_tensor(values, positions, [2, 3])]


def models() -> Iterator[ModelProto]:
    yield parser.parse_model(FUNCTIONS)
    for dense, sparse in stored_forms():
        node = helper.make_node("Cast", ["w"], ["y"], to=TensorProto.FLOAT)
        output = helper.make_empty_tensor_value_info("y")
        graph = helper.make_graph([node], "g", [], [output], dense, sparse_initializer=sparse)
        yield helper.make_model(graph)


if __name__ == "__main__":
    for index, model in enumerate(models()):
        Path(sys.argv[1], f"{index}.onnx").write_bytes(model.SerializeToString())
