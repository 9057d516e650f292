"""Operators that gather, scatter, mask and order, and sequences."""

import math
from typing import Any

import numpy as np
from case import Case, Value, cases


def indices(c: Case, shape: list[int], length: int, dtype: Any = np.int64) -> Value:
    return c.input(shape, dtype, -length, length - 1)


def tuples(c: Case, shape: list[int], lengths: list[int]) -> Value:
    return c.feed(c.run_rng.integers(np.negative(lengths), lengths, [*shape, len(lengths)]))


@cases(10)
def gather(c: Case) -> Value:
    shape = c.shape(c.integer(1, 4), low=1)
    axis = c.axis(len(shape))
    fixed = c.ints(c.pick(0, -1, [0], [[-1]], [0, -1, 0]))
    fed = indices(c, c.shape(c.integer(0, 2)), shape[axis], c.pick(np.int32, np.int64))
    dtype = c.any_type()
    # Of a slice of strings, onnxruntime copies only the first.
    c.use_reference = dtype is object
    return c.op("Gather", c.input(shape, dtype), c.pick(fixed, fed), axis=axis)


@cases(5)
def gather_elements(c: Case) -> Value:
    shape = c.shape(c.integer(1, 4), low=1)
    axis = c.axis(len(shape))
    picked = [min(dim, c.dim(1)) for dim in shape]
    picked[axis] = c.dim()
    data = c.input(shape, c.any_type())
    return c.op("GatherElements", data, indices(c, picked, shape[axis]), axis=axis)


@cases(5)
def gather_nd(c: Case) -> Value:
    shape = c.shape(c.integer(1, 4), low=1)
    batch = c.integer(0, len(shape) - 1)
    lengths = shape[batch : c.integer(batch + 1, len(shape))]
    picks = tuples(c, shape[:batch] + c.shape(c.integer(0, 2)), lengths)
    return c.op("GatherND", c.input(shape, c.any_type()), picks, batch_dims=batch)


@cases(10)
def scatter(c: Case) -> list[Value]:
    """The data is an intermediate value, which may be overwritten unless it is an output too."""
    reduction = c.pick("none", "add", "mul", "max", "min")
    dtype = c.pick(np.float32, np.float32, np.int32, np.int64, np.float64)
    shape = c.shape(c.integer(1, 3), low=1)
    data = c.op("Neg", c.input(shape, dtype))
    if c.chance():
        axis = c.axis(len(shape))
        picked = [min(dim, c.dim(1)) for dim in shape]
        inputs = (indices(c, picked, shape[axis]), c.input(picked, dtype))
        result = c.op("ScatterElements", data, *inputs, axis=axis, reduction=reduction)
    else:
        depth, count = c.integer(1, len(shape)), c.shape(c.integer(0, 2), high=3)
        inputs = (tuples(c, count, shape[:depth]), c.input(count + shape[depth:], dtype))
        result = c.op("ScatterND", data, *inputs, reduction=reduction)
    return c.pick([result], [result, data], [c.op("Sub", result, data)])


@cases(2)
def scatter_of_itself(c: Case) -> Value:
    length = c.dim(2)
    data = c.op("Neg", c.input([length]))
    return c.op("ScatterElements", data, c.feed(c.run_rng.permutation(length)), data)


@cases(4)
def tensor_scatter(c: Case) -> Value:
    c.opset = 24
    shape = c.shape(c.integer(2, 4), low=1)
    axis, mode = c.integer(1, len(shape) - 1), c.pick("linear", "circular")
    update = [min(dim, c.dim(1)) if index == axis else dim for index, dim in enumerate(shape)]
    last_start = shape[axis] - update[axis] if mode == "linear" else 20
    inputs = (c.input(shape), c.input(update), c.input(shape[:1], np.int64, 0, last_start))
    cache, rows, starts = (c.feeds[name] for name in inputs)
    expected = cache.copy()
    for batch, start in enumerate(starts):
        places = (start + np.arange(update[axis])) % shape[axis]
        expected[batch][(slice(None),) * (axis - 1) + (places,)] = rows[batch]
    c.expected = [expected]
    return c.op("TensorScatter", *inputs, axis=axis, mode=mode)


