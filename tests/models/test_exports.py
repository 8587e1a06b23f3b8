"""Networks of many families, from both of PyTorch's exporters."""

import os
import tempfile
from pathlib import Path

import numpy as np
import pytest
from comparison import TOLERANCE, Engines
from networks import NETWORKS, Network

# Exporting is slow, so the files are kept. Delete the folder after changing a network.
CACHE = Path(os.environ.get("INGOT_EXPORT_CACHE", Path.home() / ".cache" / "ingot" / "exports"))


def exported(network: Network, exporter: str) -> Path:
    folder = CACHE / f"{network.name}-{exporter}"
    if not folder.exists():
        for package in ["torch", "onnxscript", network.package]:
            pytest.importorskip(package)
        from exporting import export

        # The folder gets its name only once it is complete.
        CACHE.mkdir(parents=True, exist_ok=True)
        partial = Path(tempfile.mkdtemp(dir=CACHE))
        export(network, exporter == "dynamo", partial / "model.onnx")
        partial.rename(folder)
    return folder / "model.onnx"


@pytest.mark.parametrize(
    ("network", "exporter"),
    [
        pytest.param(network, exporter, id=f"{network.name}-{exporter}")
        for network in NETWORKS
        for exporter in network.exporters
    ],
)
def test_matches_onnx_runtime(network: Network, exporter: str) -> None:
    engines = Engines(exported(network, exporter), threads=2)
    first, second = (engines.compare({"x": network.sample(seed)})[0] for seed in (1, 2))
    # A match says little unless the output follows the input.
    assert np.abs(first - second).max() > 100 * TOLERANCE * np.abs(first).max()
    if network.free:
        engines.compare({"x": network.sample(3, network.free)})
