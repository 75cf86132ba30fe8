"""The stencil rows under Halide's two CPU autoschedulers, given the true extents and thread count."""

import sys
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
    inputs, outputs = halide_jit.operands(formula, arrays)
    algorithm = halide_jit.define(FORMULAS[formula], inputs)
    # The parts of a tuple share one estimate.
    for operand, array in zip((*algorithm.inputs, *algorithm.outputs), (*inputs, *outputs), strict=False):
        operand.set_estimates([(0, extent) for extent in reversed(array.shape)])
    pipeline = hl.Pipeline(algorithm.outputs)
    pipeline.apply_autoscheduler(
        halide_jit.TARGET, hl.AutoschedulerParams(name, {"parallelism": str(threads)})
    )
    return halide_jit.kernel(pipeline, algorithm.inputs, inputs + outputs, threads)


def kernels(formula: str, arrays: Sequence[Array], threads: int) -> list[Kernel]:
    """An autoscheduler may fail, as by unrolling a loop whose extent is only estimated."""
    found = []
    for name in AUTOSCHEDULERS:
        try:
            found.append(autoscheduled(name, formula, arrays, threads))
        except hl.HalideError as reason:
            print(f"{formula}: {name} failed: {reason}", file=sys.stderr)
    return found
