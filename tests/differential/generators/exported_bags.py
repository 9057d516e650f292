"""The loops that PyTorch's two exporters write for an EmbeddingBag, and loops that are close.

The offsets include what PyTorch never gives, as the fused form must agree with the loop there too.
"""

from collections.abc import Callable

import numpy as np
import onnx
from case import Case, Value, cases
from onnx import helper

REDUCTIONS = ("ReduceSum", "ReduceMean", "ReduceMax")
INT64_MAX = 2**63 - 1


class Export:
    """The inputs of one EmbeddingBag. With `is_altered`, a detail of its loop is something else."""

    def __init__(self, c: Case, reduction: str) -> None:
        self.c, self.reduction = c, reduction
        self.is_altered = c.chance(0.2)
        self.height, self.width = c.integer(2, 12), c.pick(1, 5, 16, 37)
        self.table = c.weights([self.height, self.width])
        lengths = c.run_rng.integers(0, 5, c.dim(1, 12))
        total = lengths.sum() + c.run_rng.integers(1, 3)
        self.indices = c.input([total], np.int64, -self.height, self.height - 1)
        self.weights = c.input([total]) if c.chance() else None
        self.bounds = self.offsets = c.feed(np.cumsum([0, *lengths]))
        self.has_end = c.chance()
        if not self.has_end:
            self.bounds = c.op("Concat", self.offsets, c.op("Shape", self.indices), axis=0)

    def reduce(self, rows: Value, reduction: str | None = None, **options: int) -> Value:
        name = reduction or self.reduction
        if self.c.opset < (13 if name == "ReduceSum" else 18):
            return self.c.op(name, rows, axes=[0], **options)
        return self.c.op(name, rows, self.c.ints([0]), **options)

    def unsqueeze(self, value: Value, axis: int) -> Value:
        if self.c.opset < 13:
            return self.c.op("Unsqueeze", value, axes=[axis])
        return self.c.op("Unsqueeze", value, self.c.ints([axis]))

    def plus(self, value: Value, amount: int) -> Value:
        return self.c.op("Add", value, self.c.op("CastLike", self.c.ints(amount), value))

    def branch(self, test: Value, then: Callable[[], Value], other: Callable[[], Value]) -> Value:
        bodies = [self.c.body(lambda make=make: [make()]) for make in (then, other)]
        return self.c.op("If", test, then_branch=bodies[0], else_branch=bodies[1])

    def collect(
        self, pool: Callable[[Value, Value, Value], tuple[Value, Callable[[], Value]]]
    ) -> Value:
        """The dynamo exporter's loop. `pool` gives whether a bag is empty, and else its result."""
        c = self.c
        weights = self.weights or c.op("Expand", c.constant([1], "f4"), c.op("Shape", self.indices))
        rows = c.op("Mul", c.op("Gather", self.table, self.indices), self.unsqueeze(weights, 1))
        count = c.op("Size", self.offsets)
        count = c.op("Sub", count, c.ints(1)) if self.has_end else count
        blank = np.full([1, self.width], self.is_altered, np.float32)

        def turn(_: Value, __: Value, bag: Value, results: Value) -> list[Value]:
            is_empty, result = pool(rows, bag, count)
            row = self.branch(is_empty, lambda: c.constant(blank), result)
            following = self.plus(bag, 1)
            return [c.op("Less", following, count), following, c.op("SequenceInsert", results, row)]

        body = c.body(turn, (np.int64, 0), (np.bool_, 0), (np.int64, 0), (np.float32, None))
        element = helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, None)
        body.input[3].type.CopyFrom(helper.make_sequence_type_proto(element))
        start = [None, c.op("Less", c.ints(0), count), c.ints(0), c.op("SequenceEmpty")]
        return c.op("ConcatFromSequence", c.multi("Loop", 2, *start, body=body)[1], axis=0)


