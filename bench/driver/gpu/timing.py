"""Checks each row's kernels, and times them by events, in a process that a failed kernel may end."""

import importlib
import multiprocessing
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from statistics import median
from typing import Any

from driver.gpu.library import Library, Problem
from driver.native import Kernel, Row, keep_freed_memory

COPY = "copy"
# How many rows' references are computed ahead, while the device and torch.compile work.
AHEAD = 3
# A row that takes longer is taken to hang.
ROW_SECONDS = 120


@dataclass(frozen=True)
class Plan:
    library: Path
    rounds: int
    with_torch: bool
    autotune: bool


@dataclass
class Times:
    # The median time of each contender's best kernel that gave the right result, and of COPY.
    seconds: dict[str, float] = field(default_factory=dict)
    # Each kernel that did not: its contender, and what went wrong.
    faults: list[tuple[str, str]] = field(default_factory=list)
    # Why the row has no results at all.
    lost: str = ""


def fault_of(problem: Problem, kernel: Kernel, store: Callable[[Any], None] | None) -> str:
    def run() -> None:
        results = kernel()
        if results is not None and store:
            store(results)

    try:
        error = problem.error(run)
    except Exception as cause:
        return f"{type(cause).__name__}: {' '.join(str(cause).split())[:300]}"
    return "" if error <= 1 else f"off by {error:.3g} tolerances"


def measure(problem: Problem, torch_peers: Any, plan: Plan) -> Times:
    times = Times()
    python = torch_peers.Peers(problem, plan.autotune) if torch_peers else None
    entries: list[tuple[str, Kernel]] = [(COPY, partial(problem.call, "copy"))]
    for name, kernels in (problem.kernels() | (python.kernels() if python else {})).items():
        for kernel in kernels:
            if fault := fault_of(problem, kernel, python.store if python else None):
                times.faults.append((name, fault))
                # After a fault that has spoiled the device, this throws.
                problem.library.seconds(lambda: None)
            else:
                entries.append((name, kernel))

    # The first round only warms up.
    rounds = [[problem.library.seconds(kernel) for _, kernel in entries] for _ in range(plan.rounds + 1)][1:]
    for (name, _), each in zip(entries, zip(*rounds, strict=True), strict=True):
        times.seconds[name] = min(median(each), times.seconds.get(name, float("inf")))
    return times


def serve(plan: Plan, rows: Sequence[Row], results: Connection) -> None:
    # PyTorch comes first, so that the process gets the cuBLAS that it was built for.
    torch_peers = importlib.import_module("driver.gpu.torch_peers") if plan.with_torch else None
    keep_freed_memory()
    library = Library(plan.library)
    pool = ThreadPoolExecutor(AHEAD)
    samples = [pool.submit(library.sample, row) for row in rows[:AHEAD]]
    for number, row in enumerate(rows):
        sample = samples[number].result()
        samples += [pool.submit(library.sample, later) for later in rows[number + AHEAD :][:1]]
        try:
            with library.open(row, sample) as problem:
                results.send(measure(problem, torch_peers, plan))
        except Exception as cause:
            results.send(Times(lost=f"{type(cause).__name__}: {cause}"))
            raise


def receive(results: Connection) -> Times:
    try:
        return results.recv() if results.poll(ROW_SECONDS) else Times(lost=f"it took over {ROW_SECONDS} s")
    except EOFError:
        return Times(lost="its process died")


def measure_all(plan: Plan, rows: Sequence[Row]) -> Iterator[tuple[Row, Times]]:
    """After a row is lost, the rest get a new process, and so a fresh device context."""
    context, left, start = multiprocessing.get_context("spawn"), list(rows), time.monotonic()
    while left:
        results, sender = context.Pipe(duplex=False)
        worker = context.Process(target=serve, args=(plan, left, sender))
        worker.start()
        sender.close()
        try:
            while left:
                row, times = left.pop(0), receive(results)
                print(f"{time.monotonic() - start:4.0f} s  {row.name}: {times}", file=sys.stderr, flush=True)
                yield row, times
                if times.lost:
                    break
        finally:
            worker.kill()
            worker.join()
