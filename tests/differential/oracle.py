"""What the ai.weft operators should give, in plain NumPy.

frameworks.py replaces each of these that PyTorch, FBGEMM or TensorFlow has an operator for.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

SUM, MEAN, MAX = range(3)
FLOAT32_ROWS, FLOAT16_ROWS, BYTE_ROWS, NIBBLE_ROWS = range(4)
ROW_ALIGNMENT = 16


@dataclass(frozen=True)
class Bags:
    """Bag b holds positions bounds[b] up to bounds[b + 1] of the indices and weights."""

    indices: Array
    bounds: Array
    weights: Array | None = None

    def part(self, first: int, count: int) -> "Bags":
        bounds = self.bounds[first : first + count + 1]
        span = slice(bounds[0], bounds[-1])
        weights = None if self.weights is None else self.weights[span]
        return Bags(self.indices[span], bounds - bounds[0], weights)


@dataclass(frozen=True)
class PackedTable:
    """Rows of bytes in FBGEMM's layout, padded to the alignment."""

    rows: Array
    coding: int
    width: int


def reinterpret(data: Array, dtype: Any) -> Array:
    view: Array = np.ascontiguousarray(data).view(dtype)
    return view


def dequantize(codes: Array, parameters: Array, bits: int) -> Array:
    if bits == 4:
        codes = np.stack([codes & 15, codes >> 4], axis=-1).reshape(len(codes), -1)
    wide = parameters.astype(np.float32)
    return np.asarray(codes * wide[:, :1] + wide[:, 1:])


def round_away(values: Array) -> Array:
    return np.asarray(np.sign(values) * np.floor(np.abs(values.astype(np.float64)) + 0.5))


def saturate(values: Array, dtype: Any) -> Array:
    limits = np.iinfo(dtype)
    return np.clip(values.astype(np.float64), limits.min, limits.max).astype(dtype)


