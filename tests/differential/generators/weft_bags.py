"""The embedding bags of the ai.weft domain, under every name that they go by."""

from typing import Any

import numpy as np
from case import Array, Case, Value, cases, random_array
from oracle import (
    BYTE_ROWS,
    MAX,
    MEAN,
    NIBBLE_ROWS,
    ROW_ALIGNMENT,
    SUM,
    Bags,
    Oracle,
    PackedTable,
    Terms,
    reinterpret,
)

WEFT, GLOW, CAFFE2 = "ai.weft:", "", "org.pytorch._caffe2:"
ONNX_TYPES = {np.float32: 1, np.float16: 10}
WIDTHS = (1, 2, 3, 7, 15, 16, 17, 33, 64, 70)


def real_type(c: Case) -> Any:
    return c.pick(np.float32, np.float32, np.float16)


def random_table(c: Case, dtype: Any, *row_shape: int) -> Array:
    return random_array(c.rng, [c.integer(1, 12), *row_shape], dtype, -1, 1)


def random_bags(c: Case, rows: Any, weight_type: Any = None, surplus: int = 0) -> Bags:
    """Empty, short and long bags, for each table in turn if `rows` is a list of their heights."""
    heights = np.repeat(rows, c.dim(0, 40))
    lengths = c.run_rng.choice([0, 0, 1, 2, 5, 20, 64, 150], len(heights))
    dtype = c.pick(np.int32, np.int64)
    # Surplus indices are never read, so they may be anything.
    indices = np.append(c.run_rng.integers(0, np.repeat(heights, lengths)), [-7] * surplus)
    weights = weight_type and random_array(c.run_rng, indices.shape, weight_type, -1, 1)
    return Bags(indices.astype(dtype), np.cumsum([0, *lengths]).astype(dtype), weights)


def by_lengths(c: Case, bags: Bags) -> list[Value]:
    weights = [] if bags.weights is None else [c.feed(bags.weights)]
    lengths = c.feed(np.diff(bags.bounds), c.pick(np.int32, np.int64))
    return [*weights, c.feed(bags.indices), lengths]


def by_offsets(c: Case, bags: Bags, has_end: bool) -> list[Value | None]:
    weights = None if bags.weights is None else c.feed(bags.weights)
    return [weights, c.feed(bags.indices), c.feed(bags.bounds if has_end else bags.bounds[:-1])]


def weighted(bags: Bags) -> str:
    return "" if bags.weights is None else "Weighted"


@cases(6)
def lengths_sum(c: Case) -> Value:
    lengths = np.diff(random_bags(c, 1).bounds)
    dtype = real_type(c)
    x = c.input([lengths.sum(), *c.shape(c.integer(0, 2), low=1)], dtype)
    c.expect(lambda oracle: oracle.segment_sums(c.feeds[x], lengths), dtype)
    return c.op(c.pick(WEFT, GLOW, CAFFE2) + "LengthsSum", x, c.feed(lengths))


@cases(12)
def sparse_lengths_sum(c: Case) -> Value:
    dtype = real_type(c)
    table = random_table(c, dtype, *c.pick([], [3, 7], [c.pick(*WIDTHS)], [c.pick(*WIDTHS)]))
    bags = random_bags(c, len(table), c.pick(None, dtype), surplus=c.pick(0, 3))
    c.expect(lambda oracle: oracle.pool(table, bags), dtype)
    name = f"{c.pick(WEFT, GLOW, CAFFE2)}SparseLengths{weighted(bags)}Sum"
    return c.op(name, c.either(table), *by_lengths(c, bags), length1=0, average_lookup_length=2.0)


@cases(10)
def rowwise_sum(c: Case) -> Value:
    dtype, is_caffe2 = real_type(c), c.chance()
    codes = random_array(c.rng, [c.integer(1, 12), c.pick(*WIDTHS)], np.uint8, 0, 255)
    pairs = (c.rng.uniform(-1, 1, [len(codes), 2]) * [0.01, 1]).astype(dtype)
    pairs[0, 0] = 0
    bags = random_bags(c, len(codes), None if is_caffe2 and c.chance() else dtype)
    c.expect(lambda oracle: oracle.pool(oracle.decode(codes, pairs, 8), bags), dtype)
    if is_caffe2:
        name = f"{c.pick(GLOW, CAFFE2)}SparseLengths{weighted(bags)}Sum8BitsRowwise"
        return c.op(name, c.either(codes), *by_lengths(c, bags), c.constant(pairs))
    name = c.pick(WEFT, GLOW) + "RowwiseQuantizedSparseLengthsWeightedSum"
    return c.op(name, c.either(codes), *map(c.constant, pairs.T), *by_lengths(c, bags))


