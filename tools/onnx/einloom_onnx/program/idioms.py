"""Recognises the layers that exporters take apart.

Each rule looks at the statement that would end a layer, and gives the whole layer in its place. The parts
are dropped later, if nothing else reads them.
"""

import math
from collections.abc import Callable

from . import extents, layers
from .arithmetic import apply
from .graph import Tensor
from .movement import arguments, move_axis, reshape

# Whether the model has no other use for a tensor. A product is not worth computing twice.
ReadOnce = Callable[[Tensor], bool]


def _near(x: Tensor, value: float) -> bool:
    return x.number is not None and math.isclose(x.number, value, rel_tol=2e-7)


def _either_way(x: Tensor, kind: str) -> list[tuple[Tensor, Tensor]]:
    found = arguments(x, kind)
    return [(found[0], found[1]), (found[1], found[0])] if found else []


def _scaled(x: Tensor, depth: int = 3) -> tuple[Tensor, float]:
    """`x` as a tensor of its shape times a constant."""
    options = [(a, b.number) for a, b in _either_way(x, "multiply")]
    options += [(a, 1 / b.number) for a, b in _either_way(x, "divide")[:1] if b.number]
    for inner, factor in options:
        if depth and factor is not None and math.isfinite(factor) and inner.shape == x.shape:
            base, rest = _scaled(inner, depth - 1)
            return base, rest * factor
    return x, 1.0


def _for_each_column(c: Tensor, x: Tensor) -> Tensor | None:
    """A constant as a vector, if it runs along the last axis of `x`."""
    fits = 1 <= c.rank <= x.rank and c.shape == (*[1] * (c.rank - 1), x.shape[-1])
    return reshape(c, c.shape[-1:]) if fits and c.numbers is not None else None


def _mean_of_rows(x: Tensor) -> Tensor | None:
    found = arguments(x, "mean")
    return found[0] if found and found[1:] == ([x.rank - 1], True) else None


def _is_square(x: Tensor, of: Tensor) -> bool:
    powers = _either_way(x, "pow")[:1]
    return arguments(x, "multiply") == (of, of) or any(a is of and b.number == 2 for a, b in powers)


def _bias(y: Tensor, read_once: ReadOnce) -> Tensor | None:
    for a, b in _either_way(y, "add"):
        product, norm, bias = arguments(a, "linear"), arguments(a, "layer_norm"), _for_each_column(b, a)
        if bias and len(product) == 2 and read_once(a):
            return layers.linear(product[0], product[1], bias)
        if bias and norm and norm[2] is None:
            return layers.layer_norm(norm[0], norm[1], bias, norm[3])
    return None


def _gamma(y: Tensor, _: ReadOnce) -> Tensor | None:
    for a, b in _either_way(y, "multiply"):
        norm, gamma = arguments(a, "layer_norm"), _for_each_column(b, a)
        if gamma and norm and norm[1:3] == (None, None):
            return layers.layer_norm(norm[0], gamma, None, norm[3])
    return None


def _epsilon_of(root: Tensor, x: Tensor) -> float | None:
    """If `root` is the square root of an epsilon plus the mean square of each row of `x`."""
    for total in arguments(root, "sqrt"):
        for mean, epsilon in _either_way(total, "add"):
            if (squares := _mean_of_rows(mean)) and _is_square(squares, x) and epsilon.number is not None:
                return float(epsilon.number)
    return None


def _layer_norm(y: Tensor, _: ReadOnce) -> Tensor | None:
    for centred, root in _either_way(y, "divide")[:1]:
        for x, mean in _either_way(centred, "subtract")[:1]:
            if _mean_of_rows(mean) is x and (epsilon := _epsilon_of(root, centred)) is not None:
                return layers.layer_norm(x, None, None, epsilon)
    return None


