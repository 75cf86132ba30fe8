"""The memory-bound rows under torch.compile, specialised to each row's shapes and thread count."""

import ctypes
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch
from torch._inductor import cpu_vec_isa

from driver.native import Array, Kernel
from driver.peers.torch_row_formulas import FORMULAS

VERSION = str(torch.__version__)

# conda-forge's build generates scalar code unless this library is already loaded.
if (sleef := Path(sys.prefix, "lib", "libsleef.so")).exists():
    ctypes.CDLL(str(sleef), ctypes.RTLD_GLOBAL)
if not cpu_vec_isa.pick_vec_isa():
    raise ImportError("it cannot generate vector code here, and a slowed peer is not measured")


def kernels(formula: str, arrays: Sequence[Array], threads: int) -> list[Kernel]:
    torch.set_grad_enabled(False)
    torch.set_num_threads(threads)
    # Rows share the code of `store`, whose limit on recompiling they would otherwise reach.
    torch.compiler.reset()
    compiled = torch.compile(FORMULAS[formula], dynamic=False, fullgraph=True)
    return [partial(compiled, *map(torch.from_numpy, arrays))]
