"""A speech synthesiser, in which the length of the sound depends on the data."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest
from comparison import Engines

PAD, START, END, SPACE = range(4)
HELLO = [20, 59, 24, 120, 27, 100]
WORLD = [35, 120, 62, 122, 24, 17]


def test_piper(download: Callable[[str, str], Path], tmp_path: Path) -> None:
    onnx = pytest.importorskip("onnx")
    voice = download("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
    # Ingot has no random ops. The noise is scaled by zero below, so anything may stand in for it.
    model = onnx.load(voice)
    for node in model.graph.node:
        if node.op_type == "RandomNormalLike":
            node.op_type = "Identity"
            del node.attribute[:]
    onnx.save(model, tmp_path / "voice.onnx")

    engines = Engines(tmp_path / "voice.onnx", threads=2)
    for words in ([*HELLO, SPACE, *WORLD], HELLO, WORLD):
        padded = [code for phoneme in [START, *words] for code in (phoneme, PAD)]
        phonemes = np.array([[*padded, END]])
        scales = np.array([0, 1, 0], np.float32)
        inputs = {"input": phonemes, "input_lengths": np.array([phonemes.size]), "scales": scales}
        assert np.abs(engines.compare(inputs)[0]).max() > 0.01
