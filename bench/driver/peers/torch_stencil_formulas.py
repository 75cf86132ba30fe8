"""The stencil rows as whole-array formulas, for torch.compile on any device."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from driver.peers import constants
from driver.peers.torch_row_formulas import into_last

Pad = Callable[[Tensor, int, str], Tensor]


def fused_pad(x: Tensor, margin: int, rule: str) -> Tensor:
    return functional.pad(x[None], [margin] * 2 * x.dim(), rule)[0]


# The compiler leaves a custom operator to eager PyTorch.
stored_pad = torch.library.custom_op("bench::pad", fused_pad, mutates_args=())
stored_pad.register_fake(fused_pad)


def sum_3x3(a: Tensor) -> Tensor:
    down = a[:-2] + a[1:-1] + a[2:]
    return down[:, :-2] + down[:, 1:-1] + down[:, 2:]


def around(u: Tensor) -> Tensor:
    """The sum of the nearest neighbours of each interior point."""
    axes, sides = range(u.dim()), (slice(None, -2), slice(2, None))
    terms = [u[tuple(side if k == axis else slice(1, -1) for k in axes)] for axis in axes for side in sides]
    return sum(terms[1:], terms[0])


def blur(a: Tensor) -> Tensor:
    across = (a[:, :-2] + a[:, 1:-1] + a[:, 2:]) / 3
    return (across[:-2] + across[1:-1] + across[2:]) / 3


def heat(u: Tensor) -> Tensor:
    centre = u[1:-1, 1:-1, 1:-1]
    return centre + constants.DIFFUSION * (around(u) - 6 * centre)


def harris(a: Tensor) -> Tensor:
    across, down = a[:, 2:] - a[:, :-2], a[2:] - a[:-2]
    dx, dy = across[:-2] + 2 * across[1:-1] + across[2:], down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]
    xx, yy, xy = sum_3x3(dx * dx), sum_3x3(dy * dy), sum_3x3(dx * dy)
    return xx * yy - xy * xy - constants.HARRIS_K * (xx + yy) * (xx + yy)


def unsharp(pad: Pad, x: Tensor) -> Tensor:
    def seven_taps(a: Tensor, axis: int) -> Tensor:
        taps = [a.narrow(axis, k, x.shape[axis]) for k in range(7)]
        pairs = [constants.GAUSSIAN[d] * (taps[3 - d] + taps[3 + d]) for d in (1, 2, 3)]
        return sum(pairs, constants.GAUSSIAN[0] * taps[3])

    return x + constants.SHARPENING * (x - seven_taps(seven_taps(pad(x, 3, "replicate"), 0), 1))


def conjugate_gradient(pad: Pad, x: Tensor, r: Tensor, p: Tensor, norm: Tensor, *results: Tensor) -> None:
    q = 4 * p - around(pad(p, 1, "constant"))
    step = norm / (p * q).sum(1).sum()
    new_r = r - step * q
    new_norm = (new_r * new_r).sum(1).sum()
    values = (x + step * p, new_r, new_r + new_norm / norm * p, new_norm)
    for position, result in enumerate(results):
        result.copy_(values[position])


def lattice_boltzmann(pad: Pad, *planes: Tensor) -> None:
    height, width = planes[0].shape
    f = [
        pad(planes[q], 1, "circular")[1 - constants.STEP_Y[q] :, 1 - constants.STEP_X[q] :][:height, :width]
        for q in range(9)
    ]
    density = sum(f[1:], f[0])
    ux = (f[1] + f[5] + f[8] - f[3] - f[6] - f[7]) / density
    uy = (f[2] + f[5] + f[6] - f[4] - f[7] - f[8]) / density
    rest = 1 - 1.5 * (ux * ux + uy * uy)
    speeds = (ux, uy, -ux, -uy, ux + uy, uy - ux, -(ux + uy), ux - uy)
    for q, shape in enumerate([rest, *(rest + along * (3 + 4.5 * along) for along in speeds)]):
        planes[9 + q].copy_(f[q] + constants.RELAXATION * (constants.WEIGHTS[q] * density * shape - f[q]))


def pyramid(pad: Pad, x: Tensor) -> Tensor:
    def halve(a: Tensor) -> Tensor:
        return 0.125 * (a[:-3:2] + 3 * (a[1:-1:2] + a[2:-1:2]) + a[3::2])

    def interpolate(a: Tensor, axis: int) -> Tensor:
        before, near, after = (a.narrow(axis, k, a.shape[axis] - 2) for k in range(3))
        return torch.stack([0.75 * near + 0.25 * far for far in (before, after)], axis + 1).flatten(
            axis, axis + 1
        )

    coarse = halve(halve(pad(x, 1, "replicate")).T).T
    return x - interpolate(interpolate(pad(coarse, 1, "replicate"), 1), 0)


def convolution(pad: Pad, x: Tensor, weights: Tensor) -> Tensor:
    a, (height, width) = pad(x, 2, "reflect"), x.shape
    terms = [weights[u, v] * a[u : u + height, v : v + width] for u in range(5) for v in range(5)]
    return sum(terms[1:], terms[0])


INTERIOR = {"blur": blur, "heat_3d": heat, "harris": harris, "jacobi": lambda u: 0.25 * around(u)}


def with_boundary(formula: str, pad: Pad) -> Callable[..., None]:
    formulas: dict[str, Callable[..., None]] = {
        "unsharp": into_last(partial(unsharp, pad)),
        "conjugate_gradient": partial(conjugate_gradient, pad),
        "lattice_boltzmann": partial(lattice_boltzmann, pad),
        "heat_edge": into_last(lambda u: heat(pad(u, 1, "replicate"))),
        "pyramid": into_last(partial(pyramid, pad)),
        "convolution": into_last(partial(convolution, pad)),
    }
    return formulas[formula]


def variants(formula: str) -> list[Callable[..., None]]:
    """A row with a boundary rule has two: one fuses the padding, and one stores it."""
    if formula in INTERIOR:
        return [into_last(INTERIOR[formula])]
    return [with_boundary(formula, pad) for pad in (fused_pad, stored_pad)]
