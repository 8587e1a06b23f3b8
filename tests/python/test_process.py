"""Threads, forks, the interpreter's exit, and other engines in the same process."""

import asyncio
import itertools
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import numpy as np
import pytest
from small_models import ACCUMULATE, AFFINE, assert_same, load, run_script

import ingot

SQUARE = "g (float[n, n] x) => (float[n, n] y) { y = MatMul(x, x) }"


def on_threads(work):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


def test_threads_share_a_fresh_model():
    net = load(AFFINE)

    def work(thread):
        for step in range(1000):
            x = np.full((1 + (step + thread) % 3 * 20, 30), step, np.float32)
            assert (net.run({"x": x, "scale": thread})[1] == step * (thread + 1)).all()

    on_threads(work)


def test_threads_share_lazy_arrays():
    a = np.arange(3000, dtype=np.float32)
    x = ingot.array(a)
    shared = x * ingot.constant(a % 3)
    even = shared[x % 2 == 0]

    def work(thread):
        for step in range(100):
            assert_same(shared, a * (a % 3))
            assert_same(even[step:] + thread, (a * (a % 3))[::2][step:] + thread)

    on_threads(work)


def test_threads_take_turns_on_a_stream():
    stream = load(ACCUMULATE).stream({"total": "state"})
    on_threads(lambda _: [stream.run([[1.0]]) for _ in range(200)])
    assert stream.run([[0.0]])[1] == 800


@pytest.mark.parametrize("how", ["run", "stream", "lazy"])
def test_a_run_lets_other_threads_run(how):
    x = np.ones((300, 300), np.float32)
    net = load(SQUARE, threads=1)
    stream, (lazy,) = net.stream({}), net(x)
    run = {"run": lambda: net.run([x]), "stream": lambda: stream([x]), "lazy": lazy.numpy}[how]
    run()
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: ran.append(go.wait()))
    interval = sys.getswitchinterval()
    # Python now never takes the lock away, so the other thread runs only if Ingot gives it up.
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        for _ in range(2000):
            run()
            if ran:
                break
        assert ran
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_a_scope_belongs_to_its_thread_or_task():
    x = ingot.array([1.0])

    def device():
        return ingot.explain(x + ingot.array(np.ones(1, np.float32))).kernels[0].device

    async def inside():
        with ingot.scope(device="reference"), ThreadPoolExecutor(1) as pool:
            await asyncio.sleep(0)
            return device(), pool.submit(device).result()

    async def outside():
        return device()

    async def both():
        return await asyncio.gather(inside(), outside())

    assert asyncio.run(both()) == [("reference", device()), device()]


PRODUCT = f"""
import numpy as np, small_models
net = small_models.load({SQUARE!r}, threads=2)
x = np.ones((300, 300), np.float32)
def check():
    assert (net.run([x])[0] == 300).all()
check()
"""


def test_exits_while_daemon_threads_run():
    run_script(f"""{PRODUCT}
import threading
started = threading.Semaphore(0)
def work():
    while True:
        check()
        started.release()
for _ in range(3):
    threading.Thread(target=work, daemon=True).start()
for _ in range(10):
    started.acquire()
""")


def test_runs_in_a_forked_child():
    run_script(f"""{PRODUCT}
import multiprocessing
child = multiprocessing.get_context("fork").Process(target=check)
child.start()
child.join()
assert child.exitcode == 0
""")


USES = {
    "ingot": "import ingot, small_models\n"
    f"net = small_models.load({SQUARE!r}, threads=2)\n"
    "runs.append(lambda: net.run([x])[0])\n",
    "onnxruntime": "import onnxruntime, onnx.parser\n"
    f"""model = onnx.parser.parse_model('<ir_version: 9, opset_import: ["" : 18]>{SQUARE}')\n"""
    "session = onnxruntime.InferenceSession(model.SerializeToString())\n"
    "runs.append(lambda: session.run(None, {'x': x})[0])\n",
    "torch": "import torch\n"
    "torch.set_num_threads(2)\n"
    "runs.append(lambda: (torch.from_numpy(x) @ torch.from_numpy(x)).relu().numpy())\n",
}


@pytest.mark.parametrize(
    "order",
    [
        *itertools.permutations(["ingot", "onnxruntime"]),
        ("ingot", "torch", "onnxruntime"),
        ("onnxruntime", "torch", "ingot"),
    ],
    ids="-".join,
)
def test_shares_a_process_with_other_engines(order):
    if missing := [name for name in order if not find_spec(name)]:
        pytest.skip(f"{missing[0]} is not installed")
    start = (
        "import os, numpy as np\nos.environ['ORT_DISABLE_TELEMETRY'] = '1'\n"
        "x, runs = np.ones((300, 300), np.float32), []\n"
    )
    check = "assert all((run() == 300).all() for run in runs * 3)\n"
    run_script(start + "".join(USES[name] + check for name in order))


def test_exchanges_tensors_with_torch():
    torch = pytest.importorskip("torch")
    net = load(AFFINE)
    x = torch.arange(3000.0).reshape(50, 60)
    for given in (x, x.T, x[1::2, 3:], x[0].expand(40, 60), x[:0], x.clone().requires_grad_()):
        assert_same(net.run([given, torch.tensor(2.0)])[0], given.detach().numpy() * 2)
    for dtype in (torch.bfloat16, torch.float16, torch.int16, torch.bool):
        typed = x.to(dtype)
        assert torch.equal(torch.from_dlpack(ingot.array(typed).T), typed.T)
    lazy = ingot.array(x) + 1
    x.zero_()
    assert lazy.max().item() == 1
    for bad in (x.to(torch.complex64), x.to("meta"), x.to_sparse()):
        with pytest.raises(ingot.Error, match='input "x"'):
            net.run([bad, 2])
