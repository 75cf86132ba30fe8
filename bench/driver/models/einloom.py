"""einloom's prepared models, from kernels/models.cpp, by ctypes."""

import ctypes
import json
import os
from collections.abc import Iterable

from driver.build import Build
from driver.models.problem import Problem
from driver.models.rows import Row
from driver.native import load_library

# By their numbers in kernels/models.cpp.
LEVELS = (
    "no fusion",
    "+ horizontal",
    "+ vertical",
    "+ schedule propagation",
    "+ subprograms",
    "+ memory plan",
    "+ hoisting and folding",
)


def make(build: Build, rows: Iterable[Row]) -> None:
    build.make("bench_harness", *dict.fromkeys(f"bench_model_{row.model}" for row in rows))


class Prepared:
    """A kernel. One that could not be prepared writes nothing, and so fails its check."""

    def __init__(
        self,
        build: Build,
        problem: Problem,
        threads: int,
        level: int = len(LEVELS) - 1,
        model: str | None = None,
    ) -> None:
        self._library = library = load_library(build, f"model_{model or problem.row.model}")
        library.bench_prepare_model.restype = ctypes.c_void_p
        library.bench_model_figures.restype = ctypes.c_char_p
        arrays = [*problem.inputs, *problem.outputs]
        buffers = (ctypes.c_void_p * len(arrays))(*(values.ctypes.data for values in arrays))
        shape = (ctypes.c_int64 * len(problem.row.shape))(*problem.row.shape)
        weights = os.fsencode(problem.weights_file)
        self._handle = ctypes.c_void_p(library.bench_prepare_model(weights, buffers, shape, threads, level))

    def __call__(self) -> None:
        if self._handle:
            self._library.bench_run_model(self._handle)

    def figures(self) -> dict[str, int]:
        return dict(json.loads(self._library.bench_model_figures(self._handle)))

    def __del__(self) -> None:
        if handle := getattr(self, "_handle", None):
            self._library.bench_close_model(handle)
