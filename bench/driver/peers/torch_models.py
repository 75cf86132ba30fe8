"""The models in eager PyTorch: its usual operators, and oneDNN with packed weights and fused activations.

Images go to channels last, which is timed, and results are left so.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from driver.models.layers import ConvNorm, Layer
from driver.models.problem import Problem
from driver.native import Kernel

VERSION = str(torch.__version__)


def has_images(network: Layer) -> bool:
    return any(isinstance(layer, ConvNorm) for layer in network.modules())


def kernel(network: Callable[..., object], inputs: Sequence[Tensor], channels_last: bool) -> Kernel:
    layout = torch.channels_last if channels_last else torch.contiguous_format

    def run() -> object:
        with torch.inference_mode():
            return network(*(x.contiguous(memory_format=layout) for x in inputs))

    return run


def kernels(problem: Problem, threads: int) -> list[Kernel]:
    torch.set_num_threads(threads)
    plain, packed, inputs = problem.network(), problem.network(), problem.tensors()
    for layer in packed.modules():
        if isinstance(layer, Layer):
            layer.pack()
    images = has_images(plain)
    result = [kernel(plain, inputs, False), kernel(packed, inputs, images)]
    if images:
        result.append(kernel(problem.network().to(memory_format=torch.channels_last), inputs, True))
    return result
