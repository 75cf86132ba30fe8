"""The training section. Its float64 results come from PyTorch, so it does not run without it."""

import importlib.util
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from statistics import geometric_mean

from driver import report
from driver.build import Build
from driver.chart import thread_count
from driver.comparison import cells, fastest_peer
from driver.settings import PEER_NAMES, Settings
from driver.timing import Times
from driver.training.rows import ROWS, Row

CONTENDERS = ("einloom", "torch_compile", "jax")
Timed = tuple[list[tuple[Row, Times]], dict[str, str]]


def time_rows(build: Build, rows: list[Row], asked: list[str], threads: int, rounds: int) -> Timed:
    timed: Timed = importlib.import_module("driver.training.comparison").run(
        build, rows, asked, threads, rounds
    )
    return timed


def on_cores(build: Build, rows: list[Row], asked: list[str], threads: int, rounds: int) -> Timed:
    """Times in a new process that has only `threads` cores, as JAX takes a thread for each core it has."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[-threads:])
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            return pool.submit(time_rows, build, rows, asked, threads, rounds).result()
    finally:
        os.sched_setaffinity(0, cores)


def run(build: Build, settings: Settings) -> report.Section:
    if importlib.util.find_spec("torch") is None:
        return report.Section("Not measured, as the Python package torch is **missing**.", [])
    os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", str(build.folder / "torch_compile_cache"))
    rows = [row for row in ROWS if settings.rows.search(row.name)]
    asked = [name for name in CONTENDERS if name in settings.peers]
    build.make("bench_harness", *(f"bench_training_{row.name}" for row in rows if "einloom" in asked))

    parts, failures, versions = [], [], build.versions
    for threads in settings.threads:
        timed, found = on_cores(build, rows, asked, threads, settings.rounds)
        versions = versions | found
        present = [name for name in asked if name in versions]
        header = ["row", "input", "ratio", *(PEER_NAMES[name] for name in present), "limit", "share of limit"]
        lines = [cells(row, times, present, share=True) for row, times in timed]
        parts += [f"### {thread_count(threads)}", report.table(header, lines, text_columns=2)]
        if ratios := [
            times.seconds["einloom"] / times.seconds[fastest]
            for _, times in timed
            if "einloom" in times.seconds and (fastest := fastest_peer(times))
        ]:
            parts.append(f"Geometric mean {geometric_mean(ratios):.2f}, worst {max(ratios):.2f}.")
        failures += [
            f"{row.name} on {thread_count(threads)} differs from float64"
            for row, times in timed
            if "einloom" in times.wrong
        ]
    return report.Section("\n\n".join([report.conditions(build.compiler, asked, versions), *parts]), failures)
