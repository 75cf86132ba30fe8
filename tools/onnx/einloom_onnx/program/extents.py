"""Integers that are only known at run time, as polynomials. Equal ones usually have the same form."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, TypeAlias

LARGEST = 2**62
Kind: TypeAlias = Literal["name", "quotient", "minimum", "maximum", "broadcast", "whole"]


@dataclass(frozen=True, order=True)
class Atom:
    """A named integer, or a function that is no polynomial."""

    key: str
    low: int
    high: int
    kind: Kind = field(compare=False)
    arguments: tuple[Extent, ...] = field(compare=False, default=())


Monomial: TypeAlias = tuple[Atom, ...]


@dataclass(frozen=True)
class Symbol:
    """A polynomial that is not constant. In an f-string it is a mark, which `marked` reads back."""

    terms: tuple[tuple[Monomial, int], ...]

    @cached_property
    def key(self) -> str:
        return _digest(repr([([atom.key for atom in atoms], factor) for atoms, factor in self.terms]))

    def __format__(self, spec: str) -> str:
        marked[self.key] = self
        return f"⟦e{self.key}:{spec}⟧"

    def __add__(self, other: Extent) -> Extent:
        return _polynomial((*self.terms, *terms_of(other)))

    def __mul__(self, other: Extent) -> Extent:
        return _polynomial((tuple(sorted(a + b)), m * n) for a, m in self.terms for b, n in terms_of(other))

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Extent:
        return self * -1

    def __sub__(self, other: Extent) -> Extent:
        return self + -other

    def __rsub__(self, other: Extent) -> Extent:
        return -self + other

    def __floordiv__(self, other: Extent) -> Extent:
        return quotient(self, other)

    def __rfloordiv__(self, other: Extent) -> Extent:
        return quotient(other, self)


Extent: TypeAlias = int | Symbol
Shape: TypeAlias = tuple[Extent, ...]
marked: dict[str, Symbol] = {}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]


def terms_of(n: Extent) -> tuple[tuple[Monomial, int], ...]:
    return n.terms if isinstance(n, Symbol) else (((), n),)


def _polynomial(terms: Iterable[tuple[Monomial, int]]) -> Extent:
    totals: Counter[Monomial] = Counter()
    for atoms, factor in terms:
        totals[atoms] += factor
    if not any(atoms and factor for atoms, factor in totals.items()):
        return totals[()]
    return Symbol(tuple(sorted((term for term in totals.items() if term[1]), key=lambda t: (not t[0], t))))


def alone(atom: Atom) -> Symbol:
    return Symbol((((atom,), 1),))


def named(name: str, signed: bool = False) -> Symbol:
    return alone(Atom(name, -LARGEST if signed else 0, LARGEST, "name"))


def _function(kind: Kind, a: Extent, b: Extent, low: int, high: int) -> Extent:
    keys = [n.key if isinstance(n, Symbol) else str(n) for n in (a, b)]
    if kind not in ("quotient", "whole") and keys[0] < keys[1]:
        a, b, keys = b, a, keys[::-1]
    return low if low == high else alone(Atom(f"~{_digest(repr((kind, keys)))}", low, high, kind, (a, b)))


def whole(n: Extent) -> Extent:
    """`n` as one atom, which products do not multiply out."""
    return n if len(terms_of(n)) == 1 else _function("whole", n, 0, *bounds(n))


def arguments_of(n: Extent, kind: Kind) -> tuple[Extent, ...]:
    match terms_of(n):
        case (((atom,), 1),) if atom.kind == kind:
            return atom.arguments
    return ()


def names_in(n: Extent) -> Iterator[Symbol]:
    pending, seen = [n], set()
    while pending:
        for atom in (atom for atoms, _ in terms_of(pending.pop()) for atom in atoms if atom not in seen):
            seen.add(atom)
            pending += atom.arguments
            if atom.kind == "name":
                yield alone(atom)


def bounds(n: Extent) -> tuple[int, int]:
    low = high = 0
    for atoms, factor in terms_of(n):
        ends = [factor]
        for atom in atoms:
            ends = [end * own for end in (min(ends), max(ends)) for own in (atom.low, atom.high)]
        low, high = low + min(ends), high + max(ends)
    return low, high


def surely_at_most(a: Extent, b: Extent) -> bool:
    return (
        bounds(a - b)[1] <= 0
        or (isinstance(b, int) and b >= LARGEST and isinstance(a, Symbol))
        or b in arguments_of(a, "minimum")
        or a in arguments_of(b, "maximum")
    )


def minimum(a: Extent, b: Extent) -> Extent:
    if surely_at_most(a, b) or surely_at_most(b, a):
        return a if surely_at_most(a, b) else b
    return _function("minimum", a, b, *map(min, bounds(a), bounds(b)))


def maximum(a: Extent, b: Extent) -> Extent:
    if surely_at_most(a, b) or surely_at_most(b, a):
        return b if surely_at_most(a, b) else a
    return _function("maximum", a, b, *map(max, bounds(a), bounds(b)))


def less(a: Extent, b: Extent) -> Extent:
    """1 or 0."""
    return 0 if surely_at_most(b, a) else maximum(minimum(b - a, 1), 0)


def equal(a: Extent, b: Extent) -> Extent:
    truth = 1 - less(a, b) - less(b, a)
    return truth if isinstance(truth, int) else _function("whole", truth, 0, 0, 1)


def select(condition: Extent, a: Extent, b: Extent) -> Extent:
    return b + condition * (a - b)


def quotient(a: Extent, b: Extent) -> Extent:
    """Rounded down. Dividing by 0 gives 0, as in einloom."""
    if isinstance(b, int) and (b == 0 or isinstance(a, int)):
        return b and a // b
    if a in (0, b):
        return int(a == b)
    exact: Extent = 0
    if len(terms_of(b)) == 1:
        divisor, scale = terms_of(b)[0]
        exact = _polynomial(
            (tuple((Counter(atoms) - Counter(divisor)).elements()), factor // scale)
            for atoms, factor in terms_of(a)
            if Counter(divisor) <= Counter(atoms) and (factor % scale == 0 or not atoms)
        )
    rest = a - exact * b
    if rest == 0:
        return exact
    low, high = bounds(rest)
    if isinstance(b, int):
        return exact + _function("quotient", rest, b, *sorted((low // b, high // b)))
    reach = max(-low, high)
    return exact + _function("quotient", rest, b, 0 if min(low, bounds(b)[0]) >= 0 else -reach, reach)


def truncated_quotient(a: Extent, b: Extent) -> Extent:
    sign_a, sign_b = 1 - 2 * less(a, 0), 1 - 2 * less(b, 0)
    return sign_a * sign_b * quotient(a * sign_a, b * sign_b)


def ceiling_quotient(a: Extent, b: Extent) -> Extent:
    return quotient(a + b - 1, b) if isinstance(b, int) and b > 0 else -quotient(-a, b)


def product(extents: Iterable[Extent]) -> Extent:
    total: Extent = 1
    for n in extents:
        total = total * n
    return total


def _broadcast_pair(a: Extent, b: Extent) -> Extent:
    for x, y in ((a, b), (b, a)):
        clipped = arguments_of(x, "minimum")
        if x in (1, y) or x in arguments_of(y, "broadcast") or (y in clipped and 0 not in clipped):
            return y
    if isinstance(a, int) and isinstance(b, int):
        raise ValueError(f"extents {a} and {b} do not broadcast")
    if isinstance(a, int) or isinstance(b, int):
        return a if isinstance(a, int) else b
    return _function("broadcast", a, b, 0, LARGEST)


def broadcast(*shapes: Sequence[Extent]) -> Shape:
    result: list[Extent] = [1] * max(map(len, shapes))
    for shape in shapes:
        for k in range(-len(shape), 0):
            result[k] = _broadcast_pair(result[k], shape[k])
    return tuple(result)
