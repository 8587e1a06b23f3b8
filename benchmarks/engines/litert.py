import subprocess
from pathlib import Path

from ai_edge_litert.interpreter import Interpreter

from benchmarks.engines import Engine, Runner
from benchmarks.row import Row


class LiteRt(Engine):
    def convert(self, row: Row) -> Path:
        if row.file.suffix == ".tflite":
            return row.file
        weights = (row.source or row.file).with_suffix(".weights")
        if not weights.exists():
            raise NotImplementedError("its converter does not read ONNX")
        path = self.cached(row, ".tflite")
        if not path.exists():
            # Isolated mode keeps this folder, whose modules have the peers' names, off the path.
            python = [self.settings.litert_converter / "bin/python", "-I"]
            script = Path(__file__).with_name("litert_converter.py")
            arguments = [script, row.name.partition("@")[0], weights, path, *row.inputs[0].shape]
            subprocess.run(list(map(str, python + arguments)), check=True)
        return path

    def load(self, row: Row, file: Path) -> Runner:
        # It hands every op that it can to XNNPACK.
        interpreter = Interpreter(str(file), num_threads=self.settings.threads)
        interpreter.allocate_tensors()
        for details, array in zip(interpreter.get_input_details(), row.inputs, strict=True):
            interpreter.set_tensor(details["index"], array)
        outputs = [details["index"] for details in interpreter.get_output_details()]
        return Runner(
            interpreter.invoke,
            lambda: list(map(interpreter.get_tensor, outputs)),
            restore=interpreter.reset_all_variables,
        )
