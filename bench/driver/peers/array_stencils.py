"""The stencil rows by slices, `out=` and updates in place, on blocks of rows that stay in cache.

NumPy and eager PyTorch spell all of these alike, so `library` is either module.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from driver.native import Kernel
from driver.peers import constants

Array = Any
# Gives the position that stands for `i` on an axis of extent `n`, or None for a zero.
Rule = Callable[[int, int], int | None]


def edge(i: int, n: int) -> int:
    return min(max(i, 0), n - 1)


def reflect(i: int, n: int) -> int:
    return n - 1 - abs(n - 1 - abs(i))


def wrap(i: int, n: int) -> int:
    return i % n


def zero(_i: int, _n: int) -> None:
    return None


class Stencils:
    def __init__(self, library: Any, block_elements: int) -> None:
        self.library = library
        self.block_elements = block_elements

    def blocks(self, y: Array) -> Iterator[tuple[int, int]]:
        count = max(1, self.block_elements // len(y[0].reshape(-1)))
        return ((first, min(first + count, len(y))) for first in range(0, len(y), count))

    def total(self, terms: Sequence[Array], out: Array = None) -> Array:
        out = self.library.add(terms[0], terms[1], out=out)
        for term in terms[2:]:
            out += term
        return out

    def add_scaled(self, y: Array, scale: float, x: Array) -> None:
        if hasattr(y, "add_"):
            y.add_(x, alpha=scale)
        else:
            y += scale * x

    def window(self, x: Array, first: int, last: int, margin: int, rule: Rule) -> Array:
        """Rows `first` to `last`, which may be outside `x`, with a margin on the other axes."""
        y = self.library.empty((last - first, *(n + 2 * margin for n in x.shape[1:])), dtype=x.dtype)
        inner = y[(slice(None), *(slice(margin, margin + n) for n in x.shape[1:]))]
        inner[max(-first, 0) : len(x) - first] = x[max(first, 0) : last]
        for i in (*range(first, min(0, last)), *range(max(len(x), first), last)):
            source = rule(i, len(x))
            inner[i - first] = 0 if source is None else x[source]
        for axis, n in enumerate(x.shape[1:], 1):
            lines = y.swapaxes(0, axis)
            for i in (*range(-margin, 0), *range(n, n + margin)):
                source = rule(i, n)
                lines[i + margin] = 0 if source is None else lines[source + margin]
        return y

    def blur(self, x: Array, y: Array) -> None:
        for first, last in self.blocks(y):
            a = x[first : last + 2]
            across = self.total([a[:, :-2], a[:, 1:-1], a[:, 2:]])
            across /= 3
            out = self.total([across[:-2], across[1:-1], across[2:]], y[first:last])
            out /= 3

    def heat_block(self, u: Array, y: Array) -> None:
        middle, sides = slice(1, -1), (slice(None, -2), slice(2, None))
        centre = u[middle, middle, middle]
        self.total(
            [
                u[tuple(side if k == axis else middle for k in range(3))]
                for axis in range(3)
                for side in sides
            ],
            y,
        )
        self.add_scaled(y, -6, centre)
        y *= constants.DIFFUSION
        y += centre

    def heat_3d(self, u: Array, y: Array) -> None:
        for first, last in self.blocks(y):
            self.heat_block(u[first : last + 2], y[first:last])

    def heat_edge(self, u: Array, y: Array) -> None:
        for first, last in self.blocks(y):
            self.heat_block(self.window(u, first - 1, last + 1, 1, edge), y[first:last])

    def harris(self, x: Array, y: Array) -> None:
        def sum_3x3(a: Array) -> Array:
            down = self.total([a[:-2], a[1:-1], a[2:]])
            return self.total([down[:, :-2], down[:, 1:-1], down[:, 2:]])

        for first, last in self.blocks(y):
            a = x[first : last + 4]
            across, down = a[:, 2:] - a[:, :-2], a[2:] - a[:-2]
            dx = self.total([across[:-2], across[1:-1], across[1:-1], across[2:]])
            dy = self.total([down[:, :-2], down[:, 1:-1], down[:, 1:-1], down[:, 2:]])
            xx, yy, xy = sum_3x3(dx * dx), sum_3x3(dy * dy), sum_3x3(dx * dy)
            out = self.library.multiply(xx, yy, out=y[first:last])
            xy *= xy
            out -= xy
            xx += yy
            xx *= xx
            self.add_scaled(out, -constants.HARRIS_K, xx)

    def unsharp(self, x: Array, y: Array) -> None:
        def seven_taps(a: Array) -> Array:
            n = len(a) - 6
            out = constants.GAUSSIAN[0] * a[3:-3]
            for d in (1, 2, 3):
                self.add_scaled(out, constants.GAUSSIAN[d], a[3 - d :][:n] + a[3 + d :][:n])
            return out

        for first, last in self.blocks(y):
            blurred = seven_taps(seven_taps(self.window(x, first - 3, last + 3, 3, edge)).T).T
            out = self.library.subtract(x[first:last], blurred, out=y[first:last])
            out *= constants.SHARPENING
            out += x[first:last]

    def conjugate_gradient(self, *operands: Array) -> None:
        """The new direction's buffer first holds the Laplacian."""
        x, r, p, norm, new_x, new_r, new_p, new_norm = operands

        def dot(a: Array, b: Array) -> float:
            return float(self.library.dot(a.reshape(-1), b.reshape(-1)))

        def update(y: Array, base: Array, scale: float, direction: Array) -> Array:
            if hasattr(y, "add_"):
                return self.library.add(base, direction, alpha=scale, out=y)
            return self.library.add(base, scale * direction, out=y)

        blocks = [slice(*block) for block in self.blocks(p)]
        curvature = squares = 0.0
        for rows in blocks:
            u = self.window(p, rows.start - 1, rows.stop + 1, 1, zero)
            q = self.library.multiply(p[rows], 4, out=new_p[rows])
            q -= self.total([u[:-2, 1:-1], u[2:, 1:-1], u[1:-1, :-2], u[1:-1, 2:]])
            curvature += dot(p[rows], q)
        step = float(norm) / curvature
        for rows in blocks:
            update(new_x[rows], x[rows], step, p[rows])
            residual = update(new_r[rows], r[rows], -step, new_p[rows])
            squares += dot(residual, residual)
        for rows in blocks:
            update(new_p[rows], new_r[rows], squares / float(norm), p[rows])
        new_norm[...] = squares

    def lattice_boltzmann(self, cells: Array, y: Array) -> None:
        width = y.shape[2]
        for first, last in self.blocks(y[0]):
            f = [
                self.window(plane, first - dy, last - dy, 1, wrap)[:, 1 - dx :][:, :width]
                for plane, dx, dy in zip(cells, constants.STEP_X, constants.STEP_Y, strict=True)
            ]
            density = self.total(f)
            ux = (self.total([f[1], f[5], f[8]]) - self.total([f[3], f[6], f[7]])) / density
            uy = (self.total([f[2], f[5], f[6]]) - self.total([f[4], f[7], f[8]])) / density
            rest = 1 - 1.5 * (ux * ux + uy * uy)
            speeds = (None, ux, uy, -ux, -uy, ux + uy, uy - ux, -(ux + uy), ux - uy)
            for q, along in enumerate(speeds):
                out = y[q, first:last]
                if along is None:
                    out[...] = rest
                else:
                    self.library.multiply(along, 4.5, out=out)
                    out += 3
                    out *= along
                    out += rest
                out *= density
                out *= constants.WEIGHTS[q] * constants.RELAXATION
                self.add_scaled(out, 1 - constants.RELAXATION, f[q])

    def jacobi(self, x: Array, y: Array) -> None:
        for first, last in self.blocks(y):
            u = x[first : last + 2]
            out = self.total([u[:-2, 1:-1], u[2:, 1:-1], u[1:-1, :-2], u[1:-1, 2:]], y[first:last])
            out *= 0.25

    def pyramid(self, x: Array, y: Array) -> None:
        def halve(a: Array) -> Array:
            out = a[1:-1:2] + a[2:-1:2]
            out *= 3
            out += a[:-3:2]
            out += a[3::2]
            out *= 0.125
            return out

        def interpolate(a: Array, out: Array) -> Array:
            near, far = 0.75 * a[1:-1], 0.25 * a
            self.library.add(near, far[:-2], out=out[::2])
            self.library.add(near, far[2:], out=out[1::2])
            return out

        coarse = self.library.empty((len(x) // 2, x.shape[1] // 2), dtype=x.dtype)
        for first, last in self.blocks(coarse):
            coarse[first:last] = halve(halve(self.window(x, 2 * first - 1, 2 * last + 1, 1, edge)).T).T
        for first, last in self.blocks(coarse):
            wide = self.library.empty((last - first + 2, x.shape[1]), dtype=x.dtype)
            interpolate(self.window(coarse, first - 1, last + 1, 1, edge).T, wide.T)
            out = interpolate(wide, y[2 * first : 2 * last])
            self.library.subtract(x[2 * first : 2 * last], out, out=out)

    def convolution(self, x: Array, weights: Array, y: Array) -> None:
        taps = [(u, v, float(weights[u, v])) for u in range(5) for v in range(5)]
        for first, last in self.blocks(y):
            a = self.window(x, first - 2, last + 2, 2, reflect)
            out = self.library.multiply(a[:-4, :-4], taps[0][2], out=y[first:last])
            for u, v, weight in taps[1:]:
                self.add_scaled(out, weight, a[u : u + last - first, v : v + y.shape[1]])


def blocked_kernels(
    library: Any, formula: str, arrays: Sequence[Array], sizes: Sequence[int]
) -> list[Kernel]:
    return [partial(getattr(Stencils(library, size), formula), *arrays) for size in sizes]
