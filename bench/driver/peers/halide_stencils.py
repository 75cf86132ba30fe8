"""The stencil rows in Halide, each under a few schedules written by hand."""

from collections.abc import Sequence
from functools import partial

import halide as hl

from driver.native import Array, Kernel
from driver.peers import constants, halide_formulas, halide_jit
from driver.peers.halide_formulas import FORMULAS, Algorithm, x, y, z
from driver.peers.halide_jit import Step

VERSION = halide_jit.VERSION
LANES = halide_jit.TARGET.natural_vector_size(hl.Float(32))
xi, yi, yo, zi, task = (hl.Var(name) for name in ("xi", "yi", "yo", "zi", "task"))
GUARD = hl.TailStrategy.GuardWithIf


def strips(height: int, *stored: str, vectors: int = 2, rows: int = 1) -> Step:
    """Parallel strips, down which windows of the stored values slide. `rows` at a time share their loads."""

    def schedule(p: Algorithm) -> None:
        out = p.outputs[0]
        out.split(y, task, y, height).parallel(task).tile(x, y, xi, yi, vectors * LANES, rows)
        out.vectorize(xi).unroll(yi)
        for name in stored:
            p.stages[name].store_at(out, task).compute_at(out, y).vectorize(x, vectors * LANES)

    return schedule


def tiles(width: int, height: int, *stored: str, vectors: int = 2) -> Step:
    """Overlapped tiles."""

    def schedule(p: Algorithm) -> None:
        out = p.outputs[0]
        out.tile(x, y, xi, yi, width, height).parallel(y).vectorize(xi, vectors * LANES)
        for name in stored:
            p.stages[name].compute_at(out, x).hoist_storage(out, y).vectorize(x, vectors * LANES)

    return schedule


def columns(width: int, height: int, *stored: str, rows: int) -> Step:
    """Tiles, down which windows slide."""

    def schedule(p: Algorithm) -> None:
        out = p.outputs[0]
        out.tile(x, y, xi, yi, width, height).parallel(y).split(yi, yo, yi, rows).vectorize(xi, 2 * LANES)
        for name in stored:
            p.stages[name].store_at(out, x).compute_at(out, yo).vectorize(x, 2 * LANES)

    return schedule


def bands(height: int, depth: int, *stored: str, vectors: int = 2, planes: int = 1) -> Step:
    """Parallel blocks of whole rows, through which windows of planes slide."""

    def schedule(p: Algorithm) -> None:
        out = p.outputs[0]
        out.split(y, yo, y, height, GUARD).split(z, task, z, depth).split(z, z, zi, planes)
        out.split(x, x, xi, vectors * LANES).reorder(xi, zi, x, y, z, yo, task)
        out.fuse(yo, task, task).parallel(task).vectorize(xi).unroll(zi)
        for name in stored:
            p.stages[name].store_at(out, task).compute_at(out, z).vectorize(x, vectors * LANES)

    return schedule


def together(schedule: Step, *groups: Sequence[str]) -> Step:
    """Computes the values of each group in one loop."""

    def joined(p: Algorithm) -> None:
        schedule(p)
        for first, *others in groups:
            for name in others:
                p.stages[name].compute_with(p.stages[first], x)

    return joined


def fetching(schedule: Step, rows: int) -> Step:
    """In the innermost loop, prefetches what will be read of the operand `rows` steps further down."""

    def ahead(p: Algorithm) -> None:
        schedule(p)
        # Only by keyword is the image not taken for a Func.
        options = {"at": x, "from": y, "offset": rows, "strategy": hl.PrefetchBoundStrategy.NonFaulting}
        p.outputs[0].prefetch(image=p.inputs[0], **options)

    return ahead


def gradient_passes(store_residual: bool) -> Step:
    def schedule(p: Algorithm) -> None:
        for name in ("curvature", "new_norm"):
            p.stages[name].compute_root()
            for sums in (p.stages[f"{name}_strips"], p.stages[f"{name}_columns"]):
                sums.compute_root().vectorize(x, LANES)
                sums.update().reorder(x, sums.rvars()[0]).vectorize(x, 2 * LANES)
            p.stages[f"{name}_strips"].update().parallel(y)
        first, *others = p.outputs[:3]
        if store_residual:
            p.stages["new_r"].compute_root().parallel(y, 32).vectorize(x, 2 * LANES)
        for out in (first, *others):
            out.split(y, task, y, 32).parallel(task).vectorize(x, 2 * LANES)
        for out in others:
            for axis in range(2):
                out.output_buffer().dim(axis).set_extent(first.output_buffer().dim(axis).extent())
            out.compute_with(first, y)

    return schedule


