"""The engines that are timed. Each one's module is imported only in that engine's own process."""

import abc
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.row import Array, Row


@dataclass(frozen=True)
class Settings:
    threads: int
    build: Path
    cache: Path
    litert_converter: Path


@dataclass
class Runner:
    # Recomputes the outputs from inputs that are already in place. Only this is timed.
    run: Callable[[], object]
    outputs: Callable[[], list[Array]]
    describe: Callable[[], str] = lambda: ""
    # Puts back inputs that a run has overwritten, off the clock.
    restore: Callable[[], None] = lambda: None
    # Set where the engine times a turn by itself, in seconds for each run.
    own_times: Callable[[], list[float]] | None = None


class Engine(abc.ABC):
    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def choose(self, row: Row) -> Row:
        """What this engine runs in the row's line of the table."""
        return row

    def convert(self, row: Row) -> Path:
        """Does any offline conversion, and returns the file that `load` is to be given."""
        return row.file

    @abc.abstractmethod
    def load(self, row: Row, file: Path) -> Runner: ...

    def cached(self, row: Row, suffix: str) -> Path:
        folder = self.settings.cache / type(self).__name__.lower()
        folder.mkdir(exist_ok=True)
        return folder / (row.file.stem + suffix)


@dataclass(frozen=True)
class Entry:
    title: str
    package: str
    implementation: str
    kinds: tuple[str, ...] = ("expressions", "models", "quantized")
    formats: tuple[str, ...] = (".onnx", ".tflite")
    needs_twin: bool = False
    is_peer: bool = True
    makes_up_inputs: bool = False

    def takes(self, row: Row) -> bool:
        # A model that branches on its inputs has no floor, and may refuse made-up ones.
        if self.makes_up_inputs and row.multiply_adds is None:
            return False
        return row.file.suffix in self.formats and (row.twin is not None or not self.needs_twin)


INGOT = "ingot"
FLOAT_TWIN = "float_twin"
ENGINES = {
    INGOT: Entry("Ingot", "", "ingot:Ingot", is_peer=False),
    FLOAT_TWIN: Entry(
        "Float twin", "", "ingot:FloatTwin", ("quantized",), needs_twin=True, is_peer=False
    ),
    "python": Entry("From Python", "", "ingot:FromPython", is_peer=False),
    "command": Entry(
        "ingot bench", "", "ingot:FromCommandLine", is_peer=False, makes_up_inputs=True
    ),
    "mnn": Entry("MNN", "MNN", "mnn:Mnn"),
    "onnxruntime": Entry(
        "ONNX Runtime", "onnxruntime", "onnxruntime:OnnxRuntime", formats=(".onnx",)
    ),
    "onnxruntime_default": Entry(
        "ORT, default", "onnxruntime", "onnxruntime:Default", ("quantized",), (".onnx",)
    ),
    "openvino": Entry("OpenVINO", "openvino", "openvino:OpenVino"),
    "litert": Entry("LiteRT", "ai-edge-litert", "litert:LiteRt", ("models", "quantized")),
    "ncnn": Entry("ncnn", "ncnn", "ncnn:Ncnn", ("models",), (".onnx",)),
    "xla": Entry("XLA", "jax", "xla:Xla", ("expressions",)),
    "torch": Entry("PyTorch", "torch", "pytorch:Eager", ("expressions",)),
    "torch_compile": Entry("torch.compile", "torch", "pytorch:Compiled", ("expressions",)),
}
