"""Makes model files with PyTorch, which is slow to import and so is loaded only on a cache miss."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from benchmarks.engines.litert_converter import build_network
from benchmarks.engines.pytorch import torch_function
from benchmarks.row import Row

PICTURE_SHAPE = (1, 3, 224, 224)


def torchvision_network(name: str) -> Any:
    """The network with seeded random weights, scaled so that activations stay near 1."""
    torch.manual_seed(0)
    network = build_network(name)
    with torch.no_grad():
        for layer in network.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                # Without momentum, one batch sets the running statistics outright.
                layer.momentum = None
                layer.weight.uniform_(0.5, 1.0)
                layer.bias.uniform_(0.0, 0.5)
                layer.train()
            elif isinstance(layer, torch.nn.Linear) and not layer.weight.any():
                layer.weight.normal_(0.0, 0.02)
            elif getattr(layer, "bias", None) is not None:
                layer.bias.normal_(0.0, 0.1)
        network(torch.rand(8, *PICTURE_SHAPE[1:]))
    return network.eval()


def export_torchvision(name: str, shape: Sequence[int], path: Path) -> None:
    """Writes the ONNX file and, for the converters that read PyTorch's own graph, the weights."""
    network = torchvision_network(name)
    torch.save(network.state_dict(), path.with_suffix(".weights"))
    export_module(network, [torch.zeros(*shape)], path)


def export_expression(row: Row) -> None:
    module = torch.nn.Module()
    module.forward = torch_function(row)
    export_module(module, [torch.tensor(array) for array in row.inputs], row.file)


def export_module(module: Any, examples: Sequence[Any], path: Path) -> None:
    # The newer exporter, which this one's warnings recommend, cannot write opset 17.
    warnings.simplefilter("ignore")
    torch.onnx.export(
        module.eval(),
        tuple(examples),
        path,
        input_names=[f"input{index}" for index in range(len(examples))],
        output_names=["output"],
        opset_version=17,
        dynamo=False,
    )
