"""The attention and rotary operators of ONNX and of ONNX Runtime, and its embedding layer."""

from typing import Any

import numpy as np
from case import Case, Value, cases


def length(c: Case) -> int:
    """Mostly short, and sometimes past a tile of keys or a chunk of queries."""
    return c.dim(*c.pick((1, 3), (1, 9), (1, 9), (20, 70), (250, 330)))


def operand(c: Case, *shape: int, dtype: Any = np.float32) -> Value:
    return c.input(shape, dtype, -2, 2)


def flags_with_first_key(c: Case, shape: list[int], dtype: Any) -> Value:
    flags = c.run_rng.random(shape) < 0.7
    flags[..., 0] = True
    return c.feed(flags, dtype)


@cases(60)
def standard(c: Case) -> list[Value]:
    c.opset = c.pick(23, 24)
    dtype = c.pick(np.float32, np.float32, np.float32, np.float64)
    batch, kv_heads, queries, keys = c.dim(1, 2), c.pick(1, 2), length(c), length(c)
    is_square = c.chance()
    keys = queries if is_square else keys
    heads = kv_heads * c.pick(1, 1, 3)
    size, value_size = c.pick(c.size(), 16, 40), c.pick(c.size(), 16, 40)
    past = length(c) if c.chance(0.4) else 0
    attributes: dict[str, Any] = {"scale": c.pick(None, 0.3), "softcap": c.pick(None, None, 2.0)}
    shapes = [(heads, queries, size), (kv_heads, keys, size), (kv_heads, keys, value_size)]
    if c.chance():
        attributes |= {"q_num_heads": heads, "kv_num_heads": kv_heads}
        inputs = [operand(c, batch, s, h * d, dtype=dtype) for h, s, d in shapes]
    else:
        inputs = [operand(c, batch, *shape, dtype=dtype) for shape in shapes]
    mask_shape = [*c.pick([], [1, 1], [batch, 1], [batch, heads]), queries, past + keys]
    mask = None
    if c.chance(0.6):
        is_flags = c.chance()
        mask = flags_with_first_key(c, mask_shape, bool) if is_flags else c.input(mask_shape, dtype)
    # With a past, onnxruntime lets a lone query see every new key.
    # It also lacks float64, and the reference makes NaN of causality together with flags.
    c.use_reference = dtype == np.float64
    if mask is None if c.use_reference else not past or is_square:
        attributes["is_causal"] = c.pick(0, 1)
    pasts = [operand(c, batch, kv_heads, past, d, dtype=dtype) for _, _, d in shapes[1:] if past]
    return c.multi("Attention", 3 if past else 1, *inputs, mask, *pasts, **attributes)


@cases(20)
def standard_scores_and_padding(c: Case) -> list[Value]:
    c.opset = 24
    c.use_reference = True
    dtype = c.pick(np.float32, np.float32, np.float64)
    batch, heads, queries, keys = c.dim(1, 3), c.pick(1, 3), length(c), length(c) + 1
    inputs = [operand(c, batch, heads, count, 8, dtype=dtype) for count in (queries, keys, keys)]
    mask = c.input([batch, heads, queries, keys - c.pick(0, 1)], dtype)
    lengths = c.input([batch], np.int64, 1, keys - 1) if c.chance() else None
    stage = c.pick(0, 1, 2, 3)
    # At stage 0 the reference implementation has already applied the cap.
    attributes = {"qk_matmul_output_mode": stage, "softcap": c.pick(0.0, 1.5) if stage else 0.0}
    outputs = c.multi("Attention", 4, *inputs, mask, None, None, lengths, **attributes)
    return [outputs[0], outputs[3]]


@cases(10)
def standard_over_fixed_cache(c: Case) -> Value:
    """The queries end where the keys that are not padding do."""
    c.opset = 24
    batch, heads, queries, keys = c.dim(1, 3), c.pick(1, 2), length(c), length(c)
    inputs = [operand(c, batch, heads, count, 8) for count in (queries, keys, keys)]
    lengths = c.input([batch], np.int64, 1, keys)
    return c.op("Attention", *inputs, None, None, None, lengths, is_causal=1)


