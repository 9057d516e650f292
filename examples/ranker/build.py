"""Writes a small DLRM-style ranker whose two embedding tables take 8 and 4 bits a value.

    python build.py ranker.onnx

The weights are random. In a real model they come from training.
"""

import sys
from typing import Any

import numpy as np
import onnx
import onnx.parser
from numpy.typing import NDArray
from onnx import numpy_helper

ROWS, WIDTH, DENSE_FEATURES = 10_000, 32, 4

# Each candidate has some dense features, a bag of tags and a bag of items that were viewed before.
# A bag is a run of indices, and `lengths` says how long each candidate's run is.
GRAPH = """
<ir_version: 10, opset_import: ["": 21, "ai.weft": 1]>
ranker (
    float[N, 4] dense,
    int32[T] tag_indices, int32[N] tag_lengths,
    int32[V] view_indices, int32[N] view_lengths
) => (float[N, 1] score) {
    projected = MatMul(dense, dense_weights)
    own = Relu(projected)
    tags = ai.weft.FusedRowwiseQuantizedSparseLengthsSum<bits = 8, param_type = 1>(
        tag_table, tag_indices, tag_lengths)
    views = ai.weft.FusedRowwiseQuantizedSparseLengthsSum<bits = 4, param_type = 10>(
        view_table, view_indices, view_lengths)
    products = ai.weft.BatchedPairwiseDotProduct(own, tags, views)
    features = Concat<axis = 1>(own, products)
    logit = MatMul(features, top_weights)
    score = Sigmoid(logit)
}
"""


def quantize(table: NDArray[np.float32], bits: int, parameter_type: type[Any]) -> NDArray[np.uint8]:
    """Makes each row its codes, then its scale, then its offset."""
    offset = table.min(axis=1, keepdims=True)
    scale = (table.max(axis=1, keepdims=True) - offset) / (2**bits - 1)
    codes = np.rint((table - offset) / np.where(scale > 0, scale, 1)).astype(np.uint8)
    if bits == 4:
        codes = codes[:, 0::2] | codes[:, 1::2] << 4
    parameters = np.hstack([scale, offset]).astype(parameter_type)
    return np.hstack([codes, parameters.view(np.uint8)])


def random_weights() -> dict[str, NDArray[np.float32]]:
    rng = np.random.default_rng(0)
    shapes = {
        "dense_weights": (DENSE_FEATURES, WIDTH),
        "tag_table": (ROWS, WIDTH),
        "view_table": (ROWS, WIDTH),
        "top_weights": (WIDTH + 3, 1),
    }
    return {name: rng.normal(0, 0.25, shape).astype(np.float32) for name, shape in shapes.items()}


def main(path: str) -> None:
    weights: dict[str, NDArray[Any]] = random_weights()
    weights["tag_table"] = quantize(weights["tag_table"], 8, np.float32)
    weights["view_table"] = quantize(weights["view_table"], 4, np.float16)
    model = onnx.parser.parse_model(GRAPH)
    model.graph.initializer.extend(numpy_helper.from_array(weights[name], name) for name in weights)
    onnx.save(model, path)


if __name__ == "__main__":
    main(sys.argv[1])
