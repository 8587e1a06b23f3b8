"""Usage: python litert_converter.py NAME WEIGHTS OUTPUT EXTENT... Converts a network for LiteRT.

The converter needs an older PyTorch than the one that is timed, so this script runs in a virtual
environment of its own.
"""

import sys
from typing import Any

import torch
import torchvision

# Without these, they would download a backbone's weights, or add outputs for training.
OPTIONS: dict[str, dict[str, Any]] = {
    "lraspp_mobilenet_v3_large": {"weights_backbone": None},
    "googlenet": {"aux_logits": False, "init_weights": False},
}


def build_network(name: str) -> Any:
    return torchvision.models.get_model(name, **OPTIONS.get(name, {})).eval()


if __name__ == "__main__":
    import litert_torch

    name, weights, output, *extents = sys.argv[1:]
    network = build_network(name)
    network.load_state_dict(torch.load(weights))
    litert_torch.convert(network, (torch.zeros(*map(int, extents)),)).export(output)
