"""Whole models on a GPU, beside the CPU, which other tests hold to the peers."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import ingot

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared" / "models"
MODELS = [ROOT / "examples/digits/digits.onnx", *sorted(SHARED.glob("*.onnx"))]
MODELS += sorted(SHARED.glob("*.tflite"))
SHAPES = {"silero_vad": {"input": (1, 576), "state": (2, 1, 128)}}
SHAPES["yunet_n_dynamic"] = {"input": (1, 3, 96, 128)}


def sample(model, info, random):
    if info.name == "sr":
        return np.int64(16000)
    declared = [extent if isinstance(extent, int) else 1 for extent in info.shape]
    shape = SHAPES.get(model.stem, {}).get(info.name, declared)
    if model.stem.startswith("selfie"):
        # On noise its whole mask is below 1e-8, which leaves nothing to compare.
        picture = Image.open(SHARED / "astronaut.png").convert("RGB").resize(shape[1:3])
        return (np.asarray(picture) / 255 * random.uniform(0.8, 1)).astype(info.dtype)[None]
    if info.dtype.kind == "f":
        return random.random(shape).astype(info.dtype)
    return random.integers(256, size=shape).astype(info.dtype)


@pytest.mark.parametrize("model", MODELS, ids=lambda path: path.stem)
def test_the_gpu_agrees_with_the_cpu(gpu, model):
    on_cpu = ingot.load(model, device="cpu")
    on_gpu = ingot.load(model, device=gpu)
    random = np.random.default_rng(0)
    is_quantized = any(mark in model.stem for mark in ("int8", "quant"))
    # The second run replays a graph.
    for _ in range(2):
        inputs = [sample(model, info, random) for info in on_cpu.inputs]
        for actual, wanted in zip(on_gpu.run(inputs), on_cpu.run(inputs), strict=True):
            assert actual.dtype == wanted.dtype
            if is_quantized and wanted.dtype.kind != "f":
                np.testing.assert_array_equal(actual, wanted)
            else:
                tolerance = 1e-2 if model.name.endswith("fp16.onnx") else 1e-4
                np.testing.assert_allclose(
                    actual, wanted, rtol=0, atol=tolerance * np.abs(wanted).max()
                )
    assert all(kernel.device == "cuda:0" for kernel in on_gpu.plan(inputs).kernels)


@pytest.mark.parametrize(("op", "is_on_host"), [("negative", False), ("cumsum", True)])
def test_host_work_in_a_loop_shows_in_the_plan(gpu, op, is_on_host):
    text = f"""#[version = "1"]
def @main(%rows: Tensor[(3, 2), float32]) {{
  loop(carry=(zeros(shape=[2]),), scan=(%rows,), body=fn (%trip, %go, %sum, %row) {{
    (%go, add(%sum, {op}(%row)))
  }}).0
}}"""
    net, rows = ingot.parse(text, device=gpu), np.ones((3, 2), np.float32)
    (loop,) = (kernel for kernel in net.plan([rows]).kernels if kernel.kind == "loop")
    assert ("cpu" in loop.device) == is_on_host
    np.testing.assert_array_equal(net.run([rows])[0], [3, 6] if is_on_host else [-3, -3])
