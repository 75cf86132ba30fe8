"""Seeded operands for a case: their shapes, their values and how they lie in memory."""

import math
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray
from rows import Case, Operand

Array = NDArray[Any]
Random = np.random.Generator

# They reach every lane, the tail, and a second vector or block.
EXTENTS = (1, 2, 2, 3, 3, 4, 5, 6, 7, 9, 12, 16, 17, 33, 67, 131, 1029)
MOST_POINTS = 6000
# Scalars that say how, and not what: the least and the greatest value.
RANGES = {"count": (-1, 4), "extent": (-1, 9), "offset": (-7, 7), "small": (0, 9), "positive": (1, 6)}


def kind_of(dtype: np.dtype[Any]) -> str:
    return "f" if dtype == ml_dtypes.bfloat16 else dtype.kind


def with_specials(random: Random, values: Array, specials: list[Any]) -> Array:
    """Some operands get none, some a few, and some little else."""
    chosen = random.random(values.shape) < random.choice([0, 0.02, 0.3, 0.9])
    return np.where(chosen, random.choice(np.array(specials, values.dtype), values.shape), values)


def reals(random: Random, shape: tuple[int, ...], dtype: np.dtype[Any], domain: str) -> Array:
    """Short sums of "finite" values are exact. "gaps" adds NaN, and "tame" infinities too. Long products of
    "unit" values stay in range. "any" has every magnitude, and the limits of every type."""
    eighths = np.asarray(random.integers(-32, 33, shape) / 8)
    if domain == "finite":
        return eighths
    if domain == "fraction":
        return np.asarray(random.integers(0, 17, shape) / 16)
    if domain in {"tame", "gaps", "unit"}:
        near_one = np.asarray(random.choice([-1, 1], shape) * 2 ** random.uniform(-0.1, 0.1, shape))
        rare = [np.nan] if domain == "gaps" else [np.nan, np.nan, np.inf, -np.inf, 0.0]
        return with_specials(random, near_one if domain == "unit" else eighths, rare)
    info = ml_dtypes.finfo(dtype)
    spread = random.normal(size=shape) * 10.0 ** random.integers(-3, 4, shape)
    edges = [0, 0.5, 1, 1.5, 2, 2.5, 127.5, 128, 255.9, 256, 65504, 65520, 2**31, 2**32, 2**63, 2**64]
    edges += [np.inf, float(info.max), float(info.smallest_normal), float(info.smallest_subnormal)]
    ordinary = np.where(random.random(shape) < 0.3, eighths, spread)
    return with_specials(random, ordinary, [np.nan, *(sign * float(x) for x in edges for sign in (1, -1))])


def integers(random: Random, shape: tuple[int, ...], dtype: np.dtype[Any], domain: str) -> Array:
    info = np.iinfo(dtype)
    low, high = RANGES.get(domain, (-9, 9))
    near = np.asarray(random.integers(max(low, info.min), high + 1, shape)).astype(dtype)
    if domain != "any":
        return near
    anywhere = random.integers(info.min, info.max, shape, dtype, endpoint=True)
    edges = [
        sign * 2**bits + step
        for bits in (7, 8, 15, 16, 31, 32, 63, 64)
        for sign in (1, -1)
        for step in (0, -1)
    ]
    mixed = np.where(random.random(shape) < 0.3, anywhere, near)
    return with_specials(random, mixed, [x for x in edges if info.min <= x <= info.max])


def values(random: Random, shape: tuple[int, ...], dtype: np.dtype[Any], domain: str) -> Array:
    if domain in {"sorted", "ascending"}:
        return np.sort(values(random, shape, dtype, "tame" if domain == "sorted" else "finite"))
    if dtype.kind == "b":
        return np.asarray(random.random(shape) < random.choice([0.02, 0.5, 0.98]))
    if dtype.kind in "iu":
        return integers(random, shape, dtype, domain)
    made = np.zeros(shape, dtype)
    for part in (made.real, made.imag) if dtype.kind == "c" else (made,):
        part[...] = reals(random, shape, part.dtype, domain)
    return made


def indices(random: Random, shape: tuple[int, ...], dtype: np.dtype[Any], extent: int) -> Array:
    """Now and then they go past the ends."""
    reach = min(max(extent, 1) + (random.random() < 0.1), np.iinfo(dtype).max)
    return np.asarray(random.integers(-reach if dtype.kind == "i" else 0, reach, shape)).astype(dtype)


def laid_out(random: Random, x: Array, *, may_repeat: bool) -> Array:
    """`x` as it is, or with its axes stepped, reversed and in another order, and perhaps one broadcast."""
    if x.ndim == 0 or random.random() < 0.3:
        return x.copy()
    steps = [int(step) for step in random.choice([1, 1, 1, 2, 3, -1, -2], x.ndim)]
    order = random.permutation(x.ndim)
    whole = np.zeros([x.shape[k] * abs(steps[k]) for k in order], x.dtype).transpose(np.argsort(order))
    view = whole[tuple(slice(None, None, step) for step in steps)]
    view[...] = x
    if may_repeat and random.random() < 0.2:
        return np.broadcast_to(view[(slice(None),) * int(random.integers(x.ndim)) + (slice(1),)], x.shape)
    return view


def shapes(random: Random, operands: list[Operand], turn: int) -> tuple[dict[str, int], list[list[int]]]:
    """Each axis is empty in one of the first calls. Later, an extent may be 1, or wrong, in one operand."""
    letters = sorted({letter for operand in operands for letter in operand.axes or ""})
    extents = {letter: int(random.choice(EXTENTS)) for letter in letters}
    while math.prod(extents.values()) > MOST_POINTS:
        extents[str(random.choice(letters))] = int(random.integers(1, 7))
    for k, letter in enumerate(letters):
        if k == turn or random.random() < 0.03:
            extents[letter] = 0
    made = [[extents[letter] for letter in operand.axes or ""] for operand in operands]
    for shape in made:
        if shape and turn >= len(letters) and random.random() < 0.2:
            shape[random.integers(len(shape))] = int(random.choice([1, 1, 1, 4]))
    return extents, made


def make_operands(random: Random, case: Case, turn: int) -> list[Array]:
    extents, all_shapes = shapes(random, list(case.operands), turn)
    made = []
    for operand, shape in zip(case.operands, all_shapes, strict=True):
        dtype = np.dtype(case.type_of(operand))
        if operand.domain in extents:
            x = indices(random, tuple(shape), dtype, extents[operand.domain])
        else:
            x = values(random, tuple(shape), dtype, operand.domain)
        made.append(laid_out(random, x, may_repeat=operand.domain != "unit"))
    return made
