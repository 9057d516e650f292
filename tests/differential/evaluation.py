"""Runs a model, or one of its nodes alone, on onnxruntime or on onnx.reference."""

from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as MissingKernel

# Arrays by name. A sequence is a list of them.
Values = dict[str, Any]


def open_oracle(model: onnx.ModelProto, use_reference: bool) -> Any:
    if not use_reference:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        try:
            return onnxruntime.InferenceSession(model.SerializeToString(), options)
        except MissingKernel:
            pass
    return ReferenceEvaluator(model)


def type_of(value: Any, shape: list[int] | None = None) -> onnx.TypeProto:
    items = value if isinstance(value, list) else [value]
    dtype = np.asarray(items[0]).dtype if items else np.dtype(np.float32)
    tensor = helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(dtype), shape)
    return helper.make_sequence_type_proto(tensor) if items is value else tensor


def names_read(node: onnx.NodeProto) -> list[str]:
    """Its inputs, and whatever the nodes of its subgraphs read."""
    inner = [name for a in node.attribute for child in a.g.node for name in names_read(child)]
    return [name for name in dict.fromkeys([*node.input, *inner]) if name]


def can_be_fed(value: Any) -> bool:
    """onnxruntime takes only NumPy's own types as inputs."""
    return isinstance(value, list) or value.dtype.isbuiltin != 2


class LoneNode:
    """A node as a model of its own. `values` has an example of each value that it reads."""

    def __init__(
        self, node: onnx.NodeProto, model: onnx.ModelProto, values: Values, use_reference: bool
    ) -> None:
        self.node = node
        read = [name for name in names_read(node) if name in values]
        self.inputs = [name for name in read if can_be_fed(values[name])]
        self.outputs = [name for name in node.output if name]
        self.fixed = {name: values[name] for name in read if name not in self.inputs}
        # onnxruntime refuses some operators unless it knows the shapes of their constants.
        shapes = {tensor.name: list(tensor.dims) for tensor in model.graph.initializer}
        graph = helper.make_graph(
            [node],
            "lone",
            [helper.make_value_info(n, type_of(values[n], shapes.get(n))) for n in self.inputs],
            [helper.make_empty_tensor_value_info(name) for name in self.outputs],
            [numpy_helper.from_array(value, name) for name, value in self.fixed.items()],
        )
        lone = helper.make_model(
            graph, opset_imports=model.opset_import, ir_version=model.ir_version
        )
        self.oracle = open_oracle(lone, use_reference)

    def fits(self, values: Values) -> bool:
        return all(values[name] is value for name, value in self.fixed.items())

    def run(self, values: Values) -> Values:
        results = self.oracle.run(None, {name: values[name] for name in self.inputs})
        arrays = (value if isinstance(value, list) else np.asarray(value) for value in results)
        return dict(zip(self.outputs, arrays, strict=True))