def _rms_norm(y: Tensor, _: ReadOnce) -> Tensor | None:
    for normalised, weight in _either_way(y, "multiply"):
        forms = _either_way(normalised, "divide")[:1]
        for x, inverse in _either_way(normalised, "multiply"):
            forms += [(x, root) for one, root in _either_way(inverse, "divide")[:1] if one.number == 1]
            forms += [(x, root) for root in arguments(inverse, "reciprocal")]
        for x, root in forms:
            if (epsilon := _epsilon_of(root, x)) is not None and (gamma := _for_each_column(weight, x)):
                return layers.rms_norm(x, gamma, epsilon)
    return None


def _linear_on_rows(y: Tensor, read_once: ReadOnce) -> Tensor | None:
    """A linear layer between reshapes to a matrix and back."""
    for product in arguments(y, "reshaped"):
        operands = arguments(product, "linear")
        for x in arguments(operands[0], "reshaped") if operands and read_once(product) else ():
            if x.shape[:-1] == y.shape[:-1] and x.shape[-1:] == operands[0].shape[-1:]:
                return layers.linear(x, *operands[1:])
    return None


def _gelu(y: Tensor, _: ReadOnce) -> Tensor | None:
    core, outer = _scaled(y)
    for a, b in _either_way(core, "multiply"):
        (x, first), (gate, second) = _scaled(a), _scaled(b)
        for erf, one in _either_way(gate, "add"):
            if outer * first * second == 0.5 and _near(one, 1) and arguments(erf, "erf"):
                inner, factor = _scaled(arguments(erf, "erf")[0])
                if inner is x and math.isclose(factor, 0.5**0.5, rel_tol=2e-7):
                    return apply("nn::gelu", x)
    return None


def _silu(y: Tensor, _: ReadOnce) -> Tensor | None:
    pairs = _either_way(y, "multiply")
    return next((apply("nn::silu", a) for a, b in pairs if arguments(b, "sigmoid") == (a,)), None)


def _swapped_matrices(y: Tensor, _: ReadOnce) -> Tensor | None:
    """A transpose of the last two axes, between reshapes that merge and split the others."""
    for turned in arguments(y, "reshaped"):
        found = arguments(turned, "transposed")
        for x in arguments(found[0], "reshaped") if found and found[1] == [0, 2, 1] else ():
            if found[0].shape[1:] == x.shape[-2:] and y.shape == (*x.shape[:-2], *turned.shape[1:]):
                return move_axis(x, -1, -2)
    return None


def _attention(y: Tensor, read_once: ReadOnce) -> Tensor | None:
    if not (product := arguments(y, "product")) or not read_once(product[0]):
        return None
    weights, v = product
    guard = arguments(weights, "where")
    if guard and arguments(guard[0], "isnan") == guard[2:] and guard[1].number == 0:
        weights = guard[2]
    softmax = arguments(weights, "softmax")
    if not softmax or softmax[1] != weights.rank - 1:
        return None
    for unmasked, mask in [(softmax[0], None), *_either_way(softmax[0], "add")]:
        scores, scale = _scaled(unmasked)
        if not (factors := arguments(scores, "product")) or scores.shape != weights.shape:
            continue
        (q, q_scale), (keys, k_scale) = map(_scaled, factors)
        alike = q.rank == keys.rank == v.rank >= 2 and q.shape[:-2] == keys.shape[:-2] == v.shape[:-2]
        if alike and (mask is None or extents.broadcast(mask.shape, scores.shape) == scores.shape):
            k, inner_scale = _scaled(move_axis(keys, -1, -2))
            if mask and not mask.name:
                mask.name = "mask"
            return layers.attention(q, k, v, mask, scale * q_scale * k_scale * inner_scale)
    return None


RULES = (_bias, _gamma, _layer_norm, _rms_norm, _linear_on_rows, _gelu, _silu, _swapped_matrices, _attention)


def recognised(y: Tensor, read_once: ReadOnce) -> Tensor:
    for rule in RULES:
        if y.type.real and (layer := rule(y, read_once)) and layer.shape == y.shape:
            return layer
    return y
