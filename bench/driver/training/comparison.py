"""Times the training rows for one number of threads."""

import ctypes
from typing import Any

import numpy as np

from driver import peers
from driver.build import Build
from driver.native import Harness, aligned, keep_freed_memory, load_library
from driver.timing import Times, measure
from driver.training.problem import FIRST_STEP, Problem, Step
from driver.training.rows import Row


class Prepared:
    """einloom's step, from kernels/training/. One that could not be prepared fails its check."""

    def __init__(self, build: Build, problem: Problem, threads: int) -> None:
        self._library = library = load_library(build, f"training_{problem.row.name}")
        library.bench_prepare_step.restype = ctypes.c_void_p
        inputs, parameters = list(map(aligned, problem.inputs)), list(map(aligned, problem.parameters))
        if problem.row.layers:
            state = list(map(aligned, [*problem.means, *problem.squares, np.array(np.nan, np.float32)]))
            self.results = [*parameters, *state]
            self._arrays = [*inputs, *parameters, np.array(FIRST_STEP, np.int64), *state]
        else:
            self.results = [aligned(np.full_like(parameters[0], np.nan))]
            self._arrays = [*inputs, *parameters, *self.results]
        buffers = (ctypes.c_void_p * len(self._arrays))(*(values.ctypes.data for values in self._arrays))
        extents = [extent for values in self._arrays for extent in values.shape]
        shapes = (ctypes.c_int64 * len(extents))(*extents)
        self._handle = ctypes.c_void_p(library.bench_prepare_step(buffers, shapes, threads))

    def __call__(self) -> None:
        if self._handle:
            self._library.bench_run_step(self._handle)

    def __del__(self) -> None:
        if handle := getattr(self, "_handle", None):
            self._library.bench_close_step(handle)

    def as_step(self) -> Step:
        return Step(self, lambda: self.results)


def run(
    build: Build, rows: list[Row], asked: list[str], threads: int, rounds: int
) -> tuple[list[tuple[Row, Times]], dict[str, str]]:
    """The times of each row, and the versions of the peers that are installed."""
    keep_freed_memory()
    harness = Harness(build, [])
    python: dict[str, Any] = peers.load([name for name in asked if name != "einloom"], "training")
    timed = []
    for row in rows:
        problem = Problem(row, harness)
        contenders = {name: peer.kernels(problem, threads) for name, peer in python.items()}
        if "einloom" in asked:
            contenders["einloom"] = [Prepared(build, problem, threads).as_step()]
        timed.append((row, measure(problem, contenders, threads, rounds)))
    return timed, {name: peer.VERSION for name, peer in python.items()}
