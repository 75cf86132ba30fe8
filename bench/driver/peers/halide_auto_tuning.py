"""The tuning kernels under Halide's Adams2019 autoscheduler, which is given every extent as a constant.

Halide's first axis, x, is NumPy's last.
"""

import sys
from collections.abc import Callable, Sequence

import halide as hl

from driver.native import Array, Kernel
from driver.peers import halide_jit
from driver.peers.halide_formulas import Algorithm, nearest, x, y, z
from driver.tuning.problems import PROBLEMS
from driver.tuning.references import GAUSSIAN

VERSION = halide_jit.VERSION
hl.load_plugin(halide_jit.library("autoschedule_adams2019"))
w = hl.Var("w")
# The first operand's extents, in Halide's order.
Extents = Sequence[int]


def summed(p: Algorithm, name: str, term: hl.Expr, axes: Sequence[hl.Var]) -> hl.Func:
    total = p.stage(name, hl.f32(0), axes)
    total[tuple(axes)] += term
    return total


def gray_of(p: Algorithm, picture: hl.Func) -> hl.Func:
    red, green, blue = (hl.f32(weight) * picture[x, y, c] for c, weight in enumerate((0.299, 0.587, 0.114)))
    return p.stage("gray", red + green + blue)


def gemver(p: Algorithm, extents: Extents) -> None:
    a, u1, v1, u2, v2, left, added = p.inputs
    j, i = hl.RDom([(0, extents[0])]), hl.RDom([(0, extents[1])])
    updated = p.stage("updated", a[x, y] + u1[y] * v1[x] + u2[y] * v2[x])
    pulled = summed(p, "pulled", updated[x, i.x] * left[i.x], [x])
    middle = p.stage("middle", hl.f32(1.2) * pulled[x] + added[x], [x])
    p.output(hl.f32(1.5) * summed(p, "pushed", updated[j.x, y] * middle[j.x], [y])[y], [y])


def atax(p: Algorithm, extents: Extents) -> None:
    a, vector = p.inputs
    j, i = hl.RDom([(0, extents[0])]), hl.RDom([(0, extents[1])])
    ax = summed(p, "ax", a[j.x, y] * vector[j.x], [y])
    p.output(summed(p, "back", a[x, i.x] * ax[i.x], [x])[x], [x])


def doitgen(p: Algorithm, extents: Extents) -> None:
    a, c4 = p.inputs
    s = hl.RDom([(0, extents[0])])
    p.output(summed(p, "total", a[s.x, y, z] * c4[x, s.x], (x, y, z))[x, y, z], (x, y, z))


def fdtd_2d(p: Algorithm, extents: Extents) -> None:
    ex, ey, hz, source = p.inputs
    width, height = extents
    half = hl.f32(0.5)
    for step in range(4):
        driven = ey[x, y] - half * (hz[x, y] - hz[x, nearest(y - 1, height)])
        ey = p.stage(f"ey_{step}", hl.select(y == 0, source[step], hl.likely(driven)))
        ex = p.stage(f"ex_{step}", ex[x, y] - half * (hz[x, y] - hz[nearest(x - 1, width), y]))
        curl = ex[nearest(x + 1, width), y] - ex[x, y] + ey[x, nearest(y + 1, height)] - ey[x, y]
        inside = (x < width - 1) & (y < height - 1)
        hz = p.stage(f"hz_{step}", hl.select(inside, hl.likely(hz[x, y] - hl.f32(0.7) * curl), hz[x, y]))
    p.outputs += [ex, ey, hz]


def covariance(p: Algorithm, extents: Extents) -> None:
    (data,) = p.inputs
    k = hl.RDom([(0, extents[1])])
    mean = p.stage("mean", summed(p, "total", data[x, k.x], [x])[x] / extents[1], [x])
    centred = p.stage("centred", data[x, y] - mean[x])
    p.output(summed(p, "products", centred[y, k.x] * centred[x, k.x], (x, y))[x, y] / (extents[1] - 1))


def harris(p: Algorithm, extents: Extents) -> None:
    gray = gray_of(p, p.inputs[0])

    def sobel(name: str, slopes: Sequence[hl.Expr]) -> hl.Expr:
        return p.stage(name, (slopes[0] + 2 * slopes[1] + slopes[2]) * hl.f32(1 / 12))[x, y]

    def box(name: str, product: hl.Expr) -> hl.Expr:
        a = p.stage(name, product)
        rows = [a[x, y + r] + a[x + 1, y + r] + a[x + 2, y + r] for r in range(3)]
        return p.stage(f"box_{name}", rows[0] + rows[1] + rows[2])[x, y]

    dx = sobel("dx", [gray[x + 2, y + r] - gray[x, y + r] for r in range(3)])
    dy = sobel("dy", [gray[x + c, y + 2] - gray[x + c, y] for c in range(3)])
    xx, yy, xy = box("xx", dx * dx), box("yy", dy * dy), box("xy", dx * dy)
    p.output(xx * yy - xy * xy - hl.f32(0.04) * (xx + yy) * (xx + yy))


