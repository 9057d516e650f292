"""The rest of the ai.weft domain: sparse features, quantized layers, pooling, boxes and audio."""

from typing import Any

import numpy as np
from case import Case, Value, cases, random_array
from oracle import Terms, round_away, saturate

WEFT, GLOW, CAFFE2 = "ai.weft:", "", "org.pytorch._caffe2:"


def any_spelling(c: Case, name: str) -> str:
    return c.pick(WEFT, GLOW, CAFFE2) + name


def index_type(c: Case) -> Any:
    return c.pick(np.int32, np.int64)


def affine_inputs(c: Case, scale: float, zero: int, dtype: Any) -> list[Value]:
    return [c.either(scale, np.float32), c.either(zero, c.pick(dtype, np.int32))]


@cases(6)
def gather_ranges(c: Case) -> list[Value]:
    data = c.input([c.dim(0, 30)], c.pick(np.float32, np.int64, np.uint8, object))
    values = c.feeds[data]
    ranges = np.sort(c.run_rng.integers(0, len(values) + 1, [*c.shape(2, high=4), 2]))
    pieces = [values[begin:end] for begin, end in ranges.reshape(-1, 2)]
    ranges[..., 1] -= ranges[..., 0]
    ranges = ranges.astype(index_type(c))
    size = c.pick(None, 500)
    tail = np.full(size - ranges[..., 1].sum() if size else 0, "" if values.dtype == object else 0)
    gathered = np.concatenate([*pieces, tail.astype(values.dtype)])
    c.expected = [gathered, ranges[..., 1].sum(axis=1, dtype=ranges.dtype)]
    return c.multi(any_spelling(c, "GatherRanges"), 2, data, c.feed(ranges), maxOutputSize=size)


@cases(5)
def sparse_to_dense(c: Case) -> Value:
    width, blank = c.size(), c.pick(0.0, -1.5)
    lengths = c.run_rng.integers(0, 5, c.dim())
    columns = c.input([lengths.sum()], index_type(c), 0, width - 1)
    values = c.input([lengths.sum()], c.pick(np.float32, np.float16))
    rows = np.repeat(np.arange(len(lengths)), lengths)
    shape = [len(lengths), width]
    c.expected = [c.oracle.densify(rows, c.feeds[columns], c.feeds[values], shape, blank)]
    inputs = [c.feed(lengths, index_type(c)), columns, values]
    name = any_spelling(c, "BatchSparseToDense")
    return c.op(name, *inputs, dense_last_dim=width, default_value=blank)


@cases(5)
def fill_examples(c: Case) -> Value:
    marks = c.input([c.dim()], c.pick(np.bool_, np.int32, np.int64), -1, 1)
    shape = [int(np.count_nonzero(c.feeds[marks])), *c.shape(c.integer(0, 2))]
    data = c.input(shape, c.pick(np.float32, np.float16, np.int32, np.int64))
    c.expected = [c.oracle.fill_examples(c.feeds[data], c.feeds[marks])]
    return c.op(any_spelling(c, "FillExamplesWithIndicator"), data, marks)


@cases(6)
def one_hot(c: Case) -> Value:
    dtype = c.pick(np.float32, np.float16, np.int8, np.int32, np.int64)
    lengths = c.rng.integers(0, 5, c.size())
    values = c.rng.integers(-2, 2, lengths.sum()).astype(dtype)
    data = c.run_rng.integers(-2, 3, [c.dim(), len(lengths)]).astype(dtype)
    c.expected = [(np.repeat(data, lengths, axis=1) == values).astype(dtype)]
    inputs = [c.feed(data), c.either(lengths, np.int32), c.either(values)]
    return c.op(any_spelling(c, "BatchOneHot"), *inputs)


@cases(6)
def flip(c: Case) -> Value:
    rank = c.integer(1, 4)
    x, axis = c.input(c.shape(rank), c.pick(np.float32, np.int8, np.int64, object)), c.axis(rank)
    c.expected = [c.oracle.flip(c.feeds[x], axis)]
    return c.op(c.pick(WEFT, GLOW) + "Flip", x, axis=axis)


