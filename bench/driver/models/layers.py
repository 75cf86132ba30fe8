"""Weights, and the layers that the networks in PyTorch are made of."""

import math
from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

ACTIVATIONS = {
    "none": lambda x: x,
    "relu": torch.relu_,
    "gelu": functional.gelu,
    "swish": lambda x: functional.silu(x, inplace=True),
}


class Weights:
    """Those of a file, or random ones that keep the size of a value through a layer."""

    def __init__(self, stored: Mapping[str, Tensor] | None = None) -> None:
        self.random = stored is None
        self.tensors = {
            name.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias"): tensor
            for name, tensor in (stored or {}).items()
        }
        self._generator = torch.Generator().manual_seed(1)

    def __call__(self, name: str, *shape: int) -> Tensor:
        if self.random and name not in self.tensors:
            scale = len(shape) == 1 and name.endswith(("running_var", "weight"))
            spread = 0.25 if len(shape) == 1 else math.sqrt(3 / math.prod(shape[1:]))
            self.tensors[name] = (
                torch.empty(shape).uniform_(-spread, spread, generator=self._generator) + scale
            )
        return self.tensors[name]


def constant(tensor: Tensor) -> Tensor:
    return torch.nn.Parameter(tensor, requires_grad=False)


class Layer(torch.nn.Module):  # type: ignore[misc]
    def pack(self) -> None:
        """From now on use oneDNN, with packed weights and the activation fused."""


class Linear(Layer):
    def __init__(
        self, w: Weights, names: str | list[str], outputs: int, inputs: int, then: str = "none"
    ) -> None:
        """Several layers on one input become one product."""
        super().__init__()
        names = [names] if isinstance(names, str) else names
        self.weight = constant(torch.cat([w(f"{name}.weight", outputs, inputs) for name in names]))
        self.bias = constant(torch.cat([w(f"{name}.bias", outputs) for name in names]))
        self.then, self.packing, self.packed = then, False, None

    def pack(self) -> None:
        self.packing = True

    def forward(self, x: Tensor) -> Tensor:
        if not self.packing:
            return ACTIVATIONS[self.then](functional.linear(x, self.weight, self.bias))
        if self.packed is None:
            self.packed = torch.ops.mkldnn._reorder_linear_weight(self.weight, x.numel() // x.shape[-1])
        # The last argument asks for the exact GELU.
        return torch.ops.mkldnn._linear_pointwise(x, self.packed, self.bias, self.then, [], "none")


class ConvNorm(Layer):
    """A convolution into which the batch norm after it has been folded."""

    def __init__(
        self,
        w: Weights,
        names: tuple[str, str],
        shape: tuple[int, int, int],
        then: str = "none",
        stride: int = 1,
        groups: int = 1,
    ) -> None:
        super().__init__()
        (conv, norm), (outputs, inputs, side) = names, shape
        mean, variance, gamma, beta = (
            w(f"{norm}.{name}", outputs).double()
            for name in ("running_mean", "running_var", "weight", "bias")
        )
        scale = gamma / (variance + 1e-5).sqrt()
        self.weight = constant(w(f"{conv}.weight", outputs, inputs, side, side) * scale[:, None, None, None])
        self.bias = constant(beta - mean * scale)
        self.padding, self.stride, self.groups = [side // 2] * 2, [stride] * 2, groups
        self.then, self.packing, self.packed = then, False, None

    def pack(self) -> None:
        self.packing = True

    def forward(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        if not self.packing:
            y = functional.conv2d(x, self.weight, self.bias, self.stride, self.padding, 1, self.groups)
            return ACTIVATIONS[self.then](y if residual is None else y.add_(residual))
        geometry = (self.padding, self.stride, [1, 1], self.groups)
        if self.packed is None:
            self.packed = torch.ops.mkldnn._reorder_convolution_weight(self.weight, *geometry, x.shape)
        convolve = torch.ops.mkldnn._convolution_pointwise
        if residual is None:
            return convolve(x, self.packed, self.bias, *geometry, self.then, [], "")
        then = None if self.then == "none" else self.then
        return convolve.binary(x, residual, self.packed, self.bias, *geometry, "add", None, then, [], None)


class LayerNorm(Layer):
    def __init__(self, w: Weights, name: str, width: int, epsilon: float = 1e-5) -> None:
        super().__init__()
        self.weight, self.bias = constant(w(f"{name}.weight", width)), constant(w(f"{name}.bias", width))
        self.shape, self.epsilon = (width,), epsilon

    def forward(self, x: Tensor) -> Tensor:
        return functional.layer_norm(x, self.shape, self.weight, self.bias, self.epsilon)
