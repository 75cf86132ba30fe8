"""Compares the cases of table.py with NumPy, on seeded operands. Usage: check.py SELECTION PROGRAM"""

import os
import sys
import warnings
import zlib
from collections.abc import Iterator
from typing import Any

import calls
import ml_dtypes
import numpy as np
import references
from operands import Array, kind_of, make_operands
from rows import Case, Row, select
from table import TABLE

CALLS = 40 * int(os.environ.get("EINLOOM_TEST_SCALE", "1"))
FIRST_SEED = int(os.environ.get("EINLOOM_TEST_SEED", "0"))
REFUSALS = (ValueError, IndexError, OverflowError, ZeroDivisionError)


def flattened(result: object) -> list[Array]:
    if isinstance(result, tuple | list):
        return [x for part in result for x in flattened(part)]
    return [np.asarray(result)]


def widened(x: Array) -> Array:
    return x.astype(np.complex128 if x.dtype.kind == "c" else np.float64)


def by_numpy(case: Case, row: Row, operands: list[Array], *, wide: bool = False) -> list[Array]:
    names: dict[str, Any] = {letter: np.dtype(name) for letter, name in case.types.items()}
    for operand, x in zip(case.operands, operands, strict=True):
        if operand.axes is None:
            names[operand.name] = x.item()
        else:
            names[operand.name] = widened(x) if wide and operand.type in case.types else x
    return flattened(eval(row.numpy, vars(references) | names))


def expected(case: Case, row: Row, operands: list[Array]) -> list[Array]:
    native = by_numpy(case, row, operands)
    if row.ulps == 0 or not any(kind_of(x.dtype) in "fc" for x in native):
        return native
    precise = by_numpy(case, row, operands, wide=True)
    return [
        p.astype(x.dtype) if kind_of(x.dtype) in "fc" else x for x, p in zip(native, precise, strict=True)
    ]


def agrees(row: Row, found: Array, wanted: Array) -> Array:
    if kind_of(wanted.dtype) not in "fc":
        return np.asarray(found == wanted)
    a, b = widened(found), widened(wanted)
    same = (a == b) | (np.isnan(a) & np.isnan(b))
    if wanted.dtype.kind != "c" and not row.cancels:
        same &= (np.signbit(a) == np.signbit(b)) | np.isnan(b)
    if row.ulps == 0:
        return np.asarray(same)
    info = ml_dtypes.finfo(wanted.dtype)
    # Arithmetic on 16-bit floats is done in float, and rounded once.
    step = float(info.eps) * (1 if wanted.itemsize == 2 else row.ulps)
    room = step * np.maximum(np.abs(b), 1 if row.cancels else float(info.smallest_normal))
    return np.asarray(same | (np.isfinite(b) & (a != b) & (np.abs(a - b) <= room)))


def difference(row: Row, found: Array, wanted: Array, operands: list[Array]) -> str | None:
    if (found.dtype, found.shape) != (wanted.dtype, wanted.shape):
        return f"gives {found.dtype}{found.shape}, and NumPy {wanted.dtype}{wanted.shape}"
    wrong = np.argwhere(~agrees(row, found, wanted))
    if len(wrong) == 0:
        return None
    at = tuple(int(k) for k in wrong[0])
    there = [str(x[at] if x.ndim else x) for x in operands if x.shape in {found.shape, ()}]
    return f"gives {found[at]} at {at}, and NumPy {wanted[at]}; operands there: {', '.join(there)}"


def complaints(case: Case, operands: list[Array], outcome: calls.Outcome) -> Iterator[tuple[Row, str]]:
    wanted: list[tuple[Row, Array]] = []
    for row in case.rows:
        try:
            wanted += [(row, x) for x in expected(case, row, operands)]
        except REFUSALS as refusal:
            if not isinstance(outcome, str):
                yield row, f"gives a result, and NumPy raises {refusal!r}"
            return
    if isinstance(outcome, str):
        yield case.rows[0], f"throws {outcome!r}, and NumPy gives a result"
    elif len(outcome) != len(wanted):
        yield case.rows[0], f"gives {len(outcome)} results, and NumPy {len(wanted)}"
    else:
        for found, (row, x) in zip(outcome, wanted, strict=True):
            if text := difference(row, found, x, operands):
                yield row, text


def described(case: Case, seed: int, operands: list[Array]) -> str:
    each = [
        f"{operand.name} = {x}" if x.ndim == 0 else f"{operand.name}: {x.dtype}{x.shape} by bytes {x.strides}"
        for operand, x in zip(case.operands, operands, strict=True)
    ]
    return f"seed {seed}{', fused' if case.fused else ''}, {'; '.join([*case.types.values(), *each])}"


def check_case(program: str, number: int, case: Case) -> tuple[int, list[str]]:
    """How many calls threw, and the first complaint about each row."""
    identity = zlib.crc32(f"{case.rows[0].cpp} {case.types}".encode())
    seeds = range(FIRST_SEED, FIRST_SEED + (CALLS if case.operands else 1))
    made = [make_operands(np.random.default_rng([identity, seed]), case, seed) for seed in seeds]
    outcomes = calls.run(program, number, made)
    first: dict[str, str] = {}
    refused = 0
    for seed, operands in zip(seeds, made, strict=True):
        try:
            outcome = next(outcomes)
        except ChildProcessError as death:
            return refused, [f"{case.rows[0].cpp}: {death} ({described(case, seed, operands)})"]
        refused += isinstance(outcome, str)
        for row, text in complaints(case, operands, outcome):
            first.setdefault(row.cpp, f"{row.cpp} {text} ({described(case, seed, operands)})")
    if refused == len(seeds):
        first["all"] = f"{case.rows[0].cpp} threw in every call, so nothing was compared"
    # This raises if the program failed as it ended, as it does after a leak under a sanitizer.
    next(outcomes, None)
    return refused, list(first.values())


def main() -> int:
    selection, program = sys.argv[1:]
    warnings.simplefilter("ignore")
    cases = select(TABLE, selection)
    refused = failures = 0
    for number, case in cases:
        threw, found = check_case(program, number, case)
        refused += threw
        failures += len(found)
        for text in found:
            print(text)
    functions = {name for _, case in cases for row in case.rows for name in row.functions}
    spellings = sum(len(case.rows) for _, case in cases)
    print(f"{len(functions)} names in {spellings} typed rows; {refused} calls threw; {failures} failures")
    return 1 if failures or not cases else 0


if __name__ == "__main__":
    sys.exit(main())
