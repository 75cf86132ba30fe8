"""The memory-bound rows in NumPy: with `out=`, on blocks that stay in cache. NumPy has one thread."""

import importlib
import importlib.util
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from driver.native import Array, Kernel
from driver.peers import constants

VERSION = np.__version__
BLOCK_ELEMENTS = 1 << 16
# NumPy has no erf of its own.
erf = importlib.import_module("scipy.special").erf if importlib.util.find_spec("scipy") else None


def blocks(*arrays: Array) -> Iterator[tuple[Array, ...]]:
    """The same few rows of each array."""
    count = max(1, BLOCK_ELEMENTS * len(arrays[0]) // arrays[0].size)
    for first in range(0, len(arrays[0]), count):
        yield tuple(array[first : first + count] for array in arrays)


def trigonometry(*arrays: Array) -> None:
    for x, z, y in blocks(*arrays):
        np.cos(x, out=y)
        y *= np.sin(x)
        y += x / z


def bias_gelu(inputs: Array, bias: Array, outputs: Array) -> None:
    assert erf
    for x, y in blocks(inputs, outputs):
        t = x + bias
        erf(np.multiply(t, math.sqrt(0.5), out=y), out=y)
        y += 1
        t *= 0.5
        y *= t


def softmax_along(axis: int, x: Array, y: Array) -> None:
    np.exp(np.subtract(x, x.max(axis, keepdims=True), out=y), out=y)
    y *= 1 / y.sum(axis, keepdims=True)


def softmax(*arrays: Array) -> None:
    for x, y in blocks(*arrays):
        if x.shape[1] > 32:
            softmax_along(1, x, y)
        else:
            columns = x.T.copy()
            softmax_along(0, columns, columns)
            y[...] = columns.T


def normalise(x: Array, gamma: Array, beta: Array, y: Array) -> None:
    count = x.shape[1]
    np.subtract(x, (np.einsum("ij->i", x) / count)[:, None], out=y)
    y *= (1 / np.sqrt(np.einsum("ij,ij->i", y, y) / count + constants.LAYER_NORM_EPSILON))[:, None]
    y *= gamma
    y += beta


def layer_norm(inputs: Array, gamma: Array, beta: Array, outputs: Array) -> None:
    for x, y in blocks(inputs, outputs):
        normalise(x, gamma, beta, y)


def residual_layer_norm(inputs: Array, residuals: Array, gamma: Array, beta: Array, outputs: Array) -> None:
    for x, residual, y in blocks(inputs, residuals, outputs):
        normalise(np.add(x, residual, out=y), gamma, beta, y)


def column_moments(inputs: Array, mean: Array, variance: Array) -> None:
    np.divide(np.ones(len(inputs), inputs.dtype) @ inputs, len(inputs), out=mean)
    variance[...] = 0
    for (x,) in blocks(inputs):
        centred = x - mean
        variance += np.einsum("ij,ij->j", centred, centred)
    variance /= len(inputs)


def adam(*arrays: Array) -> None:
    for gradient, weight, mean, square in blocks(*arrays):
        t = gradient * (1 - constants.MEAN_DECAY)
        mean *= constants.MEAN_DECAY
        mean += t
        np.square(gradient, out=t)
        t *= 1 - constants.SQUARE_DECAY
        square *= constants.SQUARE_DECAY
        square += t
        np.sqrt(square, out=t)
        t *= constants.ROOT_SCALE / constants.STEP
        t += constants.ADAM_EPSILON / constants.STEP
        weight -= np.divide(mean, t, out=t)


def add_transpose(a: Array, b: Array, y: Array) -> None:
    side = 256
    for i in range(0, y.shape[0], side):
        for j in range(0, y.shape[1], side):
            rows, columns = slice(i, i + side), slice(j, j + side)
            np.add(a[rows, columns], b[columns, rows].copy().T, out=y[rows, columns])


def unit_vectors(*arrays: Array) -> None:
    for x, y in blocks(*arrays):
        scale = 1 / np.sqrt(np.square(x, out=y) @ np.ones(3, x.dtype))
        for axis in range(3):
            np.multiply(x[:, axis], scale, out=y[:, axis])


def channel_affine(image: Array, scale: Array, bias: Array, outputs: Array) -> None:
    height, width, _ = image.shape
    scale, bias = np.tile(scale, width), np.tile(bias, width)
    for x, y in blocks(image.reshape(height, -1), outputs.reshape(height, -1)):
        np.multiply(x, scale, out=y)
        y += bias


def middle_sum(x: Array, y: Array) -> None:
    np.matmul(np.ones(x.shape[1], x.dtype), x, out=y)


def dot(a: Array, b: Array, y: Array) -> None:
    np.dot(a, b, out=y)


def argmax_rows(x: Array, y: Array) -> None:
    np.argmax(x, axis=1, out=y)


def stepped_slices(x: Array, y: Array) -> None:
    np.add(x[:, ::2], x[:, 1::2], out=y)


FORMULAS: dict[str, Callable[..., None]] = {
    "trigonometry": trigonometry,
    "bias_gelu": bias_gelu,
    "softmax": softmax,
    "residual_layer_norm": residual_layer_norm,
    "column_moments": column_moments,
    "adam": adam,
    "add_transpose": add_transpose,
    "layer_norm": layer_norm,
    "unit_vectors": unit_vectors,
    "channel_affine": channel_affine,
    "middle_sum": middle_sum,
    "softmax_columns": partial(softmax_along, 0),
    "dot": dot,
    "argmax_rows": argmax_rows,
    "stepped_slices": stepped_slices,
}


def kernels(formula: str, arrays: Sequence[Array], threads: int) -> list[Kernel]:
    if formula == "bias_gelu" and not erf:
        return []
    return [partial(FORMULAS[formula], *arrays)]
