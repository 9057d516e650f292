"""Attention as exporters spell it out, with every part that the fusion takes or has to leave."""

from typing import Any

import numpy as np
from case import Case, Value, cases


def scalar(c: Case, value: float) -> Value:
    return c.constant(np.full(c.pick([], [], [1]), value), np.float32)


def maybe_scaled(c: Case, x: Value) -> Value:
    if c.chance(0.3):
        return c.op("Div", x, scalar(c, 2.5))
    return c.op("Mul", *c.pick([x, scalar(c, 0.6)], [scalar(c, -0.4), x])) if c.chance() else x


def dimension(c: Case, x: Value, axis: int) -> Value:
    return c.op("Unsqueeze", c.op("Gather", c.op("Shape", x), c.ints(axis)), c.ints([0]))


def sizes(c: Case, *parts: Value | int) -> Value:
    return c.op("Concat", *(c.ints([p]) if isinstance(p, int) else p for p in parts), axis=0)


def stored_in_any_order(c: Case, shape: list[int]) -> Value:
    """A value of this shape, often as the Transpose of an input."""
    if c.chance(0.2):
        return c.input(shape, low=-2, high=2)
    perm = [int(axis) for axis in c.rng.permutation(len(shape))]
    stored = [shape[perm.index(axis)] for axis in range(len(shape))]
    return c.op("Transpose", c.input(stored, low=-2, high=2), perm=perm)


def masked(c: Case, scores: Value, shape: list[int], fill: float) -> Value:
    mask_shape = c.broadcastable(shape)
    form = c.pick("add", "add flags", "keep", "hide")
    if form == "add":
        mask = c.input(mask_shape)
        return c.op("Add", *c.pick([scores, mask], [mask, scores]))
    flags, filler = c.input(mask_shape, np.bool_), scalar(c, fill)
    if form == "add flags":
        return c.op("Add", scores, c.op("Where", flags, scalar(c, 0), filler))
    return c.op("Where", flags, *([scores, filler] if form == "keep" else [filler, scores]))


def weights_of(c: Case, scores: Value, shape: list[int]) -> Value:
    """Caps and masks the scores, which may hide whole rows, and takes their softmax."""
    scores = maybe_scaled(c, scores)
    if c.chance(0.2):
        scores = c.op("Mul", c.op("Tanh", c.op("Div", scores, scalar(c, 3))), scalar(c, 3))
    fill = c.pick(-np.inf, -np.inf, float(np.finfo(np.float32).min), -5.0)
    for _ in range(c.pick(0, 1, 1, 2, 4)):
        scores = masked(c, scores, shape, fill)
    if c.chance(0.1):
        scores = c.op("Mul", scores, scalar(c, 0.5))
    weights = c.op("Softmax", scores, axis=c.pick(-1, -1, -1, len(shape) - 1, -2))
    if c.chance():
        return c.op("Where", c.op("IsNaN", weights), scalar(c, c.pick(0, 0, 0, 1)), weights)
    return weights


@cases(150)
def any_layout(c: Case) -> Value:
    lead = c.shape(c.pick(0, 1, 2, 2, 2), high=3)
    queries, keys = c.dim(0, c.pick(3, 40)), c.dim(0, c.pick(9, 9, 300))
    size, value_size = c.pick(c.size(), 16), c.pick(c.size(), 24)

    def operand(*matrix: int) -> Value:
        own_lead = c.broadcastable(lead) if c.chance(0.3) else lead
        return stored_in_any_order(c, [*own_lead, *matrix])

    query = maybe_scaled(c, stored_in_any_order(c, [*lead, queries, size]))
    scores = c.op("MatMul", query, maybe_scaled(c, operand(size, keys)))
    weights = weights_of(c, scores, [*lead, queries, keys])
    result = c.op("MatMul", weights, operand(keys, value_size))
    if c.chance(0.7):
        return c.op("Transpose", result, perm=[int(a) for a in c.rng.permutation(len(lead) + 2)])
    return result


@cases(40)
def einsums(c: Case) -> Value:
    """As Keras writes it, and with the axes of each term in other orders."""
    dims = {"b": c.dim(1, 3), "h": c.pick(1, 3), "q": c.dim(1, 12), "k": c.dim(1, 12), "d": 8}

    def term(labels: str) -> str:
        fixed = c.pick(1, 1, 1, 1, 0)
        return "".join(c.rng.permutation(list(labels[: 4 - fixed]))) + labels[4 - fixed :]

    def product(*factors: tuple[str, Value], result: str) -> Value:
        terms, values = zip(*factors[:: c.pick(1, -1)], strict=True)
        return c.op("Einsum", *values, equation=f"{','.join(terms)}->{result}")

    query, key, value = (
        (labels, c.input([dims[label] for label in labels], low=-1, high=1))
        for labels in (term("bhqd"), term("bhkd"), term("bhkd"))
    )
    weights = weights_of(c, product(query, key, result="bhqk"), [dims[label] for label in "bhqk"])
    result = product(("bhqk", weights), value, result=term("bhqd"))
    return c.op("Transpose", result, perm=[2, 0, 1, 3]) if c.chance() else result


