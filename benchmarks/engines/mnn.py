import ctypes
import subprocess
import sys
from pathlib import Path
from typing import Any

import MNN
import numpy as np
import onnx

from benchmarks import tflite
from benchmarks.engines import Engine, Runner
from benchmarks.row import Array, Row

# The `mnnconvert` command wraps this call in a logger that installs a package and uploads.
CONVERTER = "import sys, _tools; _tools.mnnconvert(sys.argv)"


class Mnn(Engine):
    def convert(self, row: Row) -> Path:
        kind = row.file.suffix[1:].upper()
        if kind == "TFLITE":
            self._inputs, self._outputs = tflite.tensor_names(row.file)
        else:
            graph = onnx.load(row.file).graph
            self._inputs = [value.name for value in graph.input]
            self._outputs = [value.name for value in graph.output]
        path = self.cached(row, ".mnn")
        if not path.exists():
            options = ["-f", kind, "--modelFile", str(row.file), "--MNNModel", str(path)]
            subprocess.run([sys.executable, "-c", CONVERTER, *options], cwd=path.parent, check=True)
        return path

    def load(self, row: Row, file: Path) -> Runner:
        interpreter = MNN.Interpreter(str(file))
        options = {"backend": "CPU", "numThread": self.settings.threads, "precision": "high"}
        session = interpreter.createSession(options)
        inputs = [_view(interpreter.getSessionInput(session, name)) for name in self._inputs]
        outputs = [_view(interpreter.getSessionOutput(session, name)) for name in self._outputs]

        # A run reuses the inputs' memory for other tensors.
        def restore() -> None:
            for tensor, array in zip(inputs, row.inputs, strict=True):
                tensor[...] = array

        restore()
        return Runner(lambda: interpreter.runSession(session), lambda: outputs, restore=restore)


def _view(tensor: Any) -> Array:
    """The tensor's own memory. The converter keeps inputs and outputs in the file's layout."""
    if tensor.getDataType() is not None:
        return tensor.getNumpyData()
    # The Python package has no name for int8, and gives only an address.
    unwrap = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_int8), ctypes.py_object, ctypes.c_char_p)
    address = unwrap(("PyCapsule_GetPointer", ctypes.pythonapi))(tensor.getHost(), None)
    return np.ctypeslib.as_array(address, tensor.getShape())
