"""Fixtures for the command line's tests."""

import os
from pathlib import Path

import pytest
from support import ROOT, Cli

# ONNX Runtime reads this when it is imported, and otherwise reports its use over the network.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@pytest.fixture
def cli(tmp_path: Path) -> Cli:
    return Cli(tmp_path)


@pytest.fixture
def shared_models() -> Path:
    folder = ROOT.parent / "shared" / "models"
    if not folder.is_dir():
        pytest.skip("../shared/models is not beside the checkout")
    return folder
