"""Weights that are quantized a block at a time, and float16 graphs."""

from typing import Any

import numpy as np
from case import Case, Shape, Value, cases, random_array
from onnx import TensorProto, helper

CONTRIB = "com.microsoft:"
RANGES: dict[int, tuple[int, int]] = {
    TensorProto.INT4: (-8, 7),
    TensorProto.UINT4: (0, 15),
    TensorProto.INT8: (-128, 127),
    TensorProto.UINT8: (0, 255),
}


def divide_up(value: int, step: int) -> int:
    return -(-value // step)


def random_bytes(c: Case, shape: Shape) -> Value:
    return c.weights(shape, np.uint8, 0, 255)


def random_codes(c: Case, shape: Shape, element_type: int) -> Value:
    array = random_array(c.rng, shape, np.int16, *RANGES[element_type])
    return c.constant(array.astype(helper.tensor_dtype_to_np_dtype(element_type)))


def blocked(shape: Shape, axis: int, block_size: int) -> list[int]:
    result = list(shape)
    result[axis] = divide_up(shape[axis], block_size)
    return result


def rows(c: Case, depth: int) -> Value:
    return c.input([*c.shape(c.integer(0, 1), 1, 3), c.pick(1, c.dim(0, 23)), depth])


@cases(70)
def matmul_nbits(c: Case) -> Value:
    bits, block_size = c.pick(2, 4, 4, 8), c.pick(16, 32, 32, 64, 128, 256)
    depth, columns = c.pick(5, 32, 96, 259, 512), c.pick(1, 8, 21, 70)
    blocks = divide_up(depth, block_size)
    codes = c.either(
        random_array(c.rng, [columns, blocks, block_size * bits // 8], np.uint8, 0, 255)
    )
    scales = c.weights(c.pick([columns, blocks], [columns * blocks]))
    zeros = random_bytes(c, [columns, divide_up(blocks * bits, 8)]) if c.chance() else None
    indices = None
    if bits == 4 and c.chance(0.2):
        zeros = c.weights([columns, blocks], np.float32, 0, 15)
    # With g_idx, onnxruntime can misread packed zero points. awkward_quantized has that form.
    if bits == 4 and depth % (2 * block_size) == 0 and c.chance(0.6):
        indices = c.weights([depth], np.int32, 0, blocks - 1)
        zeros = zeros and c.weights([columns, blocks], np.float32, 0, 15)
    bias = c.weights([columns]) if c.chance() else None
    options = {"K": depth, "N": columns, "bits": bits, "block_size": block_size}
    operands = (rows(c, depth), codes, scales, zeros, indices, bias)
    return c.op(CONTRIB + "MatMulNBits", *operands, **options)


@cases(16)
def matmul_bnb4(c: Case) -> Value:
    """With transB=0, onnxruntime departs from its own definition. A unit test has that form."""
    depth, columns, block_size = c.pick(7, 64, 100), c.pick(3, 16, 21), c.pick(16, 64)
    codes = random_bytes(c, [divide_up(depth * columns, 2)])
    scales = c.weights([divide_up(depth * columns, block_size)])
    options = {"K": depth, "N": columns, "block_size": block_size, "quant_type": c.integer(0, 1)}
    return c.op(CONTRIB + "MatMulBnb4", rows(c, depth), codes, scales, **options)


@cases(30)
def gather_block_quantized(c: Case) -> Value:
    shape, block_size = [c.pick(3, 20), *[2] * c.integer(0, 1), c.pick(16, 48, 80)], c.pick(16, 32)
    options: dict[str, Any]
    if c.chance():
        bits = c.pick(2, 4, 8)
        options = {"bits": bits, "gather_axis": 0, "quantize_axis": len(shape) - 1}
        parameters = blocked(shape, -1, block_size)
        table = random_bytes(c, blocked(shape, -1, 8 // bits))
        zeros = random_bytes(c, blocked(parameters, -1, 8 // bits))
    else:
        element_type = c.pick(TensorProto.INT4, TensorProto.UINT4)
        options = {"gather_axis": c.axis(len(shape)), "quantize_axis": c.axis(len(shape))}
        parameters = blocked(shape, options["quantize_axis"], block_size)
        table, zeros = (random_codes(c, dims, element_type) for dims in (shape, parameters))
    length = shape[options["gather_axis"]]
    indices = c.input(c.shape(c.integer(1, 2)), c.pick(np.int32, np.int64), -length, length - 1)
    operands = (table, indices, c.weights(parameters), c.pick(None, zeros))
    return c.op(CONTRIB + "GatherBlockQuantized", *operands, block_size=block_size, **options)


def dequantized_table(c: Case, shape: Shape) -> Value:
    element_type, axis = c.pick(*RANGES), c.axis(2)
    block_size = c.pick(None, None, 16, 32, 48, 7)
    parameters = blocked(shape, axis, block_size) if block_size else c.pick([], [shape[axis]])
    zeros = random_codes(c, parameters, element_type) if c.chance() else None
    operands = (random_codes(c, shape, element_type), c.weights(parameters), zeros)
    return c.op("DequantizeLinear", *operands, axis=axis, block_size=block_size)


@cases(60)
def weights_only(c: Case) -> Value:
    depth, columns, is_transposed = c.pick(96, 139), c.pick(64, 75), c.integer(0, 1)
    matrix = dequantized_table(c, [columns, depth] if is_transposed else [depth, columns])
    if c.chance():
        data = c.input([c.dim(), depth])
        return c.op("Gemm", data, matrix, c.weights([columns]), transB=is_transposed)
    return c.op("MatMul", rows(c, depth), c.op("Transpose", matrix) if is_transposed else matrix)


@cases(40)
def embedding(c: Case) -> Value:
    indices = c.input(c.shape(c.integer(0, 2)), np.int64, -64, 63)
    return c.op("Gather", dequantized_table(c, [75, 64]), indices, axis=c.pick(0, 0, 1, -1))


@cases(24)
def float16(c: Case) -> list[Value]:
    """Small whole numbers, so that the results do not depend on where they are rounded."""

    def halves(*shape: int) -> Value:
        return c.constant(random_array(c.rng, shape, np.int8, -1, 1), np.float16)

    c.use_reference = True  # onnxruntime skips the rounding of a Cast to float16.
    width = c.pick(8, 96)
    tokens = c.input([c.dim(1)], np.int64, 0, 69)
    table = halves(70, width)
    hidden = c.op("Add", c.op("Gather", table, tokens), halves(width))
    hidden = c.op(
        "Relu", c.op("MatMul", hidden, c.pick(halves(width, 70), c.op("Transpose", table)))
    )
    past = c.feed(random_array(c.run_rng, [c.dim(), 70], np.int8, -9, 9), np.float16)
    present = c.op("Concat", past, hidden, axis=0)
    rounded = c.op("Cast", c.input([5]), to=TensorProto.FLOAT16)
    return [
        present,
        c.op("Cast", c.op("Sub", present, halves(1)), to=TensorProto.FLOAT),
        c.op("Greater", hidden, halves(70)),
        c.op("Floor", rounded),
    ]
