"""The rows' losses in PyTorch, for the float64 results and for torch.compile."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from driver.training.rows import HEADS, HEAT_RATE, HEAT_STEPS, NORM_EPSILON


def perceptron(w: Sequence[Tensor], x: Tensor, labels: Tensor) -> Tensor:
    hidden = functional.linear(x, w[0], w[1]).relu()
    return functional.cross_entropy(functional.linear(hidden, w[2], w[3]), labels)


def digits(w: Sequence[Tensor], x: Tensor, labels: Tensor) -> Tensor:
    for k in (0, 2):
        x = functional.conv2d(x, w[k], w[k + 1], padding=1).relu()
    features = functional.max_pool2d(x, 2).flatten(1)
    return functional.cross_entropy(functional.linear(features, w[4], w[5]), labels)


def minilm_layer(w: Sequence[Tensor], x: Tensor, mask: Tensor, target: Tensor) -> Tensor:
    def linear(y: Tensor, layer: int) -> Tensor:
        return functional.linear(y, w[2 * layer], w[2 * layer + 1])

    def norm(y: Tensor, layer: int) -> Tensor:
        return functional.layer_norm(y, y.shape[-1:], w[2 * layer], w[2 * layer + 1], NORM_EPSILON)

    q, k, v = (linear(x, layer).unflatten(2, (HEADS, -1)).transpose(1, 2) for layer in range(3))
    mixed = functional.scaled_dot_product_attention(q, k, v, mask[:, None, None])
    y = norm(x + linear(mixed.transpose(1, 2).flatten(2), 3), 4)
    return functional.mse_loss(norm(y + linear(functional.gelu(linear(y, 5)), 6), 7), target)


def heat(w: Sequence[Tensor], target: Tensor) -> Tensor:
    u = w[0]
    for _ in range(HEAT_STEPS):
        p = functional.pad(u, (1, 1, 1, 1))
        u = u + HEAT_RATE * (p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] - 4 * u)
    return functional.mse_loss(u, target)


def heat_by_convolution(w: Sequence[Tensor], target: Tensor) -> Tensor:
    taps = torch.tensor([[0, HEAT_RATE, 0], [HEAT_RATE, 1 - 4 * HEAT_RATE, HEAT_RATE], [0, HEAT_RATE, 0]])
    u = w[0][None, None]
    for _ in range(HEAT_STEPS):
        u = functional.conv2d(u, taps[None, None], padding=1)
    return functional.mse_loss(u[0, 0], target)


LOSSES: dict[str, Callable[..., Tensor]] = {f.__name__: f for f in (perceptron, digits, minilm_layer, heat)}