@cases(16)
def torchscript(c: Case) -> Value:
    c.opset = c.pick(11, 17, 18)
    reduction = c.pick(*REDUCTIONS)
    e = Export(c, reduction)
    ends = c.op("Slice", e.bounds, *map(c.ints, ([1], [INT64_MAX], [0], [1])))
    goes_on = c.constant(True)

    def turn(bag: Value, _: Value) -> list[Value]:
        span = [e.unsqueeze(c.op("Gather", bounds, bag, axis=0), 0) for bounds in (e.bounds, ends)]
        span += [c.ints([0]), *([c.ints([2])] if e.is_altered else [])]
        rows = c.op("Gather", e.table, c.op("Slice", e.indices, *span), axis=0)
        if e.weights:
            rows = c.op("Mul", rows, e.unsqueeze(c.op("Slice", e.weights, *span), 1))
        return [c.op("Cast", goes_on, to=onnx.TensorProto.BOOL), e.reduce(rows, keepdims=0)]

    count = c.op("Gather", c.op("Shape", ends), c.ints(0))
    return c.op("Loop", count, goes_on, body=c.body(turn, (np.int64, 0), (np.bool_, 0)))


@cases(16)
def dynamo(c: Case) -> Value:
    e = Export(c, c.pick(*REDUCTIONS))
    limit = c.op("Shape", e.indices)

    def pool(rows: Value, bag: Value, count: Value) -> tuple[Value, Callable[[], Value]]:
        at = c.op("Reshape", bag, c.ints([-1]))
        start = c.op("Slice", e.bounds, at, e.plus(at, 1))
        end = c.op("Slice", e.bounds, e.plus(at, 1), e.plus(at, 2))

        def own() -> Value:
            return c.op("Slice", rows, start, end)

        def last_mean() -> Value:
            total = e.reduce(own(), "ReduceSum")
            length = c.op("Sub", c.op("Shape", e.indices, start=0, end=1), start)
            divisor = c.op("Cast", length, to=onnx.TensorProto.FLOAT)
            is_positive = c.op("Greater", length, c.ints(0))
            return e.branch(is_positive, lambda: c.op("Div", total, divisor), lambda: total)

        def result() -> Value:
            if e.reduction == "ReduceSum":
                return e.reduce(own())
            is_last = c.op("Equal", bag, c.op("Sub", count, c.ints(1)))
            if e.reduction == "ReduceMean":
                return e.branch(is_last, last_mean, lambda: e.reduce(own()))
            return e.reduce(e.branch(is_last, lambda: c.op("Slice", rows, start, limit), own))

        return c.op("Equal", start, end), result

    return e.collect(pool)


@cases(8)
def dynamo_padded(c: Case) -> Value:
    e = Export(c, c.pick(*REDUCTIONS))
    padding = c.ints(c.integer(0, e.height - 1))

    def pool(rows: Value, bag: Value, _: Value) -> tuple[Value, Callable[[], Value]]:
        start, end = c.op("Gather", e.bounds, bag), c.op("Gather", e.bounds, e.plus(bag, 1))

        def turn(_: Value, __: Value, kept: Value, at: Value) -> list[Value]:
            index = c.op("Gather", e.indices, at)
            is_negative = c.op("Less", index, c.ints(0))
            row = e.branch(is_negative, lambda: c.op("Add", index, c.ints(e.height)), lambda: index)
            listed = e.branch(
                c.op("Not", c.op("Equal", row, padding)),
                lambda: c.op("Concat", kept, c.op("Reshape", at, c.ints([-1])), axis=0),
                lambda: kept,
            )
            return [c.op("Less", e.plus(at, 1), end), listed, e.plus(at, 1)]

        body = c.body(turn, (np.int64, 0), (np.bool_, 0), (np.int64, 1), (np.int64, 0))
        inputs = [None, c.op("Less", start, end), c.ints([]), start]
        positions = c.multi("Loop", 2, *inputs, body=body)[0]
        is_empty = c.op("Equal", c.op("Size", positions), c.ints(0))
        return is_empty, lambda: e.reduce(c.op("Gather", rows, positions))

    return e.collect(pool)
