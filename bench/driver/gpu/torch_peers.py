"""The GPU's rows in eager PyTorch and under torch.compile, on the benchmark's own buffers.

A kernel writes its results, or returns them where writing would only add a copy.
"""

import ctypes
import math
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace

import torch
from torch import Tensor
from torch.nn import attention, functional

from driver import peers
from driver.gpu.library import Problem
from driver.native import Kernel
from driver.peers import torch_contractions, torch_row_formulas, torch_rows, torch_stencil_formulas

VERSION = str(torch.__version__)
Formula = Callable[..., object]

torch.set_grad_enabled(False)
torch.backends.cuda.matmul.allow_tf32 = False
torch.backends.cudnn.allow_tf32 = False
torch.backends.cudnn.benchmark = True


def wrap(problem: Problem, position: int) -> Tensor:
    operand = problem.row.operands[position]
    element = getattr(torch, operand["element"])
    address, size = problem.call("buffer", position), math.prod(operand["shape"]) * element.itemsize
    if problem.library.emulated:
        memory = torch.frombuffer((ctypes.c_char * size).from_address(address), dtype=torch.uint8)
    else:
        interface = {"shape": (size,), "typestr": "|u1", "data": (address, False), "version": 2}
        memory = torch.as_tensor(SimpleNamespace(__cuda_array_interface__=interface), device="cuda")
    return alone(memory.view(element).view(operand["shape"]))


def alone(x: Tensor) -> Tensor:
    """The same memory, but no longer a view, which torch.compile would write through its base."""
    return torch.from_dlpack(x)


def column_moments(x: Tensor, *_: Tensor) -> tuple[Tensor, Tensor]:
    variance, mean = torch.var_mean(x, 0, correction=0)
    return mean, variance


def nearest(points: Tensor, centres: Tensor, _: Tensor) -> tuple[Tensor]:
    return (torch.addmm(centres.square().sum(1) / 2, points, centres.T, alpha=-1).argmin(1),)


def convolution(relu: bool, x: Tensor, weights: Tensor, bias: Tensor, _: Tensor) -> tuple[Tensor]:
    y = functional.conv2d(x, weights, bias, padding=1, groups=x.shape[1] // weights.shape[1])
    return ((y.relu_() if relu else y).contiguous(),)


def cudnn_convolution(x: Tensor, weights: Tensor, bias: Tensor, _: Tensor) -> tuple[Tensor]:
    return (torch.cudnn_convolution_relu(x, weights, bias, [1, 1], [1, 1], [1, 1], 1),)


def cudnn_attention(*tensors: Tensor) -> tuple[Tensor]:
    with attention.sdpa_kernel(attention.SDPBackend.CUDNN_ATTENTION):
        return torch_contractions.attention(False, *tensors)


def product(a: Tensor, b: Tensor, _: Tensor) -> tuple[Tensor]:
    return (a @ b,)


EAGER: dict[str, Formula] = {
    **torch_rows.FORMULAS,
    **torch_contractions.FORMULAS,
    "product": torch_contractions.matmul,
    "packed": torch_contractions.matmul,
    "nearest": nearest,
    "conv": partial(convolution, True),
    "depthwise": partial(convolution, False),
}
# Other ways, which a GPU may favour.
ALSO_EAGER: dict[str, Formula] = {
    "column_moments": column_moments,
    "add_transpose": lambda a, b, y: (torch.add(a, b.T, out=y),),
    "unit_vectors": lambda x, y: (functional.normalize(x, out=y),),
    "channel_affine": lambda image, scale, bias, y: (torch.addcmul(bias, image, scale, out=y),),
}
WITH_CUDNN: dict[str, Formula] = {
    "conv": cudnn_convolution,
    "conv_half": cudnn_convolution,
    "attention_half": cudnn_attention,
    "attention_short_half": cudnn_attention,
}
# Large plain products and attention are left out: compiled, they call the same kernels as in eager mode.
COMPILED: dict[str, Formula] = {
    **torch_row_formulas.FORMULAS,
    "linear_gelu": lambda x, weights, bias, _: (functional.gelu(torch.addmm(bias, x, weights)),),
    "nearest": nearest,
    "conv": EAGER["conv"],
    "depthwise": EAGER["depthwise"],
    "matrix_vector": product,
    "batched": product,
}


class Peers:
    def __init__(self, problem: Problem, autotune: bool) -> None:
        self.row = problem.row
        self.mode = "max-autotune-no-cudagraphs" if autotune else None
        self.tensors = [wrap(problem, position) for position in range(len(self.row.operands))]

    def kernels(self) -> dict[str, list[Kernel]]:
        formula, operands = peers.formula(self.row.name), self.tensors
        eager: list[Formula]
        compiled: list[Formula]
        if self.row.group == "stencils":
            compiled = [*torch_stencil_formulas.variants(formula)]
            eager = compiled[:1]
        else:
            eager = [table[formula] for table in (EAGER, ALSO_EAGER) if formula in table]
            compiled = [COMPILED[formula]] if formula in COMPILED else []
        if self.row.name in WITH_CUDNN and operands[0].is_cuda:
            eager.append(WITH_CUDNN[self.row.name])
        if formula == "lattice_boltzmann":
            operands = [alone(plane) for cells in operands for plane in cells]
        # Rows share code, whose limit on recompiling they would otherwise reach.
        torch.compiler.reset()
        build = partial(torch.compile, dynamic=False, fullgraph=True, mode=self.mode)
        return {
            "torch": [partial(each, *operands) for each in eager],
            "torch_compile": [partial(build(each), *operands) for each in compiled],
        }

    def store(self, results: tuple[Tensor, ...]) -> None:
        written = [
            x for x, operand in zip(self.tensors, self.row.operands, strict=True) if operand["written"]
        ]
        for x, result in zip(written, results, strict=True):
            x.copy_(result)
