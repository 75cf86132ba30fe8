"""Checks kernels, then times them in interleaved rounds."""

import math
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from driver import report
from driver.native import Kernel, Titled

# A turn is several calls, since the first finds the caches and threads as another peer left them.
TURN_SECONDS = 0.02
TURN_CALLS = 2
# That is lost in a call as long as this.
SINGLE_CALL_SECONDS = 0.2
# After these rounds a kernel is dropped if its contender has one twice as fast, or if a call takes very long.
TRIAL_ROUNDS = 3
LONG_SECONDS = 0.5
COPY = "copy"
PEAK = "peak"
# The longest wait for idle threads to stop spinning.
SPIN_SECONDS = 0.25


class Problem(Protocol):
    """See `native.Problem`."""

    @property
    def row(self) -> Titled: ...
    def copies(self, threads: int) -> list[Kernel]: ...
    def burst(self, threads: int) -> tuple[Kernel, float]: ...
    def error(self, kernel: Kernel) -> float: ...


@dataclass(frozen=True)
class Times:
    # The least time of each contender that gave the right result, of COPY, and of PEAK if there are flops.
    seconds: dict[str, float]
    # The contenders none of whose kernels did.
    wrong: list[str]

    @property
    def limit(self) -> float:
        """The time of the row's bytes at the copy's bandwidth, or of its flops at the peak if longer."""
        return max(self.seconds[COPY], self.seconds.get(PEAK, 0))

    def cell(self, name: str) -> str:
        """A contender's time in milliseconds, for a table."""
        return "wrong" if name in self.wrong else report.figure(self.seconds.get(name), 1e3)


def running_threads() -> int:
    count = 0
    for thread in Path("/proc/self/task").glob("*/stat"):
        with suppress(OSError):
            count += thread.read_text().rpartition(") ")[2].startswith("R")
    return count


def wait_for_other_threads() -> None:
    """The idle threads of a pool spin for a while, and would take a core from the next contender."""
    deadline = time.perf_counter() + SPIN_SECONDS
    while running_threads() > 1 and time.perf_counter() < deadline:
        pass


def least_time_in_turn(kernel: Kernel) -> float:
    times: list[float] = []
    deadline = time.perf_counter() + TURN_SECONDS
    while len(times) < TURN_CALLS or time.perf_counter() < deadline:
        start = time.perf_counter()
        kernel()
        times.append(time.perf_counter() - start)
        if times[-1] > SINGLE_CALL_SECONDS:
            break
    return min(times)


def measure(problem: Problem, contenders: Mapping[str, Sequence[Kernel]], threads: int, rounds: int) -> Times:
    entries = [(COPY, kernel) for kernel in problem.copies(threads)]
    burst, bursts = problem.burst(threads)
    entries += [(PEAK, burst)] if bursts else []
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
            wait_for_other_threads()
            calls = bursts if name == PEAK else 1
            least[position] = min(least[position], calls * least_time_in_turn(kernel))
            seconds[name] = min(seconds.get(name, math.inf), least[position])

    each: dict[str, list[str]] = {name: [] for name in seconds}
    for (name, _), value in zip(entries, least, strict=True):
        each[name].append(f"{value * 1e3:.3g}")
    progress = ", ".join(f"{name} {' '.join(values)}" for name, values in each.items())
    print(f"{problem.row.name} on {threads}, ms: {progress}", file=sys.stderr)
    return Times(seconds, [name for name, kernels in contenders.items() if kernels and name not in seconds])
