"""Checks kernels, then times them in interleaved rounds."""

import math
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from driver import report
from driver.native import Kernel, Problem

# A turn is several calls, since the first finds the caches and threads as another peer left them.
TURN_SECONDS = 0.02
TURN_CALLS = 2
# After these rounds a kernel is dropped if its contender has one twice as fast, or if a call takes very long.
TRIAL_ROUNDS = 3
LONG_SECONDS = 0.5
COPY = "copy"


@dataclass(frozen=True)
class Times:
    # The least time of each contender that gave the right result, and of COPY.
    seconds: dict[str, float]
    # The contenders none of whose kernels did.
    wrong: list[str]

    def cell(self, name: str) -> str:
        """A contender's time in milliseconds, for a table."""
        return "wrong" if name in self.wrong else report.figure(self.seconds.get(name), 1e3)


def least_time_in_turn(kernel: Kernel) -> float:
    times: list[float] = []
    deadline = time.perf_counter() + TURN_SECONDS
    while len(times) < TURN_CALLS or time.perf_counter() < deadline:
        start = time.perf_counter()
        kernel()
        times.append(time.perf_counter() - start)
    return min(times)


def measure(
    problem: Problem, contenders: Mapping[str, Sequence[Kernel]], threads: int, rounds: int, pause: float = 0
) -> Times:
    """`pause` is the wait before each turn, for a contender whose threads spin long after its own."""
    entries = [(COPY, kernel) for kernel in problem.copies(threads)]
    for name, kernels in contenders.items():
        for kernel in kernels:
            error = problem.error(kernel)
            if error <= 1:
                entries.append((name, kernel))
            else:
                print(f"{problem.row.name}: {name} is off by {error:.3g} tolerances", file=sys.stderr)

    seconds: dict[str, float] = {}
    least = [math.inf] * len(entries)
    for number in range(rounds):
        for position, (name, kernel) in enumerate(entries):
            if number >= TRIAL_ROUNDS and least[position] > min(2 * seconds[name], LONG_SECONDS):
                continue
            time.sleep(pause)
            least[position] = min(least[position], least_time_in_turn(kernel))
            seconds[name] = min(seconds.get(name, math.inf), least[position])

    each: dict[str, list[str]] = {name: [] for name in seconds}
    for (name, _), value in zip(entries, least, strict=True):
        each[name].append(f"{value * 1e3:.3g}")
    progress = ", ".join(f"{name} {' '.join(values)}" for name, values in each.items())
    print(f"{problem.row.name} on {threads}, ms: {progress}", file=sys.stderr)
    return Times(seconds, [name for name, kernels in contenders.items() if kernels and name not in seconds])
