"""The contraction rows in NumPy: OpenBLAS with `out=`. Only its products use a second thread."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from driver import openblas
from driver.native import Array, Kernel
from driver.peers import numpy_rows

VERSION = f"{np.__version__} ({' '.join((openblas.configuration() or 'no OpenBLAS').split()[:2])})"
QUERIES = 128
POINTS = 512
CHANNELS = 8


def matmul(a: Array, b: Array, c: Array) -> None:
    np.matmul(a, b, out=c)


def transposed(a: Array, b: Array, c: Array) -> None:
    matmul(a.T, b, c)


def complex_matmul(*pairs: Array) -> None:
    matmul(*(array.view(np.complex64)[..., 0] for array in pairs))


def in_columns(x: Array, weights: Array, y: Array) -> Kernel:
    """The other layout of the weights, made ahead."""
    return partial(matmul, x, np.asfortranarray(weights), y)


def linear_gelu(x: Array, weights: Array, bias: Array, y: Array) -> None:
    numpy_rows.bias_gelu(np.matmul(x, weights, out=y), bias, y)


def perceptron(x: Array, first: Array, first_bias: Array, second: Array, bias: Array, y: Array) -> None:
    hidden = x @ first
    hidden += first_bias
    np.matmul(np.maximum(hidden, 0, out=hidden), second, out=y)
    y += bias


LATER_KEYS = np.triu(np.full((QUERIES, QUERIES), -np.inf, np.float32), 1)


def attention(causal: bool, *arrays: Array) -> None:
    for q, k, v, y in zip(*(array[0] for array in arrays), strict=True):
        scaled = q / math.sqrt(q.shape[1])
        step = QUERIES if causal else 3 * QUERIES
        for first in range(0, len(q), step):
            queries, keys = slice(first, first + step), slice(first + step if causal else None)
            scores = scaled[queries] @ k[keys].T
            if causal:
                scores[:, first:] += LATER_KEYS
            scores -= scores.max(1, keepdims=True)
            np.matmul(np.exp(scores, out=scores), v[keys], out=y[queries])
            y[queries] /= scores.sum(1, keepdims=True)


def padded(planes: Array) -> Array:
    return np.pad(planes, ((0, 0), (1, 1), (1, 1)))


def convolutions(x: Array, *others: Array) -> None:
    """Each layer copies its patches into a matrix, so the next may overwrite its result."""
    *parameters, y = others
    result = y.reshape(y.shape[1], -1)
    for weights, bias in zip(parameters[::2], parameters[1::2], strict=True):
        stride = x.shape[2] // y.shape[2]
        windows = sliding_window_view(padded(x[0]), (3, 3), (1, 2))[:, ::stride, ::stride]
        patches = windows.transpose(0, 3, 4, 1, 2).reshape(-1, result.shape[1])
        np.matmul(weights.reshape(len(weights), -1), patches, out=result)
        result += bias[:, None]
        np.maximum(result, 0, out=result)
        x = y


def depthwise(x: Array, weights: Array, bias: Array, y: Array) -> None:
    for first in range(0, len(bias), CHANNELS):
        some = slice(first, first + CHANNELS)
        patches = sliding_window_view(padded(x[0, some]), (3, 3), (1, 2)).transpose(0, 3, 4, 1, 2)
        result = y[0, some].reshape(CHANNELS, 1, -1)
        np.matmul(weights[some].reshape(CHANNELS, 1, 9), patches.reshape(CHANNELS, 9, -1), out=result)
        result += bias[some, None, None]


def nearest(points: Array, centres: Array, best: Array) -> None:
    halves = np.square(centres).sum(1) / 2
    for first in range(0, len(points), POINTS):
        scores = points[first : first + POINTS] @ centres.T
        np.subtract(halves, scores, out=scores).argmin(1, out=best[first : first + POINTS])


def einsum(a: Array, b: Array, c: Array) -> None:
    """Only the small operand is rearranged, which `np.einsum` does not find."""
    matmul(b.transpose(1, 2, 0).reshape(b.shape[1], -1), a.reshape(len(a), -1, a.shape[3]), c)


FORMULAS: dict[str, Callable[..., None]] = {
    "matmul": matmul,
    "attention": partial(attention, False),
    "conv": convolutions,
    "nearest": nearest,
    "matrix_vector": matmul,
    "einsum": einsum,
    "depthwise": depthwise,
    "batched": matmul,
    "packed": matmul,
    "transposed": transposed,
    "complex": complex_matmul,
    "perceptron": perceptron,
    "causal": partial(attention, True),
}
if numpy_rows.erf:
    FORMULAS["linear_gelu"] = linear_gelu


def kernels(formula: str, arrays: Sequence[Array], threads: int) -> list[Kernel]:
    openblas.set_threads(threads)
    plain: list[Kernel] = [partial(FORMULAS[formula], *arrays)] if formula in FORMULAS else []
    return [*plain, in_columns(*arrays)] if formula == "packed" else plain
