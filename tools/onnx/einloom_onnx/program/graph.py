"""Tensors, and the statements that compute them.

A statement's code is C++ with *marks* in place of its operands, which get their names when it is printed.
Formatting a tensor or a symbol in an f-string gives its mark. The format is the loosest `Binding` that may
stand there without parentheses.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import extents
from .elements import INT64, ElementType
from .extents import Extent, Shape, Symbol

MARK = re.compile(r"⟦([te])(\w+):(\d?)⟧")
Array: TypeAlias = NDArray[Any]


class Binding(IntEnum):
    CALL = 0
    PRODUCT = 1
    SUM = 2
    LOOSE = 3


@dataclass(eq=False, repr=False)
class Tensor:
    """An input of the model, the result of a statement, or a known value."""

    graph: Graph
    type: ElementType
    shape: Shape
    value: Array | None = None  # numbers or, with the dtype `object`, extents
    origin: Statement | None = None
    name: str = ""  # in the model; not safe to print
    serial: int = field(init=False)

    def __post_init__(self) -> None:
        if self.rank > 12:
            raise ValueError(f"a tensor would have {self.rank} axes, and einloom allows 12")
        self.serial = len(self.graph.tensors)
        self.graph.tensors.append(self)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def symbolic(self) -> bool:
        return self.value is not None and self.value.dtype == object

    @property
    def numbers(self) -> Array | None:
        return None if self.symbolic else self.value

    @property
    def number(self) -> Any:
        """The value of a constant with one element, or None."""
        return self.numbers.item() if self.numbers is not None and self.numbers.size == 1 else None

    def axis(self, k: int) -> int:
        return axis_in(self.rank, k)

    def extent(self, k: int) -> str:
        return f"{self:0}.extent({k})"

    def __format__(self, spec: str) -> str:
        return f"⟦t{(self.graph.materialise(self) if self.symbolic else self).serial}:{spec}⟧"

    def __add__(self, other: Operand) -> Tensor:
        return _apply("add", self, other)

    def __radd__(self, other: float) -> Tensor:
        return _apply("add", other, self)

    def __sub__(self, other: Operand) -> Tensor:
        return _apply("subtract", self, other)

    def __rsub__(self, other: float) -> Tensor:
        return _apply("subtract", other, self)

    def __mul__(self, other: Operand) -> Tensor:
        return _apply("multiply", self, other)

    def __rmul__(self, other: float) -> Tensor:
        return _apply("multiply", other, self)

    def __truediv__(self, other: Operand) -> Tensor:
        return _apply("divide", self, other)

    def __rtruediv__(self, other: float) -> Tensor:
        return _apply("divide", other, self)

    def __neg__(self) -> Tensor:
        return _apply("negative", self)

    def __lt__(self, other: Operand) -> Tensor:
        return _apply("less", self, other)

    def __le__(self, other: Operand) -> Tensor:
        return _apply("less_equal", self, other)

    def __gt__(self, other: Operand) -> Tensor:
        return _apply("greater", self, other)

    def __ge__(self, other: Operand) -> Tensor:
        return _apply("greater_equal", self, other)

    def __and__(self, other: Operand) -> Tensor:
        return _apply("bitwise_and", self, other)


Operand: TypeAlias = Tensor | float | Symbol


def _apply(name: str, *operands: Operand) -> Tensor:
    from .arithmetic import apply  # It needs this module first.

    return apply(name, *operands)


def axis_in(rank: int, k: int) -> int:
    if not -rank <= k < rank:
        raise ValueError(f"there is no axis {k} at rank {rank}")
    return k % rank


def listed(items: Iterable[object]) -> str:
    return ", ".join(f"{item}" for item in items)


def axes_code(axes: Sequence[int]) -> str:
    return f"el::{'axis' if len(axes) == 1 else 'axes'}<{listed(axes)}>"


@dataclass(eq=False, repr=False)
class Statement:
    kind: str
    code: str
    reads: list[Tensor]  # once for each mark
    symbols: list[Symbol]
    cost: int  # of compiling it; see `cpp.cutting`
    scope: tuple[str, ...]  # the exporter's path to the layer; not safe to print
    arguments: tuple[Any, ...] = ()  # what it was built from, for `idioms`
    binding: Binding = Binding.CALL
    results: list[Tensor] = field(default_factory=list)
    unpacks: bool = False  # the code gives a tuple
    at_once: bool = False  # it runs outside the fused functions, on stored tensors
    defines: dict[Symbol, str] = field(default_factory=dict)  # integers that are known after it, as code

    @property
    def captures(self) -> bool:
        return "[&]" in self.code


class Graph:
    def __init__(self) -> None:
        self.tensors: list[Tensor] = []
        self.statements: list[Statement] = []
        self.inputs: list[Tensor] = []
        self.definers: dict[Symbol, Statement] = {}
        self.scope: tuple[str, ...] = ()
        self.depth = 0  # of the lambdas that are open
        self._by_code: dict[str, Statement] = {}

    def constant(self, value: Any, kind: ElementType, name: str = "") -> Tensor:
        array = np.asarray(value)
        if array.dtype != object or not any(isinstance(n, Symbol) for n in array.flat):
            with np.errstate(all="ignore"):
                array = array.astype(kind.numpy, copy=False)
        return Tensor(self, kind, array.shape, array, name=name)

    def integers(self, values: Extent | Sequence[Extent]) -> Tensor:
        return self.constant(np.array(values, dtype=object), INT64)

    def add(
        self,
        kind: str,
        code: str,
        results: Sequence[tuple[ElementType, Sequence[Extent]]],
        cost: int = 2,
        **traits: Any,
    ) -> Statement:
        """Appends a statement, unless there is one with this code."""
        if code in self._by_code and kind != "output":
            return self._by_code[code]
        marks = MARK.findall(code)
        reads = [self.tensors[int(key)] for sort, key, _ in marks if sort == "t"]
        symbols = [extents.marked[key] for sort, key, _ in marks if sort == "e"]
        statement = Statement(kind, code, reads, symbols, cost, self.scope, **traits)
        statement.results = [Tensor(self, own, tuple(shape), origin=statement) for own, shape in results]
        self.statements.append(statement)
        self._by_code[code] = statement
        return statement

    def emit(
        self, kind: str, code: str, own: ElementType, shape: Sequence[Extent], cost: int = 2, **traits: Any
    ) -> Tensor:
        return self.add(kind, code, [(own, shape)], cost, **traits).results[0]

    def materialise(self, x: Tensor) -> Tensor:
        """Computes a tensor of extents when the model runs."""
        assert x.value is not None
        places = [(k, n) for k, n in enumerate(x.value.flat) if isinstance(n, Symbol)]
        if x.value.size == 1:
            code = f"el::cast<{x.type.cpp}>({places[0][1]})"
            code = f"el::broadcast_to({code}, {listed(x.shape)})" if x.rank else code
            return self.emit("extent", code, x.type, x.shape)
        numbers = [0 if isinstance(n, Symbol) else n for n in x.value.flat]
        total = self.constant(np.reshape(numbers, x.value.shape), x.type)
        for k, n in places:
            here = self.constant(np.arange(x.value.size).reshape(x.value.shape) == k, x.type)
            total = total + here * self.materialise(self.constant(np.array(n), x.type))
        return total

    def stored(self, x: Tensor) -> Tensor:
        """`x` as something that code outside the fused functions can name."""
        return x if x.value is None else self.emit("copy", f"{x}", x.type, x.shape)

    def define(self, statement: Statement, code: str, signed: bool = False) -> Symbol:
        """An integer that is known once `statement` has run."""
        if self.depth:
            raise ValueError("a shape inside a loop depends on the elements of a tensor")
        for symbol, known in statement.defines.items():
            if known == code:
                return symbol
        symbol = extents.named(f"#count {len(self.definers)}", signed)
        statement.defines[symbol] = code
        self.definers[symbol] = statement
        return symbol

    @contextmanager
    def nested(self) -> Iterator[list[Statement]]:
        """Gathers the statements of a lambda."""
        outer = self.statements, self._by_code
        self.statements, self._by_code = [], dict(self._by_code)
        self.depth += 1
        try:
            yield self.statements
        finally:
            self.statements, self._by_code = outer
            self.depth -= 1

    def before(self, statement: Statement) -> list[Statement]:
        """The statements whose results or integers it uses."""
        names = (name for symbol in statement.symbols for name in extents.names_in(symbol))
        found = [*(x.origin for x in statement.reads), *map(self.definers.get, names)]
        return [each for each in found if each is not None]

    def inputs_behind(self, roots: Iterable[Statement | None], *tensors: Tensor) -> list[str]:
        sources = {*tensors, *(x for each in self.ancestors(roots) for x in each.reads)}
        return [x.name for x in self.inputs if x in sources]

    def ancestors(self, roots: Iterable[Statement | None]) -> set[Statement]:
        pending, seen = list(roots), set()
        while pending:
            if (statement := pending.pop()) is not None and statement not in seen:
                seen.add(statement)
                pending += self.before(statement)
        return seen