def lattice_pieces(width: int, *stored: str) -> Step:
    """Whole cache lines at a time, as the planes are a power of two apart and evict each other."""

    def schedule(p: Algorithm) -> None:
        out = p.outputs[0]
        out.split(x, x, xi, width).vectorize(xi, 2 * LANES).parallel(y, 32)
        for name in stored:
            p.stages[name].compute_at(out, x).vectorize(x, 2 * LANES)

    return schedule


def pyramid_strips(height: int, *stored: str) -> Step:
    """Pairs of rows and of columns are unrolled, so that each one's parity is known."""

    def schedule(p: Algorithm) -> None:
        out, wide = p.outputs[0], p.stages["wide"]
        out.align_bounds(y, 2).split(y, task, y, height, GUARD).parallel(task)
        out.tile(x, y, xi, yi, 2 * LANES, 2).vectorize(xi).unroll(yi)
        wide.store_at(out, task).compute_at(out, y).align_bounds(x, 2)
        wide.split(x, x, xi, 2, hl.TailStrategy.RoundUp).unroll(xi).vectorize(
            x, LANES, hl.TailStrategy.RoundUp
        )
        p.stages["coarse"].store_at(out, task).compute_at(out, y).vectorize(x, LANES)
        for name in stored:
            p.stages[name].compute_at(p.stages["coarse"], y).hoist_storage(out, task).vectorize(x, 2 * LANES)

    return schedule


GRADIENTS = ("dx", "dy")
COLUMN_SUMS = ("down_xx", "down_yy", "down_xy")
STEPS = [f"step_{step}" for step in range(1, constants.TIME_STEPS)]

SCHEDULES: dict[str, list[Step]] = {
    "blur": [strips(128, "across"), strips(128, rows=3), fetching(strips(128, rows=2), 1)],
    "heat_3d": [bands(256, 8), bands(256, 32, planes=2), bands(64, 32, planes=3)],
    "harris": [
        together(strips(64, *GRADIENTS), GRADIENTS),
        together(strips(128, *GRADIENTS, *COLUMN_SUMS), GRADIENTS, COLUMN_SUMS),
        together(tiles(512, 16, *GRADIENTS), GRADIENTS),
    ],
    "unsharp": [
        strips(64, "down"),
        fetching(strips(64, "down", "padded"), 4),
        strips(64, "down", "padded", vectors=4),
    ],
    "conjugate_gradient": [gradient_passes(store_residual=False), gradient_passes(store_residual=True)],
    "lattice_boltzmann": [lattice_pieces(width, "pulled", "moments") for width in (16, 32)],
    "heat_edge": [bands(256, 8, vectors=1), bands(256, 32, planes=2, vectors=1)],
    "jacobi": [strips(64, vectors=1), strips(64, rows=2, vectors=1), strips(64, rows=4, vectors=1)],
    "pyramid": [pyramid_strips(128, "squat"), pyramid_strips(32, "squat")],
    "convolution": [strips(64, "padded"), strips(64, "padded", vectors=4)],
}
# Each says whether the operand is mirrored once.
TIME_BLOCKINGS: dict[str, list[tuple[bool, Step]]] = {
    "steps_2d": [
        (False, tiles(512, 64, *STEPS)),
        (True, strips(512, "padded", *STEPS, rows=2)),
        (True, columns(512, 512, "padded", *STEPS, rows=4)),
    ],
    "steps_3d": [(True, bands(height, 256, "padded", *STEPS)) for height in (64, 128)],
}


def kernels(formula: str, arrays: Sequence[Array], threads: int) -> list[Kernel]:
    inputs, outputs = halide_jit.operands(formula, arrays)

    def scheduled(definition: Step, schedule: Step) -> Kernel:
        algorithm = halide_jit.define(definition, inputs)
        schedule(algorithm)
        return halide_jit.kernel(hl.Pipeline(algorithm.outputs), algorithm.inputs, inputs + outputs, threads)

    if formula in TIME_BLOCKINGS:
        ways = TIME_BLOCKINGS[formula]
        return [scheduled(partial(halide_formulas.steps, mirrored=once), each) for once, each in ways]
    return [scheduled(FORMULAS[formula], each) for each in SCHEDULES[formula]]
