"""PyTorch modules to ONNX files. Its two exporters spell the same layers very differently."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

import torch
from optimum.exporters.onnx import main_export

from catalogue.suite import MODEL, Feeds

DynamicAxes = dict[str, dict[int, str]]


def export_with_torchscript(
    module: torch.nn.Module, folder: Path, example: Feeds, outputs: list[str], axes: DynamicAxes
) -> None:
    """Exports by tracing, as most files on the hub were."""
    _export(module, folder, example, outputs, dynamo=False, dynamic_axes=axes, opset_version=17)


def export_with_dynamo(
    module: torch.nn.Module, folder: Path, example: Feeds, outputs: list[str], axes: DynamicAxes
) -> None:
    """Exports through torch.export, PyTorch's default. It fixes axes whose example size is 1."""
    shapes = tuple(axes[name] for name in example)
    _export(module, folder, example, outputs, dynamo=True, dynamic_shapes=shapes)


def export_with_optimum(repository: str, task: str, file: str, folder: Path) -> None:
    """Exports a decoder with its KV cache, and keeps `file` of those that Optimum writes.

    With accelerate installed, it stores the embedding and the output layer tied to it only once.
    """
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        main_export(repository, scratch, task, do_validation=False, no_post_process=False)
        shutil.move(Path(scratch, file), folder / MODEL)


def _export(
    module: torch.nn.Module, folder: Path, example: Feeds, outputs: list[str], **options: Any
) -> None:
    torch.onnx.export(
        module.eval(),
        tuple(torch.from_numpy(array) for array in example.values()),
        folder / MODEL,
        input_names=list(example),
        output_names=outputs,
        external_data=False,
        verbose=False,
        **options,
    )
