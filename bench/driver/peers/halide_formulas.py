"""The stencil rows as Halide algorithms, without schedules. Halide's first axis, x, is NumPy's last."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import halide as hl

from driver.peers import constants

x, y, z = hl.Var("x"), hl.Var("y"), hl.Var("z")
Reader = Callable[[hl.Expr], hl.Expr]


@dataclass
class Algorithm:
    inputs: Sequence[hl.ImageParam]
    outputs: list[hl.Func] = field(default_factory=list)
    # The values that a schedule may store, by name.
    stages: dict[str, hl.Func] = field(default_factory=dict)

    def stage(self, name: str, value: hl.Expr, axes: Sequence[hl.Var] = (x, y)) -> hl.Func:
        function = self.stages[name] = hl.Func(name)
        function[tuple(axes)] = value
        return function

    def output(self, value: hl.Expr, axes: Sequence[hl.Var] = (x, y)) -> None:
        self.outputs.append(self.stage(f"output_{len(self.outputs)}", value, axes))


def nearest(index: hl.Expr, extent: hl.Expr) -> hl.Expr:
    """The edge rule on one axis. `repeat_edge` is slower, as it also clamps the axes that stay inside.

    `likely` makes Halide peel the borders off the innermost loop.
    """
    return hl.clamp(hl.likely_if_innermost(index), 0, extent - 1)


def extents_of(image: hl.ImageParam) -> list[hl.Expr]:
    return [image.dim(axis).extent() for axis in range(image.dimensions())]


def blur(p: Algorithm) -> None:
    (a,) = p.inputs
    across = p.stage("across", (a[x, y] + a[x + 1, y] + a[x + 2, y]) / 3)
    p.output((across[x, y] + across[x, y + 1] + across[x, y + 2]) / 3)


def heat_at(u: hl.Func, place: Sequence[hl.Expr], edges: Sequence[hl.Expr] = ()) -> hl.Expr:
    def beside(axis: int, step: int) -> hl.Expr:
        index = nearest(place[axis] + step, edges[axis]) if edges else place[axis] + step
        return u[(*place[:axis], index, *place[axis + 1 :])]

    centre, around = u[tuple(place)], [beside(axis, step) for axis in range(len(place)) for step in (-1, 1)]
    return centre + hl.f32(constants.DIFFUSION) * (sum(around[1:], around[0]) - len(around) * centre)


def heat_3d(p: Algorithm) -> None:
    p.output(heat_at(p.inputs[0], (x + 1, y + 1, z + 1)), (x, y, z))


def heat_edge(p: Algorithm) -> None:
    p.output(heat_at(p.inputs[0], (x, y, z), extents_of(p.inputs[0])), (x, y, z))


def steps(p: Algorithm, mirrored: bool = False) -> None:
    """Mirroring the operand once gives the values of the edge rule at each step."""
    (u,) = p.inputs
    axes, edges = (x, y, z)[: u.dimensions()], [] if mirrored else extents_of(u)
    if mirrored:
        u = p.stage("padded", hl.BoundaryConditions.mirror_image(u)[axes], axes)
    for step in range(1, constants.TIME_STEPS):
        u = p.stage(f"step_{step}", heat_at(u, axes, edges), axes)
    p.output(heat_at(u, axes, edges), axes)


def harris(p: Algorithm) -> None:
    (a,) = p.inputs

    def sobel(difference: Reader) -> hl.Expr:
        return difference(0) + 2 * difference(1) + difference(2)

    def sum_3x3(name: str, product: hl.Expr) -> hl.Expr:
        term = p.stage(name, product)
        down = p.stage(f"down_{name}", term[x, y] + term[x, y + 1] + term[x, y + 2])
        return down[x, y] + down[x + 1, y] + down[x + 2, y]

    dx = p.stage("dx", sobel(lambda k: a[x + 2, y + k] - a[x, y + k]))[x, y]
    dy = p.stage("dy", sobel(lambda k: a[x + k, y + 2] - a[x + k, y]))[x, y]
    xx, yy, xy = sum_3x3("xx", dx * dx), sum_3x3("yy", dy * dy), sum_3x3("xy", dx * dy)
    p.output(xx * yy - xy * xy - hl.f32(constants.HARRIS_K) * (xx + yy) * (xx + yy))


def unsharp(p: Algorithm) -> None:
    def seven_taps(at: Reader) -> hl.Expr:
        weights = [hl.f32(weight) for weight in constants.GAUSSIAN]
        return sum((weights[d] * (at(-d) + at(d)) for d in (1, 2, 3)), weights[0] * at(0))

    (a,) = p.inputs
    down = p.stage("down", seven_taps(lambda d: a[x, nearest(y + d, a.height())]))
    padded = p.stage("padded", down[nearest(x, a.width()), y])
    p.output(a[x, y] + hl.f32(constants.SHARPENING) * (a[x, y] - seven_taps(lambda d: padded[x + d, y])))


def conjugate_gradient(p: Algorithm) -> None:
    """A dot product first sums the columns of each strip: that vectorises, and rounds little."""
    old_x, old_r, old_p, norm = p.inputs
    strip = 128

    def total(name: str, term: hl.Func) -> hl.Func:
        row = hl.RDom([(0, strip)])
        strips = p.stage(f"{name}_strips", hl.f32(0))
        strips[x, y] += term[x, strip * y + row.x]
        each = hl.RDom([(0, old_p.height() // strip)])
        columns = p.stage(f"{name}_columns", hl.f32(0), [x])
        columns[x] += strips[x, each.x]
        column = hl.RDom([(0, old_p.width())])
        whole = p.stage(name, hl.f32(0), [])
        whole[()] += columns[column.x]
        return whole

    u = hl.BoundaryConditions.constant_exterior(old_p, 0, [(hl.Expr(), hl.Expr()), (0, old_p.height())])
    v = hl.BoundaryConditions.constant_exterior(old_p, 0, [(0, old_p.width())])
    q = p.stage("q", 4 * old_p[x, y] - (u[x, y - 1] + u[x, y + 1] + v[x - 1, y] + v[x + 1, y]))
    curvature = total("curvature", p.stage("pq", old_p[x, y] * q[x, y]))
    step = norm[()] / curvature[()]
    new_r = p.stage("new_r", old_r[x, y] - step * q[x, y])
    new_norm = total("new_norm", p.stage("rr", new_r[x, y] * new_r[x, y]))
    p.output(old_x[x, y] + step * old_p[x, y])
    p.output(new_r[x, y])
    p.output(new_r[x, y] + new_norm[()] / norm[()] * old_p[x, y])
    p.output(new_norm[()], [])


def lattice_boltzmann(p: Algorithm) -> None:
    """The result is a tuple of nine planes."""
    (cells,) = p.inputs
    periodic = hl.BoundaryConditions.repeat_image(cells, [(0, cells.width())])
    moves = enumerate(zip(constants.STEP_X, constants.STEP_Y, strict=True))
    values = [(periodic if dx else cells)[x - dx, (y - dy) % cells.height(), q] for q, (dx, dy) in moves]
    pulled = p.stage("pulled", tuple(values))
    f = [pulled[x, y][q] for q in range(9)]
    mass = sum(f[1:], f[0])
    momenta = (f[1] + f[5] + f[8] - f[3] - f[6] - f[7], f[2] + f[5] + f[6] - f[4] - f[7] - f[8])
    moments = p.stage("moments", (mass, momenta[0] / mass, momenta[1] / mass))
    density, ux, uy = (moments[x, y][k] for k in range(3))
    rest = 1 - hl.f32(1.5) * (ux * ux + uy * uy)
    speeds = (ux, uy, -ux, -uy, ux + uy, uy - ux, -(ux + uy), ux - uy)
    shapes = [rest, *(rest + along * (3 + hl.f32(4.5) * along) for along in speeds)]
    relaxed = [
        old + hl.f32(constants.RELAXATION) * (hl.f32(weight) * density * shape - old)
        for old, weight, shape in zip(f, constants.WEIGHTS, shapes, strict=True)
    ]
    p.output(tuple(relaxed))


def jacobi(p: Algorithm) -> None:
    (u,) = p.inputs
    p.output(hl.f64(0.25) * (u[x + 1, y] + u[x + 1, y + 2] + u[x, y + 1] + u[x + 2, y + 1]))


def pyramid(p: Algorithm) -> None:
    def halve(at: Reader, i: hl.Var) -> hl.Expr:
        return hl.f32(0.125) * (at(2 * i - 1) + 3 * (at(2 * i) + at(2 * i + 1)) + at(2 * i + 2))

    def interpolate(at: Reader, i: hl.Var) -> hl.Expr:
        return hl.f32(0.75) * at(i // 2) + hl.f32(0.25) * at(i // 2 - 1 + 2 * (i % 2))

    (a,) = p.inputs
    squat = p.stage("squat", halve(lambda k: a[x, nearest(k, a.height())], y))
    coarse = p.stage("coarse", halve(lambda k: squat[nearest(k, a.width()), y], x))
    row = hl.clamp(y, 0, a.height() // 2 - 1)
    wide = p.stage("wide", interpolate(lambda k: coarse[nearest(k, a.width() // 2), row], x))
    p.output(a[x, y] - interpolate(lambda k: wide[x, k], y))


def convolution(p: Algorithm) -> None:
    a, weights = p.inputs
    image = p.stage("padded", hl.BoundaryConditions.mirror_interior(a)[x, y])
    terms = [weights[v, u] * image[x + v - 2, y + u - 2] for u in range(5) for v in range(5)]
    rows = [sum(terms[k + 1 : k + 5], terms[k]) for k in range(0, 25, 5)]
    p.output(sum(rows[1:], rows[0]))


FORMULAS: dict[str, Callable[[Algorithm], None]] = {
    "blur": blur,
    "heat_3d": heat_3d,
    "harris": harris,
    "unsharp": unsharp,
    "conjugate_gradient": conjugate_gradient,
    "lattice_boltzmann": lattice_boltzmann,
    "heat_edge": heat_edge,
    "jacobi": jacobi,
    "pyramid": pyramid,
    "convolution": convolution,
}
