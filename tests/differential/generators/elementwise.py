"""Elementwise operators and Cast, over types, broadcasts and opsets."""

from typing import Any

import numpy as np
from case import Case, Value, cases
from onnx import TensorProto, helper

FLOATS = (np.float32, np.float32, np.float32, np.float64)
INTEGERS = (np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64)
NUMBERS = (*FLOATS, np.int32, np.int64, *INTEGERS)

# The range of arguments on which each function is defined and well conditioned.
RANGES = {
    **dict.fromkeys(["Abs", "Neg", "Ceil", "Floor", "Round", "Sign", "Relu", "Erf"], (-6, 6)),
    **dict.fromkeys(["Sigmoid", "Tanh", "Softplus", "Softsign", "Mish", "HardSwish"], (-20, 20)),
    **dict.fromkeys(["Sin", "Cos", "Atan", "Asinh"], (-100, 100)),
    **dict.fromkeys(["Exp", "Sinh", "Cosh"], (-5, 5)),
    **dict.fromkeys(["Log", "Sqrt", "Reciprocal", "Acosh"], (1.01, 50)),
    **dict.fromkeys(["Asin", "Acos", "Atanh", "Tan"], (-0.99, 0.99)),
}


def any_shape(c: Case) -> list[int]:
    """Small, or with rows that are longer than a block, or with more rows than a block holds."""
    if c.chance(0.15):
        return c.pick([c.dim(1, 3), c.dim(2000, 5000)], [c.dim(700, 900), c.dim(1, 40)])
    return c.shape(c.integer(0, 4), high=c.pick(4, 12))


def operands(c: Case, count: int, dtype: Any, low: float = -4, high: float = 4) -> list[Value]:
    shape = any_shape(c)
    return [c.input(c.broadcastable(shape), dtype, low, high) for _ in range(count)]


@cases(40)
def unary(c: Case) -> Value:
    op = c.pick(*RANGES)
    dtype: Any = c.pick(*FLOATS)
    if op in ("Abs", "Neg", "Sign", "Relu") and c.chance():
        dtype = c.pick(np.int8, np.int32, np.int64)
    return c.op(op, c.input(any_shape(c), dtype, *RANGES[op]))


@cases(24)
def activation(c: Case) -> Value:
    c.opset = 24
    alpha, beta = c.pick(None, 0.3, 1.5), c.pick(None, 0.4, 2.0)
    forms: list[tuple[str, dict[str, Any]]] = [
        *(
            (op, {"alpha": alpha})
            for op in ("LeakyRelu", "Elu", "Celu", "ThresholdedRelu", "Swish")
        ),
        ("HardSigmoid", {"alpha": alpha, "beta": beta}),
        ("Selu", {"alpha": alpha, "gamma": beta}),
        ("Shrink", {"lambd": alpha, "bias": beta}),
        ("Gelu", {"approximate": c.pick(None, "none", "tanh")}),
        ("com.microsoft:QuickGelu", {"alpha": alpha}),
        ("com.microsoft:Gelu", {}),
    ]
    op, attributes = c.pick(*forms)
    return c.op(op, c.input(any_shape(c), low=-8, high=8), **attributes)


@cases(6)
def biased_gelu(c: Case) -> Value:
    width = c.size()
    x = c.input([c.dim(1), c.dim(1), width])
    return c.op(c.pick("com.microsoft:BiasGelu", "com.microsoft:FastGelu"), x, c.weights([width]))


@cases(12)
def clip(c: Case) -> Value:
    low, high = c.pick(None, -2, 1), c.pick(None, 3, 0)
    if c.chance(0.2):
        c.opset = c.pick(7, 10)
        return c.op("Clip", c.input(any_shape(c)), min=c.pick(None, -2.0), max=c.pick(None, 1.0))
    dtype = c.pick(*FLOATS, np.float16, np.int8, np.int32, np.int64)
    bounds = [None if bound is None else c.either(bound, dtype) for bound in (low, high)]
    return c.op("Clip", c.input(any_shape(c), dtype), *bounds)


@cases(50)
def binary(c: Case) -> Value:
    comparisons = ("Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual")
    op = c.pick("Add", "Sub", "Mul", "Add", "Sub", "Mul", *comparisons)
    return c.op(op, *operands(c, 2, c.pick(*NUMBERS, np.float16), -100, 100))


@cases(24)
def division(c: Case) -> Value:
    dtype = c.pick(*NUMBERS)
    shape = any_shape(c)
    is_negative = np.dtype(dtype).kind != "u" and c.chance()
    dividend = c.input(c.broadcastable(shape), dtype, -100, 100)
    divisor = c.input(c.broadcastable(shape), dtype, *((-9, -1) if is_negative else (1, 9)))
    if c.chance():
        return c.op("Div", dividend, divisor)
    return c.op("Mod", dividend, divisor, fmod=1 if dtype in FLOATS else c.pick(None, 1))


