"""The memory-bound section: einloom beside every peer, and beside a copy of as many bytes."""

import os
from collections.abc import Sequence
from statistics import geometric_mean

from driver import peers, report
from driver.build import Build
from driver.chart import thread_count
from driver.native import Harness, Row, keep_freed_memory
from driver.settings import NATIVE_PEERS, PEER_NAMES, Settings
from driver.timing import COPY, Times, measure

Results = list[tuple[Row, Times]]


def fastest_peer(times: Times) -> str | None:
    rivals = [name for name in times.seconds if name not in ("einloom", COPY)]
    return min(rivals, key=times.seconds.__getitem__, default=None)


def ratios(results: Results, groups: Sequence[str] = ("listed", "own")) -> dict[str, float]:
    return {
        row.title: times.seconds["einloom"] / times.seconds[fastest]
        for row, times in results
        if row.group in groups and "einloom" in times.seconds and (fastest := fastest_peer(times))
    }


def cells(row: Row, times: Times, names: Sequence[str]) -> list[str]:
    fastest = fastest_peer(times)

    def time_of(name: str) -> str:
        text = "wrong" if name in times.wrong else report.figure(times.seconds.get(name), 1e3)
        return f"**{text}**" if name == fastest else text

    ratio = report.ratio(times.seconds.get("einloom"), times.seconds[fastest] if fastest else None)
    return [row.title, row.size, ratio, *map(time_of, names), time_of(COPY)]


def describe(results: Results, names: Sequence[str], threads: int) -> str:
    header = ["row", "size", "ratio", *(PEER_NAMES[name] for name in names), "copy limit"]
    lines = [cells(row, times, names) for row, times in results]
    parts = [f"### {thread_count(threads)}", report.table(header, lines, text_columns=2)]
    for label, groups in (("first", ["listed"]), ("other", ["own"])):
        if values := ratios(results, groups).values():
            mean, worst = geometric_mean(values), max(values)
            parts.append(f"The {label} {len(values)} rows: geometric mean {mean:.2f}, worst {worst:.2f}.")
    return "\n\n".join(parts)


def run(build: Build, settings: Settings) -> report.Section:
    keep_freed_memory()
    os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", str(build.folder / "torch_compile_cache"))
    native = [name for name in settings.peers if name in build.versions]
    harness = Harness(build, native)
    python = peers.load([name for name in settings.peers if name not in NATIVE_PEERS])
    versions = build.versions | {name: peer.VERSION for name, peer in python.items()}

    results: dict[int, Results] = {threads: [] for threads in settings.threads}
    failures = []
    for row in harness.rows:
        if row.group == "passes" or not settings.rows.search(row.name):
            continue
        with harness.open(row) as problem:
            for threads in settings.threads:
                contenders = {name: problem.kernels(name, threads) for name in native}
                for name, peer in python.items():
                    contenders[name] = peer.kernels(peers.formula(row.name), problem.arrays, threads)
                times = measure(problem, contenders, threads, settings.rounds)
                results[threads].append((row, times))
                if "einloom" in native and "einloom" not in times.seconds:
                    failures.append(f"{row.name} on {thread_count(threads)} differs from float64")

    parts = [report.conditions(build.compiler, settings.peers, versions)]
    parts += [describe(rows, [*native, *python], threads) for threads, rows in results.items()]
    chart = {threads: series for threads, rows in results.items() if (series := ratios(rows))}
    return report.Section("\n\n".join(parts), failures, chart)
