"""Convolutions on awkward values, most of them large enough for Winograd's method."""

import math
from typing import Any, NamedTuple

import awkward
import numpy as np
from case import Array, Case, Value, cases
from onnx import TensorProto

# A whole region of outliers must still add up in float32.
LARGEST = 35


class Layer(NamedTuple):
    op: str
    input: list[int]
    weights: list[int]
    filters: int
    attributes: dict[str, Any]

    def apply(self, c: Case, x: Value, w: Value, bias: Value | None = None) -> Value:
        return c.op(self.op, x, w, bias, **self.attributes)


def window(c: Case, rank: int) -> tuple[list[int], dict[str, Any]]:
    """The kernel, and its attributes. The padding is none, even or causal."""
    kernel = c.pick([3] * rank, [c.integer(2, 7)] * rank, [c.integer(2, 7) for _ in range(rank)])
    stride, dilation = c.pick((1, 1), (1, 1), (1, 1), (2, 1), (1, 2))
    reach = [(size - 1) * dilation for size in kernel]
    pads = c.pick([0, 0] * rank, [size // 2 for size in reach] * 2, reach + [0] * rank)
    return kernel, {"strides": [stride] * rank, "dilations": [dilation] * rank, "pads": pads}


def extents(c: Case, rank: int, largest: int) -> list[int]:
    return [c.dim(60, 400)] if rank == 1 else [c.dim(13, largest) for _ in range(rank)]


def dense_layer(c: Case) -> Layer:
    rank = c.pick(1, 2, 2)
    kernel, attributes = window(c, rank)
    depth, filters = c.pick(3, 16, 32, 64, c.integer(8, 64)), c.pick(16, 32, c.integer(8, 64))
    sizes = extents(c, rank, 48 if depth * filters * math.prod(kernel) < 10_000 else 24)
    return Layer("Conv", [1, depth, *sizes], [filters, depth, *kernel], filters, attributes)


def grouped_layer(c: Case) -> Layer:
    rank = c.pick(1, 2, 2)
    kernel, attributes = window(c, rank)
    groups = c.integer(2, 20)
    depth, width = c.pick((1, 1), (1, 1), (1, 2), (3, 2))
    shape = [c.dim(1, 2), groups * depth, *extents(c, rank, 20)]
    attributes["group"] = groups
    return Layer("Conv", shape, [groups * width, depth, *kernel], groups * width, attributes)


def transposed_layer(c: Case) -> Layer:
    rank = c.pick(1, 2, 2)
    kernel, attributes = window(c, rank)
    depth, filters = c.integer(3, 24), c.integer(1, 16)
    shape = [1, depth, *extents(c, rank, 16)]
    return Layer("ConvTranspose", shape, [depth, filters, *kernel], filters, attributes)


def any_layer(c: Case) -> Layer:
    return c.pick(*[dense_layer] * 4, grouped_layer, transposed_layer)(c)


def stored(c: Case, weights: Array) -> Value:
    """As a constant, as float16 under a Cast, or as an input."""
    form = c.pick("constant", "constant", "constant", "float16", "fed")
    if form == "float16":
        return c.op("Cast", c.constant(weights, np.float16), to=TensorProto.FLOAT)
    return c.feed(weights) if form == "fed" else c.constant(weights)


def with_epilogue(c: Case, layer: Layer, x: Value, w: Value) -> Value:
    """Perhaps with a bias, a normalization, a residual and an activation."""
    y = layer.apply(c, x, w, c.weights([layer.filters]) if c.chance(0.3) else None)
    if c.chance(0.2):
        scale, bias, mean = (c.weights([layer.filters]) for _ in range(3))
        variance = c.weights([layer.filters], low=0.5, high=2)
        y = c.op("BatchNormalization", y, scale, bias, mean, variance)
    if c.chance(0.2):
        y = c.op("Add", y, layer.apply(c, x, c.constant(awkward.weights(c, layer.weights))))
    return c.op(c.pick("Relu", "LeakyRelu", "Tanh"), y) if c.chance(0.3) else y


def on_awkward_data(c: Case, layer: Layer) -> Value:
    x = c.feed(awkward.data(c, layer.input, 1, LARGEST))
    return with_epilogue(c, layer, x, stored(c, awkward.weights(c, layer.weights)))


@cases(40)
def dense(c: Case) -> Value:
    return on_awkward_data(c, dense_layer(c))


@cases(12)
def grouped(c: Case) -> Value:
    return on_awkward_data(c, grouped_layer(c))


@cases(8)
def transposed(c: Case) -> Value:
    return on_awkward_data(c, transposed_layer(c))


@cases(10)
def unused_channels(c: Case) -> Value:
    """Outliers in channels that all filters ignore, or only some."""
    layer = dense_layer(c)
    weights, unused = awkward.weights(c, layer.weights), awkward.some(c, layer.input[1])
    weights[:: c.pick(1, 2, 7), unused] = 0
    x = c.feed(awkward.facing(c, layer.input, 1, unused, LARGEST))
    return with_epilogue(c, layer, x, stored(c, weights))


@cases(10)
def unused_taps(c: Case) -> Value:
    """A masked filter, as in PixelCNN: an outlier inside the window meets only zeros."""
    layer = dense_layer(c)
    weights = awkward.weights(c, layer.weights)
    taps = weights.reshape(*layer.weights[:2], -1)
    taps[:: c.pick(1, 1, 5), :, c.integer(1, taps.shape[-1] - 1) :] = 0
    image = awkward.ordinary(c.run_rng, layer.input)
    spot = [awkward.one(c.run_rng, size) for size in layer.input[2:]]
    image[:, :, *spot] *= awkward.loudness(c.run_rng)
    return layer.apply(c, c.feed(image, np.float32), stored(c, weights))


@cases(30)
def counting(c: Case) -> Value:
    layer = any_layer(c)
    x = c.feed(awkward.counts(c, layer.input, 1))
    bias = c.constant(c.rng.integers(-3, 4, layer.filters), np.float32) if c.chance(0.3) else None
    y = layer.apply(c, x, stored(c, awkward.whole_weights(c, layer.weights)), bias)
    return awkward.decided(c, y)


@cases(4)
def counts_divided(c: Case) -> Value:
    """The divisor must not be folded into the weights as its reciprocal."""
    layer, divisor = any_layer(c), c.pick(*awkward.DIVISORS)
    x = c.feed(awkward.counts(c, layer.input, 1) * divisor)
    y = layer.apply(c, x, c.constant(awkward.whole_weights(c, layer.weights)))
    shape = c.pick([], [layer.filters] + [1] * (len(layer.input) - 2))
    return awkward.decided(c, c.op("Div", y, c.constant(np.full(shape, divisor), np.float32)))


@cases(3)
def partial_convolution(c: Case) -> list[Value]:
    """An inpainting layer, which scales by the number of known pixels and blanks the holes."""
    shape, filters = [1, 16, c.dim(16, 32), c.dim(16, 32)], [16, 16, 3, 3]
    known = np.ones(shape, np.float32)
    known[awkward.region(c.run_rng, shape, 1)] = 0
    mask, zero = c.feed(known), awkward.scalar(c, 0)
    count = c.op("Conv", mask, c.constant(np.ones(filters, np.float32)), pads=[1] * 4)
    ratio = c.op("Div", awkward.scalar(c, 144), c.op("Add", count, awkward.scalar(c, 1e-8)))
    y = c.op("Conv", c.op("Mul", c.input(shape), mask), c.weights(filters), pads=[1] * 4)
    whole = c.op("Cast", count, to=TensorProto.INT32)
    return [c.op("Mul", y, ratio), c.op("Equal", count, zero), whole]


@cases(3)
def no_data_pixel(c: Case) -> Value:
    image = c.run_rng.random([1, 16, c.dim(32, 48), c.dim(32, 48)], np.float32)
    image[:, :, 9 + c.run, 20] = (1e9, -9999, -3.4e35, 65535)[c.run]
    weights = c.weights([16, 16, 3, 3], low=-0.1, high=0.1)
    return c.op("Conv", c.feed(image), weights, pads=[1] * 4)


@cases(3)
def log_energy_of_silence(c: Case) -> Value:
    """A causal filter, with silence before and after a loud sound."""
    taps = c.pick(3, 5, 7)
    sound = np.zeros([1, 32, c.dim(300, 400)], np.float32)
    sound[:, :, 50 + c.run : 200 + c.run] = c.run_rng.normal(0, 3000, [32, 150])
    weights = c.weights([32, 32, taps], low=-0.1, high=0.1)
    y = c.op("Conv", c.feed(sound), weights, pads=[taps - 1, 0])
    return c.op("Log", c.op("Add", c.op("Mul", y, y), awkward.scalar(c, 1e-10)))
