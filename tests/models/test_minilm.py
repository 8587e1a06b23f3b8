"""A sentence encoder whose batch size and length are both free."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest
from comparison import Engines

SHAPES = [(1, 16), (3, 37), (1, 1), (8, 5), (2, 128), (1, 512), (5, 1), (3, 37), (1, 16)]


@pytest.mark.parametrize("threads", [1, 2])
def test_changing_shapes_with_padding(download: Callable[[str, str], Path], threads: int) -> None:
    engines = Engines(download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), threads)
    random = np.random.default_rng(0)
    for batch, length in SHAPES:
        # The first sentence fills its row, and the others are padded.
        lengths = np.array([length, *random.integers(1, length + 1, batch - 1)])
        mask = (np.arange(length) < lengths[:, np.newaxis]).astype(np.int64)
        engines.compare(
            {
                "input_ids": random.integers(1000, 30522, mask.shape) * mask,
                "attention_mask": mask,
                "token_type_ids": random.integers(0, 2, mask.shape) * mask,
            }
        )
