"""Reductions, scans, softmax and the normalizations."""

import numpy as np
from case import Case, Value, cases

FLOATS = (np.float32, np.float32, np.float32, np.float64)


def any_shape(c: Case, least_rank: int = 1, low: int = 1) -> list[int]:
    """Small, or with one axis that is longer than a block or a strip."""
    shape = c.shape(c.integer(least_rank, 5), low, high=5)
    if c.chance(0.25):
        shape = shape[: max(least_rank, 3)]
        shape[c.axis(len(shape))] = c.dim(*c.pick((20, 70), (250, 600), (2040, 2100)))
    return shape


@cases(70)
def reduce(c: Case) -> Value:
    op = c.pick("Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "SumSquare", "LogSum", "LogSumExp")
    c.opset = c.pick(11, 13, 18, 21)
    # Given an empty input, onnxruntime ignores negative axes and noop_with_empty_axes.
    c.use_reference = op in ("Sum", "L1", "SumSquare") and c.chance()
    shape = any_shape(c, low=0 if c.use_reference else 1)
    is_exact = op in ("Sum", "Max", "Min", "L1", "SumSquare") and not c.use_reference
    dtype = c.pick(*FLOATS, np.int32, np.int64) if is_exact else c.pick(*FLOATS)
    low, high = {"Prod": (0.98, 1.02), "LogSum": (0.5, 4)}.get(op, (-2, 4))
    x = c.input(shape, dtype, low, high)
    axes = c.axes(len(shape)) if c.chance(0.85) else None
    keepdims = c.pick(None, 0, 1)
    if c.opset < (13 if op == "Sum" else 18):
        return c.op(f"Reduce{op}", x, axes=axes, keepdims=keepdims)
    given = None if axes is None else c.either(axes, np.int64)
    return c.op(f"Reduce{op}", x, given, keepdims=keepdims, noop_with_empty_axes=c.pick(None, 1))


@cases(24)
def search(c: Case) -> Value:
    shape = any_shape(c)
    # Whole numbers, so that there are ties.
    values = c.run_rng.integers(-5, 5, shape).astype(c.pick(*FLOATS, np.int8, np.uint8, np.int32))
    return c.op(
        c.pick("ArgMax", "ArgMin"),
        c.feed(values),
        axis=c.axis(len(shape)),
        keepdims=c.pick(None, 0),
        select_last_index=c.pick(None, 1),
    )


@cases(12)
def cumulative_sum(c: Case) -> Value:
    shape = any_shape(c, low=0)
    x = c.input(shape, c.pick(*FLOATS, np.int32, np.int64))
    axis = c.either(c.axis(len(shape)), c.pick(np.int32, np.int64))
    return c.op("CumSum", x, axis, exclusive=c.pick(None, 1), reverse=c.pick(None, 1))


@cases(30)
def softmax(c: Case) -> Value:
    c.opset = c.pick(11, 13, 21)
    shape = any_shape(c, 2, low=0)
    op = c.pick("Softmax", "Softmax", "LogSoftmax", "Hardmax")
    dtype = np.float32 if op == "Hardmax" else c.pick(*FLOATS, np.float16)
    return c.op(op, c.input(shape, dtype, -30, 30), axis=c.pick(None, c.axis(len(shape))))


@cases(24)
def layer_norm(c: Case) -> list[Value]:
    c.opset = 23
    row = c.pick([c.integer(2, 40)], [c.size(), 5], [2100])
    shape = c.shape(c.integer(0, 2), high=4) + row
    dtype = c.pick(*FLOATS)
    x = c.input(shape, dtype)
    scale, bias = (c.input(c.pick(row, row, c.broadcastable(shape)), dtype) for _ in range(2))
    attributes = {"axis": -len(row), "epsilon": c.pick(None, 0.1)}
    if c.chance(0.4):
        return [
            c.op(c.pick("RMSNormalization", "SimplifiedLayerNormalization"), x, scale, **attributes)
        ]
    outputs = c.pick(1, 3) if dtype == np.float32 else 1
    return c.multi("LayerNormalization", outputs, x, scale, c.pick(bias, None), **attributes)


@cases(10)
def skip_norm(c: Case) -> list[Value]:
    width = c.integer(2, 40)
    shape = [c.dim(1), c.dim(1), width]
    x, skip = c.input(shape), c.input(c.pick(shape, shape[1:]))
    gamma, beta, bias = (c.weights([width]) for _ in range(3))
    rest = [c.pick(bias, None)]
    op = "com.microsoft:SkipSimplifiedLayerNormalization"
    if c.chance():
        op, rest = "com.microsoft:SkipLayerNormalization", [c.pick(beta, None), *rest]
    outputs = c.multi(op, 4, x, skip, gamma, *rest, epsilon=1e-5)
    return [outputs[0], outputs[3]]


@cases(30)
def channel_norm(c: Case) -> Value:
    groups = c.integer(1, 4)
    channels = groups * c.pick(1, 3, 20)
    shape = [c.dim(1, 3), channels, *c.pick([c.dim(3, 700)], c.shape(2, 2, 20))]
    x = c.input(shape)
    if c.chance():
        # After a convolution it runs with the channels last.
        x = c.op("Conv", x, c.weights([channels, channels] + [1] * (len(shape) - 2)))
    scale, bias, mean = (c.weights([channels]) for _ in range(3))
    kind = c.integer(0, 2)
    if kind == 0:
        c.opset = c.pick(7, 9, 15)
        variance = c.input([channels], low=0.1)
        return c.op("BatchNormalization", x, scale, bias, mean, variance, epsilon=c.pick(None, 0.1))
    if kind == 1:
        return c.op("InstanceNormalization", x, scale, bias, epsilon=c.pick(1e-3, 0.1))
    return c.op("GroupNormalization", x, scale, bias, num_groups=groups, epsilon=1e-3)


@cases(12)
def composed_norm(c: Case) -> Value:
    x = c.input(c.shape(4, 2, 6))
    kind = c.integer(0, 2)
    if kind == 0:
        return c.op("LpNormalization", x, axis=c.axis(4), p=c.pick(None, 1))
    if kind == 1:
        return c.op("MeanVarianceNormalization", x, axes=c.pick(None, [1, 2, 3]))
    return c.op("LRN", x, size=c.pick(1, 3, 5), alpha=0.3, beta=c.pick(0.75, 0.5), bias=2.0)


@cases(4)
def wide_lrn(c: Case) -> Value:
    x = c.input([c.dim(1, 2), c.dim(20, 60), 2, 3])
    return c.op("LRN", x, size=c.pick(9, 19, 37, 101), alpha=5.0)


@cases(40)
def spelled_norm(c: Case) -> Value:
    """Normalizations in pieces, with near misses that must not be taken for them."""
    c.opset = 17
    shape = [c.dim(1, 4), *(c.integer(2, 6) for _ in range(c.integer(1, 3)))]
    rank = len(shape)
    x = c.input(shape)
    axes = c.pick([-1], [rank - 1], [1], list(range(1, rank)), c.axes(rank))
    mean = c.op("ReduceMean", x, axes=axes if c.chance(0.9) else c.axes(rank))
    deviations = c.op("Sub", x, mean) if c.chance(0.7) else x
    two, one = (c.constant(number, np.float32) for number in (2, 1))
    squares = c.op("Pow", deviations, two) if c.chance() else c.op("Mul", deviations, deviations)
    variance = c.op("Add", c.op("ReduceMean", squares, axes=axes), c.constant(0.01, np.float32))
    root = c.op("Sqrt", variance)
    numerator = deviations if c.chance(0.9) else x
    if c.chance():
        y = c.op("Div", numerator, root)
    else:
        inverse = c.op("Reciprocal", root) if c.chance() else c.op("Div", one, root)
        y = c.op("Mul", inverse, numerator)
    for op in c.pick(["Mul", "Add"], ["Mul", "Add"], ["Add", "Mul"], ["Mul"], ["Add"], []):
        y = c.op(op, y, c.weights(c.pick(shape[-1:], shape[1:], c.broadcastable(shape[1:]))))
    return y


@cases(20)
def narrow_types(c: Case) -> Value:
    """Types that are converted a block at a time."""
    shape = any_shape(c, 3)
    if c.chance(0.3):
        x = c.input(shape, c.pick(np.int8, np.uint8, np.bool_), -128, 255)
        return c.op(c.pick("ReduceMax", "ReduceMin"), x, c.ints(c.axes(len(shape))))
    x = c.input(shape, np.float16, -1, 2)
    op = c.pick("ReduceMean", "ReduceMax", "ReduceL2", "LayerNormalization", "BatchNormalization")
    if op.startswith("Reduce"):
        return c.op(op, x, c.ints(c.axes(len(shape))))
    size, count = (shape[-1], 2) if op == "LayerNormalization" else (shape[1], 4)
    return c.op(op, x, *(c.input([size], np.float16, 0.5, 1) for _ in range(count)))
