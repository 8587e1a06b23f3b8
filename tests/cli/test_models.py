"""Real models, against ONNX Runtime."""

from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from support import Cli


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    ("name", "shape", "brightest"),
    [
        ("mnist_cnn", (1, 1, 28, 28), 255),
        ("ultraface_rfb_320", (1, 3, 240, 320), 1),
        ("fastestdet", (1, 3, 352, 352), 1),
        ("yunet_n_dynamic", (1, 3, 320, 320), 255),
        ("yunet_n_dynamic", (2, 3, 96, 224), 255),
    ],
)
def test_matches_onnx_runtime(
    cli: Cli, shared_models: Path, name: str, shape: tuple[int, ...], brightest: int, threads: int
) -> None:
    model = shared_models / f"{name}.onnx"
    x = np.random.default_rng(0).uniform(0, brightest, shape).astype("float32")
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    expected = session.run(None, {session.get_inputs()[0].name: x})
    results = cli.run(model, cli.array(x), "--threads", threads)
    for result, wanted in zip(results, expected, strict=True):
        tolerance = 1e-4 * np.abs(wanted).max() + 1e-6
        np.testing.assert_allclose(result, wanted, rtol=0, atol=tolerance, strict=True)


def test_the_coffee_is_an_espresso(cli: Cli, shared_models: Path) -> None:
    files = [shared_models / "squeezenet_fp16.onnx", shared_models / "coffee.png"]
    options = ["--bgr", "--mean", "0,0,0", "--std", "1,1,1"]
    labels = shared_models / "imagenet_labels.txt"
    assert cli.succeed("run", *files, *options, "--labels", labels).startswith("espresso\t")


@pytest.mark.parametrize("kind", ["int8", "uint8"])
def test_a_quantized_model_needs_only_labels(cli: Cli, shared_models: Path, kind: str) -> None:
    files = [shared_models / f"mobilenet_v2_224_{kind}.tflite", shared_models / "coffee.png"]
    report = cli.succeed("run", *files, "--labels", shared_models / "imagenet_labels.txt")
    label, score = report.splitlines()[0].split("\t")
    assert label == "espresso"
    # The file's scores count 256ths.
    assert float(score) == pytest.approx(cli.run(*files)[0].max() / 256, abs=1e-6)
