"""Values that tell a fast path from plain float32 loops, and operators that expose the difference.

`data` and its kin change from run to run. `weights` and its kin do not.
"""

import math
from collections.abc import Callable

import numpy as np
from case import Array, Case, Shape, Value
from onnx import TensorProto

Rng = np.random.Generator
Place = tuple[slice, ...]

LARGEST = 37  # The exponent of the largest outlier. A few such terms still add up in float32.
# Each of these, times its float32 reciprocal, is less than 1.
DIVISORS = (41, 47, 55, 61, 82, 97)


def span(rng: Rng, length: int) -> slice:
    size = int(rng.integers(1, max(2 * length // 3, 1), endpoint=True))
    start = int(rng.choice([0, length - size, int(rng.integers(length - size + 1))]))
    return slice(start, start + size)


def one(rng: Rng, length: int) -> slice:
    start = int(rng.integers(length))
    return slice(start, start + 1)


def region(rng: Rng, shape: Shape, channels: int) -> Place:
    """A box through all channels. `channels` is their axis."""
    axis = channels % len(shape)
    return tuple(slice(None) if i == axis else span(rng, size) for i, size in enumerate(shape))


def anywhere(rng: Rng, shape: Shape, channels: int) -> Place:
    """One element, one position in all channels, one channel, or a region."""
    axis = channels % len(shape)
    element = [one(rng, size) for size in shape]
    position = [slice(None) if i == axis else at for i, at in enumerate(element)]
    channel = [at if i == axis else slice(None) for i, at in enumerate(element)]
    return tuple([element, position, channel, list(region(rng, shape, axis))][rng.integers(4)])


def loudness(rng: Rng, largest: float = LARGEST) -> float:
    """From 1e3 up. Half are below 1e6, where a guard on the range has to draw its line."""
    return float(10 ** rng.uniform(3, largest if rng.random() < 0.5 else min(largest, 6)))


def ordinary(rng: Rng, shape: Shape) -> Array:
    """Around zero, positive, or as after a Relu."""
    values = rng.uniform(-1, 1, shape)
    return np.asarray([values, np.abs(values), np.maximum(values, 0)][rng.integers(3)])


def data(c: Case, shape: Shape, channels: int = -1, largest: float = LARGEST) -> Array:
    """Outliers up to 10 ** largest, silence, quiet beside loud, or a constant; by chance."""
    rng = c.run_rng
    values = ordinary(rng, shape)
    kind = rng.integers(8)
    if kind <= 2:
        values[anywhere(rng, shape, channels)] *= loudness(rng, largest)
    elif kind == 3:
        values *= rng.choice([1, 3000])
        values[region(rng, shape, channels)] = 0
    elif kind == 4:
        values[region(rng, shape, channels)] /= loudness(rng, min(largest, 12))
    elif kind == 5:
        scales = 10 ** rng.uniform(-3, 3, shape[channels])
        np.moveaxis(values, channels, -1)[...] *= scales
    elif kind == 6:
        values *= rng.random(shape) < rng.choice([0.002, 0.05])
    else:
        values[region(rng, shape, channels)] = rng.choice([0.1, 255, -9999])
    return values.astype(np.float32)


def facing(c: Case, shape: Shape, channels: int, unused: Array, largest: float = LARGEST) -> Array:
    """Data with outliers in the `unused` channels, whose weights are zeros."""
    values = ordinary(c.run_rng, shape)
    np.moveaxis(values, channels, -1)[..., unused] *= loudness(c.run_rng, largest)
    return values.astype(np.float32)


def counts(c: Case, shape: Shape, channels: int = -1) -> Array:
    """A mask with a hole, a random mask, a constant or small integers; by chance."""
    rng = c.run_rng
    low, high = [(1, 1), (0, 1), (3, 3), (-4, 4), (0, 41)][rng.integers(5)]
    values = rng.integers(low, high, shape, endpoint=True).astype(np.float32)
    if rng.random() < 0.7:
        values[region(rng, shape, channels)] = 0
    return values


def some(c: Case, length: int) -> Array:
    """One to three positions."""
    return c.rng.permutation(length)[: c.integer(1, 3)]


def weights(c: Case, shape: Shape) -> Array:
    """Filters along the first axis: dense, sparse, or with whole slices of zeros."""
    values = c.rng.uniform(-1, 1, shape) / math.sqrt(math.prod(shape[1:]))
    kind = c.integer(0, 5)
    if kind == 0:
        values *= c.rng.random(shape) < c.pick(0.02, 0.5)
    elif kind == 1:
        axis = c.axis(len(shape))
        np.moveaxis(values, axis, 0)[span(c.rng, shape[axis])] = 0
    elif kind == 2:
        # A few filters only, so that the layer as a whole looks dense.
        for index in some(c, shape[0]):
            values[index][anywhere(c.rng, shape[1:], 0)] = 0
    elif kind == 3:
        rows = some(c, shape[0])
        values[rows] *= one_hot(c, shape)[rows]
    return values.astype(np.float32)


def one_hot(c: Case, shape: Shape) -> Array:
    values = np.zeros([shape[0], math.prod(shape[1:])], np.float32)
    values[np.arange(shape[0]), c.rng.integers(values.shape[1], size=shape[0])] = 1
    return values.reshape(shape)


def whole_weights(c: Case, shape: Shape) -> Array:
    """All ones, one one for each filter, or small integers."""
    limit = c.pick(1, 2, 8)
    integers = c.rng.integers(-limit, limit, shape, endpoint=True)
    return c.pick(np.ones(shape), one_hot(c, shape), integers).astype(np.float32)


def scalar(c: Case, value: float) -> Value:
    return c.constant(value, np.float32)


def decided(c: Case, y: Value) -> Value:
    """What models do with a float32 whole number, where the least error changes the answer."""
    c.is_exact = True
    steps: list[Callable[[], Value]] = [
        lambda: y,
        lambda: y,
        lambda: c.op(c.pick("Floor", "Ceil", "Sign"), y),
        lambda: c.op("Cast", y, to=c.pick(TensorProto.INT32, TensorProto.INT64, TensorProto.BOOL)),
        lambda: c.op(c.pick("Equal", "Greater", "Less"), y, scalar(c, c.pick(0, 0, 1, 3))),
    ]
    return c.pick(*steps)()
