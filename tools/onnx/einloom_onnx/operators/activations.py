"""Activations, by formulas that keep their accuracy far from 0."""

import math
from collections.abc import Callable
from functools import partial

from ..errors import Unsupported
from ..node import Node, operator
from ..program import extents, layers
from ..program.arithmetic import apply, cast, clip, reduce, where
from ..program.elements import BOOL, DOUBLE, working
from ..program.graph import Tensor
from ..program.movement import along, full, positions, reshape


def softplus(x: Tensor) -> Tensor:
    return apply("maximum", x, 0) + apply("log1p", apply("exp", -apply("abs", x)))


def elu(x: Tensor, alpha: float) -> Tensor:
    return where(x < 0, apply("expm1", x) * alpha, x)


def shrink(x: Tensor, limit: float, bias: float) -> Tensor:
    return where(x < -limit, x + bias, where(x > limit, x - bias, 0))


def gelu(x: Tensor, approximation: str) -> Tensor:
    if approximation == "none":
        return apply("nn::gelu", x)
    return 0.5 * x * (1 + apply("tanh", math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))


def swish(x: Tensor, alpha: float) -> Tensor:
    return x * apply("nn::sigmoid", x * alpha)


# Each takes a real tensor, and then the attributes that are listed.
FORMULAS: dict[str, tuple[Callable[..., Tensor], tuple[str, ...]]] = {
    "Sigmoid": (partial(apply, "nn::sigmoid"), ()),
    "Softplus": (softplus, ()),
    "Softsign": (lambda x: x / (1 + apply("abs", x)), ()),
    "Mish": (lambda x: x * apply("tanh", softplus(x)), ()),
    "HardSigmoid": (lambda x, alpha, beta: clip(x * alpha + beta, 0, 1), ("alpha", "beta")),
    "HardSwish": (lambda x: x * clip(x * (1 / 6) + 0.5, 0, 1), ()),
    "LeakyRelu": (lambda x, alpha: where(x < 0, x * alpha, x), ("alpha",)),
    "ThresholdedRelu": (lambda x, alpha: where(x > alpha, x, 0), ("alpha",)),
    "Elu": (elu, ("alpha",)),
    "Selu": (lambda x, alpha, gamma: elu(x, alpha) * gamma, ("alpha", "gamma")),
    "Celu": (lambda x, alpha: where(x < 0, apply("expm1", x / alpha) * alpha, x), ("alpha",)),
    "Shrink": (shrink, ("lambd", "bias")),
    "Swish": (swish, ("alpha",)),
    "Gelu": (gelu, ("approximate",)),
}


def by_formula(name: str, n: Node) -> Tensor:
    formula, attributes = FORMULAS[name]
    x = cast(n[0], working(n[0].type) if n[0].type.real else DOUBLE)
    return cast(formula(x, *map(n.get, attributes)), n[0].type)


for title in FORMULAS:
    operator(title, approximate=("none", "tanh"))(partial(by_formula, title))


@operator("Relu")
def relu(n: Node) -> Tensor:
    return layers.relu(n[0])


@operator("PRelu")
def parametric_relu(n: Node) -> Tensor:
    slope = along(n[1], 1, n[0].rank) if n.version < 7 and n[1].rank == 1 else n[1]
    return where(n[0] < 0, n[0] * slope, n[0])


def hardmax(x: Tensor, axis: int) -> Tensor:
    return cast(apply("equal", positions(x, axis), reduce("argmax", x, [axis], keep=True)), x.type)


def along_rows(f: Callable[[Tensor, int], Tensor], n: Node) -> Tensor:
    x, axis = n[0], n[0].axis(n.get("axis"))
    if n.version >= 13 or axis == x.rank - 1:
        return f(x, axis)
    # Before operator set 13, a row was all the axes from this one on.
    return reshape(f(reshape(x, (*x.shape[:axis], extents.product(x.shape[axis:]))), axis), x.shape)


operator("Softmax")(partial(along_rows, layers.softmax))
operator("LogSoftmax")(partial(along_rows, partial(layers.softmax, name="log_softmax")))
operator("Hardmax")(partial(along_rows, hardmax))


@operator("Dropout")
def dropout(n: Node) -> list[Tensor]:
    n.ignore("seed", "ratio", "is_test")
    if n.optional(2) and n.constant(2, "training mode") and (not n.optional(1) or n.constant(1, "ratio")):
        raise Unsupported("in training mode it is random, which is not supported")
    return [n[0], full(n.graph, n[0].shape, 1, BOOL if n.version >= 10 else n[0].type)]
