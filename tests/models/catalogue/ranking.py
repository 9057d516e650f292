"""A DLRM-style ranker with random weights, and every form of EmbeddingBag that PyTorch exports."""

import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from catalogue.export import export_with_dynamo, export_with_torchscript
from catalogue.suite import MODEL, Feeds, Suite

TABLES, ROWS, WIDTH, DENSE_FEATURES = 8, 100_000, 64, 13
BATCH, MEAN_BAG = 256, 20
RANKER = f"a DLRM-style ranker of {TABLES} tables of {ROWS:,} x {WIDTH}, with random weights"


def _layers(*sizes: int) -> torch.nn.Sequential:
    pairs = itertools.pairwise(sizes)
    return torch.nn.Sequential(*(m for p in pairs for m in (torch.nn.Linear(*p), torch.nn.ReLU())))


class Ranker(torch.nn.Module):
    """The layers have the sizes of DLRM's reference model for Criteo's Kaggle data."""

    def __init__(self) -> None:
        super().__init__()
        torch.manual_seed(0)
        self.pairs = torch.tril_indices(TABLES + 1, TABLES + 1, -1)
        self.bottom = _layers(DENSE_FEATURES, 512, 256, WIDTH)
        self.top = _layers(WIDTH + self.pairs.shape[1], 512, 256, 1)[:-1]
        self.bags = torch.nn.ModuleList(
            torch.nn.EmbeddingBag.from_pretrained(torch.randn(ROWS, WIDTH) / 8, mode="sum")
            for _ in range(TABLES)
        )

    def forward(self, dense: Any, *sparse: Any) -> Any:
        own = self.bottom(dense)
        pooled = [bag(*sparse[2 * i : 2 * i + 2]) for i, bag in enumerate(self.bags)]
        features = torch.stack([own, *pooled], dim=1)
        products = torch.bmm(features, features.transpose(1, 2))[:, self.pairs[0], self.pairs[1]]
        return self.top(torch.cat([own, products], dim=1)).sigmoid()


def _ranker_feeds(batch: int) -> Feeds:
    rng = np.random.default_rng(batch)
    feeds: Feeds = {"dense": rng.standard_normal((batch, DENSE_FEATURES), np.float32)}
    for table in range(TABLES):
        lengths = rng.poisson(MEAN_BAG, batch)
        feeds[f"indices{table}"] = rng.integers(0, ROWS, lengths.sum())
        feeds[f"offsets{table}"] = np.cumsum(lengths) - lengths
    return feeds


def _ranker_cases() -> dict[str, Feeds]:
    return {f"batch {batch}": _ranker_feeds(batch) for batch in (BATCH, 1)}


def _export_ranker(ranker: Ranker, folder: Path) -> dict[str, Feeds]:
    example = _ranker_feeds(2)
    axes = {name: {0: name if "indices" in name else "batch"} for name in example}
    export_with_torchscript(ranker, folder, example, ["score"], axes)
    return _ranker_cases()


def dlrm(folder: Path) -> Suite:
    return Suite(f"{RANKER}, by the TorchScript exporter", _export_ranker(Ranker(), folder))


class ListRanker(Ranker):
    """The dynamo exporter fails on a varying number of arguments, but takes a list."""

    def forward(self, dense: Any, sparse: list[Any]) -> Any:
        return super().forward(dense, *sparse)


def dlrm_dynamo(folder: Path) -> Suite:
    example = _ranker_feeds(2)
    dense, *sparse = map(torch.from_numpy, example.values())
    axes = {0: torch.export.Dim.DYNAMIC}
    torch.onnx.export(
        ListRanker().eval(),
        (dense, sparse),
        folder / MODEL,
        input_names=list(example),
        output_names=["score"],
        dynamic_shapes=(axes, [axes] * len(sparse)),
        external_data=False,
        verbose=False,
    )
    return Suite(f"{RANKER}, by the dynamo exporter", _ranker_cases())


def dlrm_q8(folder: Path) -> Suite:
    """onnxruntime lacks the 8-bit lookup, so it runs the same ranker with the tables decoded."""
    ranker = Ranker()
    tables = [torch.ops.quantized.embedding_bag_byte_prepack(bag.weight) for bag in ranker.bags]
    for bag, table in zip(ranker.bags, tables, strict=True):
        bag.weight.data = torch.ops.quantized.embedding_bag_byte_unpack(table)
    cases = _export_ranker(ranker, folder)
    decoded = (folder / MODEL).read_bytes()

    model = onnx.load_from_string(decoded)
    weights = {tensor.name: tensor for tensor in model.graph.initializer}
    loops = [node for node in model.graph.node if node.op_type == "Loop"]
    for number, (loop, table) in enumerate(zip(loops, tables, strict=True)):
        name = f"bags.{number}.weight"
        weights[name].CopyFrom(numpy_helper.from_array(table.numpy(), name))
        inputs = [name, "", f"indices{number}", f"offsets{number}"]
        operator = "EmbeddingBagByteRowwiseOffsets"
        loop.CopyFrom(helper.make_node(operator, inputs, list(loop.output), domain="ai.weft"))
    model.opset_import.append(helper.make_opsetid("ai.weft", 1))
    onnx.save(model, folder / MODEL)
    return Suite(f"{RANKER}, with 8-bit tables", cases, stand_in=decoded)


class Bags(torch.nn.Module):
    def __init__(self, *extra_options: dict[str, Any]) -> None:
        super().__init__()
        torch.manual_seed(0)
        self.bags = torch.nn.ModuleList(
            torch.nn.EmbeddingBag(50, 19, mode=mode, **options)
            for mode in ("sum", "mean", "max")
            for options in ({}, {"include_last_offset": True}, *extra_options)
        )

    def forward(self, indices: Any, bounds: Any, weights: Any, grid: Any) -> Any:
        pooled = [
            bag(indices, bounds[: None if bag.include_last_offset else -1]) for bag in self.bags
        ]
        pooled.append(self.bags[0](indices, bounds[:-1], weights))
        return torch.cat([*pooled, self.bags[0](grid)])


def _bag_feeds(count: int) -> Feeds:
    rng = np.random.default_rng(count)
    bounds = np.cumsum([0, *rng.integers(1, 9, count)])
    return {
        "indices": rng.integers(0, 50, bounds[-1]),
        "bounds": bounds,
        "weights": rng.random(bounds[-1], np.float32),
        "grid": rng.integers(0, 50, (count, 4)),
    }


def _bags(folder: Path, module: Bags, export: Callable[..., None], source: str) -> Suite:
    example = _bag_feeds(5)
    sizes = {"indices": "total", "bounds": "bounds", "weights": "total", "grid": "rows"}
    export(module, folder, example, ["pooled"], {name: {0: sizes[name]} for name in example})
    return Suite(source, {f"{count} bags": _bag_feeds(count) for count in (3, 40)})


def bags_torchscript(folder: Path) -> Suite:
    source = "EmbeddingBag in every mode, by the TorchScript exporter"
    return _bags(folder, Bags(), export_with_torchscript, source)


def bags_dynamo(folder: Path) -> Suite:
    source = "EmbeddingBag in every mode and with padding, by the dynamo exporter"
    return _bags(folder, Bags({"padding_idx": 7}), export_with_dynamo, source)
