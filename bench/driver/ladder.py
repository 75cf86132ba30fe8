"""The ladder section: one matrix product under four schedules, beside NumPy's OpenBLAS."""

import ctypes
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from driver import report, variants
from driver.build import Build
from driver.native import Array, Harness, Kernel
from driver.settings import Settings

RUNGS = {
    "naive": "naive",
    "tiled": "tiled",
    "vectorized": "reordered and vectorised",
    "parallel": "parallel",
}
# OpenBLAS's threads spin for about 0.1 s after a call.
PAUSE_SECONDS = 0.15


def openblas_function(name: str) -> Any:
    """From the OpenBLAS that NumPy uses, whose wheels rename its functions. None if it uses another BLAS."""
    numpy = ctypes.CDLL(str(next(Path(np.__file__).parent.glob("_core/_multiarray_umath*.so"))))
    spellings = (f"{prefix}openblas_{name}{suffix}" for prefix in ("scipy_", "") for suffix in ("64_", ""))
    return next((getattr(numpy, spelling) for spelling in spellings if hasattr(numpy, spelling)), None)


def product(arrays: Sequence[Array], threads: int) -> Kernel:
    a, b, c = arrays
    openblas_function("set_num_threads")(threads)

    def multiply() -> None:
        np.matmul(a, b, out=c)

    return multiply


def run(build: Build, settings: Settings) -> report.Section:
    harness = Harness(build, ["ladder"])
    configuration = openblas_function("get_config")
    if configuration:
        configuration.restype = ctypes.c_char_p
    version = " ".join(configuration().decode().split()) if configuration else "OpenBLAS **missing**"
    peers = {"openblas": product} if configuration else {}
    ladder = variants.Variants("product", RUNGS | {"openblas": "OpenBLAS"}, "openblas", peers, PAUSE_SECONDS)
    section = variants.run(ladder, harness, settings, f"{report.conditions(build.compiler)} {version}.")
    if configuration:
        openblas_function("set_num_threads")(1)
    return section
