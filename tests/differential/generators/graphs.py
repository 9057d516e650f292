"""Random graphs of many operators, for the passes, in-place writes and the memory plan.

Values are shared among several users, and any of them may be an output as well. Every step is
continuous and keeps magnitudes moderate, so that rounding errors stay within the tolerance.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from case import Case, Value, cases


class Dim(NamedTuple):
    """Dimensions with the same label are equal in every run. A fixed one's label is its size."""

    label: int | str
    size: int

    def changed(self, how: str, size: int) -> "Dim":
        return fixed(size) if self.is_fixed else Dim(f"{how}({self.label})", size)

    @property
    def is_fixed(self) -> bool:
        return isinstance(self.label, int)


def fixed(size: int) -> Dim:
    return Dim(size, size)


class Tensor(NamedTuple):
    name: Value
    dims: tuple[Dim, ...]
    growth: int = 0  # Steps behind it that multiplied its size.

    @property
    def rank(self) -> int:
        return len(self.dims)

    def named(self, name: Value) -> "Tensor":
        return self._replace(name=name)

    def with_dim(self, name: Value, axis: int, dim: Dim) -> "Tensor":
        return Tensor(name, (*self.dims[:axis], dim, *self.dims[axis + 1 :]), self.growth)

    def grown(self) -> "Tensor":
        return self._replace(growth=self.growth + 1)


class Graph:
    def __init__(self, c: Case, start: list[Tensor]) -> None:
        self.c = c
        self.tensors = start

    def grow(self, count: int, steps: "list[Step]") -> Tensor:
        """Most steps continue from the latest value, so that there are chains to fuse."""
        end = len(self.tensors) + count
        while len(self.tensors) < end:
            x = self.tensors[-1] if self.c.chance(0.7) else self.c.pick(*self.tensors)
            result = self.c.pick(*steps)(self, x)
            if result is not None:
                self.tensors.append(result)
        return self.tensors[-1]

    def like(self, x: Tensor, except_axis: int | None = None) -> Tensor:
        """Any value so far with the same dimensions."""

        def key(tensor: Tensor) -> list[int | str]:
            return ["" if i == except_axis else dim.label for i, dim in enumerate(tensor.dims)]

        return self.c.pick(*(other for other in self.tensors if key(other) == key(x)))

    def weights_for(self, x: Tensor, low: float = -1, high: float = 1) -> Value:
        """A constant that broadcasts to `x`."""
        kept = x.dims[self.c.integer(0, x.rank) :]
        shape = [dim.size if dim.is_fixed and self.c.chance(0.7) else 1 for dim in kept]
        return self.c.weights(shape, low=low, high=high)


Step = Callable[[Graph, Tensor], Tensor | None]
MOST_GROWTH = 3

# Steps that keep the shape.


def unary(g: Graph, x: Tensor) -> Tensor:
    c = g.c
    op = c.pick("Relu", "Relu", "Sigmoid", "Tanh", "Neg", "Abs", "Erf", "HardSwish", "LeakyRelu")
    choice = c.integer(0, 7)
    if choice == 0:
        limits = (c.constant(limit, np.float32) for limit in (c.pick(0, -1), c.pick(6, 0.5)))
        return x.named(c.op("Clip", x.name, *limits))
    if choice == 1:
        return x.named(c.op("Mul", x.name, c.op(c.pick("Sigmoid", "HardSigmoid"), x.name)))
    return x.named(c.op(op, x.name))


def binary(g: Graph, x: Tensor) -> Tensor:
    c = g.c
    op = c.pick("Add", "Add", "Sub", "Mul", "Max", "Min", "Div")
    if op == "Div":
        return x.named(c.op(op, x.name, g.weights_for(x, 0.8, 2)))
    other = g.weights_for(x) if c.chance(0.4) else g.like(x).name
    other = c.op("Tanh", other) if op == "Mul" and c.chance(0.8) else other
    return x.named(c.op(op, *c.pick((x.name, other), (other, x.name))))


