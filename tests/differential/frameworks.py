"""What the ai.weft operators should give, from the libraries that they come from.

Each method falls back on NumPy for the options that its library lacks.
"""

from collections.abc import Sequence
from typing import Any

import fbgemm_gpu  # noqa: F401 (it registers torch.ops.fbgemm)
import numpy as np
import onnxruntime
import tensorflow as tf
import torch
from onnx import helper
from oracle import MEAN, ROW_ALIGNMENT, SUM, Array, Bags, Oracle, PackedTable
from torch.nn import functional
from torchvision.models.detection._utils import BoxCoder
from torchvision.ops import clip_boxes_to_image

PLACED_ON_HOST = 3


def tensor(array: Any, dtype: Any = None) -> Any:
    return None if array is None else torch.from_numpy(np.array(array, dtype))


def array(value: Any) -> Array:
    return np.asarray(value.detach() if isinstance(value, torch.Tensor) else value)


def run_onnx(op: str, *inputs: Array) -> Array:
    feeds = {f"x{i}": np.asarray(value) for i, value in enumerate(inputs)}
    ports = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), None)
        for name, value in feeds.items()
    ]
    node = helper.make_node(op, list(feeds), ["y"])
    graph = helper.make_graph([node], op, ports, [helper.make_empty_tensor_value_info("y")])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    return array(onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)[0])


