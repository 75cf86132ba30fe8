"""The stencil rows in NumPy, at two sizes of block. NumPy has one thread."""

from collections.abc import Sequence

import numpy as np

from driver.native import Array, Kernel
from driver.peers.array_stencils import blocked_kernels

VERSION = np.__version__


def kernels(formula: str, arrays: Sequence[Array], threads: int) -> list[Kernel]:
    return blocked_kernels(np, formula, arrays, (1 << 15, 1 << 17))