@cases(16)
def power(c: Case) -> Value:
    shape = any_shape(c)
    if c.chance(0.4):
        exponent = c.either(c.pick(1, 2, 3, 0.5, -1, -0.5, 2.5), np.float32)
        return c.op("Pow", c.input(shape, c.pick(*FLOATS), 0.1, 4), exponent)
    exponent_type = c.pick(np.int32, np.int64, np.float32)
    low = 0.5 if exponent_type == np.float32 else -4
    base = c.input(c.broadcastable(shape), c.pick(*FLOATS, np.int32, np.int64), low, 4)
    return c.op("Pow", base, c.input(c.broadcastable(shape), exponent_type, 0, 4))


@cases(16)
def variadic(c: Case) -> Value:
    op = c.pick("Min", "Max", "Sum", "Mean")
    dtype = c.pick(*NUMBERS) if op in ("Min", "Max") else np.float32
    return c.op(op, *operands(c, c.integer(1, 4), dtype))


@cases(20)
def bits(c: Case) -> Value:
    op = c.pick("And", "Or", "Xor", "Not")
    count = 1 if op == "Not" else 2
    if c.chance(0.3):
        return c.op(op, *operands(c, count, np.bool_))
    if c.chance(0.3):
        values = operands(c, 2, c.pick(np.uint8, np.uint32, np.uint64), 0, 7)
        return c.op("BitShift", *values, direction=c.pick("LEFT", "RIGHT"))
    return c.op(f"Bitwise{op}", *operands(c, count, c.pick(*INTEGERS), -1000, 1000))


@cases(16)
def where(c: Case) -> Value:
    shape, dtype = any_shape(c), c.any_type()
    values = [c.input(c.broadcastable(shape), kind) for kind in (np.bool_, dtype, dtype)]
    return c.op("Where", *values)


@cases(6)
def prelu(c: Case) -> Value:
    shape = any_shape(c)
    return c.op("PRelu", c.input(shape), c.input(c.broadcastable(shape)))


@cases(3)
def equal_strings(c: Case) -> Value:
    return c.op("Equal", *operands(c, 2, object))


@cases(8)
def not_finite(c: Case) -> list[Value]:
    specials = np.array([np.nan, np.inf, -np.inf, 0, 1, -2], c.pick(*FLOATS, np.float16))
    shape = [c.dim(), c.dim(1, 20)]
    x, y = (c.feed(c.run_rng.choice(specials, shape)) for _ in range(2))
    signs = {"detect_negative": c.pick(None, 0), "detect_positive": c.pick(None, 0)}
    pairs = [c.op(op, x, y) for op in ("Min", "Max", "Equal", "LessOrEqual", "Greater")]
    return [c.op("IsNaN", x), c.op("IsInf", x, **signs), *pairs]


@cases(30)
def cast(c: Case) -> Value:
    source, target = (c.pick(*NUMBERS, np.float16, np.bool_) for _ in range(2))
    # A negative float has no defined value as an unsigned integer.
    low = 0 if np.dtype(source).kind == "f" and np.dtype(target).kind == "u" else -120
    x = c.input(any_shape(c), source, low, 120)
    if c.chance(0.3):
        return c.op("CastLike", x, c.input([c.dim()], target))
    return c.op("Cast", x, to=helper.np_dtype_to_tensor_dtype(np.dtype(target)))


@cases(8)
def cast_strings(c: Case) -> list[Value]:
    dtype = np.dtype(c.pick(np.float32, np.float64, np.int64, np.uint8))
    limit = c.pick(1e-6, 100, 1e15) if dtype.kind == "f" else 2**62
    text = c.op("Cast", c.input(c.shape(2), dtype, -limit, limit), to=TensorProto.STRING)
    return [text, c.op("Cast", text, to=helper.np_dtype_to_tensor_dtype(dtype))]


@cases(30)
def chain(c: Case) -> list[Value]:
    """Long runs of float32 steps, with shared values, many inputs and all kinds of broadcast."""
    shape = any_shape(c)
    values = [c.input(shape)]
    for _ in range(c.integer(2, 20)):
        x = values[-1] if c.chance(0.8) else c.pick(*values)
        if c.chance(0.4):
            values.append(c.op(c.pick("Tanh", "Sigmoid", "Relu", "Neg", "Sin", "Abs"), x))
            continue
        kind = c.integer(0, 3)
        if kind == 0:
            other = c.constant(c.pick(0.5, -1.25, 1, 0), np.float32)
        elif kind == 1:
            other = c.pick(*values)
        else:
            other = c.input(c.broadcastable(shape), low=-1, high=1)
            other = c.op("Cos", other) if kind == 2 else other
        pair = (x, other) if c.chance() else (other, x)
        values.append(c.op(c.pick("Add", "Sub", "Mul", "Min", "Max"), *pair))
    return [values[-1], *([c.pick(*values[1:-1])] if c.chance(0.3) else [])]