def along_axis(g: Graph, x: Tensor) -> Tensor:
    c = g.c
    axis = c.axis(x.rank)
    if c.chance(0.3):
        return x.named(c.op("Softmax", c.op("Tanh", x.name), axis=axis))
    if c.chance(0.3):
        flip = (c.ints([value]) for value in (-1, -(2**63), axis, -1))
        return x.named(c.op("Slice", x.name, *flip))
    reduced = c.op(c.pick("ReduceMean", "ReduceMax"), g.like(x).name, c.ints([axis]))
    return x.named(c.op("Add", x.name, reduced))


def batch_norm(g: Graph, x: Tensor) -> Tensor | None:
    if x.rank < 3 or not x.dims[1].is_fixed:
        return None
    lists = (g.c.weights([x.dims[1].size], low=low, high=1.5) for low in (-1, -1, -1, 0.5))
    return x.named(g.c.op("BatchNormalization", x.name, *lists))


def through_views(g: Graph, x: Tensor) -> Tensor:
    c = g.c
    axes = c.ints([c.axis(x.rank + 1)])
    if c.chance(0.4):
        inner = c.op(c.pick("Identity", "Neg"), c.op("Unsqueeze", x.name, axes))
        return x.named(c.op("Squeeze", inner, axes))
    flat = c.op(c.pick("Identity", "Relu"), c.op("Flatten", x.name, axis=c.axis(x.rank)))
    return x.named(c.op("Reshape", flat, c.op("Shape", g.like(x).name)))


