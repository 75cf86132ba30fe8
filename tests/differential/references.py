"""What the NumPy side of a row may use: formulas that NumPy lacks, and einloom's documented differences."""

import math
from collections.abc import Callable
from typing import Any

import ml_dtypes
import numpy as np
from operands import Array, kind_of

Type = np.dtype[Any]


def floating(x: Array) -> Array:
    """In the type that `np.exp` would give."""
    return x.astype(np.exp(np.zeros((), x.dtype)).dtype)


def by_python(function: Callable[[float], float], x: Array) -> Array:
    return np.vectorize(function, otypes=[np.float64])(x.astype(np.float64)).astype(floating(x).dtype)


def erf(x: Array) -> Array:
    return by_python(math.erf, x)


def erfc(x: Array) -> Array:
    return by_python(math.erfc, x)


def power(x: Array, y: Array) -> Array:
    """NumPy refuses negative integer exponents."""
    if y.dtype.kind != "i":
        return np.asarray(np.power(x, y))
    return np.where(
        y >= 0, np.power(x, np.maximum(y, 0)), np.where((x == 1) | (x == -1), np.power(x, y & 1), 0)
    )


def common(a: Type, b: Type) -> Type:
    """An integer with a floating type takes that type."""
    inexact = [t for t in (a, b) if kind_of(t) in "fc"]
    if len(inexact) == 1 or a == b:
        return (*inexact, a)[0]
    return np.result_type(*(np.float32 if t == ml_dtypes.bfloat16 else t for t in (a, b)))


def met(x: Array, y: Array) -> tuple[Array, Array]:
    if kind_of(x.dtype) in "biu" and kind_of(y.dtype) in "biu":
        return x, y
    return cast(x, common(x.dtype, y.dtype)), cast(y, common(x.dtype, y.dtype))


def cast(x: Array, to: Type | str) -> Array:
    """A real number saturates, and NaN gives 0."""
    to = np.dtype(to)
    if x.dtype.kind == "c" and to.kind not in "bc":
        x = x.real
    if kind_of(x.dtype) == "f" and to.kind in "iu":
        info = np.iinfo(to)
        wide = np.nan_to_num(x.astype(np.float64))
        above = wide >= float(info.max + 1)
        return np.where(
            above, np.array(info.max, to), np.where(above, 0, np.maximum(wide, info.min)).astype(to)
        )
    if to == ml_dtypes.bfloat16:
        # ml_dtypes would round twice, by way of a float.
        fraction, exponent = np.frexp(x.astype(np.longdouble))
        kept = np.minimum(8, exponent + 133)
        return np.asarray(
            np.ldexp(np.rint(np.ldexp(fraction, kept)), exponent - kept).astype(np.float32).astype(to)
        )
    return (x.astype(np.float32) if x.dtype == ml_dtypes.bfloat16 else x).astype(to)


def saturate(x: Array, to: Type | str) -> Array:
    to = np.dtype(to)
    if x.dtype.kind in "iu" and to.kind in "iu":
        return np.asarray(np.clip(x.astype(object), np.iinfo(to).min, np.iinfo(to).max), to)
    if kind_of(to) not in "fc":
        return cast(x, to)
    made = np.array(cast(x, to))
    for part, given in ((made.real, x.real), (made.imag, x.imag)) if to.kind == "c" else ((made, x.real),):
        limit = float(ml_dtypes.finfo(part.dtype).max)
        overflows = np.isinf(part) & np.isfinite(given)
        part[overflows] = np.copysign(limit, given[overflows].astype(np.float64))
    return made


def nan_position(
    find: Callable[..., Array], x: Array, axis: int | None = None, *, keepdims: bool = False
) -> Array:
    """-1 where there is nothing but NaN, which NumPy refuses."""
    np.argmax(x, axis)
    hopeless = np.isnan(x).all(axis, keepdims=True)
    found = np.where(hopeless, -1, find(np.where(hopeless, np.zeros_like(x), x), axis, keepdims=True))
    return found if keepdims else np.squeeze(found, axis)


def logsumexp(x: Array, axis: int | None = None) -> Array:
    x = x if kind_of(x.dtype) == "f" else x.astype(np.float64)
    return np.asarray(np.log(np.exp(x).sum(axis)))


def softmax(x: Array) -> Array:
    return np.asarray(np.exp(x) / np.exp(x).sum(-1, keepdims=True))


def take(x: Array, indices: Array, axis: int | None = None) -> Array:
    """An index that nothing reads is not checked."""
    if axis is not None and 0 in np.delete(x.shape, axis):
        shape = list(x.shape)
        shape[axis : (axis + 1) or None] = indices.shape
        return np.zeros(shape, x.dtype)
    return np.take(x, indices.astype(np.int64), axis)


def scatter_add(start: Array, indices: Array, values: Array) -> Array:
    made = start.copy()
    if np.broadcast_to(values, indices.shape + start.shape[1:]).size != 0:
        np.add.at(made, indices, values)
    return made


def quantize(x: Array, scale: float, zero_point: int, to: str) -> Array:
    return cast(np.rint(x / np.float32(scale)) + zero_point, to)


def count(n: int) -> int:
    """NumPy overlooks a negative count if there is nothing to copy."""
    if n < 0:
        raise ValueError("a count is negative")
    return n


def descending_order(x: Array) -> Array:
    """Equal elements keep their order."""
    return x.shape[-1] - 1 - np.argsort(x[..., ::-1], stable=True)[..., ::-1]


def top_k(x: Array, k: int) -> tuple[Array, Array]:
    if count(k) > x.shape[-1]:
        raise ValueError("there are too few elements")
    places = descending_order(x)[..., :k]
    return np.take_along_axis(x, places, -1), places


def quantile(function: Callable[..., Array], x: Array, q: float, axis: int) -> Array:
    """NaN for no elements, as for a median. NumPy's result is then an error, or depends on the function."""
    if x.size != 0:
        return function(x, q, axis)
    return np.full(np.delete(x.shape, axis), np.nan, x.dtype if kind_of(x.dtype) == "f" else np.float64)


def masked(x: Array, mask: Array) -> Array:
    """NumPy lets an empty axis of a mask stand for any."""
    if mask.shape != x.shape:
        raise ValueError("the mask has another shape")
    return x[mask]


def placed(x: Array, mask: Array, values: Array) -> Array:
    made = x.copy()
    np.place(made, mask, values)
    return made


def bincount(x: Array, weights: Array, least: int) -> Array:
    """Of nothing, NumPy gives integers and ignores the weights."""
    if weights.shape != x.shape:
        raise ValueError("the weights have another shape")
    return np.bincount(x, weights, least).astype(np.float64)
