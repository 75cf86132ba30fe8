"""The section on sorting: kernels/sorting.cpp beside NumPy, in four element types."""

import ctypes
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from driver import report
from driver.build import Build
from driver.native import Array, Kernel, keep_freed_memory, load_library
from driver.settings import Settings
from driver.timing import measure

TYPES: dict[str, type[np.generic]] = {
    "float": np.float32,
    "double": np.float64,
    "int32": np.int32,
    "int64": np.int64,
}
TOP = 10
MILLION = 10**6


def random_values(count: int, dtype: type[np.generic]) -> Array:
    """Normal reals, or integers of the whole range."""
    generator = np.random.default_rng(1)
    if np.issubdtype(dtype, np.floating):
        return generator.standard_normal(count).astype(dtype)
    return np.frombuffer(generator.bytes(count * np.dtype(dtype).itemsize), dtype).copy()


def rising_and_falling(x: Array) -> Array:
    ordered = np.sort(x)
    return np.concatenate([ordered[::2], ordered[::-2]])


def far_outliers(x: Array) -> Array:
    """Nearly all values differ only in their last bits."""
    bits = x.view(f"u{x.itemsize}")
    close = ((bits & 0xFFFF) | (bits[0] >> 16 << 16)).view(x.dtype)
    return np.where(np.arange(x.size) % 1000 == 0, x, close)


PATTERNS: dict[str, Callable[[Array], Array]] = {
    "random": lambda x: x,
    "sorted": np.sort,
    "reversed": lambda x: np.sort(x)[::-1].copy(),
    "16 values": lambda x: x[np.random.default_rng(2).integers(16, size=x.size)],
    "organ pipe": rising_and_falling,
    "sawtooth": lambda x: np.resize(np.sort(x[:1024]), x.size),
    "far outliers": far_outliers,
}


@dataclass(frozen=True)
class Row:
    operation: str
    rows: int
    columns: int
    pattern: str = "random"
    axis: int = 1
    threads: int = 1

    @property
    def title(self) -> str:
        notes = [self.pattern, *(["axis 0"] * (self.axis == 0)), *(["2 threads"] * (self.threads == 2))]
        return ", ".join([f"`{self.operation}`", *notes])

    @property
    def size(self) -> str:
        return f"{self.rows} x {self.columns}"

    @property
    def name(self) -> str:
        return f"{self.title} {self.size}".replace("`", "")


def rows_of(operation: str) -> list[Row]:
    return [
        *(Row(operation, MILLION // n, n) for n in (4, 25, 100, 1000, 100_000)),
        Row(operation, 1, 10 * MILLION),
        *(Row(operation, 1, MILLION, pattern) for pattern in PATTERNS),
        Row(operation, 1000, 1000, axis=0),
        Row(operation, 1000, 1000, threads=2),
    ]


ROWS = [*rows_of("sort"), *rows_of("argsort"), Row("median", 1, MILLION), Row("top_k", 20, 50_000)]


class Problem:
    """Each kernel returns its result. Indices are right if they find the right values."""

    def __init__(self, row: Row, dtype: type[np.generic]) -> None:
        self.row = row
        values = PATTERNS[row.pattern](random_values(row.rows * row.columns, dtype))
        self.x = values.reshape(row.rows, row.columns)
        self.gives_indices = row.operation in ("argsort", "top_k")
        self.expected = np.sort(self.x, row.axis)
        if row.operation == "median":
            self.expected = np.median(self.x, 1)
        elif row.operation == "top_k":
            self.expected = self.expected[:, : -TOP - 1 : -1]
        self.result = np.empty(self.expected.shape, np.int64 if self.gives_indices else self.expected.dtype)

    def copies(self, threads: int) -> list[Kernel]:
        return []

    def burst(self, threads: int) -> tuple[Kernel, float]:
        return lambda: None, 0

    def error(self, kernel: Kernel) -> float:
        self.result.fill(0)
        found = np.take_along_axis(self.x, kernel(), self.row.axis) if self.gives_indices else kernel()
        return 0 if np.array_equal(found, self.expected) else math.inf

    def einloom(self, library: ctypes.CDLL) -> list[Kernel]:
        row, x = self.row, self.x
        buffers = [ctypes.c_void_p(values.ctypes.data) for values in (self.result, x)]
        element = ctypes.c_bool(x.dtype.kind == "f"), x.itemsize
        given = (
            row.operation.encode(),
            *buffers,
            *element,
            *map(ctypes.c_int64, x.shape),
            row.axis,
            row.threads,
        )

        def kernel() -> Array:
            library.bench_sort(*given)
            return self.result

        return [kernel]

    def numpy(self) -> list[Kernel]:
        x, axis = self.x, self.row.axis

        def sort(stable: bool) -> Array:
            np.copyto(self.result, x)
            self.result.sort(axis, stable=stable)
            return self.result

        def top_k() -> Array:
            chosen = np.argpartition(x, -TOP)[:, -TOP:]
            return np.take_along_axis(chosen, np.argsort(np.take_along_axis(x, chosen, 1))[:, ::-1], 1)

        # NumPy's stable sort is its faster one only on short rows, and on long runs.
        has_runs = self.row.columns < 100 or self.row.pattern in (
            "sorted",
            "reversed",
            "organ pipe",
            "sawtooth",
        )
        kinds = (False, True) if has_runs else (False,)
        kernels: dict[str, list[Kernel]] = {
            "sort": [partial(sort, stable) for stable in kinds],
            "argsort": [partial(x.argsort, axis, stable=stable) for stable in kinds],
            "median": [partial(np.median, x, 1)],
            "top_k": [top_k],
        }
        return kernels[self.row.operation]


def run(build: Build, settings: Settings) -> report.Section:
    keep_freed_memory()
    build.make("bench_sorting")
    library = load_library(build, "sorting")
    lines, failures = [], []
    for row in ROWS:
        if not settings.rows.search(row.name) or row.threads not in settings.threads:
            continue
        line = [row.title, row.size]
        for name, dtype in TYPES.items():
            problem = Problem(row, dtype)
            contenders = {"einloom": problem.einloom(library), "numpy": problem.numpy()}
            times = measure(problem, contenders, row.threads, settings.rounds)
            failures += [f"{row.name} in {name} is wrong"] * ("einloom" in times.wrong)
            own = times.seconds.get("einloom")
            line += [report.figure(own, 1e9 / problem.x.size), report.ratio(own, times.seconds.get("numpy"))]
        lines.append(line)
    header = ["row", "size", *(cell for name in TYPES for cell in (f"`{name}`", "ratio"))]
    conditions = report.conditions(
        build.compiler, ["einloom", "numpy"], build.versions | {"numpy": np.__version__}
    )
    return report.Section(f"{conditions}\n\n{report.table(header, lines, text_columns=2)}", failures)
