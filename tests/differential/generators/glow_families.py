"""The instruction families of Glow's interpreter that standard operators cover, in each type.

An affine type is the float32 operator between DequantizeLinear and QuantizeLinear.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from case import Case, Shape, Value, cases, random_array


@dataclass(frozen=True)
class Kind:
    dtype: Any
    is_affine: bool = False


F32, F16, I32, I64, BOOL = map(Kind, (np.float32, np.float16, np.int32, np.int64, np.bool_))
Q, Q16 = Kind(np.int8, is_affine=True), Kind(np.int16, is_affine=True)
FLOATS, INTEGERS = (F32, F16), (I32, I64)


class Typed:
    """Builds operands of one kind, and gathers results."""

    def __init__(self, c: Case, kind: Kind) -> None:
        self.c, self.kind = c, kind
        self.real = np.float32 if kind.is_affine else kind.dtype
        self.outputs: list[Value] = []

    def affine(self, scale: float, zero: int) -> list[Value]:
        return [self.c.constant(scale, np.float32), self.c.constant(zero, self.kind.dtype)]

    def operand(self, make: Callable[..., Value], shape: Shape, low: float, high: float) -> Value:
        if not self.kind.is_affine:
            return make(shape, self.real, low, high)
        scale = max(-low, high) / 113.7
        codes = make(shape, self.kind.dtype, low / scale + 3, high / scale + 3)
        return self.c.op("DequantizeLinear", codes, *self.affine(scale, 3))

    def x(self, shape: Shape, low: float = -4, high: float = 4) -> Value:
        return self.operand(self.c.input, shape, low, high)

    def weights(self, shape: Shape) -> Value:
        return self.operand(self.c.weights, shape, -1, 1)

    def give(self, op: str, *inputs: Value | None, **attributes: Any) -> None:
        y = self.c.op(op, *inputs, **attributes)
        if self.kind.is_affine:
            y = self.c.op("QuantizeLinear", y, *self.affine(0.0713197, -5))
        self.outputs.append(y)


def family(*kinds: Kind) -> Callable[[Callable[[Case, Typed], None]], None]:
    """Registers a generator for each kind, so that one that fails is named."""

    def register(build: Callable[[Case, Typed], None]) -> None:
        for kind in kinds:

            def generate(c: Case, kind: Kind = kind) -> list[Value]:
                typed = Typed(c, kind)
                build(c, typed)
                return typed.outputs

            prefix = "affine_" if kind.is_affine else ""
            generate.__name__ = f"{build.__name__}_{prefix}{np.dtype(kind.dtype).name}"
            cases(1)(generate)

    return register


@family(*FLOATS, Q, Q16)
def convolution(c: Case, t: Typed) -> None:
    for rank in (2, 3):
        bias = t.weights([3])
        if t.kind.is_affine and rank == 3:
            codes = c.weights([3], np.int32, -900, 900)
            bias = c.op("DequantizeLinear", codes, c.constant(4 / 113.7**2, np.float32))
        x = t.x([1, 2, *c.shape(rank, low=2, high=4)])
        t.give("Conv", x, t.weights([3, 2] + [2] * rank), bias)


@family(Q)
def integer_layers(c: Case, t: Typed) -> None:
    def codes(shape: Shape) -> list[Value]:
        return [c.input(shape, np.int8, -128, 127), *t.affine(0.0317, 3)]

    def weights(shape: Shape, per_channel: Shape) -> list[Value]:
        scales = c.weights(per_channel, np.float32, 0.005, 0.01)
        return [c.weights(shape, np.int8, -60, 60), scales, c.constant(np.ones(per_channel, "i1"))]

    y, bias = t.affine(0.0713, -5), c.weights([3], np.int32, -900, 900)
    for rank, per_channel in ((2, []), (2, [3]), (3, []), (3, [3])):
        x = codes([1, 2, *c.shape(rank, low=2, high=4)])
        filters = weights([3, 2] + [2] * rank, per_channel)
        t.outputs.append(c.op("QLinearConv", *x, *filters, *y, bias))
    x, matrix = codes([c.dim(1), 7]), weights([7, 3], [])
    t.outputs.append(c.op("QLinearMatMul", *x, *matrix, *y))
    sums = c.op("Add", c.op("MatMulInteger", x[0], matrix[0], x[2], matrix[2]), bias)
    t.give("Mul", c.op("Cast", sums, to=1), c.constant(0.000317, np.float32))


@family(F32)
def transposed_convolution(c: Case, t: Typed) -> None:
    t.give(
        "ConvTranspose", t.x([1, 2, *c.shape(2, low=1)]), t.weights([2, 3, 3, 2]), strides=[2, 1]
    )


@family(*FLOATS, Q)
def batch_normalization(c: Case, t: Typed) -> None:
    parameters = [c.weights([3], t.real, 0.5, 2) for _ in range(4)]
    t.give("BatchNormalization", t.x([c.dim(1), 3, 4, 5]), *parameters)


@family(*FLOATS)
def normalizations(c: Case, t: Typed) -> None:
    x = t.x([c.dim(1, 3), 6, 2, 9])
    t.give("LayerNormalization", x, t.weights([9]), t.weights([9]))
    t.give("LRN", x, size=5, alpha=0.1)
    t.give("Softmax", x)
    t.give("LogSoftmax", x)


@family(*FLOATS, Q)
def average_pool(c: Case, t: Typed) -> None:
    for rank, counts_padding in np.ndindex(2, 2):
        x = t.x([1, 2, *c.shape(rank + 2, low=2, high=4)])
        window = {"kernel_shape": [3] * (rank + 2), "pads": [1] * (2 * rank + 4)}
        t.give("AveragePool", x, count_include_pad=counts_padding, **window)


@family(*FLOATS, Q, Q16)
def products(c: Case, t: Typed) -> None:
    rows = c.dim(1)
    t.give("MatMul", t.x([rows, 5]), t.weights([5, 3]))
    t.give("MatMul", t.x([2, rows, 5]), t.x([2, 5, 3], -1, 1))
    t.give("Gemm", t.x([rows, 5]), t.weights([5, 3]), t.weights([3]))
    t.give("Add", t.x([rows, 3, 2]), t.x([3, 2]))


@family(*FLOATS, Q, *INTEGERS)
def arithmetic(c: Case, t: Typed) -> None:
    shape = c.shape(2, low=1)
    for op in ("Add", "Sub", "Mul", "Max", "Min"):
        t.give(op, t.x(shape), t.x(shape))
    for op in ("ReduceSum", "ReduceMin", "ReduceMax"):
        t.give(op, t.x(shape), c.ints([0]), keepdims=0)


@family(*FLOATS, Q)
def power_and_select(c: Case, t: Typed) -> None:
    shape = c.shape(2, low=1)
    t.give("Pow", t.x(shape, 0.2, 2), t.x(shape, -1, 2))
    t.give("Where", c.input(shape, np.bool_), t.x(shape), t.x(shape))


@family(*FLOATS, Q, Q16, *INTEGERS)
def comparisons(c: Case, t: Typed) -> None:
    x = t.x([c.dim(1), 1])
    a, b = x, c.op("Transpose", x)
    t.outputs += [c.op(op, a, b) for op in ("Equal", "Less", "LessOrEqual")]
    t.outputs.append(c.op("Not", t.outputs[0]))


@family(*INTEGERS)
def bits_and_remainders(c: Case, t: Typed) -> None:
    shape = c.shape(2, low=1)
    for op in ("BitwiseAnd", "BitwiseOr", "BitwiseXor"):
        t.give(op, t.x(shape, -99, 99), t.x(shape, -99, 99))
    for divisor, fmod in ((7, 0), (-7, 0), (7, 1), (-7, 1)):
        t.give("Mod", t.x(shape, -99, 99), c.constant(divisor, t.real), fmod=fmod)
    t.give("Neg", t.x(shape))


@family(BOOL)
def logic(c: Case, t: Typed) -> None:
    shape = c.shape(2, low=1)
    for op in ("And", "Or", "Xor"):
        t.give(op, t.x(shape), t.x(shape))
    t.give("NonZero", t.x(shape))


@family(*FLOATS)
def activations(c: Case, t: Typed) -> None:
    shape = c.shape(2, low=1)
    for op in ("Sigmoid", "Tanh", "Softplus", "Exp"):
        t.give(op, t.x(shape))
    t.give("Log", t.x(shape, 0.1, 9))
    t.give("IsNaN", c.feed(c.run_rng.choice([np.nan, np.inf, 1], shape), t.real))


@family(*FLOATS, Q)
def unary(c: Case, t: Typed) -> None:
    shape = c.shape(2, low=1)
    for op in ("Abs", "Neg", "Floor", "Ceil", "Round", "Sign", "Sin", "Cos", "Erf", "Atan"):
        t.give(op, t.x(shape))
    for op in ("Sqrt", "Reciprocal", "Acos", "Asin"):
        t.give(op, t.x(shape, 0.2, 0.95))
    t.give("Reciprocal", c.op("Sqrt", t.x(shape, 0.2, 4)))
    x = t.x(shape)
    t.give("Mul", c.op("Sign", x), c.op("Floor", c.op("Abs", x)))


@family(*FLOATS, *INTEGERS)
def running_totals(c: Case, t: Typed) -> None:
    x = t.x([c.dim(1, 4), 5], -2, 2)
    t.give("ReduceProd", x, c.ints([0]), keepdims=0)
    for exclusive, reverse in np.ndindex(2, 2):
        t.give("CumSum", x, c.ints(0), exclusive=exclusive, reverse=reverse)


@family(*FLOATS, Q, *INTEGERS, BOOL)
def gather_and_scatter(c: Case, t: Typed) -> None:
    x, count = t.x([4, 4]), c.dim(1, 4)
    for dtype in (np.int32, np.int64):
        t.give("Gather", x, c.input([count], dtype, 0, 3), axis=1)
        t.give("GatherElements", x, c.input([count, 4], dtype, 0, 3))
        # The standard has only int64 indices for these two.
        rows = c.op("Cast", c.feed(c.run_rng.permutation(4)[:count, None], dtype), to=7)
        t.give("GatherND", x, rows)
        t.give("ScatterND", x, rows, t.x([count, 4]))


@family(*FLOATS, Q)
def scatter_add(c: Case, t: Typed) -> None:
    # onnxruntime cannot add float16 here.
    c.use_reference = t.kind == F16
    count = c.dim(1, 5)
    rows = c.feed(random_array(c.run_rng, [count, 1], np.int64, 0, 3))
    operands = [t.x([4, 3]), t.x([count, 3])]
    if c.use_reference:
        # The reference rounds after every addition, which whole numbers survive.
        operands = [c.op("Round", operand) for operand in operands]
    t.give("ScatterND", operands[0], rows, operands[1], reduction="add")


@family(*FLOATS, Q, I64)
def space_to_depth(c: Case, t: Typed) -> None:
    t.give("SpaceToDepth", t.x([c.dim(1, 3), 2, 4, 6]), blocksize=2)


@family(*FLOATS, Q, Q16, *INTEGERS)
def resize(c: Case, t: Typed) -> None:
    # Multiples of 16 stay whole when they are blended, so no rounding rule comes into it.
    shape = [1, 2, *c.shape(2, low=2, high=4)]
    x = c.feed(c.run_rng.integers(-9, 9, shape) * 16, t.real) if t.kind in INTEGERS else t.x(shape)
    inputs = [x, None, c.constant([1, 1, 2, 4], np.float32)]
    asymmetric = {"coordinate_transformation_mode": "asymmetric"}
    t.give("Resize", *inputs, mode="nearest", nearest_mode="floor", **asymmetric)
    t.give("Resize", *inputs, mode="linear", **asymmetric)


@family(F32)
def suppression(c: Case, t: Typed) -> None:
    count = c.dim(1, 20)
    limits = [c.ints([5]), c.constant([0.3], np.float32)]
    t.give("NonMaxSuppression", t.x([1, count, 4]), t.x([1, 2, count]), *limits)


@family(*FLOATS)
def roi_align(c: Case, t: Typed) -> None:
    count = c.dim(1, 4)
    corners = np.sort(c.run_rng.integers(0, 32, [count, 2, 2]) / 4, axis=1).reshape(count, 4)
    inputs = [t.x([2, 3, 8, 8]), c.feed(corners, t.real), c.input([count], np.int64, 0, 1)]
    t.give("RoiAlign", *inputs, output_height=2, output_width=2, sampling_ratio=2)