@cases(5)
def masks(c: Case) -> list[Value]:
    shape = c.shape(c.integer(1, 3), low=1)
    axis = c.pick(None, c.axis(len(shape)))
    length = math.prod(shape) if axis is None else shape[axis]
    condition = c.input([length - c.integer(0, 1)], np.bool_)
    hot = c.input(c.shape(2), c.pick(np.int64, np.float32), -6, 6)
    return [
        c.op("NonZero", c.input(shape, c.pick(np.bool_, np.int32, np.float32), -1, 1)),
        c.op("Compress", c.input(shape, c.any_type()), condition, axis=axis),
        c.op("OneHot", c.op("Cast", hot, to=7), c.ints(4), c.input([2]), axis=c.axis(3)),
    ]


@cases(5)
def triangles_and_reversal(c: Case) -> list[Value]:
    shape, time_axis = c.shape(c.integer(2, 4), low=1), c.integer(0, 1)
    x = c.input(shape, c.pick(np.float32, np.int64))
    lengths = c.input([shape[1 - time_axis]], np.int64, 1, shape[time_axis])
    return [
        c.op("Trilu", x, c.pick(None, c.input([], np.int64)), upper=c.integer(0, 1)),
        c.op("ReverseSequence", x, lengths, time_axis=time_axis, batch_axis=1 - time_axis),
    ]


@cases(10)
def top_k(c: Case) -> list[Value]:
    shape = c.shape(c.integer(1, 3), low=1, high=4)
    axis = c.axis(len(shape))
    shape[axis] = c.dim(1, 500)
    dtype = c.pick(np.float32, np.float32, np.int32, np.int64, np.float64)
    x = c.feed(np.round(c.run_rng.normal(0, 30, shape)), dtype)
    k = c.feed([min(shape[axis], c.dim(0, c.pick(5, 200)))], np.int64)
    return c.multi("TopK", 2, x, k, axis=axis, largest=c.integer(0, 1))


@cases(6)
def unique(c: Case) -> list[Value]:
    rank = c.integer(1, 3)
    dtype = c.pick(np.float32, np.int64, np.int8, object)
    x = c.input(c.shape(rank, low=1, high=4), np.int8 if dtype == np.float32 else dtype, -1, 1)
    x = c.op("Cast", x, to=1) if dtype == np.float32 else x
    return c.multi("Unique", 4, x, axis=c.pick(None, c.axis(rank)), sorted=c.integer(0, 1))


@cases(6)
def suppression(c: Case) -> Value:
    images, boxes = c.dim(1, 2), c.dim(0, 150)
    return c.op(
        "NonMaxSuppression",
        c.input([images, boxes, 4], low=0, high=10),
        c.input([images, c.dim(1, 3), boxes], low=0, high=1),
        c.ints([c.pick(3, 1000)]),
        c.constant([c.pick(0, 0.2, 0.5)], np.float32),
        c.pick(None, c.constant([0.4], np.float32)),
        center_point_box=c.integer(0, 1),
    )


@cases(2)
def determinant(c: Case) -> Value:
    order = c.dim(1, 6)
    return c.op("Det", c.input([*c.shape(c.integer(0, 2), low=1), order, order]))


@cases(6)
def sequences(c: Case) -> list[Value]:
    shape = c.shape(c.integer(1, 3), low=1)
    axis = c.axis(len(shape))
    x = c.input(shape)
    parts = c.op("SplitToSequence", x, c.pick(None, c.ints(2)), axis=axis)
    longer = c.op("SequenceInsert", parts, c.op("Neg", x), c.pick(None, c.ints(c.integer(-1, 1))))
    shorter = c.op("SequenceErase", longer, c.pick(None, c.ints(c.integer(-2, 1))))
    pair = c.op("SequenceConstruct", x, c.op("Relu", x))
    return [
        parts,
        c.op("SplitToSequence", x, axis=axis, keepdims=0),
        c.op("SequenceLength", longer),
        c.op("SequenceAt", c.op("OptionalGetElement", c.op("Optional", longer)), c.ints(-2)),
        c.op("ConcatFromSequence", shorter, axis=axis),
        c.op("ConcatFromSequence", pair, axis=c.axis(len(shape) + 1), new_axis=1),
    ]
