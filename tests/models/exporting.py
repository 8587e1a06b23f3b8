"""Builds the networks with seeded random weights, and exports them."""

import importlib
import warnings
from pathlib import Path
from typing import Any

import torch
from networks import Network


class Tagger(torch.nn.Module):
    """Two bidirectional LSTM layers, with a score for each step and the last states."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.lstm = torch.nn.LSTM(features, 48, 2, batch_first=True, bidirectional=True)
        self.head = torch.nn.Linear(96, 7)

    def forward(self, x: Any) -> tuple[Any, Any, Any]:
        steps, (hidden, cell) = self.lstm(x)
        return self.head(steps), hidden, cell


def _create(network: Network) -> Any:
    if network.package == "torch":
        return Tagger(network.shape[-1])
    package = importlib.import_module(network.package)
    if network.package == "timm":
        return package.create_model(network.name)
    return package.models.get_model(network.name)


def _randomise(module: Any, samples: Any) -> None:
    """Fresh networks hide faults: their biases are zero, and many switch off whole branches."""
    for name, parameter in module.named_parameters():
        if parameter.min() != parameter.max():
            continue
        if "bias" in name:
            parameter.normal_(0.0, 0.1)
        elif parameter.squeeze().ndim > 1:
            parameter.normal_(0.0, parameter[0].numel() ** -0.5)
        else:
            parameter.uniform_(0.3, 0.8)
    for layer in module.modules():
        if hasattr(layer, "running_mean"):
            # Without momentum, one batch sets the running statistics outright.
            layer.momentum = None
            layer.training = True
    module(samples)


def export(network: Network, dynamo: bool, path: Path) -> None:
    torch.manual_seed(0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        module = _create(network).eval()
        with torch.no_grad():
            _randomise(module, torch.tensor(network.samples(4, seed=0)))
        # The newer exporter takes a batch of 1 to be fixed.
        example = torch.tensor(network.samples(2 if network.has_free_batch else 1, seed=0))
        options: dict[str, Any] = {"dynamo": dynamo, "input_names": ["x"], "verbose": False}
        if network.has_free_batch and dynamo:
            options["dynamic_shapes"] = [{0: "batch"}]
        elif network.has_free_batch:
            options["dynamic_axes"] = {"x": {0: "batch"}}
        torch.onnx.export(module.eval(), (example,), path, **options)