class FrameworkOracle(Oracle):
    def segment_sums(self, data: Array, lengths: Array) -> Array:
        if len(lengths) == 0:
            return super().segment_sums(data, lengths)
        sums = torch.segment_reduce(tensor(data, np.float64), "sum", lengths=tensor(lengths))
        return array(sums)

    def pool(self, table: Array, bags: Bags, mode: int = SUM, padding: int = -1) -> Array:
        end = bags.bounds[-1]
        if end == 0 or (mode != SUM and bags.weights is not None):
            return super().pool(table, bags, mode, padding)
        pooled = functional.embedding_bag(
            tensor(bags.indices[:end], np.int64),
            tensor(table, np.float64).reshape(len(table), -1),
            tensor(bags.bounds, np.int64),
            mode=("sum", "mean", "max")[mode],
            per_sample_weights=None if bags.weights is None else tensor(bags.weights[:end], float),
            include_last_offset=True,
            padding_idx=None if padding < 0 else padding,
        )
        return array(pooled).reshape(-1, *table.shape[1:])

    @staticmethod
    def layout(bits: int, parameter_type: Any) -> str | None:
        return {(8, np.float32): "byte", (4, np.float16): "4bit"}.get((bits, parameter_type))

    def quantize_table(self, table: Array, bits: int, parameter_type: Any) -> Array:
        if layout := self.layout(bits, parameter_type):
            pack = getattr(torch.ops.quantized, f"embedding_bag_{layout}_prepack")
            return array(pack(tensor(table, np.float32)))
        return super().quantize_table(table, bits, parameter_type)

    def pool_fused(self, rows: Array, bits: int, parameter_type: Any, bags: Bags) -> Array:
        layout, end = self.layout(bits, parameter_type), bags.bounds[-1]
        if not layout or end == 0:
            return super().pool_fused(rows, bits, parameter_type, bags)
        pooled = getattr(torch.ops.quantized, f"embedding_bag_{layout}_rowwise_offsets")(
            tensor(rows),
            tensor(bags.indices[:end], np.int64),
            tensor(bags.bounds, np.int64),
            per_sample_weights=None if bags.weights is None else tensor(bags.weights[:end], "f4"),
            include_last_offset=True,
        )
        return array(pooled)

    def embedding(self, table: Array, indices: Array, padding: int) -> Array:
        rows = tensor(table)
        if padding >= 0:
            rows[padding] = 0
        return array(functional.embedding(tensor(indices), rows))

    def pool_unary(self, weights: Array, table_bounds: Array, bags: Bags) -> Array:
        if len(bags.indices) == 0:
            return super().pool_unary(weights, table_bounds, bags)
        lists = [tensor(values, np.int64) for values in (table_bounds, bags.bounds, bags.indices)]
        return array(torch.ops.fbgemm.batched_unary_embeddings(tensor(weights, np.float32), *lists))

    def pool_split(self, tables: Sequence[PackedTable], bags: Bags, mode: int) -> Array:
        if len(bags.indices) == 0 or (mode == MEAN and bags.weights is not None):
            return super().pool_split(tables, bags, mode)
        widest = max(table.width for table in tables)
        pooled = torch.ops.fbgemm.int_nbit_split_embedding_codegen_lookup_function(
            dev_weights=tensor(np.concatenate([table.rows.flatten() for table in tables])),
            uvm_weights=tensor([], np.uint8),
            weights_placements=tensor([PLACED_ON_HOST] * len(tables), np.int32),
            weights_offsets=tensor(np.cumsum([0, *(table.rows.size for table in tables[:-1])])),
            weights_tys=tensor([table.coding for table in tables], np.uint8),
            D_offsets=tensor(np.cumsum([0, *(table.width for table in tables)]), np.int32),
            total_D=sum(table.width for table in tables),
            **{f"max_{kind}_D": widest for kind in ("int2", "int4", "int8", "float16", "float32")},
            indices=tensor(bags.indices, np.int32),
            offsets=tensor(bags.bounds, np.int32),
            pooling_mode=mode,
            indice_weights=tensor(bags.weights, np.float32),
            output_dtype=0,
            row_alignment=ROW_ALIGNMENT,
        )
        return array(pooled)

    def densify(
        self, rows: Array, columns: Array, values: Array, shape: Any, blank: float
    ) -> Array:
        places = np.stack([rows, columns], axis=1).astype(np.int64)
        # It wants each place once, in order. The last of a repeated place counts.
        places, last = np.unique(places[::-1], axis=0, return_index=True)
        dense = tf.raw_ops.SparseToDense(
            sparse_indices=places,
            output_shape=np.array(shape, np.int64),
            sparse_values=values[::-1][last],
            default_value=np.array(blank, values.dtype),
        )
        return array(dense)

    def fill_examples(self, data: Array, marks: Array) -> Array:
        filled = tensor(np.zeros([len(marks), *data.shape[1:]], data.dtype))
        filled[tensor(marks, bool)] = tensor(data)
        return array(filled)

    def flip(self, data: Array, axis: int) -> Array:
        if data.dtype == object:
            return super().flip(data, axis)
        return array(torch.flip(tensor(data), [axis]))

    def rescale(self, x: Array, old: tuple[float, int], new: tuple[float, int]) -> Array:
        exact = super().rescale(x, old, new)
        if x.dtype != np.int32:
            parameters = [(np.array(s, np.float32), np.array(z, x.dtype)) for s, z in (old, new)]
            real = run_onnx("DequantizeLinear", x, *parameters[0])
            require_within_a_step(exact, run_onnx("QuantizeLinear", real, *parameters[1]))
        return exact

    def integer_product(self, x: Array, x_zero: int, weights: Array, zeros: Array) -> Array:
        columns = np.broadcast_to(zeros, weights.shape[1]).astype(np.int8)
        return run_onnx("MatMulInteger", x, weights, np.array(x_zero, np.int8), columns)

    def rowwise_layer(
        self, x: Array, weights: Array, bias: Array, affine: dict[str, tuple[Any, Any]]
    ) -> Array:
        exact = super().rowwise_layer(x, weights, bias, affine)
        scales, zeros = affine["weights"]
        packed = torch.ops.quantized.linear_prepack(
            torch._make_per_channel_quantized_tensor(
                tensor(weights), tensor(scales, np.float64), tensor(zeros, np.int64), 0
            ),
            tensor((bias.astype(np.int64) - affine["bias"][1]) * affine["bias"][0], np.float32),
        )
        # PyTorch's activations are unsigned.
        unsigned = torch._make_per_tensor_quantized_tensor(
            tensor(x.astype(np.int16) + 128, np.uint8), affine["x"][0], affine["x"][1] + 128
        )
        y = torch.ops.quantized.linear(unsigned, packed, affine["y"][0], affine["y"][1] + 128)
        require_within_a_step(exact, array(y.int_repr()).astype(np.int16) - 128)
        return exact

    def adaptive_average(self, x: Array, size: Sequence[int]) -> Array:
        return array(functional.adaptive_avg_pool2d(tensor(x, np.float64), size))

    def pool_gradient(
        self, gradient: Array, shape: Sequence[int], options: dict[str, Any]
    ) -> Array:
        rank = len(shape) - 2
        if options["pads"][:rank] != options["pads"][rank:]:
            return super().pool_gradient(gradient, shape, options)
        x = torch.zeros(*shape, requires_grad=True)
        pooled = getattr(functional, f"avg_pool{rank}d")(
            x,
            options["kernel_shape"],
            options["strides"],
            options["pads"][:rank],
            count_include_pad=options["count_include_pad"],
        )
        pooled.backward(tensor(gradient))
        return array(x.grad)

    def cross_entropy(self, probabilities: Array, labels: Array) -> Array:
        logarithms = tensor(probabilities, np.float64).log()
        return array(functional.nll_loss(logarithms, tensor(labels), reduction="sum"))[None]

    def pairwise_dots(self, features: Array, gradient: Array) -> list[Array]:
        stacked = tensor(features).requires_grad_()
        later, earlier = torch.tril_indices(features.shape[1], features.shape[1], -1)
        products = torch.bmm(stacked, stacked.transpose(1, 2))[:, later, earlier]
        products.backward(tensor(gradient))
        return [array(products), *array(stacked.grad).swapaxes(0, 1)]

    def descending_order(self, scores: Array) -> Array:
        # PyTorch puts NaN first.
        ordered = tensor(scores).nan_to_num(-np.inf)
        return array(torch.sort(ordered, descending=True, stable=True).indices)

    def move_boxes(self, rois: Array, deltas: Array, size: Array, options: dict[str, Any]) -> Array:
        if options["rotated"] or options["legacy_plus_one"] or len(rois) == 0:
            return super().move_boxes(rois, deltas, size, options)
        boxes = BoxCoder(options["weights"]).decode(tensor(deltas).flatten(1), [tensor(rois)])
        return array(clip_boxes_to_image(boxes, (size[1], size[0])))

    def spectrogram(self, samples: Array, window: int, stride: int, is_squared: bool) -> Array:
        channels = tf.raw_ops.AudioSpectrogram(
            input=samples[:, None], window_size=window, stride=stride, magnitude_squared=is_squared
        )
        return array(channels[0])

    def mfcc(self, power: Array, rate: int, options: dict[str, Any]) -> Array:
        return array(tf.raw_ops.Mfcc(spectrogram=power[None], sample_rate=rate, **options)[0])


def require_within_a_step(exact: Array, other: Array) -> None:
    """The libraries round at other points, so they vouch for NumPy's exact answer instead."""
    np.testing.assert_allclose(exact.astype(np.int64), other.astype(np.int64), rtol=0, atol=1)
