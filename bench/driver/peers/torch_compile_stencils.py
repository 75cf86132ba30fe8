"""The stencil rows under torch.compile, specialised to each row's shapes and thread count."""

from collections.abc import Sequence
from functools import partial

import torch

from driver.native import Array, Kernel
from driver.peers import torch_compile_rows
from driver.peers.torch_stencil_formulas import variants

VERSION = torch_compile_rows.VERSION


def kernels(formula: str, arrays: Sequence[Array], threads: int) -> list[Kernel]:
    torch.set_grad_enabled(False)
    torch.set_num_threads(threads)
    torch.compiler.reset()
    if formula == "lattice_boltzmann":
        arrays = [*arrays[0], *arrays[1]]
    functions = variants(formula)
    tensors = [torch.from_numpy(array) for array in arrays]
    return [partial(torch.compile(each, dynamic=False, fullgraph=True), *tensors) for each in functions]
