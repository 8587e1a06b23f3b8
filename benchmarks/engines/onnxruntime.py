from pathlib import Path

import onnxruntime

from benchmarks.engines import Engine, Runner
from benchmarks.row import Row


class OnnxRuntime(Engine):
    # Without VNNI, its default 8-bit kernels saturate.
    is_exact = True

    def load(self, row: Row, file: Path) -> Runner:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.settings.threads
        options.add_session_config_entry("session.x64quantprecision", str(int(self.is_exact)))
        session = onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])

        # Bound buffers, from its own aligned allocator, spare it every copy and allocation.
        allocate = onnxruntime.OrtValue.ortvalue_from_shape_and_type
        binding = session.io_binding()
        for declared, array in zip(session.get_inputs(), row.inputs, strict=True):
            value = allocate(array.shape, array.dtype.type)
            value.update_inplace(array)
            binding.bind_ortvalue_input(declared.name, value)
        for declared, array in zip(session.get_outputs(), row.expected, strict=True):
            binding.bind_ortvalue_output(declared.name, allocate(array.shape, array.dtype.type))
        return Runner(lambda: session.run_with_iobinding(binding), binding.copy_outputs_to_cpu)


class Default(OnnxRuntime):
    is_exact = False
