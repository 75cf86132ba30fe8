"""Checks a kernel's variants against NumPy, and times them in interleaved rounds."""

import math
from collections.abc import Mapping

import numpy as np

from driver.native import Kernel, aligned
from driver.timing import least_time_in_turn, wait_for_other_threads
from driver.tuning.problems import Problem
from driver.tuning.references import REFERENCES

# Of the largest element of each result.
TOLERANCE = 2e-5


class Trial:
    def __init__(self, problem: Problem) -> None:
        self.inputs = [aligned(each) for each in problem.operands()]
        self.wanted = REFERENCES[problem.name](*(each.astype(np.float64) for each in self.inputs))
        self.outputs = [aligned(np.zeros(each.shape, np.float32)) for each in self.wanted]

    def is_right(self, kernel: Kernel) -> bool:
        for each in self.outputs:
            each.fill(np.nan)
        kernel()
        pairs = zip(self.outputs, self.wanted, strict=True)
        return all(np.abs(a - b).max() <= TOLERANCE * np.abs(b).max() for a, b in pairs)

    def times(self, kernels: Mapping[str, Kernel], rounds: int) -> dict[str, float]:
        """The least seconds of each that is right."""
        least = {name: math.inf for name, kernel in kernels.items() if self.is_right(kernel)}
        for _ in range(rounds):
            for name, so_far in least.items():
                wait_for_other_threads()
                least[name] = min(so_far, least_time_in_turn(kernels[name]))
        return least
