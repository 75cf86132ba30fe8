"""Checks kernels, then times them in interleaved rounds."""

import math
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from driver.native import Kernel, Problem

# A turn is several calls, since the first finds the caches and threads as another peer left them.
TURN_SECONDS = 0.02
TURN_CALLS = 2
COPY = "copy"


@dataclass(frozen=True)
class Times:
    # The least time of each contender that gave the right result, and of COPY.
    seconds: dict[str, float]
    # The contenders none of whose kernels did.
    wrong: list[str]


def least_time_in_turn(kernel: Kernel) -> float:
    times: list[float] = []
    deadline = time.perf_counter() + TURN_SECONDS
    while len(times) < TURN_CALLS or time.perf_counter() < deadline:
        start = time.perf_counter()
        kernel()
        times.append(time.perf_counter() - start)
    return min(times)


def measure(problem: Problem, contenders: Mapping[str, Sequence[Kernel]], threads: int, rounds: int) -> Times:
    entries = [(COPY, kernel) for kernel in problem.copies(threads)]
    for name, kernels in contenders.items():
        for kernel in kernels:
            error = problem.error(kernel)
            if error <= 1:
                entries.append((name, kernel))
            else:
                print(f"{problem.row.name}: {name} is off by {error:.3g} tolerances", file=sys.stderr)

    seconds: dict[str, float] = {}
    for _ in range(rounds):
        for name, kernel in entries:
            seconds[name] = min(seconds.get(name, math.inf), least_time_in_turn(kernel))

    progress = ", ".join(f"{name} {value * 1e3:.3g}" for name, value in seconds.items())
    print(f"{problem.row.name} on {threads}, ms: {progress}", file=sys.stderr)
    return Times(seconds, [name for name, kernels in contenders.items() if kernels and name not in seconds])
