"""The memory-bound rows in eager PyTorch: its fused operators where it has them, and `out=`.

Where `out=` would only add a copy, a kernel returns its results instead.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial

import torch
from torch import Tensor

from driver.native import Array, Kernel
from driver.peers import constants

VERSION = str(torch.__version__)


def trigonometry(x: Tensor, z: Tensor, y: Tensor) -> None:
    torch.cos(x, out=y).mul_(torch.sin(x)).addcdiv_(x, z)


def bias_gelu(x: Tensor, bias: Tensor, y: Tensor) -> None:
    torch.ops.aten.gelu_(torch.add(x, bias, out=y))


def softmax_along(axis: int, x: Tensor, y: Tensor) -> None:
    torch._softmax(x, axis, False, out=y)


def layer_norm(x: Tensor, gamma: Tensor, beta: Tensor, _: Tensor) -> tuple[Tensor]:
    return (torch.nn.functional.layer_norm(x, gamma.shape, gamma, beta, constants.LAYER_NORM_EPSILON),)


def residual_layer_norm(x: Tensor, residual: Tensor, gamma: Tensor, beta: Tensor, y: Tensor) -> tuple[Tensor]:
    return layer_norm(torch.add(x, residual, out=y), gamma, beta, y)


def column_moments(x: Tensor, *_: Tensor) -> tuple[Tensor, Tensor]:
    """Batch norm's statistics, which are many times faster than `var_mean` along this axis."""
    mean, variance = torch.batch_norm_update_stats(x, None, None, 0.0)
    return mean, variance


@cache
def first_step(device: torch.device) -> Tensor:
    return torch.ones((), device=device)


def adam(gradient: Tensor, weight: Tensor, mean: Tensor, square: Tensor) -> None:
    torch._fused_adam_(
        [weight], [gradient], [mean], [square], [], [first_step(weight.device)],
        lr=constants.LEARNING_RATE, beta1=constants.MEAN_DECAY, beta2=constants.SQUARE_DECAY,
        weight_decay=0.0, eps=constants.ADAM_EPSILON, amsgrad=False, maximize=False,
    )  # fmt: skip


def add_transpose(a: Tensor, b: Tensor, y: Tensor) -> None:
    """A transposing copy is blocked, which a strided sum is not."""
    y.copy_(b.T).add_(a)


def unit_vectors(x: Tensor, y: Tensor) -> None:
    torch.mul(x, torch.square(x, out=y).mv(x.new_ones(3)).rsqrt_()[:, None], out=y)


def channel_affine(image: Tensor, scale: Tensor, bias: Tensor, y: Tensor) -> None:
    width = image.shape[1]
    torch.addcmul(bias.repeat(width), image.flatten(1), scale.repeat(width), out=y.flatten(1))


def middle_sum(x: Tensor, y: Tensor) -> None:
    torch.sum(x, 1, out=y)


def dot(a: Tensor, b: Tensor, y: Tensor) -> None:
    torch.dot(a, b, out=y)


def argmax_rows(x: Tensor, _: Tensor) -> tuple[Tensor]:
    return (torch.max(x, 1).indices,)


def stepped_slices(x: Tensor, y: Tensor) -> None:
    torch.add(x[:, ::2], x[:, 1::2], out=y)


FORMULAS: dict[str, Callable[..., object]] = {
    "trigonometry": trigonometry,
    "bias_gelu": bias_gelu,
    "softmax": partial(softmax_along, 1),
    "residual_layer_norm": residual_layer_norm,
    "column_moments": column_moments,
    "adam": adam,
    "add_transpose": add_transpose,
    "layer_norm": layer_norm,
    "unit_vectors": unit_vectors,
    "channel_affine": channel_affine,
    "middle_sum": middle_sum,
    "softmax_columns": partial(softmax_along, 0),
    "dot": dot,
    "argmax_rows": argmax_rows,
    "stepped_slices": stepped_slices,
}


def kernels(formula: str, arrays: Sequence[Array], threads: int) -> list[Kernel]:
    torch.set_grad_enabled(False)
    torch.set_num_threads(threads)
    return [partial(FORMULAS[formula], *map(torch.from_numpy, arrays))]
