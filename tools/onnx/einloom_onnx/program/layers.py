"""Products and the layers of `el::nn`."""

from . import extents
from .arithmetic import apply
from .elements import FLOAT
from .graph import Tensor, listed
from .movement import transpose


def _check_factors(a: Tensor, b: Tensor, axis: int) -> None:
    m, n = a.shape[-1], b.shape[axis]
    if a.type != b.type or (isinstance(m, int) and isinstance(n, int) and m != n):
        raise ValueError("its factors differ in type, or in the extent that is summed")


def matmul(a: Tensor, b: Tensor) -> Tensor:
    if b.numbers is not None and b.rank == 2:
        return linear(a, transpose(b, (1, 0)))
    _check_factors(a, b, max(b.rank - 2, 0))
    batch = extents.broadcast(a.shape[:-2], b.shape[:-2])
    shape = (*batch, *a.shape[-2:-1], *(b.shape[-1:] if b.rank > 1 else ()))
    return a.graph.emit("product", f"el::matmul({a}, {b})", a.type, shape, 22, arguments=(a, b))


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    _check_factors(x, weight, 1)
    operands = [x, weight, *([bias] if bias else [])]
    code, shape = f"el::nn::linear({listed(operands)})", (*x.shape[:-1], weight.shape[0])
    return x.graph.emit("linear", code, x.type, shape, 24, arguments=operands)


def relu(x: Tensor) -> Tensor:
    return apply("nn::relu", x) if x.type.real else apply("maximum", x, 0)


def softmax(x: Tensor, axis: int, name: str = "softmax") -> Tensor:
    option = "" if x.axis(axis) == x.rank - 1 else f", el::axis<{x.axis(axis)}>"
    return x.graph.emit(
        name, f"el::nn::{name}({x}{option})", x.type, x.shape, 36, arguments=(x, x.axis(axis))
    )


def layer_norm(x: Tensor, gamma: Tensor | None, beta: Tensor | None, epsilon: float) -> Tensor:
    """Over the axes that `gamma` has, or the last one."""
    code = f"el::nn::layer_norm({x}, {gamma or 1}, {beta or 0}, {FLOAT.literal(epsilon)})"
    return x.graph.emit("layer_norm", code, x.type, x.shape, 40, arguments=(x, gamma, beta, epsilon))


def rms_norm(x: Tensor, gamma: Tensor, epsilon: float) -> Tensor:
    code = f"el::nn::rms_norm({x}, {gamma}, {FLOAT.literal(epsilon)})"
    return x.graph.emit("rms_norm", code, x.type, x.shape, 22)


def attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, scale: float) -> Tensor:
    size = q.shape[-1]
    usual = isinstance(size, int) and abs(scale * size**0.5 - 1) < 2e-7
    operands = [q, k, v, *([mask] if mask else []), *([] if usual else [f"{{.scale = {scale!r}}}"])]
    shape = (*q.shape[:-1], v.shape[-1])
    return q.graph.emit("attention", f"el::nn::attention({listed(operands)})", q.type, shape, 80)
