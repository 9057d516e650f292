"""Pools, reductions, normalizations and softmax on awkward values."""

from typing import Any

import awkward
import numpy as np
from case import Case, Value, cases
from onnx import TensorProto

# The exponents of the largest outliers whose sums, or sums of squares, stay within float32.
SUMMED, SQUARED = 34, 16


def image_shape(c: Case, rank: int, least: int) -> list[int]:
    return [c.dim(1, 2), c.pick(1, 4, 19), *c.shape(rank, least, least + 12)]


def window(c: Case, kernel: list[int]) -> dict[str, Any]:
    return {
        "kernel_shape": kernel,
        "strides": [c.pick(1, 1, 2) for _ in kernel],
        "pads": [size // 2 for size in kernel] * 2 if c.chance() else None,
    }


@cases(24)
def pool(c: Case) -> Value:
    kernel = [c.integer(2, 11) for _ in range(c.pick(1, 2, 2))]
    op = c.pick("AveragePool", "AveragePool", "AveragePool", "MaxPool", "LpPool")
    shape = image_shape(c, len(kernel), 12)
    x = c.feed(awkward.data(c, shape, 1, SQUARED if op == "LpPool" else SUMMED))
    if c.chance(0.2):
        return c.op("Global" + op, x)
    padding = c.integer(0, 1) if op == "AveragePool" else None
    return c.op(op, x, count_include_pad=padding, **window(c, kernel))


def equal_integers(c: Case, shape: list[int], axes: list[int]) -> Value:
    """Small integers, which are equal along these axes."""
    levels = c.run_rng.choice(
        [0, 1, 1, 2, 3, -7], [1 if i in axes else n for i, n in enumerate(shape)]
    )
    return c.feed(np.broadcast_to(levels, shape), np.float32)


@cases(14)
def pool_of_equal_integers(c: Case) -> Value:
    kernel = c.pick([11, 11], [5, 11], [7, 7], [3, 3], [c.pick(*awkward.DIVISORS)])
    spatial = list(range(2, 2 + len(kernel)))
    x = equal_integers(c, image_shape(c, len(kernel), max(kernel)), spatial)
    if c.chance(0.3):
        return awkward.decided(c, c.op("GlobalAveragePool", x))
    return awkward.decided(c, c.op("AveragePool", x, **window(c, kernel)))


@cases(1)
def erosion(c: Case) -> Value:
    """A pixel stays if the mean of the mask around it is exactly 1."""
    mask = np.ones([1, 4, c.dim(16, 30), c.dim(16, 30)], np.float32)
    mask[:, :, : c.run, : c.run] = 0
    mean = c.op("AveragePool", c.feed(mask), kernel_shape=[11, 11])
    return c.op("Equal", mean, awkward.scalar(c, 1))


def any_shape(c: Case) -> list[int]:
    shape = c.shape(c.integer(2, 4), 2, 6)
    shape[c.axis(len(shape))] = c.pick(*awkward.DIVISORS, c.dim(250, 600))
    return shape


@cases(30)
def reduce(c: Case) -> Value:
    op = c.pick("Sum", "Mean", "Mean", "L1", "L2", "SumSquare", "LogSumExp", "Max", "CumSum")
    shape = any_shape(c)
    x = c.feed(awkward.data(c, shape, c.axis(2), SQUARED if op in ("L2", "SumSquare") else SUMMED))
    if op == "CumSum":
        return c.op(op, x, c.ints(c.axis(2)), exclusive=c.pick(0, 1), reverse=c.pick(0, 1))
    return c.op("Reduce" + op, x, c.ints(c.axes(len(shape))), keepdims=c.pick(0, 1))


@cases(16)
def mean_of_equal_integers(c: Case) -> Value:
    shape = any_shape(c)
    axes = [axis % len(shape) for axis in c.axes(len(shape))]
    if c.chance(0.2):
        c.use_reference = True  # onnxruntime multiplies by the reciprocal.
        x = equal_integers(c, shape, axes)
        return awkward.decided(c, c.op("Mean", *[x] * c.pick(3, 7, 41)))
    return awkward.decided(c, c.op("ReduceMean", equal_integers(c, shape, axes), c.ints(axes)))


@cases(10)
def counting(c: Case) -> Value:
    shape = any_shape(c)
    x, axis = c.feed(awkward.counts(c, shape)), c.axis(len(shape))
    op = c.pick("ReduceSum", "ReduceL1", "ReduceSumSquare", "CumSum")
    return awkward.decided(c, c.op(op, x, c.ints(axis if op == "CumSum" else [axis])))


@cases(4)
def long_constant_column(c: Case) -> Value:
    """Every addition rounds the same way. Against NumPy, as a plain float32 sum drifts."""
    column = np.tile(c.run_rng.uniform(0.1, 1, c.pick(1, 3, 4)).astype(np.float32), [30_000, 1])
    op = c.pick("ReduceSum", "ReduceMean")
    c.expected = [column[:1] * (len(column) if op == "ReduceSum" else 1)]
    return c.op(op, c.feed(column), c.ints([0]))


def spelled_layer_norm(c: Case, x: Value, scale: Value, bias: Value) -> Value:
    last = c.ints([-1])
    centered = c.op("Sub", x, c.op("ReduceMean", x, last))
    variance = c.op("ReduceMean", c.op("Mul", centered, centered), last)
    spread = c.op("Sqrt", c.op("Add", variance, awkward.scalar(c, 1e-5)))
    return c.op("Add", c.op("Mul", c.op("Div", centered, spread), scale), bias)


def layer_norm_node(c: Case, x: Value, scale: Value, bias: Value) -> Value:
    if c.chance():
        return spelled_layer_norm(c, x, scale, bias)
    return c.op("LayerNormalization", x, scale, bias)


@cases(20)
def row_norm(c: Case) -> Value:
    c.opset = 23
    width = c.pick(5, 41, 64, 300)
    x = c.feed(awkward.data(c, [c.dim(2, 12), width], -1, SQUARED))
    scale = c.constant(awkward.weights(c, [width, 1]).ravel())
    kind = c.integer(0, 4)
    if kind == 0:
        return c.op("RMSNormalization", x, scale)
    if kind == 1:
        return c.op("LpNormalization", x, axis=c.axis(2), p=c.pick(1, 2))
    return layer_norm_node(c, x, scale, c.constant(c.rng.random(width) * c.pick(0, 1), np.float32))


@cases(6)
def norm_of_equal_integers(c: Case) -> Value:
    """Nothing deviates from the mean, so the result is the bias."""
    width = c.pick(*awkward.DIVISORS)
    x = equal_integers(c, [c.dim(2, 12), width], [1])
    bias = c.constant(c.rng.integers(-1, 2, width), np.float32)
    return awkward.decided(c, layer_norm_node(c, x, c.weights([width]), bias))


@cases(4)
def norm_of_one_element(c: Case) -> Value:
    """Each row has one element that is not zero, which is divided by its own magnitude."""
    rows, axis = c.dim(2, 9), c.integer(0, 1)
    x = np.eye(rows, 9, dtype=np.float32) * c.run_rng.choice(awkward.DIVISORS, [rows, 1])
    x = c.pick(x, -x) if axis else x.T
    y = c.op("LpNormalization", c.feed(x, np.float32), axis=axis, p=c.pick(1, 2))
    return awkward.decided(c, y)


@cases(24)
def channel_norm(c: Case) -> Value:
    channels = c.pick(4, 6, 20)
    x = c.feed(awkward.data(c, [c.dim(1, 2), channels, *c.shape(2, 3, 12)], 1, SQUARED))
    if c.chance():
        # After a convolution it runs with the channels last.
        x = c.op("Conv", x, c.constant(np.eye(channels, dtype=np.float32)[..., None, None]))
    scale, bias, mean = (c.constant(awkward.weights(c, [channels, 1]).ravel()) for _ in range(3))
    op = c.pick("BatchNormalization", "InstanceNormalization", "GroupNormalization")
    if op == "BatchNormalization":
        variance = c.constant(c.rng.choice([0, 1e-8, 1, 1e12], channels), np.float32)
        return c.op(op, x, scale, bias, mean, variance)
    return c.op(op, x, scale, bias, num_groups=2 if op == "GroupNormalization" else None)


@cases(6)
def local_response(c: Case) -> Value:
    """Against NumPy, as onnxruntime's running sum carries an outlier into later channels."""
    size = c.pick(3, 5, 19)
    x = awkward.data(c, [1, c.dim(6, 40), *c.shape(2, 2, 5)], 1, SQUARED)
    squares = np.pad(np.square(x, dtype=np.float64), [(0, 0), (size // 2,) * 2, (0, 0), (0, 0)])
    means = np.lib.stride_tricks.sliding_window_view(squares, size, axis=1).mean(axis=-1)
    c.expected = [(x / (1 + 0.25 * means) ** 0.75).astype(np.float32)]
    return c.op("LRN", c.feed(x), size=size, alpha=0.25)


@cases(16)
def softmax(c: Case) -> Value:
    shape = any_shape(c)
    logits = awkward.data(c, shape, c.axis(2))
    if c.chance():
        fill = c.pick(-1e4, -1e9, np.finfo(np.float32).min / 2)
        logits[c.run_rng.random(shape) < 0.3] = fill
    return c.op(c.pick("Softmax", "LogSoftmax"), c.feed(logits), axis=c.axis(len(shape)))


@cases(6)
def softmax_that_selects(c: Case) -> list[Value]:
    """One, two or four equal logits are far above the rest, so they share exactly 1."""
    c.is_exact = True
    logits = np.full([c.dim(2, 9), c.pick(5, 41, 300)], c.pick(-np.inf, -1e9, -1e4), np.float32)
    for row in logits:
        winners = c.run_rng.permutation(len(row))[: c.run_rng.choice([1, 2, 4])]
        row[winners] = c.run_rng.choice([0, 0.3, -50, 1e3, 1e30])
    axis = c.integer(0, 1)
    y = c.op("Softmax", c.feed(logits if axis else logits.T), axis=axis)
    return [y, c.op("Cast", y, to=TensorProto.INT32)]
