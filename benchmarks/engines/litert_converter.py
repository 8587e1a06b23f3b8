"""Usage: python litert_converter.py NAME WEIGHTS OUTPUT. Converts a torchvision network for LiteRT.

The converter needs an older PyTorch than the one that is timed, so this script runs in a virtual
environment of its own.
"""

import sys

import litert_torch
import torch
import torchvision

if __name__ == "__main__":
    name, weights, output = sys.argv[1:]
    network = torchvision.models.get_model(name).eval()
    network.load_state_dict(torch.load(weights))
    litert_torch.convert(network, (torch.zeros(1, 3, 224, 224),)).export(output)