@cases(15)
def mask_enlarges_scores(c: Case) -> Value:
    shape = [c.dim(1, 3), c.dim(1, 3), c.dim(1, 12), c.dim(1, 12)]
    batch, heads, queries, keys = (c.pick(1, dim) for dim in shape)
    scores = c.op("MatMul", c.input([batch, 1, queries, 4]), c.input([heads, 4, keys]))
    weights = c.op("Softmax", c.op("Add", scores, c.input(shape)))
    return c.op("MatMul", weights, c.input([shape[3], 5]))


def split_heads(c: Case, x: Value, heads: int, size: int) -> Value:
    batch, tokens = dimension(c, x, 0), dimension(c, x, 1)
    target: Any = c.pick([tokens, heads, size], [-1, heads, size], [tokens, -1, size])
    return c.op("Transpose", c.op("Reshape", x, sizes(c, batch, *target)), perm=[0, 2, 1, 3])


@cases(25)
def stacked_heads(c: Case) -> Value:
    """Batches and heads share an axis in the products, as in BART and DETR."""
    batches, tokens, heads, size = c.dim(1, 3), c.dim(1, 9), c.pick(2, 3), c.size()
    x = c.input([batches, tokens, heads * size], low=-1, high=1)
    batch, length = dimension(c, x, 0), dimension(c, x, 1)
    stack = c.op("Mul", batch, c.ints([heads]))
    projections = [c.op("MatMul", x, c.weights([heads * size] * 2)) for _ in range(3)]
    query, key, value = (
        c.op("Reshape", split_heads(c, projected, heads, size), sizes(c, stack, -1, size))
        for projected in projections
    )
    scores = c.op("MatMul", query, c.op("Transpose", key, perm=[0, 2, 1]))
    form = c.pick("none", "parted", "parted", "parted otherwise", "stacked", "shared")
    if form.startswith("parted"):
        lead: Any = [batch, heads] if form == "parted" else [heads, batch]
        mask = c.input([batches if form == "parted" else heads, 1, tokens, tokens])
        scores = c.op("Add", c.op("Reshape", scores, sizes(c, *lead, length, length)), mask)
        scores = c.op("Reshape", scores, sizes(c, stack, length, length))
    elif form != "none":
        mask = c.input([batches * heads if form == "stacked" else 1, tokens, tokens])
        scores = c.op("Add", scores, mask)
    result = c.op("MatMul", c.op("Softmax", scores), value)
    parts: Any = c.pick([batch, heads, length], [batch, heads, length], [heads, batch, length])
    return c.op("Transpose", c.op("Reshape", result, sizes(c, *parts, size)), perm=[0, 2, 1, 3])


def repeat_heads(c: Case, x: Value, heads: int, repeats: int, size: int, axis: int) -> Value:
    batch, tokens = dimension(c, x, 0), dimension(c, x, 2)
    counts = [heads, repeats] if axis == 2 else [repeats, heads]
    unsqueezed = c.op("Unsqueeze", x, c.ints([axis]))
    expanded = c.op("Expand", unsqueezed, sizes(c, batch, *counts, tokens, size))
    return c.op("Reshape", expanded, sizes(c, batch, heads * repeats, tokens, size))


@cases(30)
def cached_groups(c: Case) -> list[Value]:
    """A decoder's step. Heads that repeat in turn, along axis 1, are not shared like a group's."""
    batch, tokens, past = c.dim(1, 2), c.dim(1, 5), c.dim(0, 90)
    heads, repeats, size = c.pick(1, 2), c.pick(2, 3), c.pick(6, 8)
    query = split_heads(c, c.input([batch, tokens, heads * repeats * size]), heads * repeats, size)
    caches, operands = [], []
    for _ in range(2):
        fresh = split_heads(c, c.input([batch, tokens, heads * size], low=-1, high=1), heads, size)
        caches.append(c.op("Concat", c.input([batch, heads, past, size]), fresh, axis=-2))
        operands.append(repeat_heads(c, caches[-1], heads, repeats, size, c.pick(2, 2, 2, 1)))
    key, value = operands
    if c.chance(0.3):
        c.opset = 23
        return [c.op("Attention", query, key, value), *caches]
    turned = c.op("Transpose", key, perm=[0, 1, 3, 2])
    if c.chance():
        matrices = sizes(c, dimension(c, key, 2), size)
        stacked = c.op("Reshape", key, sizes(c, -1, matrices))
        target = sizes(c, dimension(c, key, 0), heads * repeats, size, dimension(c, key, 2))
        turned = c.op("Reshape", c.op("Transpose", stacked, perm=[0, 2, 1]), target)
    wide_mask = c.input([batch, 1, tokens, past + tokens + 2])
    mask = c.op("Slice", wide_mask, c.ints([0]), dimension(c, key, 2), c.ints([3]))
    scores = c.op("Add", c.op("MatMul", query, maybe_scaled(c, turned)), mask)
    return [c.op("MatMul", c.op("Softmax", scores), value), *caches]
