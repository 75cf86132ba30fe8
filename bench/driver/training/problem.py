"""One row's data and the float64 results of one step, which PyTorch's own AdamW takes."""

import ctypes
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from driver.native import Array, Harness, Kernel
from driver.training import rows
from driver.training.losses import LOSSES

TOLERANCE = 1e-3
# From a state of zeros, a step would go by the signs of the gradients, which rounding may turn.
FIRST_STEP = 1000


@dataclass(frozen=True)
class Step:
    """A kernel with its own copy of what it updates."""

    run: Callable[[], object]
    # The parameters, their means, their mean squares and the loss; or else the gradient.
    results: Callable[[], Sequence[Any]]

    def __call__(self) -> None:
        self.run()


def widened(values: Array) -> torch.Tensor:
    return torch.tensor(values, dtype=torch.float64 if values.dtype == np.float32 else None)


class Problem:
    def __init__(self, row: rows.Row, harness: Harness) -> None:
        self.row, self._library = row, harness.library
        generator = np.random.default_rng(1)
        self.inputs, self.parameters = row.data(generator)
        exact = [widened(values).requires_grad_() for values in self.parameters]
        with torch.enable_grad(), sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
            loss = LOSSES[row.name](exact, *map(widened, self.inputs))
            gradients = torch.autograd.grad(loss, exact)
        self._flops = counter.get_total_flops()
        moves = 6 if row.layers else 2
        self._traffic = sum(x.nbytes for x in self.inputs) + moves * sum(x.nbytes for x in self.parameters)

        sizes = [float(g.square().mean().sqrt()) for g in gradients]
        scaled = [(max(size, 1e-3 * max(sizes)), g.shape) for size, g in zip(sizes, gradients, strict=True)]
        self.means = [generator.normal(0, size / 4, shape).astype(np.float32) for size, shape in scaled]
        self.squares = [
            (generator.uniform(1, 2, shape) * size**2).astype(np.float32) for size, shape in scaled
        ]
        results = [*self._update(exact, gradients), loss] if row.layers else gradients
        self._expected = [x.detach().numpy() for x in results]

    def _update(self, exact: list[torch.Tensor], gradients: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        optimiser = torch.optim.AdamW(exact, rows.RATE, (rows.BETA1, rows.BETA2), rows.EPSILON, rows.DECAY)
        means, squares = list(map(widened, self.means)), list(map(widened, self.squares))
        for p, g, mean, square in zip(exact, gradients, means, squares, strict=True):
            p.grad = g
            optimiser.state[p] = {
                "step": torch.tensor(float(FIRST_STEP)),
                "exp_avg": mean,
                "exp_avg_sq": square,
            }
        optimiser.step()
        return [*exact, *means, *squares]

    def copies(self, threads: int) -> list[Kernel]:
        copy = partial(self._library.bench_copy_bytes, ctypes.c_int64(self._traffic), threads)
        return [partial(copy, ctypes.c_bool(streaming)) for streaming in (False, True)]

    def burst(self, threads: int) -> tuple[Kernel, float]:
        flops = self._library.bench_flops_in_burst() * threads
        return partial(self._library.bench_multiply_and_add, threads), self._flops / flops

    def error(self, kernel: Kernel) -> float:
        """Takes a kernel's first step. Returns its worst error as a multiple of the tolerance."""
        assert isinstance(kernel, Step)
        kernel()
        errors = []
        for position, (found, expected) in enumerate(zip(kernel.results(), self._expected, strict=True)):
            if tuple(found.shape) != expected.shape:
                return math.inf
            error, size = abs(np.asarray(found) - expected), abs(expected)
            if position < 2 * len(self.row.layers):
                # A parameter is judged by its change, beyond the rounding of its value.
                error, size = error - 2**-22 * size, abs(expected - self.parameters[position])
            errors.append(np.max(error / (size + size.mean())))
        return float(np.max(errors)) / TOLERANCE
