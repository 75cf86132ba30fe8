"""The rows for 16-bit floats in eager PyTorch."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from driver.native import Array, Kernel
from driver.peers import torch_rows

VERSION = torch_rows.VERSION


def add(a: Tensor, b: Tensor, y: Tensor) -> None:
    torch.add(a, b, out=y)


def multiply_add(a: Tensor, b: Tensor, c: Tensor, y: Tensor) -> None:
    torch.addcmul(c, a, b, out=y)


def bias_relu(x: Tensor, bias: Tensor, y: Tensor) -> None:
    torch.add(x, bias, out=y).relu_()


def row_sums(x: Tensor, y: Tensor) -> None:
    torch.sum(x, 1, out=y)


def column_sums(x: Tensor, y: Tensor) -> None:
    torch.sum(x, 0, out=y)


FORMULAS: dict[str, Callable[..., object]] = torch_rows.FORMULAS | {
    own.__name__: own for own in (add, multiply_add, bias_relu, row_sums, column_sums)
}


def kernels(formula: str, arrays: Sequence[Array], threads: int) -> list[Kernel]:
    """NumPy has no bfloat16, so those arrays hold its bits."""
    torch.set_grad_enabled(False)
    torch.set_num_threads(threads)
    stored = [torch.from_numpy(array) for array in arrays]
    tensors = [own.view(torch.bfloat16) if own.dtype == torch.uint16 else own for own in stored]

    def run() -> tuple[Tensor, ...] | None:
        results = FORMULAS[formula](*tensors)
        if not isinstance(results, tuple):
            return None
        return tuple(result.to(tensors[0].dtype).view(stored[0].dtype) for result in results)

    return [run]