class Oracle:
    def decode(self, codes: Array, parameters: Array, bits: int) -> Array:
        return dequantize(codes, parameters, bits)

    def segment_sums(self, data: Array, lengths: Array) -> Array:
        return self.pool(data, Bags(np.arange(len(data)), np.cumsum([0, *lengths])))

    def pool(self, table: Array, bags: Bags, mode: int = SUM, padding: int = -1) -> Array:
        result = np.zeros([len(bags.bounds) - 1, *table.shape[1:]])
        for bag, (begin, end) in enumerate(itertools.pairwise(bags.bounds)):
            rows = [
                table[bags.indices[p]].astype(np.float64)
                * (1 if bags.weights is None else bags.weights[p])
                for p in range(begin, end)
                if bags.indices[p] != padding
            ]
            if rows:
                reductions: list[Any] = [np.sum, np.mean, np.max]
                result[bag] = reductions[mode](rows, axis=0)
        return result

    def quantize_table(self, table: Array, bits: int, parameter_type: Any) -> Array:
        """Rows of codes, each followed by its scale and offset."""
        lowest = table.min(axis=1, keepdims=True)
        scale = np.maximum(table.max(axis=1, keepdims=True) - lowest, 1e-3) / (2**bits - 1)
        codes = np.rint((table - lowest) / scale).astype(np.uint8)
        if bits == 4:
            codes = codes[:, 0::2] | codes[:, 1::2] << 4
        parameters = np.hstack([scale, lowest]).astype(parameter_type)
        return np.hstack([codes, reinterpret(parameters, np.uint8)])

    def pool_fused(self, rows: Array, bits: int, parameter_type: Any, bags: Bags) -> Array:
        trailer = 2 * np.dtype(parameter_type).itemsize
        parameters = reinterpret(rows[:, -trailer:], parameter_type)
        return self.pool(self.decode(rows[:, :-trailer], parameters, bits), bags)

    def embedding(self, table: Array, indices: Array, padding: int) -> Array:
        return np.where((indices == padding)[..., None], 0, table[indices])

    def pool_unary(self, weights: Array, table_bounds: Array, bags: Bags) -> Array:
        batch = (len(bags.bounds) - 1) // (len(table_bounds) - 1)
        columns = [
            self.pool(weights[:, begin:end, 0].T, bags.part(table * batch, batch)).T
            for table, (begin, end) in enumerate(itertools.pairwise(table_bounds))
        ]
        return np.stack(columns, axis=-1)

    def pool_split(self, tables: Sequence[PackedTable], bags: Bags, mode: int) -> Array:
        batch = (len(bags.bounds) - 1) // len(tables)
        columns = []
        for number, table in enumerate(tables):
            if table.coding < BYTE_ROWS:
                values = reinterpret(table.rows, [np.float32, np.float16][table.coding])
            else:
                parameters = reinterpret(table.rows[:, :4], np.float16)
                values = self.decode(table.rows[:, 4:], parameters, 32 >> table.coding)
            part = bags.part(number * batch, batch)
            columns.append(self.pool(values[:, : table.width], part, mode))
        return np.hstack(columns)

    def densify(
        self, rows: Array, columns: Array, values: Array, shape: Any, blank: float
    ) -> Array:
        dense = np.full(shape, blank, values.dtype)
        for row, column, value in zip(rows, columns, values, strict=True):
            dense[row, column] = value
        return dense

    def fill_examples(self, data: Array, marks: Array) -> Array:
        filled = np.zeros([len(marks), *data.shape[1:]], data.dtype)
        filled[marks != 0] = data
        return filled

    def flip(self, data: Array, axis: int) -> Array:
        return np.flip(data, axis)

    def rescale(self, x: Array, old: tuple[float, int], new: tuple[float, int]) -> Array:
        real = np.float32(old[0]) * (x.astype(np.int64) - old[1]).astype(np.float32)
        return saturate(np.rint(real / np.float32(new[0]) + np.float32(new[1])), x.dtype)

    def integer_product(self, x: Array, x_zero: int, weights: Array, zeros: Array) -> Array:
        return np.asarray((x.astype(np.int64) - x_zero) @ (weights.astype(np.int64) - zeros))

    def rowwise_layer(
        self, x: Array, weights: Array, bias: Array, affine: dict[str, tuple[Any, Any]]
    ) -> Array:
        """`affine` has the scale and zero point of "x", "weights", "bias" and "y"."""
        scales = {name: np.float32(scale) for name, (scale, _) in affine.items()}
        step = scales["x"] * scales["weights"]
        sums = self.integer_product(x, affine["x"][1], weights.T, affine["weights"][1])
        steps = (bias.astype(np.int64) - affine["bias"][1]).astype(np.float32)
        total = (sums + round_away(steps * (scales["bias"] / step))).astype(np.float32)
        scaled = total * (step / scales["y"]) + np.float32(affine["y"][1])
        return saturate(round_away(scaled), np.int8)

    def adaptive_average(self, x: Array, size: Sequence[int]) -> Array:
        def windows(length: int, cells: int) -> list[slice]:
            return [slice(i * length // cells, -(-(i + 1) * length // cells)) for i in range(cells)]

        result = np.zeros([*x.shape[:2], *size])
        for i, rows in enumerate(windows(x.shape[2], size[0])):
            for j, columns in enumerate(windows(x.shape[3], size[1])):
                result[:, :, i, j] = x[:, :, rows, columns].mean(axis=(2, 3), dtype=np.float64)
        return result

    def pool_gradient(
        self, gradient: Array, shape: Sequence[int], options: dict[str, Any]
    ) -> Array:
        result = np.zeros(shape)
        kernel = options["kernel_shape"]
        for cell in np.ndindex(*gradient.shape[2:]):
            starts = np.multiply(cell, options["strides"]) - options["pads"][: len(cell)]
            spans = [slice(max(s, 0), s + k) for s, k in zip(starts, kernel, strict=True)]
            window = result[:, :, *spans]
            divisor = np.prod(kernel if options["count_include_pad"] else window.shape[2:])
            window += gradient[:, :, *(slice(i, i + 1) for i in cell)] / divisor
        return result

    def cross_entropy(self, probabilities: Array, labels: Array) -> Array:
        picked = probabilities[np.arange(len(labels)), labels].astype(np.float64)
        return np.array([-np.log(picked).sum()])

    def pairwise_dots(self, features: Array, gradient: Array) -> list[Array]:
        """`features` is [batch, count, width]. Gives the products, and then each gradient."""
        count = features.shape[1]
        later, earlier = np.tril_indices(count, -1)
        products = (features[:, later] * features[:, earlier]).sum(axis=-1)
        matrix = np.zeros([len(features), count, count])
        matrix[:, later, earlier] = matrix[:, earlier, later] = gradient
        return [products, *(matrix @ features).swapaxes(0, 1)]

    def descending_order(self, scores: Array) -> Array:
        return np.argsort(-scores, kind="stable")

    def move_boxes(self, rois: Array, deltas: Array, size: Array, options: dict[str, Any]) -> Array:
        """The boxes [rois, classes, coordinates] of one image, whose `size` is (width, height)."""
        extra = options["legacy_plus_one"]
        first, second = rois[:, None, :2], rois[:, None, 2:4]
        extent = second if options["rotated"] else second - first + extra
        center = first if options["rotated"] else first + extent / 2
        steps = deltas[..., :4] / options["weights"]
        center = center + steps[..., :2] * extent
        extent = extent * np.exp(np.minimum(steps[..., 2:], np.log(1000 / 16)))
        if not options["rotated"]:
            corners = [center - extent / 2, center + extent / 2 - extra]
            return np.concatenate(np.clip(corners, 0, size - extra), axis=-1)

        angle = rois[:, None, 4:] + np.degrees(deltas[..., 4:])
        if options["angle_bound_on"]:
            angle = angle + 180 * (angle < -90) - 180 * (angle > 90)
        reach = (extent - extra) / 2
        low, high = np.clip([center - reach, center + reach], 0, size - extra)
        is_upright = np.abs(angle) <= options["clip_angle_thresh"]
        center = np.where(is_upright, (low + high) / 2, center)
        return np.concatenate([center, np.where(is_upright, high - low + extra, extent), angle], -1)

    def spectrogram(self, samples: Array, window: int, stride: int, is_squared: bool) -> Array:
        frames = np.lib.stride_tricks.sliding_window_view(samples, window)[::stride]
        hann = 0.5 - 0.5 * np.cos(2 * np.pi * np.arange(window) / window)
        length = 1 << (window - 1).bit_length()
        return np.asarray(np.abs(np.fft.rfft(frames * hann, length)) ** (2 if is_squared else 1))

    def mfcc(self, power: Array, rate: int, options: dict[str, Any]) -> Array:
        def mel(hertz: Any) -> Any:
            return 1127 * np.log1p(hertz / 700)

        low, high = options["lower_frequency_limit"], options["upper_frequency_limit"]
        count = options["filterbank_channel_count"]
        step = rate / (2 * (power.shape[1] - 1))
        bins = np.arange(int(1.5 + low / step), min(int(high / step) + 1, power.shape[1]))
        peaks, spacing = np.linspace(mel(low), mel(high), count + 2, retstep=True)
        filters = np.maximum(0, 1 - np.abs(mel(bins * step)[:, None] - peaks[1:-1]) / spacing)
        energies = np.maximum(np.sqrt(power[:, bins]) @ filters, 1e-12)
        turns = np.outer(np.arange(count) + 0.5, np.arange(options["dct_coefficient_count"]))
        sums = self.cosine_transform(np.log(energies), turns / count)
        return np.asarray(sums * np.sqrt(2 / count))

    def cosine_transform(self, logarithms: Array, turns: Array) -> Array:
        return np.asarray(logarithms @ np.cos(np.pi * turns))


class Terms(Oracle):
    """For each result, the sum of the magnitudes of its terms."""

    def decode(self, codes: Array, parameters: Array, bits: int) -> Array:
        return dequantize(codes, np.abs(parameters), bits)

    def pool(self, table: Array, bags: Bags, mode: int = SUM, padding: int = -1) -> Array:
        if mode == MAX:
            return np.abs(super().pool(table, bags, mode, padding))
        weights = None if bags.weights is None else np.abs(bags.weights)
        return super().pool(np.abs(table), Bags(bags.indices, bags.bounds, weights), mode, padding)

    def adaptive_average(self, x: Array, size: Sequence[int]) -> Array:
        return super().adaptive_average(np.abs(x, dtype=np.float64), size)

    def pool_gradient(
        self, gradient: Array, shape: Sequence[int], options: dict[str, Any]
    ) -> Array:
        return super().pool_gradient(np.abs(gradient), shape, options)

    def pairwise_dots(self, features: Array, gradient: Array) -> list[Array]:
        return super().pairwise_dots(np.abs(features), np.abs(gradient))

    def spectrogram(self, samples: Array, window: int, stride: int, is_squared: bool) -> Array:
        totals = super().spectrogram(np.abs(samples), window, stride, False)[:, :1]
        magnitudes = super().spectrogram(samples, window, stride, False)
        # A square is off by twice its root times the root's error, plus the square of that.
        return totals * (2 * magnitudes + 1e-4 * totals if is_squared else np.ones_like(magnitudes))

    def cosine_transform(self, logarithms: Array, turns: Array) -> Array:
        # An energy that is off by a share of itself moves its logarithm by that share of 1.
        return np.asarray((np.abs(logarithms) + 1) @ np.abs(np.cos(np.pi * turns)))
