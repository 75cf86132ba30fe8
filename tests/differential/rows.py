"""What table.py is made of, and the cases that follow from it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

CPP_TYPES = {
    "bool": "bool",
    **{f"{sign}int{bits}": f"std::{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)},
    "float16": "el::float16",
    "bfloat16": "el::bfloat16",
    "float32": "float",
    "float64": "double",
    "complex64": "std::complex<float>",
    "complex128": "std::complex<double>",
}
EVERY = tuple(CPP_TYPES)
INTEGERS = tuple(name for name in EVERY if "int" in name)
REALS = tuple(name for name in EVERY if "float" in name)
COMPLEX = tuple(name for name in EVERY if "complex" in name)
WHOLE = ("bool", *INTEGERS)
NUMBERS = INTEGERS + REALS + COMPLEX
ORDERED = WHOLE + REALS
# The most results that one stage stores.
MOST_TOGETHER = 16


@dataclass(frozen=True)
class Row:
    """One call, in both languages. `T` and `U` name the case's element types in each."""

    cpp: str
    numpy: str
    types: Sequence[str] = EVERY
    # With 0, every bit must be NumPy's. Otherwise the reference is NumPy's result in double precision.
    ulps: int = 0
    # The error is measured against at least 1, as terms may cancel. Zeros then have no sign.
    cancels: bool = False

    @property
    def functions(self) -> set[str]:
        return set(re.findall(r"el::([\w:]+)", self.cpp))


@dataclass(frozen=True)
class Operand:
    """`x:ij` is a matrix of `T`, whose extents are those of every other i and j; `x:` has rank 0, and `x`
    is a C++ scalar. A type may follow a `/`. After a `=` comes one of the domains of operands.py, or the
    letter of an axis that the elements index."""

    name: str
    axes: str | None
    type: str
    domain: str

    @staticmethod
    def parse(text: str) -> "Operand":
        found = re.fullmatch(r"(\w+)(?::(\w*))?(?:/(\w+))?(?:=(\w+))?", text)
        if found is None:
            raise ValueError(f"{text!r} does not describe an operand")
        name, axes, element, domain = found.groups()
        return Operand(name, axes, element or ("int64" if axes is None else "T"), domain or "any")


@dataclass(frozen=True)
class Family:
    """Rows with the same operands. A type is one name, or the names of `T` and `U` with a space between."""

    operands: str
    types: Sequence[str]
    rows: Sequence[Row]
    # The rows are lazy and fail alike, so that they can share evaluations, which compiles far faster.
    together: bool = False
    # In full, each row is also called inside a fused function, for the first of its types.
    fused: bool = False


@dataclass(frozen=True)
class Case:
    """One C++ function."""

    operands: Sequence[Operand]
    types: dict[str, str]
    rows: Sequence[Row]
    fused: bool = False

    def type_of(self, operand: Operand) -> str:
        return self.types.get(operand.type, operand.type)


def cases_of(family: Family, types: str, rows: Sequence[Row], *, fused: bool = False) -> Iterator[Case]:
    operands = [Operand.parse(text) for text in family.operands.split()]
    size = MOST_TOGETHER if family.together else 1
    for first in range(0, len(rows), size):
        yield Case(operands, dict(zip("TU", types.split(), strict=False)), rows[first : first + size], fused)


def rows_for(family: Family, types: str) -> list[Row]:
    return [row for row in family.rows if all(name in row.types for name in types.split())]


def every_case(table: Sequence[Family]) -> Iterator[Case]:
    for family in table:
        traced: list[Row] = []
        for types in family.types:
            rows = rows_for(family, types)
            yield from cases_of(family, types, rows)
            if family.fused:
                yield from cases_of(family, types, [row for row in rows if row not in traced], fused=True)
                traced += rows


def sampled_cases(table: Sequence[Family]) -> Iterator[Case]:
    """Each function once, with the first type that it takes."""
    seen: set[str] = set()
    for family in table:
        for types in family.types:
            fresh = []
            for row in rows_for(family, types):
                if not (row.functions or {row.cpp}) <= seen:
                    fresh.append(row)
                    seen |= row.functions or {row.cpp}
            yield from cases_of(family, types, fresh)


def select(table: Sequence[Family], selection: str) -> list[tuple[int, Case]]:
    """The numbered cases for "sample", for "full", or of those the rows that match a regular expression."""
    if selection == "sample":
        return list(enumerate(sampled_cases(table)))
    pattern = "" if selection == "full" else selection
    numbered = enumerate(every_case(table))
    return [(k, case) for k, case in numbered if any(re.search(pattern, row.cpp) for row in case.rows)]
