"""The ladder section: one matrix product under four schedules, beside NumPy's OpenBLAS."""

from collections.abc import Sequence

import numpy as np

from driver import openblas, report, variants
from driver.build import Build
from driver.native import Array, Harness, Kernel
from driver.settings import Settings

RUNGS = {
    "naive": "naive",
    "tiled": "tiled",
    "vectorized": "reordered and vectorised",
    "parallel": "parallel",
}


def product(arrays: Sequence[Array], threads: int) -> Kernel:
    a, b, c = arrays
    openblas.set_threads(threads)

    def multiply() -> None:
        np.matmul(a, b, out=c)

    return multiply


def run(build: Build, settings: Settings) -> report.Section:
    harness = Harness(build, ["ladder"])
    configuration = openblas.configuration()
    peers = {"openblas": product} if configuration else {}
    ladder = variants.Variants("product", RUNGS | {"openblas": "OpenBLAS"}, "openblas", peers)
    conditions = f"{report.conditions(build.compiler)} {configuration or 'OpenBLAS **missing**'}."
    section = variants.run(ladder, harness, settings, conditions)
    openblas.set_threads(1)
    return section
