"""The tuning kernels in NumPy, for float64. Each returns a list of its results."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Reals = NDArray[np.float64]
GAUSSIAN = (0.036, 0.109, 0.213, 0.266, 0.213, 0.109, 0.036)


def correlate(a: Reals, weights: Reals) -> Reals:
    """Over the last two axes, where the window fits."""
    rows, columns = a.shape[-2] - weights.shape[0] + 1, a.shape[-1] - weights.shape[1] + 1
    total = np.zeros((*a.shape[:-2], rows, columns))
    for (i, j), weight in np.ndenumerate(weights):
        total += weight * a[..., i : i + rows, j : j + columns]
    return total


def gray_of(picture: Reals) -> Reals:
    return np.tensordot([0.299, 0.587, 0.114], picture, 1)


def gemver(a: Reals, u1: Reals, v1: Reals, u2: Reals, v2: Reals, y: Reals, z: Reals) -> list[Reals]:
    updated = a + np.outer(u1, v1) + np.outer(u2, v2)
    return [1.5 * (updated @ (1.2 * (y @ updated) + z))]


def atax(a: Reals, x: Reals) -> list[Reals]:
    return [a.T @ (a @ x)]


def doitgen(a: Reals, c4: Reals) -> list[Reals]:
    return [a @ c4]


def fdtd_2d(ex: Reals, ey: Reals, hz: Reals, source: Reals) -> list[Reals]:
    ex, ey, hz = ex.copy(), ey.copy(), hz.copy()
    for drive in source:
        ey[0] = drive
        ey[1:] -= 0.5 * np.diff(hz, axis=0)
        ex[:, 1:] -= 0.5 * np.diff(hz, axis=1)
        hz[:-1, :-1] -= 0.7 * (np.diff(ex, axis=1)[:-1] + np.diff(ey, axis=0)[:, :-1])
    return [ex, ey, hz]


def covariance(table: Reals) -> list[Reals]:
    return [np.cov(table, rowvar=False).astype(np.float64)]


def harris(picture: Reals) -> list[Reals]:
    sobel = np.outer([1.0, 2.0, 1.0], [-1.0, 0.0, 1.0]) / 12
    dx, dy = correlate(gray_of(picture), sobel), correlate(gray_of(picture), sobel.T)
    xx, yy, xy = (correlate(product, np.ones((3, 3))) for product in (dx * dx, dy * dy, dx * dy))
    return [xx * yy - xy * xy - 0.04 * (xx + yy) ** 2]


def unsharp(picture: Reals) -> list[Reals]:
    gray = gray_of(picture)
    blurred = correlate(np.pad(gray, 3, "edge"), np.outer(GAUSSIAN, GAUSSIAN))
    return [(2 * gray - blurred) / np.maximum(gray, 0.01) * picture]


def stencil_chain(picture: Reals) -> list[Reals]:
    ramp = np.arange(1.0, 6.0) / 15
    for _ in range(8):
        picture = correlate(picture, np.outer(ramp, ramp))
    return [picture]


def separable_convolution(x: Reals, taps: Reals, weights: Reals, bias: Reals) -> list[Reals]:
    padded = np.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
    depthwise = np.zeros_like(x)
    for r, s in np.ndindex(3, 3):
        depthwise += taps[r, s] * padded[:, r : r + x.shape[1], s : s + x.shape[2]]
    return [np.maximum(depthwise @ weights + bias, 0)]


def nl_means(picture: Reals) -> list[Reals]:
    centre = picture[:, 3:-3, 3:-3]
    blend, total = np.zeros_like(centre[:, 3:-3, 3:-3]), np.zeros_like(centre[0, 3:-3, 3:-3])
    for r, s in np.ndindex(7, 7):
        other = picture[:, r : r + centre.shape[1], s : s + centre.shape[2]]
        weight = np.exp(-correlate(((centre - other) ** 2).sum(axis=0), np.ones((7, 7))) / 8)
        blend += weight * other[:, 3:-3, 3:-3]
        total += weight
    return [blend / total]


REFERENCES: dict[str, Callable[..., list[Reals]]] = {
    "gemver": gemver,
    "atax": atax,
    "doitgen": doitgen,
    "fdtd_2d": fdtd_2d,
    "covariance": covariance,
    "harris": harris,
    "unsharp": unsharp,
    "stencil_chain": stencil_chain,
    "separable_convolution": separable_convolution,
    "nl_means": nl_means,
}
