"""Turns a Halide algorithm and a schedule into a kernel on a row's buffers, with run-time extents."""

import ctypes
import importlib.metadata
from collections.abc import Callable, Sequence
from functools import partial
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


# JITSharedRuntime::set_num_threads, which has no Python binding. HL_NUM_THREADS is read only once.
set_threads = ctypes.CDLL(library("Halide"))._ZN6Halide8Internal16JITSharedRuntime15set_num_threadsEi


def define(formula: Step, inputs: Sequence[Array]) -> Algorithm:
    images = [hl.ImageParam(hl.Float(8 * array.itemsize), array.ndim) for array in inputs]
    algorithm = Algorithm(images)
    formula(algorithm)
    for buffer in (*images, *(output.output_buffer() for output in algorithm.outputs)):
        buffer.set_host_alignment(64)
        for axis in range(buffer.dimensions()):
            buffer.dim(axis).set_min(0)
    return algorithm


def inputs_of(formula: str, arrays: Sequence[Array]) -> Sequence[Array]:
    return arrays[: -4 if formula == "conjugate_gradient" else -1]


def bind(compiled: hl.Callable, arrays: Sequence[Array], threads: int) -> Kernel:
    set_threads(threads)
    return partial(compiled, *map(hl.Buffer, arrays))
