"""The stencil rows in eager PyTorch: by slices at two sizes of block, and by its own operators."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from driver.native import Array, Kernel
from driver.peers.array_stencils import blocked_kernels

VERSION = str(torch.__version__)


def convolution(x: Tensor, weights: Tensor, _: Tensor) -> tuple[Tensor]:
    return (functional.conv2d(functional.pad(x[None], [2] * 4, "reflect"), weights[None, None])[0],)


OPERATORS: dict[str, Callable[..., object]] = {"convolution": convolution}


def kernels(formula: str, arrays: Sequence[Array], threads: int) -> list[Kernel]:
    torch.set_grad_enabled(False)
    torch.set_num_threads(threads)
    tensors = [torch.from_numpy(array) for array in arrays]
    operators = [partial(OPERATORS[formula], *tensors)] if formula in OPERATORS else []
    return [*blocked_kernels(torch, formula, tensors, (1 << 17, 1 << 19)), *operators]
