"""What loading a model costs a new process, in memory and in open files."""

import numpy as np
import onnx
import pytest
from onnx import helper
from small_models import run_script

PROGRAM = """
import numpy, ingot
def peak():
    return 1024 * int(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
x = numpy.ones((2, 512), "f")
before = peak()
(y,) = ingot.load(path, device="cpu").run([x])
assert (y == 1).all()
print(peak() - before)
"""


@pytest.mark.parametrize("transposed", [0, 1])
@pytest.mark.parametrize("external", [False, True])
def test_weights_are_never_held_twice(tmp_path, transposed, external):
    layers = 64
    mean = np.full((512, 512), 1 / 512, "f")
    graph = helper.make_graph(
        [
            helper.make_node("Gemm", [f"x{i}", f"w{i}"], [f"x{i + 1}"], transB=transposed)
            for i in range(layers)
        ],
        "layers",
        [helper.make_tensor_value_info("x0", onnx.TensorProto.FLOAT, [2, 512])],
        [helper.make_empty_tensor_value_info(f"x{layers}")],
        [onnx.numpy_helper.from_array(mean, f"w{i}") for i in range(layers)],
    )
    path = tmp_path / "layers.onnx"
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, path, save_as_external_data=external, location="layers.data")
    growth = int(run_script(f"path = {str(path)!r}{PROGRAM}"))
    assert growth < 1.3 * layers * mean.nbytes


def test_loads_more_external_files_than_may_be_open(tmp_path):
    count = 100
    graph = helper.make_graph(
        [helper.make_node("Sum", [f"w{i}" for i in range(count)], ["y"])],
        "sum",
        [],
        [helper.make_empty_tensor_value_info("y")],
        [onnx.numpy_helper.from_array(np.full(300, i, "f"), f"w{i}") for i in range(count)],
    )
    path = tmp_path / "sum.onnx"
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, path, save_as_external_data=True, all_tensors_to_one_file=False)
    printed = run_script(f"""
import resource, ingot
resource.setrlimit(resource.RLIMIT_NOFILE, (50, 50))
print(ingot.load({str(path)!r}, device="cpu").run([])[0][0])
""")
    assert float(printed) == sum(range(count))