def unsharp(p: Algorithm, extents: Extents) -> None:
    def gaussian(at: Callable[[int], hl.Expr]) -> hl.Expr:
        pairs = (hl.f32(GAUSSIAN[3 + d]) * (at(-d) + at(d)) for d in (1, 2, 3))
        return sum(pairs, hl.f32(GAUSSIAN[3]) * at(0))

    (picture,) = p.inputs
    # Extending the operand gives the same values as extending each pass, and is Halide's own way.
    edges = [(0, extents[0]), (0, extents[1])]
    gray = gray_of(p, hl.BoundaryConditions.repeat_edge(picture, edges))
    down = p.stage("down", gaussian(lambda d: gray[x, y + d]))
    blurred = p.stage("blurred", gaussian(lambda d: down[x + d, y]))
    ratio = p.stage("ratio", (2 * gray[x, y] - blurred[x, y]) / hl.max(gray[x, y], hl.f32(0.01)))
    p.output(ratio[x, y] * picture[x, y, z], (x, y, z))


def stencil_chain(p: Algorithm, extents: Extents) -> None:
    (last,) = p.inputs
    for stage in range(8):
        taps = [last[x + c, y + r] * hl.f32((r + 1) * (c + 1) / 225) for r in range(5) for c in range(5)]
        last = p.stage(f"stage_{stage}", sum(taps[1:], taps[0]))
    p.outputs.append(last)


def separable_convolution(p: Algorithm, extents: Extents) -> None:
    pictures, taps, weights, bias = p.inputs
    axes, window, c = (w, x, y, z), hl.RDom([(0, 3), (0, 3)]), hl.RDom([(0, extents[0])])
    inside = (x >= 0) & (x < extents[1]) & (y >= 0) & (y < extents[2])
    clamped = pictures[w, nearest(x, extents[1]), nearest(y, extents[2]), z]
    padded = p.stage("padded", hl.select(inside, hl.likely(clamped), hl.f32(0)), axes)
    tap = taps[w, window.x, window.y] * padded[w, x + window.x - 1, y + window.y - 1, z]
    depthwise = summed(p, "depthwise", tap, axes)
    pointwise = summed(p, "pointwise", depthwise[c.x, x, y, z] * weights[w, c.x], axes)
    p.output(hl.max(pointwise[axes] + bias[w], hl.f32(0)), axes)


def nl_means(p: Algorithm, extents: Extents) -> None:
    (picture,) = p.inputs
    axes, k, place = (x, y, z, w), hl.RDom([(0, 7)]), hl.RDom([(0, 7), (0, 7)])
    gaps = [picture[x + 3, y + 3, c] - picture[x + z, y + w, c] for c in range(3)]
    distance = p.stage("distance", gaps[0] * gaps[0] + gaps[1] * gaps[1] + gaps[2] * gaps[2], axes)
    down = summed(p, "down", distance[x, y + k.x, z, w], axes)
    across = summed(p, "across", down[x + k.x, y, z, w], axes)
    weight = p.stage("weight", hl.exp(across[axes] * hl.f32(-0.125)), axes)[x, y, place.x, place.y]
    total = summed(p, "total", weight, (x, y))
    blend = summed(p, "blend", weight * picture[x + place.x + 3, y + place.y + 3, z], (x, y, z))
    p.output(blend[x, y, z] / total[x, y], (x, y, z))


ALGORITHMS = {
    define.__name__: define
    for define in (
        gemver,
        atax,
        doitgen,
        fdtd_2d,
        covariance,
        harris,
        unsharp,
        stencil_chain,
        separable_convolution,
        nl_means,
    )
}


def autoscheduled(
    name: str, inputs: Sequence[Array], outputs: Sequence[Array], threads: int, clamps: bool
) -> Kernel:
    def formula(p: Algorithm) -> None:
        sources = [hl.BoundaryConditions.repeat_edge(image) if clamps else image for image in p.inputs]
        ALGORITHMS[name](Algorithm(sources, p.outputs), inputs[0].shape[::-1])

    algorithm = halide_jit.define(formula, inputs)
    for operand, array in zip((*algorithm.inputs, *algorithm.outputs), (*inputs, *outputs), strict=True):
        operand.set_estimates([(0, extent) for extent in reversed(array.shape)])
        buffer = operand if isinstance(operand, hl.ImageParam) else operand.output_buffer()
        for axis, (extent, stride) in enumerate(zip(array.shape[::-1], array.strides[::-1], strict=True)):
            buffer.dim(axis).set_bounds(0, extent).set_stride(stride // array.itemsize)
    pipeline = hl.Pipeline(algorithm.outputs)
    parameters = hl.AutoschedulerParams("Adams2019", {"parallelism": str(threads)})
    pipeline.apply_autoscheduler(halide_jit.TARGET, parameters)
    return halide_jit.kernel(pipeline, algorithm.inputs, [*inputs, *outputs], threads)


def kernels(formula: str, arrays: Sequence[Array], threads: int) -> list[Kernel]:
    """The arrays are aligned to 64 bytes. A schedule may read beyond an input, which then needs a clamp."""
    (count,) = (len(problem.shapes) for problem in PROBLEMS if problem.name == formula)
    inputs, outputs = arrays[:count], arrays[count:]
    try:
        plain = autoscheduled(formula, inputs, outputs, threads, clamps=False)
        plain()
        return [plain]
    except hl.HalideError as reason:
        print(f"{formula}: clamping the inputs, after: {str(reason).strip()}", file=sys.stderr)
        return [autoscheduled(formula, inputs, outputs, threads, clamps=True)]
