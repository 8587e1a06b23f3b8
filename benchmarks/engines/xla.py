from pathlib import Path
from typing import Any

import jax
import jax.scipy.special
import numpy as np

from benchmarks.engines import Engine, Runner
from benchmarks.formulas import array_namespace
from benchmarks.row import Row

jax.config.update("jax_platforms", "cpu")
# Each result is waited for, so handing the call to another thread would only add latency.
jax.config.update("jax_cpu_enable_async_dispatch", False)


class Xla(Engine):
    """XLA has no thread setting: it makes a thread for each processor that its process may use."""

    def load(self, row: Row, file: Path) -> Runner:
        xp = array_namespace(jax.numpy, jax.scipy.special.erf, softmax=jax.nn.softmax)
        formula: Any = row.formula
        inputs = [jax.numpy.array(array) for array in row.inputs]
        compiled = jax.jit(lambda *arrays: formula(xp, *arrays, *row.constants))
        return Runner(
            lambda: compiled(*inputs).block_until_ready(), lambda: [np.array(compiled(*inputs))]
        )