def computed_reshape(g: Graph, x: Tensor) -> Tensor:
    """Merges two axes, or splits the last, by a shape that is computed as PyTorch exports it."""
    c = g.c

    def length(axis: int) -> Value:
        dim = c.op("Gather", c.op("Shape", g.like(x).name), c.ints(axis))
        return c.op("Unsqueeze", dim, c.ints([0]))

    parts = [length(axis) for axis in range(x.rank)]
    dims = list(x.dims)
    if x.rank >= 3:
        axis = c.integer(0, x.rank - 2)
        a, b = dims[axis : axis + 2]
        size = a.size * b.size
        both = fixed(size) if a.is_fixed and b.is_fixed else Dim(f"({a.label})*({b.label})", size)
        dims[axis : axis + 2] = [both]
        parts[axis : axis + 2] = [c.pick(c.ints([-1]), c.op("Mul", *parts[axis : axis + 2]))]
    else:
        factor = 2 if dims[-1].is_fixed and dims[-1].size % 2 == 0 else 1
        dims[-1:] = [fixed(dims[-1].size // 2) if factor == 2 else dims[-1], fixed(factor)]
        parts[-1:] = [c.ints([-1, factor])]
    return Tensor(c.op("Reshape", x.name, c.op("Concat", *parts, axis=0)), tuple(dims), x.growth)


def spelled_out(g: Graph, x: Tensor) -> Tensor:
    """GELU, a masked choice and layer normalization, with any step open to other users."""
    c = g.c

    def step(op: str, *inputs: Value | float) -> Value:
        names = (item if isinstance(item, str) else c.constant(item, np.float32) for item in inputs)
        name = c.op(op, *names)
        if c.chance(0.15) and op != "ReduceMean":
            g.tensors.append(x.named(name))
        return name

    choice = c.integer(0, 2)
    if choice == 0:
        gate = step("Add", step("Erf", step("Div", x.name, 2**0.5)), 1)
        return x.named(c.op("Mul", step("Mul", x.name, gate), c.constant(0.5, np.float32)))
    if choice == 1:
        other = g.like(x).name
        return x.named(
            c.op("Where", c.op("Greater", x.name, other), step("Neg", other), step("Neg", x.name))
        )
    last = c.ints([-1])
    centered = step("Sub", x.name, step("ReduceMean", x.name, last))
    variance = step("ReduceMean", step("Pow", centered, 2), last)
    spread = c.op("Sqrt", c.op("Add", variance, c.constant(0.5, np.float32)))
    scaled = step("Mul", step("Div", centered, spread), g.weights_for(x))
    return x.named(c.op("Add", scaled, g.weights_for(x)))


def overwrite_first(g: Graph, x: Tensor) -> Tensor:
    c = g.c
    last = c.op("Gather", g.like(x).name, c.ints([-1]))
    return x.named(c.op("ScatterND", x.name, c.ints([[0]]), last, reduction=c.pick("none", "add")))


def control_flow(g: Graph, x: Tensor) -> Tensor:
    c = g.c

    def inside(start: Tensor) -> Value:
        return Graph(c, [*g.tensors, start]).grow(c.integer(0, 3), [keeping(start)]).name

    def keeping(model: Tensor) -> Step:
        return lambda inner, _: c.pick(*PLAIN_STEPS)(inner, inner.like(model))

    if c.chance():
        then_branch, else_branch = (c.body(lambda: [inside(x)]) for _ in range(2))
        condition = c.input([], np.bool_) if c.chance(0.8) else c.constant(c.chance())
        return x.named(c.op("If", condition, then_branch=then_branch, else_branch=else_branch))
    body = c.body(
        lambda _, going, carried: [going, c.op("Tanh", inside(x.named(carried)))],
        (np.int64, 0),
        (np.bool_, 0),
        (np.float32, x.rank),
    )
    return x.named(c.op("Loop", c.input([], np.int64, 0, 3), c.constant(True), x.name, body=body))


# Steps that change it.


def strided(x: Tensor, name: Value, stride: int) -> Tensor:
    for axis in range(2, x.rank if stride > 1 else 0):
        dim = x.dims[axis]
        x = x.with_dim(name, axis, dim.changed("half", (dim.size + 1) // 2))
    return x.named(name)


def doubled(x: Tensor, name: Value) -> Tensor:
    for axis in range(2, x.rank):
        x = x.with_dim(name, axis, x.dims[axis].changed("twice", 2 * x.dims[axis].size)).grown()
    return x


def convolution(g: Graph, x: Tensor) -> Tensor | None:
    c = g.c
    if x.rank not in (3, 4) or not x.dims[1].is_fixed:
        return None
    channels, spatial = x.dims[1].size, x.rank - 2
    group = c.pick(1, 1, channels)
    filters = channels if group > 1 else c.pick(channels, c.size(), 16)
    kernel, stride = c.pick(1, 3, 3), c.pick(1, 1, 1, 2)
    limit = 1.5 / (channels // group * kernel**spatial) ** 0.5
    weights = c.weights([filters, channels // group, *[kernel] * spatial], low=-limit, high=limit)
    pads, source = [kernel // 2] * spatial, x.name
    if c.chance(0.2):
        source, pads = c.op("Pad", source, c.ints([0, 0, *pads] * 2)), [0] * spatial
    bias = c.pick(None, c.weights([filters]))
    name = c.op(
        "Conv", source, weights, bias, group=group, pads=pads * 2, strides=[stride] * spatial
    )
    return strided(x, name, stride).with_dim(name, 1, fixed(filters))


def transposed_convolution(g: Graph, x: Tensor) -> Tensor | None:
    c = g.c
    if x.rank not in (3, 4) or not x.dims[1].is_fixed or x.growth >= MOST_GROWTH - 1:
        return None
    channels, filters, spatial, pad = x.dims[1].size, c.size(), x.rank - 2, c.integer(0, 1)
    shape = [channels, filters, *[2 + 2 * pad] * spatial]
    weights = c.weights(shape, low=-1 / channels**0.5, high=1 / channels**0.5)
    name = c.op("ConvTranspose", x.name, weights, strides=[2] * spatial, pads=[pad] * 2 * spatial)
    return doubled(x, name).with_dim(name, 1, fixed(filters))


def pool(g: Graph, x: Tensor) -> Tensor | None:
    c = g.c
    if x.rank not in (3, 4):
        return None
    if c.chance(0.3):
        gate = c.op("Sigmoid", c.op(c.pick("GlobalAveragePool", "GlobalMaxPool"), x.name))
        return x.named(c.op("Mul", x.name, gate))
    spatial, stride, source, pad = x.rank - 2, c.pick(1, 1, 2), x.name, 1
    if c.chance(0.3):
        source, pad = c.op("Pad", source, c.ints([0, 0, *[1] * spatial] * 2)), 0
    window = {"kernel_shape": [3] * spatial, "pads": [pad] * 2 * spatial}
    name = c.op(c.pick("MaxPool", "AveragePool"), source, strides=[stride] * spatial, **window)
    return strided(x, name, stride)


def resize(g: Graph, x: Tensor) -> Tensor | None:
    if x.rank != 4 or x.growth >= MOST_GROWTH - 1:
        return None
    scales = g.c.constant([1, 1, 2, 2], np.float32)
    return doubled(x, g.c.op("Resize", x.name, None, scales, mode=g.c.pick("nearest", "linear")))


def product(g: Graph, x: Tensor) -> Tensor | None:
    c = g.c
    if not x.dims[-1].is_fixed:
        return None
    depth = x.dims[-1].size
    columns = c.pick(depth, c.size())
    weights = c.weights([depth, columns], low=-1.5 / depth**0.5, high=1.5 / depth**0.5)
    return x.with_dim(c.op("MatMul", x.name, weights), x.rank - 1, fixed(columns))


def attend(g: Graph, x: Tensor) -> Tensor | None:
    c = g.c
    if x.rank < 2:
        return None
    swap = [*range(x.rank - 2), x.rank - 1, x.rank - 2]
    keys = c.op("Transpose", c.op("Tanh", g.like(x).name), perm=swap)
    scores = c.op("Mul", c.op("MatMul", c.op("Tanh", x.name), keys), c.constant(0.5, np.float32))
    return x.named(c.op("MatMul", c.op("Softmax", scores, axis=-1), g.like(x).name))


def transpose(g: Graph, x: Tensor) -> Tensor:
    last = x.rank - 1
    usual = ([0, *range(2, x.rank), 1], [0, last, *range(1, last)]) if x.rank > 1 else ()
    perm = g.c.pick(g.c.rng.permutation(x.rank).tolist(), *usual)
    dims = tuple(x.dims[axis] for axis in perm)
    return Tensor(g.c.op("Transpose", x.name, perm=perm), dims, x.growth)


def concat(g: Graph, x: Tensor) -> Tensor | None:
    axis = g.c.pick(1 % x.rank, g.c.integer(0, x.rank - 1))
    other = g.like(x, axis)
    growth = max(x.growth, other.growth) + 1
    if growth > MOST_GROWTH:
        return None
    a, b = x.dims[axis], other.dims[axis]
    size = a.size + b.size
    dim = fixed(size) if a.is_fixed and b.is_fixed else Dim(f"{a.label}+{b.label}", size)
    name = g.c.op("Concat", x.name, other.name, axis=axis - g.c.pick(0, x.rank))
    return x.with_dim(name, axis, dim)._replace(growth=growth)


def split(g: Graph, x: Tensor) -> Tensor | None:
    axis = g.c.integer(0, x.rank - 1)
    if not x.dims[axis].is_fixed or x.dims[axis].size < 2:
        return None
    first = x.dims[axis].size // 2
    lengths = [first, x.dims[axis].size - first]
    names = g.c.multi("Split", 2, x.name, g.c.ints(lengths), axis=axis)
    g.tensors.append(x.with_dim(names[0], axis, fixed(lengths[0])))
    return x.with_dim(names[1], axis, fixed(lengths[1]))


def pad_or_slice(g: Graph, x: Tensor) -> Tensor:
    c = g.c
    axis = c.integer(0, x.rank - 1)
    dim = x.dims[axis]
    if c.chance():
        name = c.op("Slice", x.name, *(c.ints([value]) for value in (0, 2**63 - 1, axis, 2)))
        return x.with_dim(name, axis, dim.changed("half", (dim.size + 1) // 2))
    pads = [0] * 2 * x.rank
    pads[axis + c.pick(0, x.rank)] = 1
    value = c.pick(None, c.weights([]))
    name = c.op("Pad", x.name, c.ints(pads), value, mode=c.pick("constant", "edge"))
    return x.with_dim(name, axis, dim.changed("next", dim.size + 1))


def change_rank(g: Graph, x: Tensor) -> Tensor:
    c = g.c
    axis = c.integer(0, x.rank - 1)
    if x.rank < 3:
        dims = (*x.dims[:axis], fixed(1), *x.dims[axis:])
        return Tensor(c.op("Unsqueeze", x.name, c.ints([axis])), dims, x.growth)
    if c.chance():
        name = c.op("Gather", x.name, c.ints(c.pick(0, -1)), axis=axis)
    else:
        name = c.op("ReduceMean", x.name, c.ints([axis]), keepdims=0)
    return Tensor(name, x.dims[:axis] + x.dims[axis + 1 :], x.growth)


PLAIN_STEPS: list[Step] = [
    unary,
    unary,
    binary,
    binary,
    binary,
    along_axis,
    through_views,
    spelled_out,
]
MOVING_STEPS: list[Step] = [
    transpose,
    concat,
    split,
    pad_or_slice,
    overwrite_first,
    computed_reshape,
]
IMAGE_STEPS: list[Step] = [
    *[convolution] * 6,
    batch_norm,
    batch_norm,
    pool,
    pool,
    resize,
    transposed_convolution,
]
MATRIX_STEPS: list[Step] = [product, product, product, attend, change_rank, transpose]


def random_graph(c: Case, dims: list[Dim], steps: list[Step]) -> list[Value]:
    shape = [dim.size for dim in dims]
    inputs = [Tensor(c.input(shape, low=-1, high=1), tuple(dims)) for _ in range(c.integer(1, 2))]
    graph = Graph(c, inputs)
    last = graph.grow(c.integer(3, 24), steps)
    used = {name for node in c.nodes for name in node.input}
    others = [x.name for x in graph.tensors if c.chance(0.1 if x.name in used else 0.7)]
    return list(dict.fromkeys([*others, last.name]))


def free_or_fixed(c: Case, label: str, high: int) -> Dim:
    return Dim(label, c.dim(1, high)) if c.chance(0.7) else fixed(c.integer(1, high))


@cases(40)
def images(c: Case) -> list[Value]:
    spatial = [free_or_fixed(c, label, 10) for label in c.pick("hw", "hw", "hw", "w")]
    dims = [free_or_fixed(c, "n", 2), fixed(c.pick(c.size(), 8, 16)), *spatial]
    return random_graph(c, dims, [*PLAIN_STEPS, *MOVING_STEPS, *IMAGE_STEPS])


@cases(20)
def matrices(c: Case) -> list[Value]:
    outer = [free_or_fixed(c, label, 6) for label in c.pick("s", "ns", "nhs")]
    return random_graph(c, [*outer, fixed(c.size())], [*PLAIN_STEPS, *MOVING_STEPS, *MATRIX_STEPS])


@cases(30)
def everything(c: Case) -> list[Value]:
    dims = [free_or_fixed(c, "n", 3), fixed(c.size()), free_or_fixed(c, "h", 6), fixed(c.size())]
    steps = [*PLAIN_STEPS, *MOVING_STEPS, *IMAGE_STEPS[4:], *MATRIX_STEPS, *[control_flow] * 3]
    return random_graph(c, dims, steps)
