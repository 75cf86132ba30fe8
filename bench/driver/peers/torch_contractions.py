"""The contraction rows in eager PyTorch: MKL through its usual operators, and oneDNN with fused activations.

Where `out=` would only add a copy, a kernel returns its results instead.
"""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from driver.native import Array, Kernel

VERSION = str(torch.__version__)
POINTS = 1024


def matmul(a: Tensor, b: Tensor, c: Tensor) -> None:
    torch.matmul(a, b, out=c)


def onednn_linear(x: Tensor, weights: Tensor, bias: Tensor | None = None, then: str = "none") -> Tensor:
    """`weights` is (outputs, inputs). The last argument asks for the exact GELU."""
    return torch.ops.mkldnn._linear_pointwise(x, weights, bias, then, [], "none")


def onednn_matmul(a: Tensor, b: Tensor, _: Tensor) -> tuple[Tensor]:
    return (onednn_linear(a, b.T),)


def transposed(a: Tensor, b: Tensor, c: Tensor) -> None:
    matmul(a.T, b, c)


def complex_matmul(*pairs: Tensor) -> None:
    matmul(*map(torch.view_as_complex, pairs))


def linear_gelu(x: Tensor, weights: Tensor, bias: Tensor, y: Tensor) -> None:
    torch.ops.aten.gelu_(torch.addmm(bias, x, weights, out=y))


def onednn_linear_gelu(x: Tensor, weights: Tensor, bias: Tensor, _: Tensor) -> tuple[Tensor]:
    return (onednn_linear(x, weights.T, bias, "gelu"),)


def perceptron(x: Tensor, first: Tensor, first_bias: Tensor, second: Tensor, bias: Tensor, y: Tensor) -> None:
    torch.addmm(bias, torch.addmm(first_bias, x, first).relu_(), second, out=y)


def onednn_perceptron(
    x: Tensor, first: Tensor, first_bias: Tensor, second: Tensor, bias: Tensor, _: Tensor
) -> tuple[Tensor]:
    return (onednn_linear(onednn_linear(x, first.T, first_bias, "relu"), second.T, bias),)


def attention(causal: bool, q: Tensor, k: Tensor, v: Tensor, _: Tensor) -> tuple[Tensor]:
    return (functional.scaled_dot_product_attention(q, k, v, is_causal=causal),)


def nearest(points: Tensor, centres: Tensor, best: Tensor) -> None:
    halves = centres.square().sum(1) / 2
    for some, result in zip(points.split(POINTS), best.split(POINTS), strict=True):
        result.copy_(torch.addmm(halves, some, centres.T, alpha=-1).min(1).indices)


def einsum(a: Tensor, b: Tensor, c: Tensor) -> None:
    """Only the small operand is rearranged, which `torch.einsum` does not find."""
    torch.bmm(b.permute(1, 2, 0).flatten(1).expand(len(a), -1, -1), a.flatten(1, 2), out=c)


def packed_products(x: Tensor, weights: Tensor, _: Tensor) -> list[Kernel]:
    """The weights are packed ahead, by MKL and by oneDNN."""
    rows = weights.T.contiguous()
    for_mkl = torch.ops.mkl._mkl_reorder_linear_weight(rows, len(x))
    for_onednn = torch.ops.mkldnn._reorder_linear_weight(rows, len(x))
    return [
        lambda: (torch.ops.mkl._mkl_linear(x, for_mkl, rows, None, len(x)),),
        lambda: (onednn_linear(x, for_onednn),),
    ]


def convolutions(relu: bool, image: Tensor, *others: Tensor) -> list[Kernel]:
    """`conv2d`, and oneDNN on weights packed ahead in two layouts. Converting the images is counted."""
    *parameters, y = others
    weights, biases = parameters[::2], parameters[1::2]
    padding, stride, dilation = [1, 1], [image.shape[2] // y.shape[2]] * 2, [1, 1]
    groups = image.shape[1] // weights[0].shape[1]
    geometry = (padding, stride, dilation, groups)
    reorder = torch.ops.mkldnn._reorder_convolution_weight

    def layers(x: Tensor, filters: Sequence[Tensor]) -> Tensor:
        for taps, bias in zip(filters, biases, strict=True):
            x = functional.conv2d(x, taps, bias, stride, padding, dilation, groups)
            x = x.relu_() if relu else x
        return x

    def channels_last(filters: Sequence[Tensor]) -> None:
        x = image.contiguous(memory_format=torch.channels_last)
        for taps, bias in zip(filters, biases, strict=True):
            x = torch.ops.mkldnn._convolution_pointwise(
                x, taps, bias, *geometry, "relu" if relu else "none", [], ""
            )
        y.copy_(x)

    blocked = [torch._C._nn.mkldnn_reorder_conv2d_weight(taps.to_mkldnn(), *geometry) for taps in weights]
    return [
        lambda: (layers(image, weights),),
        lambda: (layers(image.to_mkldnn(), blocked).to_dense(),),
        partial(channels_last, [reorder(taps, *geometry, image.shape) for taps in weights]),
    ]


FORMULAS: dict[str, Callable[..., object]] = {
    "matmul": matmul,
    "linear_gelu": linear_gelu,
    "attention": partial(attention, False),
    "nearest": nearest,
    "matrix_vector": matmul,
    "einsum": einsum,
    "batched": matmul,
    "transposed": transposed,
    "complex": complex_matmul,
    "perceptron": perceptron,
    "causal": partial(attention, True),
}
# These have no `double`.
ONEDNN: dict[str, Callable[..., object]] = {
    "matmul": onednn_matmul,
    "linear_gelu": onednn_linear_gelu,
    "perceptron": onednn_perceptron,
}
# These prepare the weights, and return kernels.
PREPARED: dict[str, Callable[..., list[Kernel]]] = {
    "conv": partial(convolutions, True),
    "depthwise": partial(convolutions, False),
    "packed": packed_products,
}


def kernels(formula: str, arrays: Sequence[Array], threads: int) -> list[Kernel]:
    torch.set_grad_enabled(False)
    torch.set_num_threads(threads)
    tensors = [torch.from_numpy(array) for array in arrays]
    if formula in PREPARED:
        return PREPARED[formula](*tensors)
    tables = [FORMULAS, ONEDNN] if tensors[0].dtype == torch.float32 else [FORMULAS]
    return [partial(table[formula], *tensors) for table in tables if formula in table]
