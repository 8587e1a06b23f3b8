"""Fixtures for the tests of whole models."""

import os
from collections.abc import Callable
from pathlib import Path

import pytest

# These libraries read this when they are imported, and otherwise report their use.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(scope="session")
def download() -> Callable[[str, str], Path]:
    """Gives a file of a repository on Hugging Face, or skips the test if it cannot be had."""
    hub = pytest.importorskip("huggingface_hub")

    def fetch(repository: str, name: str) -> Path:
        try:
            return Path(hub.hf_hub_download(repository, name))
        except OSError as error:
            pytest.skip(f"cannot download {repository}: {error}")

    return fetch
