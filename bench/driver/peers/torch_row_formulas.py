"""The memory-bound rows as whole-array formulas, for torch.compile on any device.

A final `copy_` is fused into the generated loop, which so writes straight into the shared buffer.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from driver.peers import constants


def layer_norm(x: Tensor, gamma: Tensor, beta: Tensor) -> Tensor:
    return functional.layer_norm(x, gamma.shape, gamma, beta, constants.LAYER_NORM_EPSILON)


def column_moments(x: Tensor, mean: Tensor, variance: Tensor) -> None:
    new_variance, new_mean = torch.var_mean(x, 0, correction=0)
    mean.copy_(new_mean)
    variance.copy_(new_variance)


def adam(gradient: Tensor, weight: Tensor, mean: Tensor, square: Tensor) -> None:
    mean.copy_(constants.MEAN_DECAY * mean + (1 - constants.MEAN_DECAY) * gradient)
    square.copy_(constants.SQUARE_DECAY * square + (1 - constants.SQUARE_DECAY) * gradient * gradient)
    weight.sub_(constants.STEP * mean / (square.sqrt() * constants.ROOT_SCALE + constants.ADAM_EPSILON))


def into_last(function: Callable[..., Tensor]) -> Callable[..., None]:
    def store(*tensors: Tensor) -> None:
        tensors[-1].copy_(function(*tensors[:-1]))

    return store


FORMULAS: dict[str, Callable[..., None]] = {
    "trigonometry": into_last(lambda x, z: x.cos() * x.sin() + x / z),
    "bias_gelu": into_last(lambda x, bias: functional.gelu(x + bias)),
    "softmax": into_last(lambda x: x.softmax(1)),
    "residual_layer_norm": into_last(lambda x, residual, gamma, beta: layer_norm(x + residual, gamma, beta)),
    "column_moments": column_moments,
    "adam": adam,
    "add_transpose": into_last(lambda a, b: a + b.T),
    "layer_norm": into_last(layer_norm),
    "unit_vectors": into_last(lambda x: x * (x * x).sum(1, keepdim=True).rsqrt()),
    "channel_affine": into_last(lambda image, scale, bias: image * scale + bias),
    "middle_sum": into_last(lambda x: x.sum(1)),
    "softmax_columns": into_last(lambda x: x.softmax(0)),
    "dot": into_last(lambda a, b: (a * b).sum()),
    "argmax_rows": into_last(lambda x: x.argmax(1)),
    "stepped_slices": into_last(lambda x: x[:, ::2] + x[:, 1::2]),
}
