"""The rows, buffers, checks and C++ kernels of harness/, by ctypes."""

import ctypes
import json
import math
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from driver.build import Build

Array = NDArray[Any]
# Writes a row's results into its buffers and returns None, or returns them as a tuple.
Kernel = Callable[[], Any]


class Titled(Protocol):
    """What the timing and the tables need of a row."""

    @property
    def name(self) -> str: ...
    @property
    def title(self) -> str: ...
    @property
    def size(self) -> str: ...


@dataclass(frozen=True)
class Row:
    position: int
    name: str
    group: str
    title: str
    stated_size: str
    flops: int
    traffic: int
    operands: list[dict[str, Any]]

    @property
    def size(self) -> str:
        return self.stated_size or " x ".join(map(str, self.operands[0]["shape"]))


class Problem:
    """One row's buffers, which every peer reads and writes."""

    def __init__(self, harness: "Harness", row: Row, handle: ctypes.c_void_p) -> None:
        self.row = row
        self._library = harness.library
        self._kernels = harness.kernels
        self._handle = handle
        self.arrays = [self._wrap(position, operand) for position, operand in enumerate(row.operands)]

    def _wrap(self, position: int, operand: dict[str, Any]) -> Array:
        element = np.dtype(operand["element"].replace("bfloat16", "uint16"))
        memory = ctypes.c_char * (math.prod(operand["shape"]) * element.itemsize)
        address = self._library.bench_buffer(self._handle, position)
        return np.frombuffer(memory.from_address(address), element).reshape(operand["shape"])

    def kernels(self, peer: str, threads: int) -> list[Kernel]:
        return [
            partial(self._library.bench_run, self._handle, ctypes.c_size_t(position), threads)
            for position, kernel in enumerate(self._kernels)
            if kernel == {"peer": peer, "row": self.row.name}
        ]

    def copies(self, threads: int) -> list[Kernel]:
        copy = self._library.bench_copy
        return [partial(copy, self._handle, threads, ctypes.c_bool(streaming)) for streaming in (False, True)]

    def burst(self, threads: int) -> tuple[Kernel, float]:
        """A kernel at the FMA peak, and how many of its calls make as many operations as the row."""
        flops = self._library.bench_flops_in_burst() * threads * 4 / self.arrays[0].itemsize
        return partial(self._library.bench_multiply_and_add, threads), self.row.flops / flops

    def error(self, kernel: Kernel) -> float:
        """Runs `kernel` once on fresh data. Returns its worst error as a multiple of the tolerance."""
        self._library.bench_reset(self._handle)
        results = kernel()
        if results is not None:
            operands = zip(self.arrays, self.row.operands, strict=True)
            written = [array for array, operand in operands if operand["written"]]
            for array, result in zip(written, results, strict=True):
                np.copyto(array, np.asarray(result), casting="no")
        error = float(self._library.bench_error(self._handle))
        self._library.bench_reset(self._handle)
        return error


def aligned(values: Array) -> Array:
    memory = np.empty(values.nbytes + 64, np.uint8)
    result = memory[-memory.ctypes.data % 64 :][: values.nbytes].view(values.dtype).reshape(values.shape)
    result[...] = values
    return result


def load_library(build: Build, name: str) -> ctypes.CDLL:
    path = build.programs / f"libbench_{name}.so"
    if not path.exists():
        sys.exit(f"{path} has not been built.")
    return ctypes.CDLL(str(path))


class Harness:
    def __init__(self, build: Build, kernel_files: Sequence[str]) -> None:
        build.make("bench_harness", *(f"bench_{name}" for name in kernel_files))
        self.library = load_library(build, "harness")
        for name in kernel_files:
            load_library(build, name)

        self.library.bench_describe.restype = ctypes.c_char_p
        for function in (self.library.bench_error, self.library.bench_flops_in_burst):
            function.restype = ctypes.c_double
        for function in (self.library.bench_open, self.library.bench_buffer):
            function.restype = ctypes.c_void_p
        for function in (
            self.library.bench_run,
            self.library.bench_copy,
            self.library.bench_copy_bytes,
            self.library.bench_multiply_and_add,
        ):
            function.restype = None

        description = json.loads(self.library.bench_describe())
        self.rows = [Row(position, **row) for position, row in enumerate(description["rows"])]
        self.kernels: list[dict[str, str]] = description["kernels"]

    def select(self, groups: Sequence[str], pattern: re.Pattern[str]) -> list[Row]:
        return [row for row in self.rows if row.group in groups and pattern.search(row.name)]

    @contextmanager
    def open(self, row: Row) -> Iterator[Problem]:
        handle = ctypes.c_void_p(self.library.bench_open(ctypes.c_size_t(row.position)))
        try:
            yield Problem(self, row, handle)
        finally:
            self.library.bench_close(handle)


def keep_freed_memory() -> None:
    """Stops glibc from returning memory to the system, so that no peer's temporaries pay for page faults."""
    trim_threshold, mmap_max = -1, -4
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(trim_threshold, 2**31 - 1)
        mallopt(mmap_max, 0)
