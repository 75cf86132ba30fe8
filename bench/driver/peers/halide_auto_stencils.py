"""The stencil rows under Halide's two CPU autoschedulers, given the true extents and thread count."""

from collections.abc import Sequence

import halide as hl

from driver.native import Array, Kernel
from driver.peers import halide_jit
from driver.peers.halide_formulas import FORMULAS

VERSION = halide_jit.VERSION
AUTOSCHEDULERS = ("Adams2019", "Mullapudi2016")

for name in AUTOSCHEDULERS:
    hl.load_plugin(halide_jit.library(f"autoschedule_{name.lower()}"))


def autoscheduled(name: str, formula: str, arrays: Sequence[Array], threads: int) -> Kernel:
    algorithm = halide_jit.define(FORMULAS[formula], halide_jit.inputs_of(formula, arrays))
    for operand, array in zip((*algorithm.inputs, *algorithm.outputs), arrays, strict=True):
        operand.set_estimates([(0, extent) for extent in reversed(array.shape)])
    pipeline = hl.Pipeline(algorithm.outputs)
    pipeline.apply_autoscheduler(
        halide_jit.TARGET, hl.AutoschedulerParams(name, {"parallelism": str(threads)})
    )
    return halide_jit.bind(pipeline.compile_to_callable(algorithm.inputs, halide_jit.TARGET), arrays, threads)


def kernels(formula: str, arrays: Sequence[Array], threads: int) -> list[Kernel]:
    return [autoscheduled(name, formula, arrays, threads) for name in AUTOSCHEDULERS]