@cases(24)
def fused_rows(c: Case) -> Value:
    form, bits = c.pick("lengths", "caffe2", "offsets"), c.pick(4, 8)
    implied = np.float32 if bits == 8 else np.float16
    parameter_type = implied if form == "caffe2" else c.pick(np.float32, np.float16)
    table = random_table(c, np.float32, c.pick(*WIDTHS) * 8 // bits)
    rows = c.oracle.quantize_table(table, bits, parameter_type)
    weight_type = c.pick(None, np.float32, np.float16)
    bags = random_bags(c, len(rows), weight_type)
    dtype = weight_type or np.float32
    c.expect(lambda oracle: oracle.pool_fused(rows, bits, parameter_type, bags), dtype)

    if form == "caffe2":
        name = f"{c.pick(GLOW, CAFFE2)}SparseLengths{weighted(bags)}SumFused{bits}BitRowwise"
        return c.op(name, c.either(rows), *by_lengths(c, bags))
    layout = {"bits": bits, "param_type": ONNX_TYPES[parameter_type]}
    if form == "lengths":
        name = f"{c.pick(WEFT, GLOW)}FusedRowwiseQuantizedSparseLengths{weighted(bags)}Sum"
        return c.op(name, c.either(rows), *by_lengths(c, bags), **layout)
    has_end = c.chance()
    name = c.pick(WEFT, GLOW) + "EmbeddingBagByteRowwiseOffsets"
    return c.op(name, c.either(rows), *by_offsets(c, bags, has_end), HasEndOffset=has_end, **layout)


@cases(8)
def embedding_bag(c: Case) -> Value:
    dtype, has_end = real_type(c), c.chance()
    table = random_table(c, dtype, c.pick(*WIDTHS))
    bags = random_bags(c, len(table), dtype, surplus=c.pick(0, 2) if has_end else 0)
    c.expect(lambda oracle: oracle.pool(table, bags), dtype)
    inputs = [c.either(table), *by_offsets(c, bags, has_end)]
    return c.op(c.pick(WEFT, GLOW) + "EmbeddingBag", *inputs, HasEndOffset=has_end)


@cases(16)
def aten(c: Case) -> list[Value]:
    dtype, has_end, mode = real_type(c), c.chance(), c.pick(SUM, MEAN, MAX)
    table = random_table(c, dtype, c.pick(*WIDTHS))
    bags = random_bags(c, len(table))
    padding = c.pick(-1, c.integer(0, len(table) - 1))
    c.expected = [c.oracle.pool(table, bags, mode, padding).astype(dtype), table[bags.indices]]
    c.terms = [Terms().pool(table, bags, mode, padding), None]
    name = c.pick("ATen", "org.pytorch.aten:ATen")
    inputs = [c.either(table), *by_offsets(c, bags, has_end)[1:]]
    options = {"mode": mode, "include_last_offset": has_end, "padding_idx": padding, "sparse": 0}
    return [
        c.multi(name, c.pick(3, 4), *inputs, operator="embedding_bag", **options)[0],
        c.op(name, *inputs[:2], c.ints(padding), operator="embedding"),
    ]


@cases(6)
def embedding(c: Case) -> Value:
    table = random_table(c, real_type(c), c.pick(*WIDTHS))
    indices = c.input(c.shape(c.integer(0, 3)), c.pick(np.int32, np.int64), 0, len(table) - 1)
    padding = c.integer(-1, len(table) - 1)
    c.expected = [c.oracle.embedding(table, c.feeds[indices], padding)]
    return c.op(c.pick(WEFT, GLOW) + "Embedding", c.either(table), indices, padIdx=padding)


@cases(6)
def unary_bags(c: Case) -> Value:
    heights = [c.size() for _ in range(c.integer(1, 4))]
    weights = random_array(c.rng, [c.integer(1, 3), sum(heights), 1], real_type(c), -1, 1)
    bags = random_bags(c, heights)
    bounds = np.cumsum([0, *heights]).astype(bags.indices.dtype)
    c.expect(lambda oracle: oracle.pool_unary(weights, bounds, bags), weights.dtype)
    inputs = [c.either(weights), c.either(bounds), c.feed(bags.bounds), c.feed(bags.indices)]
    return c.op(c.pick(WEFT, GLOW) + "BatchedUnaryEmbeddingsBags", *inputs)


def packed_table(c: Case) -> PackedTable:
    coding = c.integer(0, NIBBLE_ROWS)
    width = c.pick(*WIDTHS) * (2 if coding == NIBBLE_ROWS else 1)
    values = random_table(c, np.float32, width)
    if coding < BYTE_ROWS:
        rows = reinterpret(values.astype([np.float32, np.float16][coding]), np.uint8)
    else:
        rows = np.roll(Oracle().quantize_table(values, 32 >> coding, np.float16), 4, axis=1)
    return PackedTable(np.pad(rows, [(0, 0), (0, -rows.shape[1] % ROW_ALIGNMENT)]), coding, width)


@cases(14)
def split_tables(c: Case) -> Value:
    tables = [packed_table(c) for _ in range(c.integer(1, 5))]
    bags = random_bags(c, [len(table.rows) for table in tables], c.pick(None, np.float32))
    mode, is_half = c.pick(SUM, MEAN), c.chance(0.3)
    dtype = np.float16 if is_half else np.float32
    c.expect(lambda oracle: oracle.pool_split(tables, bags, mode), dtype)

    placements = [c.integer(1, 3) for _ in tables]
    buffers, starts = [bytearray(), bytearray()], []
    for table, placement in zip(tables, placements, strict=True):
        starts.append(len(buffers[placement != 3]))
        buffers[placement != 3] += table.rows.tobytes()
    return c.op(
        f"{c.pick(WEFT, GLOW)}IntNBitSplitEmbedding{weighted(bags)}Bags",
        *[c.constant(np.frombuffer(buffer, np.uint8)) for buffer in buffers],
        c.either(placements, np.int32),
        c.either(starts, np.int64),
        c.either([table.coding for table in tables], np.uint8),
        c.either(np.cumsum([0, *(table.width for table in tables)]), np.int32),
        c.feed(bags.indices),
        c.feed(bags.bounds),
        None if bags.weights is None else c.feed(bags.weights),
        TotalDims=sum(table.width for table in tables),
        PoolingMode=mode,
        OutputDType=is_half,
    )
