import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from benchmarks.engines import Engine, Runner, Settings
from benchmarks.formulas import Namespace
from benchmarks.row import Row

TORCH = Namespace(
    torch,
    astype=lambda x, dtype: x.to(dtype),
    gelu=torch.nn.functional.gelu,
    layer_norm=lambda x, gain, *rest: torch.nn.functional.layer_norm(x, gain.shape, gain, *rest),
    # The other engines give a dense result, so a view would not be the same work.
    permute=lambda x, axes: x.permute(axes).contiguous(),
)


def torch_function(row: Row) -> Callable[..., Any]:
    """The row's expression, as a function of its inputs alone."""
    formula: Any = row.formula
    constants = [torch.tensor(array) for array in row.constants]
    return lambda *inputs: formula(TORCH, *inputs, *constants)


class Eager(Engine):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        torch.set_num_threads(settings.threads)
        torch.set_grad_enabled(False)

    def function(self, row: Row) -> Callable[..., Any]:
        return torch_function(row)

    def load(self, row: Row, file: Path) -> Runner:
        function = self.function(row)
        inputs = [torch.tensor(array) for array in row.inputs]
        return Runner(lambda: function(*inputs), lambda: [function(*inputs).numpy()])


class Compiled(Eager):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(settings.cache / "inductor")
        os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
        from torch._inductor.cpu_vec_isa import pick_vec_isa

        if not pick_vec_isa():
            raise RuntimeError("its compiler probe failed, so it would generate scalar code")

    def function(self, row: Row) -> Callable[..., Any]:
        # Every row shares one lambda, and after a few recompilations that would run eagerly.
        torch.compiler.reset()
        return torch.compile(torch_function(row), fullgraph=True, dynamic=False)