@cases(8)
def rescale(c: Case) -> Value:
    dtype: Any = c.pick(np.int8, np.int16, np.int32)
    x = c.input(c.shape(2, high=30), dtype, np.iinfo(dtype).min, np.iinfo(dtype).max)
    old, new = [(c.pick(0.5, 1.0, 0.037), c.integer(-100, 100)) for _ in range(2)]
    c.expected = [c.oracle.rescale(c.feeds[x], old, new)]
    inputs = [x, *affine_inputs(c, *old, dtype)]
    return c.op(WEFT + "RescaleQuantized", *inputs, scale=new[0], offset=new[1])


@cases(8)
def rowwise_layer(c: Case) -> Value:
    depth, width, bias_type = c.integer(1, 70), c.integer(1, 40), c.pick(np.int8, np.int32)
    x = c.input([c.dim(0, 20), depth], np.int8, -128, 127)
    # PyTorch's kernel saturates on larger weights where the CPU lacks VNNI.
    weights = random_array(c.rng, [width, depth], np.int8, -64, 63)
    bias = random_array(c.rng, [width], bias_type, -3000, 3000)
    scales = random_array(c.rng, [width], np.float32, 0.002, 0.02)
    zeros = random_array(c.rng, [width], np.int32, -20, 20)
    affine: dict[str, tuple[Any, Any]] = {
        "x": (0.031, c.integer(-100, 100)),
        "weights": (scales, zeros),
        "bias": (0.003, c.integer(-5, 5)),
        "y": (0.17, c.integer(-50, 50)),
    }
    c.expected = [c.oracle.rowwise_layer(c.feeds[x], weights, bias, affine)]
    return c.op(
        WEFT + "RowwiseQuantizedFullyConnected",
        x,
        *map(c.either, (weights, scales, zeros, bias)),
        *affine_inputs(c, *affine["x"], np.int8),
        *affine_inputs(c, *affine["bias"], bias_type),
        out_scale=affine["y"][0],
        out_offset=affine["y"][1],
    )


@cases(8)
def dynamic_layer(c: Case) -> Value:
    depth, width, is_rowwise = c.integer(1, 70), c.integer(1, 40), c.chance(0.7)
    x = random_array(c.run_rng, [c.dim(4, 20), depth], c.pick(np.float32, np.float16), -4, 4)
    x[0], x[1, 0], x[2, -1] = 0, np.nan, np.inf
    weights = random_array(c.rng, [depth, width], np.int8, -128, 127)
    bias = random_array(c.rng, [width], np.float32, -1, 1)
    scales = random_array(c.rng, [width] if is_rowwise else [], np.float32, 0.002, 0.02)
    zeros = random_array(c.rng, scales.shape, np.int32, -20, 20)

    rows = x.astype(np.float32)
    steps = np.maximum(-rows.min(1, initial=0) / 128, rows.max(1, initial=0) / 127)[:, None]
    steps[steps == 0] = 0.1
    steps[~np.isfinite(steps)] = np.nan
    codes = saturate(np.nan_to_num(np.rint(rows / steps)), np.int8)
    sums = c.oracle.integer_product(codes, 0, weights, zeros)
    c.expected = [(sums * (steps * scales) + bias).astype(x.dtype)]
    c.terms = [np.abs(sums * (steps * scales)) + np.abs(bias)]
    name = f"{WEFT}Dynamic{'Rowwise' if is_rowwise else ''}QuantizedFullyConnected"
    return c.op(name, c.feed(x), *map(c.either, (weights, bias, scales, zeros)))


