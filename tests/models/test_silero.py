"""A voice activity detector with state, and a branch for each sample rate."""

from pathlib import Path

import numpy as np
import pytest
from comparison import Array, Engines, assert_match

MODEL = Path(__file__).resolve().parents[3] / "shared" / "models" / "silero_vad.onnx"
FRAMES = 100

pytestmark = pytest.mark.skipif(not MODEL.exists(), reason="../shared/models is absent")


def frames(rate: int, pitch: float = 120) -> Array:
    """Vowels between silences, in frames of 32 ms that each start with the 4 ms before them."""
    length, context = rate * 32 // 1000, rate * 4 // 1000
    seconds = np.arange(FRAMES * length + context) / rate
    phase = 2 * np.pi * np.cumsum(pitch * (1 + 0.2 * np.sin(5 * seconds))) / rate
    formants = [550 + 200 * np.sin(11 * seconds), 1500 + 500 * np.cos(7 * seconds), 2600]
    voice = sum(
        np.sin(harmonic * phase) / (1 + ((harmonic * pitch - formant) / 100) ** 2)
        for harmonic in range(1, 24)
        for formant in formants
    )
    loudness = 0.1 * np.abs(np.sin(12 * seconds)) * (np.sin(4 * seconds) < 0)
    sound = voice * loudness + np.random.default_rng(0).normal(0, 0.002, seconds.shape)
    windows = np.lib.stride_tricks.sliding_window_view(sound.astype(np.float32), length + context)
    return windows[::length, np.newaxis]


def peer_steps(engines: Engines, sound: Array, rate: int) -> list[list[Array]]:
    """ONNX Runtime's probability and state after each frame."""
    steps: list[list[Array]] = []
    state = np.zeros((2, sound.shape[1], 128), np.float32)
    for frame in sound:
        steps.append(engines.peer.run(None, {"input": frame, "state": state, "sr": np.array(rate)}))
        state = steps[-1][1]
    return steps


def test_streams_at_both_rates_in_one_module() -> None:
    engines = Engines(MODEL)
    sounds = {rate: frames(rate) for rate in (16000, 8000)}
    expected = {rate: peer_steps(engines, sound, rate) for rate, sound in sounds.items()}
    for steps in expected.values():
        probabilities = [step[0].item() for step in steps]
        assert min(probabilities) < 0.1 and max(probabilities) > 0.7

    streams = {rate: engines.net.stream({"stateN": "state"}) for rate in sounds}
    for index in range(FRAMES):
        for rate, stream in streams.items():
            results = stream.run({"input": sounds[rate][index], "sr": rate})
            assert_match(results, expected[rate][index])

    streams[16000].reset()
    assert_match(streams[16000].run({"input": sounds[8000][0], "sr": 8000}), expected[8000][0])


@pytest.mark.parametrize("rate", [16000, 8000])
def test_a_batch_with_its_state_passed_by_hand(rate: int) -> None:
    engines = Engines(MODEL, threads=2)
    sound = np.concatenate([frames(rate, pitch) for pitch in (100, 130, 160)], axis=1)
    state = np.zeros((2, 3, 128), np.float32)
    for frame, expected in zip(sound, peer_steps(engines, sound, rate), strict=True):
        probability, state = engines.net.run({"input": frame, "state": state, "sr": rate})
        assert_match([probability, state], expected)
