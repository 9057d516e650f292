"""Converts what pickle_network.py saved to a .tflite file, for inputs of those shapes alone."""

import argparse
from pathlib import Path
from typing import Any

import litert_torch
import torch


class FirstOutput(torch.nn.Module):
    """Keeps the one output that the ONNX file has, of those that Transformers gives."""

    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: torch.Tensor) -> Any:
        outputs = self.network(*inputs)
        return outputs if isinstance(outputs, torch.Tensor) else outputs[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pickle", type=Path)
    parser.add_argument("tflite", type=Path)
    arguments = parser.parse_args()
    network, inputs = torch.load(arguments.pickle, weights_only=False)
    network = FirstOutput(network)
    if inputs[0].is_floating_point():
        # LiteRT keeps channels last, and this spares it a transposition.
        network = litert_torch.to_channel_last_io(network, args=[0])
        inputs = [inputs[0].permute(0, 2, 3, 1).contiguous()]
    else:
        # LiteRT.js has no 64-bit tensors.
        inputs = [tensor.int() for tensor in inputs]
    litert_torch.convert(network.eval(), tuple(inputs)).export(str(arguments.tflite))


if __name__ == "__main__":
    main()