@cases(12)
def adaptive_pool(c: Case) -> Value:
    dtype, size = c.pick(np.float32, np.float16, np.int8), [c.size(), c.size()]
    x = random_array(c.run_rng, [c.dim(0, 3), *c.shape(3, low=1, high=12)], dtype, -100, 100)
    name, flag = c.pick((WEFT, None), (WEFT, 1), (GLOW, None))
    order = (0, 2, 3, 1) if flag or name == GLOW else (0, 1, 2, 3)
    inputs = [c.feed(x.transpose(order))]
    means = c.oracle.adaptive_average(x, size).transpose(order)
    if dtype == np.int8:
        inputs += [*affine_inputs(c, 0.0271828, 9, dtype), *affine_inputs(c, 0.0141421, -4, dtype)]
        means = saturate(round_away((means - 9) * (0.0271828 / 0.0141421) - 4), dtype)
    c.expected = [means.astype(dtype)]
    c.terms = [Terms().adaptive_average(x, size).transpose(order)]
    return c.op(name + "AdaptiveAvgPool", *inputs, output_size=size, channels_last=flag)


@cases(10)
def pool_gradient(c: Case) -> Value:
    rank = c.pick(2, 3)
    kernel = [c.integer(1, 4) for _ in range(rank)]
    pads = [c.integer(0, size // 2) for size in kernel]
    options: dict[str, Any] = {
        "kernel_shape": kernel,
        "strides": [c.integer(1, 3) for _ in kernel],
        "pads": pads + c.pick(pads, pads, [0] * rank),
        "count_include_pad": c.chance(),
    }
    shape = [*c.shape(2, low=1, high=3), *c.shape(rank, low=4, high=8)]
    room = np.reshape(options["pads"], [2, rank]).sum(axis=0) + shape[2:] - kernel
    gradient = c.input([*shape[:2], *(room // options["strides"] + 1)])
    c.expect(lambda oracle: oracle.pool_gradient(c.feeds[gradient], shape, options), np.float32)
    return c.op(WEFT + "AvgPoolGrad", gradient, c.feed(shape, np.int64), **options)


@cases(4)
def cross_entropy(c: Case) -> Value:
    rows, classes, dtype = c.dim(), c.size(), c.pick(np.float32, np.float16)
    inputs = [c.input([rows, classes], dtype, 0.01, 1), c.input([rows], np.int64, 0, classes - 1)]
    c.expected = [c.oracle.cross_entropy(*(c.feeds[name] for name in inputs)).astype(dtype)]
    return c.op(WEFT + "CrossEntropyLoss", *inputs)


@cases(6)
def pairwise_dots(c: Case) -> list[Value]:
    count, shape = c.integer(2, 9), [c.dim(0, 30), c.dim(0, 40)]
    features = [c.input(shape) for _ in range(count)]
    gradient = c.input([shape[0], count * (count - 1) // 2])
    stacked = np.stack([c.feeds[name] for name in features], axis=1)
    results = c.oracle.pairwise_dots(stacked, c.feeds[gradient])
    c.expected = [result.astype(np.float32) for result in results]
    c.terms = Terms().pairwise_dots(stacked, c.feeds[gradient])
    return [
        c.op(WEFT + "BatchedPairwiseDotProduct", *features),
        *c.multi(WEFT + "BatchedPairwiseDotProductGrad", count, gradient, *features),
    ]


@cases(6)
def collect_proposals(c: Case) -> Value:
    counts, limit = c.shape(c.integer(1, 5), high=30), c.pick(1, 10, 2000)
    dtype = c.pick(np.float32, np.float16)
    boxes = [c.input([count, 5], dtype) for count in counts]
    scores = [c.run_rng.choice([-1, 0, 0.25, 0.5, np.nan], n).astype(dtype) for n in counts]
    order = c.oracle.descending_order(np.concatenate(scores))
    c.expected = [np.concatenate([c.feeds[name] for name in boxes])[order[:limit]]]
    levels = {"rpn_min_level": 3, "rpn_max_level": 2 + len(counts)}
    name = any_spelling(c, "CollectRpnProposals")
    return c.op(name, *boxes, *map(c.feed, scores), rpn_post_nms_topN=limit, **levels)


@cases(16)
def box_transform(c: Case) -> list[Value]:
    options: dict[str, Any] = {
        "weights": c.pick([1.0, 1.0, 1.0, 1.0], [10.0, 10.0, 5.0, 0.2]),
        "clip_angle_thresh": c.pick(1.0, 40.0),
        **{name: c.chance() for name in ("apply_scale", "rotated", "angle_bound_on")},
        "legacy_plus_one": c.chance(0.4),
    }
    dtype, coordinates = c.pick(np.float32, np.float32, np.float16), 4 + options["rotated"]
    images, count, classes = c.pick(1, 1, 3), c.dim(0, 20), c.integer(1, 3)
    information = c.run_rng.uniform([50, 50, 0.5], [200, 200, 2], [images, 3]).astype(dtype)
    owners = np.sort(c.run_rng.integers(0, images, count))
    rois = c.run_rng.uniform([0, 0, 60, 60, -90], [60, 60, 150, 150, 90], [count, 5])
    rois = rois[:, :coordinates].astype(dtype)
    deltas = random_array(c.run_rng, [count, classes, coordinates], dtype, -1, 1)

    boxes = np.zeros(deltas.shape)
    for image, (height, width, scale) in enumerate(information.astype(np.float64)):
        scales = np.array([scale] * 4 + [1])[:coordinates]
        size = np.trunc(np.array([width, height]) / scale + 0.5)
        own = owners == image
        moved = c.oracle.move_boxes(rois[own] / scales, deltas[own].astype(float), size, options)
        boxes[own] = moved * (scales if options["apply_scale"] else 1)
    flat = [count, classes * coordinates]
    splits = np.bincount(owners, minlength=images)
    c.expected = [boxes.reshape(flat).astype(dtype), splits.astype(dtype)]
    # A coordinate is a sum of the region's own, each times a factor of about 1.
    c.terms = [(np.abs(boxes) + np.abs(rois).max(axis=1)[:, None, None]).reshape(flat), None]

    listed = rois if images == 1 and c.chance() else np.column_stack([owners, rois])
    inputs = [c.feed(values, dtype) for values in (listed, deltas.reshape(flat), information)]
    return c.multi(any_spelling(c, "BBoxTransform"), 2, *inputs, **options)


@cases(8)
def spectrogram(c: Case) -> Value:
    window, stride, is_squared = c.pick(2, 3, 64, 400, 640), c.integer(1, 320), c.chance()
    x = c.input([*c.pick([], [1]), window + c.dim(1, 1000) - 1], low=-1, high=1)
    samples = c.feeds[x].flatten()
    c.expect(lambda oracle: oracle.spectrogram(samples, window, stride, is_squared), np.float32)
    name, tables = c.pick((WEFT, 0), (GLOW, 4))
    inputs = [x, *(c.weights([3]) for _ in range(tables))]
    options = {"window_size": window, "stride": stride, "magnitude_squared": is_squared}
    return c.op(name + "AudioSpectrogram", *inputs, **options)


@cases(10)
def mfcc(c: Case) -> Value:
    rate, channels = c.pick(8000, 16000, 44100), c.pick(1, 10, 40, 64)
    options = {
        "lower_frequency_limit": c.pick(20.0, 133.0),
        "upper_frequency_limit": c.pick(3000.0, 3999.0, rate / 2),
        "filterbank_channel_count": channels,
        "dct_coefficient_count": c.integer(1, channels),
    }
    power = random_array(c.run_rng, [c.dim(2), c.pick(33, 257, 513)], np.float32, 0, 50)
    power[0] = 0
    c.expect(lambda oracle: oracle.mfcc(power, rate, options), np.float32)
    name, tables = c.pick((WEFT, 0), (GLOW, 3))
    inputs = [c.feed(power), *(c.weights([3]) for _ in range(tables))]
    return c.op(name + "MFCC", *inputs, sample_rate=float(rate), **options)
