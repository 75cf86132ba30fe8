"""The products of the int8 section, with their buffers and float64 results."""

from dataclasses import dataclass

import numpy as np

from driver.native import Array, Kernel, aligned

EXACT = 2e-5
ROUGH = 5e-2


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    # Whether x is float, and not uint8.
    weight_only: bool
    m: int
    k: int
    n: int

    @property
    def size(self) -> str:
        return f"{self.m} x {self.k} x {self.n}"


ROWS = [
    Row("product", "uint8 x int8", False, 1024, 1024, 1024),
    Row("product_odd", "uint8 x int8", False, 1000, 1003, 997),
    Row("product_vector", "uint8 x int8", False, 1, 4096, 4096),
    Row("weight_only_1", "float x int8", True, 1, 4096, 4096),
    Row("weight_only_4", "float x int8", True, 4, 4096, 4096),
    Row("weight_only_32", "float x int8", True, 32, 4096, 4096),
]


class Problem:
    """`result = x @ w`, times `scale` if it is weight-only. The same in float has buffers of its own."""

    def __init__(self, row: Row) -> None:
        self.row = row
        generator = np.random.default_rng(1)
        self.w = aligned(generator.integers(-128, 128, (row.k, row.n), np.int8))
        self.scale = aligned(np.ones(row.n, np.float32))
        self._full: Array = generator.integers(0, 256, (row.m, row.k), np.uint8)
        if row.weight_only:
            self.scale *= generator.uniform(0.5, 1, row.n).astype(np.float32)
            self._full = generator.standard_normal((row.m, row.k), np.float32)
        self.x = aligned(self._full)
        self.result = aligned(np.zeros((row.m, row.n), np.float32 if row.weight_only else np.int32))
        self.float_x, self.float_w = aligned(self.x.astype(np.float32)), aligned(self.w * self.scale)
        self.float_result = aligned(np.zeros((row.m, row.n), np.float32))
        # No pair of products with bytes below 128 overflows 16 bits.
        self._mild = self._full if row.weight_only else self._full // 2
        self._of_full, self._of_mild = (
            x @ (self.w * self.scale.astype(float)) for x in (self._full, self._mild)
        )

    def copies(self, threads: int) -> list[Kernel]:
        return []

    def burst(self, threads: int) -> tuple[Kernel, float]:
        return lambda: None, 0

    def _difference(self, kernel: Kernel, x: Array, expected: Array) -> float:
        self.x[...] = self.float_x[...] = x
        self.result.fill(0)
        found = kernel()
        found = np.asarray(self.result if found is None else found)
        self.x[...] = self.float_x[...] = self._full
        if found.dtype == np.int32:
            return 0 if np.array_equal(found, expected) else np.inf
        return float(np.max(abs(found - expected) / (abs(expected) + abs(expected).mean())))

    def is_exact(self, kernel: Kernel) -> bool:
        return self._difference(kernel, self._full, self._of_full) <= EXACT

    def error(self, kernel: Kernel) -> float:
        """Passes also a kernel that saturates, or that quantises a float x."""
        return self._difference(kernel, self._mild, self._of_mild) / ROUGH