@cases(6)
def standard_with_hidden_rows(c: Case) -> Value:
    c.opset = 23
    queries, keys = length(c), length(c)
    inputs = [operand(c, 1, 2, count, 8) for count in (queries, keys, keys)]
    flags = np.repeat(c.run_rng.random([queries, 1]) < 0.5, keys, axis=1)
    mask = c.feed(flags) if c.chance() else c.feed(np.where(flags, 0, -np.inf), np.float32)
    return c.op("Attention", *inputs, mask)


def padding_mask(c: Case, batch: int, queries: int, keys: int, has_starts: bool) -> Value | None:
    form = c.pick("none", "ends", "spans" if has_starts else "ends", "keys", "pairs")
    ends = c.run_rng.integers(1, keys, batch, endpoint=True)
    if form == "ends":
        return c.feed(ends, np.int32)
    if form == "spans":
        return c.feed(np.concatenate([ends, ends // 2]), np.int32)
    shape = [batch, keys] if form == "keys" else [batch, queries, keys]
    return None if form == "none" else c.input(shape, np.int32, 0, 1)


def multi_head_attributes(c: Case, heads: int) -> dict[str, Any]:
    return {
        "num_heads": heads,
        "scale": c.pick(None, 0.2),
        "mask_filter_value": c.pick(-30.0, -3.0),
    }


@cases(30)
def multi_head(c: Case) -> list[Value]:
    batch, heads, size, queries = c.dim(1, 3), c.pick(1, 3), c.pick(c.size(), 32), length(c)
    form = c.pick("self", "cached", "cross", "split")
    keys = queries if form == "self" or (form == "cached" and c.chance()) else length(c)
    past = length(c) if form == "cached" else 0
    value_size = c.size() if form == "cross" else size
    inputs = [operand(c, batch, queries, heads * size)]
    for own in (size, value_size):
        shape = (batch, heads, keys, own) if form == "split" else (batch, keys, heads * own)
        inputs.append(operand(c, *shape))
    bias = c.weights([heads * (2 * size + value_size)]) if c.chance() else None
    mask = padding_mask(c, batch, queries, past + keys, has_starts=False)
    score_shape = [c.pick(1, batch), c.pick(1, heads), queries, past + keys]
    score_bias = c.input(score_shape) if c.chance(0.4) else None
    pasts = [operand(c, batch, heads, past, size) for _ in range(2) if past]
    attributes = multi_head_attributes(c, heads)
    attributes["unidirectional"] = c.pick(0, 1)
    count = 3 if past else 1
    op = "com.microsoft:MultiHeadAttention"
    return c.multi(op, count, *inputs, bias, mask, score_bias, *pasts, **attributes)


@cases(25)
def projected(c: Case) -> list[Value]:
    batch, heads, size, tokens = c.dim(1, 3), c.pick(1, 3), c.pick(c.size(), 16), length(c)
    past = length(c) if c.chance(0.4) else 0
    attributes = multi_head_attributes(c, heads) | {"unidirectional": c.pick(0, 1)}
    widths = [heads * size] * 3
    if not past and c.chance():
        widths[2] = heads * c.size()
        attributes["qkv_hidden_sizes"] = widths
    features = c.size()
    inputs = [
        operand(c, batch, tokens, features),
        c.weights([features, sum(widths)]),
        c.weights([sum(widths)]),
        padding_mask(c, batch, tokens, past + tokens, has_starts=True),
        operand(c, 2, batch, heads, past, size) if past else None,
        c.input([batch, heads, tokens, tokens]) if c.chance(0.3) and not past else None,
    ]
    return c.multi("com.microsoft:Attention", 2 if past else 1, *inputs, **attributes)


def angle_tables(c: Case, shape: list[int]) -> list[Value]:
    angles = c.run_rng.uniform(-3, 3, shape)
    return [c.feed(np.cos(angles), np.float32), c.feed(np.sin(angles), np.float32)]


@cases(60)
def group_query(c: Case) -> list[Value]:
    form = c.pick("prompt", "token", "token", "more")
    batch = 1 if form == "more" else c.dim(1, 3)
    kv_heads, size = c.pick(1, 2), c.pick(16, 32)
    heads = kv_heads * c.pick(1, 3, 8)
    tokens = 1 if form == "token" else length(c)
    past = 0 if form == "prompt" else length(c)
    total = past + tokens
    lasts = np.full(batch, total - 1)
    if form == "token" and c.chance():
        lasts[1:] = c.run_rng.integers(0, total, batch - 1)
    widths = [heads * size, kv_heads * size, kv_heads * size]
    inputs: list[Value | None] = [None] * 12
    if c.chance(0.3):
        inputs[0] = operand(c, batch, tokens, sum(widths))
    else:
        inputs[:3] = [operand(c, batch, tokens, width) for width in widths]
    room = c.pick(past, past, total + 5)
    inputs[3:5] = [operand(c, batch, kv_heads, room, size) for _ in range(2)]
    inputs[5:7] = [c.feed(lasts, np.int32), c.feed(total, np.int32)]
    attributes: dict[str, Any] = {
        "num_heads": heads,
        "kv_num_heads": kv_heads,
        "scale": c.pick(None, 0.1),
        "softcap": c.pick(None, None, 3.0),
        "local_window_size": c.pick(None, None, 1, 4, 40),
        "smooth_softmax": c.pick(None, None, 1),
    }
    if c.chance():
        attributes |= {"do_rotary": 1, "rotary_interleaved": c.pick(0, 1)}
        inputs[7:9] = angle_tables(c, [total + 7, c.pick(8, size // 2)])
        if form != "prompt" and c.chance(0.3):
            inputs[9] = c.input([batch, tokens], np.int64, 0, total)
    if c.chance(0.3):
        inputs[10] = c.input([c.pick(1, batch), c.pick(1, heads), tokens, total])
    if c.chance(0.3):
        inputs[11] = c.weights([heads])
    return c.multi("com.microsoft:GroupQueryAttention", 3, *inputs, **attributes)


@cases(40)
def rotary(c: Case) -> Value:
    c.opset = 23
    batch, heads, tokens, pairs = c.dim(1, 3), c.size(), c.dim(1, 9), c.pick(c.size(), 16)
    size = 2 * pairs + c.pick(0, 0, 2, 6)
    attributes = {"interleaved": c.pick(0, 1), "num_heads": heads}
    if size > 2 * pairs:
        attributes["rotary_embedding_dim"] = 2 * pairs
    x = c.input(c.pick([batch, heads, tokens, size], [batch, tokens, heads * size]))
    form = c.pick("by token", "by position", "microsoft", "from first")
    if form == "by token":
        return c.op("RotaryEmbedding", x, *angle_tables(c, [batch, tokens, pairs]), **attributes)
    tables = angle_tables(c, [20, pairs if form == "by position" else c.pick(pairs, size // 2)])
    positions = c.input([1] if form == "from first" else [batch, tokens], np.int64, 0, 10)
    if form == "by position":
        return c.op("RotaryEmbedding", x, *tables, positions, **attributes)
    return c.op("com.microsoft:RotaryEmbedding", x, positions, *tables, **attributes)


@cases(12)
def embedding_layer(c: Case) -> list[Value]:
    shape, hidden = [c.dim(1, 3), c.dim(1, 9)], c.pick(5, 24)
    has_segments = c.chance()
    inputs = [
        c.input(shape, np.int32, 0, 19),
        c.input(shape, np.int32, 0, 1) if has_segments else None,
        c.weights([20, hidden]),
        c.weights([12, hidden]),
        c.weights([2, hidden]) if has_segments else None,
        c.weights([hidden]),
        c.weights([hidden]),
        c.input(shape, np.int32, 0, 1) if c.chance() else None,
        c.input([c.pick(1, shape[0]), shape[1]], np.int32, 0, 11) if c.chance() else None,
    ]
    op = "com.microsoft:EmbedLayerNormalization"
    return c.multi(op, c.pick(2, 3), *inputs, epsilon=c.pick(None, 1e-3))
