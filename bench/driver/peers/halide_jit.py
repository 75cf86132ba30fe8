"""Turns a Halide algorithm and a schedule into a kernel on a row's buffers, with run-time extents."""

import ctypes
import importlib.metadata
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path

import halide as hl

from driver.native import Array, Kernel
from driver.peers.halide_formulas import Algorithm

VERSION = importlib.metadata.version("halide")
TARGET = hl.get_host_target()
Step = Callable[[Algorithm], object]


def library(name: str) -> str:
    for path in Path(hl.install_dir()).glob(f"lib*/lib{name}.so"):
        return str(path)
    raise ImportError(f"Halide's package lacks lib{name}.so")


# Members of JITSharedRuntime, which has no Python binding.
LIBRARY = ctypes.CDLL(library("Halide"))
release_runtime = LIBRARY._ZN6Halide8Internal16JITSharedRuntime11release_allEv
set_threads = LIBRARY._ZN6Halide8Internal16JITSharedRuntime15set_num_threadsEi


def define(formula: Step, inputs: Sequence[Array]) -> Algorithm:
    images = [hl.ImageParam(hl.Float(8 * array.itemsize), array.ndim) for array in inputs]
    algorithm = Algorithm(images)
    formula(algorithm)
    results = [output.output_buffers() for output in algorithm.outputs]
    for first, *others in (*([image] for image in images), *results):
        for buffer in (first, *others):
            buffer.set_host_alignment(64)
        for axis in range(first.dimensions()):
            first.dim(axis).set_min(0)
    return algorithm


def operands(formula: str, arrays: Sequence[Array]) -> tuple[list[Array], list[Array]]:
    """The inputs and the outputs."""
    count = 4 if formula == "conjugate_gradient" else 1
    return list(arrays[:-count]), list(arrays[-1] if formula == "lattice_boltzmann" else arrays[-count:])


@lru_cache(maxsize=1)
def start_runtime(threads: int) -> None:
    """A worker goes on taking tasks after the count is lowered, so each count gets a new pool."""
    release_runtime()


def kernel(
    pipeline: hl.Pipeline, images: Sequence[hl.ImageParam], arrays: Sequence[Array], threads: int
) -> Kernel:
    start_runtime(threads)
    compiled = pipeline.compile_to_callable(images, TARGET)
    set_threads(threads)
    return partial(compiled, *map(hl.Buffer, arrays))
