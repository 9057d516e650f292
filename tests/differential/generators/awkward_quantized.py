"""Products with quantized weights, on awkward activations and at the ends of the codes' range."""

from typing import Any, NamedTuple

import awkward
import numpy as np
from case import Array, Case, Value, cases
from onnx import TensorProto, helper

CONTRIB = "com.microsoft:"
# Codes reach 255, and a whole row of outliers must still add up in float32.
LARGEST = 33


class Matrix(NamedTuple):
    """Each of `codes` [columns, depth] stands for its distance from its block's zero point."""

    codes: Array
    zeros: Array
    scales: Array
    block_size: int
    unused: Array  # Positions along the depth where some or all columns have zeros.


def matrix(
    c: Case, depth: int, block_size: int, levels: range, zero: int | None, is_whole: bool
) -> Matrix:
    """With `zero` for every zero point, or random ones."""
    shape = [c.pick(1, 8, 21, 64), -(-depth // block_size)]
    zeros = c.rng.choice(levels, shape) if zero is None else np.full(shape, zero)
    blank = np.repeat(zeros, block_size, axis=1)[:, :depth]
    ones = np.minimum(blank + 1, levels[-1])
    codes = c.rng.choice(levels, blank.shape)
    codes = c.pick(codes, codes, np.where(c.rng.random(blank.shape) < 0.1, codes, blank), ones)
    unused, step = awkward.some(c, depth), c.pick(1, 1, 3)
    codes[::step, unused] = blank[::step, unused]
    scales = np.ones(shape) * c.pick(1, 2) if is_whole else c.rng.uniform(0.001, 0.02, shape)
    return Matrix(codes, zeros, scales.astype(np.float32), block_size, unused)


def activations(c: Case, weights: Matrix, is_whole: bool) -> Value:
    shape = [c.pick(1, c.dim(2, 40)), weights.codes.shape[1]]
    if is_whole:
        return c.feed(awkward.counts(c, shape))
    if c.run % 2:
        return c.feed(awkward.data(c, shape, -1, LARGEST))
    return c.feed(awkward.facing(c, shape, -1, weights.unused, LARGEST))


def packed(codes: Array, bits: int, multiple: int) -> Array:
    """Each row in bytes, low bits first, padded to a multiple of so many codes."""
    padded = np.pad(codes, [(0, 0), (0, -codes.shape[1] % multiple)])
    groups = padded.reshape(len(codes), -1, 8 // bits)
    return np.asarray((groups << np.arange(0, 8, bits)).sum(axis=-1), np.uint8)


def nbits_node(c: Case, x: Value, w: Matrix, bits: int, has_zeros: bool, level: int) -> Value:
    columns, depth = w.codes.shape
    return c.op(
        CONTRIB + "MatMulNBits",
        x,
        c.constant(packed(w.codes, bits, w.block_size).reshape(*w.scales.shape, -1)),
        c.constant(w.scales),
        c.constant(packed(w.zeros, bits, 8 // bits)) if has_zeros else None,
        K=depth,
        N=columns,
        bits=bits,
        block_size=w.block_size,
        accuracy_level=level,
    )


def nbits_product(c: Case, is_whole: bool) -> Value:
    bits, has_zeros = c.pick(2, 4, 4, 8), c.chance()
    depth, block_size = c.pick(16, 64, 96, 259, 512), c.pick(16, 32, 32, 64, 128)
    zero = None if has_zeros else 2 ** (bits - 1)
    w = matrix(c, depth, block_size, range(2**bits), zero, is_whole)
    return nbits_node(c, activations(c, w, is_whole), w, bits, has_zeros, c.integer(0, 3))


@cases(50)
def nbits(c: Case) -> Value:
    return nbits_product(c, is_whole=False)


@cases(20)
def nbits_counting(c: Case) -> Value:
    return awkward.decided(c, nbits_product(c, is_whole=True))


@cases(6)
def reordered_blocks(c: Case) -> Value:
    """With g_idx and packed zero points. Against NumPy, as onnxruntime can misread them."""
    depth, columns, block_size = c.pick(96, 512), c.pick(1, 21), c.pick(16, 32)
    blocks = depth // block_size
    owners, zeros = c.rng.integers(blocks, size=depth), c.rng.integers(16, size=[columns, blocks])
    codes = c.rng.integers(16, size=[columns, depth])
    scales = c.rng.uniform(0.001, 0.02, zeros.shape).astype(np.float32)
    x = awkward.data(c, [c.dim(1, 9), depth], -1, LARGEST)
    weights = ((codes - zeros[:, owners]) * scales[:, owners]).T
    c.expected, c.terms = [(x @ weights).astype(np.float32)], [np.abs(x) @ np.abs(weights)]
    stored = [
        packed(codes, 4, block_size).reshape(columns, blocks, -1),
        scales,
        packed(zeros, 4, 2),
    ]
    operands = [c.feed(x), *map(c.constant, stored), c.constant(owners, np.int32)]
    return c.op(
        CONTRIB + "MatMulNBits", *operands, K=depth, N=columns, bits=4, block_size=block_size
    )


@cases(1)
def outlier_in_block(c: Case) -> list[Value]:
    """One block, whose only zero weight meets the outlier, at each accuracy level."""
    codes, row = np.full([1, 16], 9), np.full([1, 16], 0.1, np.float32)
    codes[0, 5], row[0, 5] = 8, (1e4, 1e3, -1e9, 1e37)[c.run]
    w = Matrix(codes, np.array([[8]]), np.ones([1, 1], np.float32), 16, np.array([5]))
    x = c.feed(row)
    return [nbits_node(c, x, w, 4, has_zeros=False, level=level) for level in range(4)]


def dequantized_product(c: Case, is_whole: bool) -> Value:
    element_type, levels = c.pick(
        (TensorProto.INT8, range(-128, 128)),
        (TensorProto.UINT8, range(256)),
        (TensorProto.INT4, range(-8, 8)),
        (TensorProto.UINT4, range(16)),
    )
    depth, has_zeros = c.pick(16, 96, 139), c.chance()
    grain = c.pick("tensor", "column", "block")
    zero = (c.pick(*levels) if grain == "tensor" else None) if has_zeros else 0
    w = matrix(c, depth, c.pick(16, 32) if grain == "block" else depth, levels, zero, is_whole)
    is_gemm = c.chance(0.3)

    def laid_out(array: Array) -> Array:
        return array if is_gemm else array.T

    def parameters(array: Array) -> Any:
        return {"tensor": array[0, 0], "column": array[:, 0], "block": laid_out(array)}[grain]

    dtype = helper.tensor_dtype_to_np_dtype(element_type)
    weights = c.op(
        "DequantizeLinear",
        c.constant(laid_out(w.codes).astype(dtype)),
        c.constant(parameters(w.scales)),
        c.constant(np.asarray(parameters(w.zeros)).astype(dtype)) if has_zeros else None,
        axis=int(is_gemm == (grain == "block")),
        block_size=w.block_size if grain == "block" else None,
    )
    x = activations(c, w, is_whole)
    return c.op("Gemm", x, weights, transB=1) if is_gemm else c.op("MatMul", x, weights)


@cases(40)
def weights_only(c: Case) -> Value:
    return dequantized_product(c, is_whole=False)


@cases(16)
def weights_only_counting(c: Case) -> Value:
    return awkward.decided(c, dequantized_product(c, is_whole=True))


@cases(4)
def normal_float(c: Case) -> Value:
    """MatMulBnb4. Code 7 of NF4 is zero."""
    depth, columns = 64, c.pick(3, 16)
    codes, unused = c.rng.integers(16, size=[columns, depth]), awkward.some(c, depth)
    codes[:, unused] = 7
    return c.op(
        CONTRIB + "MatMulBnb4",
        c.feed(awkward.facing(c, [c.dim(1, 9), depth], -1, unused)),
        c.constant((codes[:, ::2] << 4 | codes[:, 1::2]).ravel(), np.uint8),
        c.weights([columns]),
        K=depth,
        N=columns,
        block_size=depth,
        quant_type=1,
    )


def extremes(rng: awkward.Rng, shape: list[int], dtype: Any, kind: int) -> Array:
    """All lowest, all highest, a mix of the two, or the values at which a byte's sign turns."""
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    choices = [[low], [high], [low, high], [low, low + 127, low + 128, high]][kind]
    return np.asarray(rng.choice(choices, shape), dtype)


@cases(32)
def bytes_at_extremes(c: Case) -> Value:
    """Against NumPy, as onnxruntime lets pairs of such products saturate on some CPUs."""
    types = [c.pick(np.uint8, np.int8) for _ in range(2)]
    rows, depth, columns = c.dim(1, 9), c.pick(7, 64, 300), c.pick(1, 16, 37)
    a = extremes(c.run_rng, [rows, depth], types[0], c.run)
    b = extremes(c.rng, [depth, columns], types[1], c.integer(0, 3))
    zeros = [extremes(c.rng, [], dtype, 3) * dtype(c.chance()) for dtype in types]
    product = (a.astype(np.int32) - zeros[0]) @ (b.astype(np.int32) - zeros[1])
    if c.chance(0.7):
        c.expected = [product]
        return c.op("MatMulInteger", c.feed(a), c.either(b), *map(c.constant, zeros))
    c.expected = [product.T[None]]
    return c.op("ConvInteger", c.feed(a.T[None]), c.either(b.T[..., None]), *map(c.constant, zeros))


@cases(1)
def lowest_weights(c: Case) -> Value:
    """Shifted to signed bytes, zeros and these weights make pairs that overflow 16 bits."""
    level, rows = (0, 255, 1, 128)[c.run], c.dim(4, 9)
    c.expected = [np.full([rows, 16], level * -128 * 64, np.int32)]
    weights = c.constant(np.full([64, 16], -128), np.int8)
    return c.op("MatMulInteger", c.feed(np.full([rows, 64], level), np.uint8), weights)
