import subprocess
from pathlib import Path

import ncnn
import numpy as np

from benchmarks.engines import Engine, Runner
from benchmarks.row import Array, Row


class Ncnn(Engine):
    def convert(self, row: Row) -> Path:
        path = self.cached(row, ".param")
        if not path.exists():
            import pnnx

            # It writes several more files beside its input, so the input is a link in this folder.
            link = path.with_name("model.onnx")
            link.unlink(missing_ok=True)
            link.symlink_to(row.file)
            options = ["fp16=0", f"ncnnparam={path}", f"ncnnbin={path.with_suffix('.bin')}"]
            subprocess.run([pnnx.EXEC_PATH, link.name, *options], cwd=path.parent, check=True)
        return path

    def load(self, row: Row, file: Path) -> Runner:
        net = ncnn.Net()
        net.opt.num_threads = self.settings.threads
        net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
        net.opt.use_bf16_storage = net.opt.use_vulkan_compute = False
        if net.load_param(str(file)) or net.load_model(str(file.with_suffix(".bin"))):
            raise RuntimeError("ncnn cannot load what pnnx converted")
        # Its tensors have no batch axis, and a clone has the alignment that its kernels want.
        inputs = [ncnn.Mat(array[0]).clone() for array in row.inputs]
        outputs = {f"out{index}": ncnn.Mat() for index in range(len(row.expected))}

        def run() -> None:
            with net.create_extractor() as extractor:
                for index, tensor in enumerate(inputs):
                    extractor.input(f"in{index}", tensor)
                for name, tensor in outputs.items():
                    extractor.extract(name, tensor)

        def read() -> list[Array]:
            return [np.array(tensor) for tensor in outputs.values()]

        return Runner(run, read)
