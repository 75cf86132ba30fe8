"""Times rows in einloom, in every peer, and at their limit, and makes their tables."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from driver import peers, report
from driver.build import Build
from driver.chart import thread_count
from driver.native import Harness, Row, Titled, keep_freed_memory
from driver.settings import EVERY_ROW, NATIVE_PEERS, PEER_NAMES, Settings
from driver.timing import COPY, PEAK, Times, measure

Results = list[tuple[Row, Times]]


@dataclass(frozen=True)
class Subject:
    # The end of the names of its modules in peers/, and the start of those of its files in kernels/.
    modules: str
    files: str
    # The groups of the rows that head the table, and of the others.
    groups: tuple[str, str]
    peers: Sequence[str]
    # The headings of the limit and, if it is wanted, of the share of it that einloom reaches.
    limit: str = "copy limit"
    share: str | None = None
    # The CMake variable, if any, that restricts einloom's build to the rows asked for.
    rows_variable: str | None = None
    # Paragraphs to follow the tables, from the results by thread count.
    summary: Callable[[Mapping[int, Results]], list[str]] | None = None


def fastest_peer(times: Times) -> str | None:
    rivals = [name for name in times.seconds if name not in ("einloom", COPY, PEAK)]
    return min(rivals, key=times.seconds.__getitem__, default=None)


def ratios(results: Results, groups: Sequence[str]) -> dict[str, float]:
    return {
        row.title: times.seconds["einloom"] / times.seconds[fastest]
        for row, times in results
        if row.group in groups and "einloom" in times.seconds and (fastest := fastest_peer(times))
    }


def cells(row: Titled, times: Times, names: Sequence[str], share: bool) -> list[str]:
    fastest = fastest_peer(times)

    def time_of(name: str) -> str:
        return f"**{times.cell(name)}**" if name == fastest else times.cell(name)

    ratio = report.ratio(times.seconds.get("einloom"), times.seconds[fastest] if fastest else None)
    line = [row.title, row.size, ratio, *map(time_of, names), report.figure(times.limit, 1e3)]
    if share:
        own = times.seconds.get("einloom")
        line.append(f"{times.limit / own:.0%}" if own else report.NO_VALUE)
    return line


def describe(subject: Subject, results: Results, names: Sequence[str], threads: int) -> str:
    header = ["row", "size", "ratio", *(PEER_NAMES[name] for name in names), subject.limit]
    header += [subject.share] if subject.share else []
    lines = [cells(row, times, names, bool(subject.share)) for row, times in results]
    parts = [f"### {thread_count(threads)}", report.table(header, lines, text_columns=2)]
    for label, group in zip(("first", "other"), subject.groups, strict=True):
        if values := ratios(results, [group]).values():
            mean, worst = geometric_mean(values), max(values)
            parts.append(f"The {label} {len(values)} rows: geometric mean {mean:.2f}, worst {worst:.2f}.")
    return "\n\n".join(parts)


def restrict_build(subject: Subject, build: Build, settings: Settings) -> None:
    rows = [] if settings.rows == EVERY_ROW else Harness(build, []).select(subject.groups, settings.rows)
    if rows or settings.rows == EVERY_ROW:
        build.configure(f"-D{subject.rows_variable}={','.join(row.name for row in rows)}")


def run(subject: Subject, build: Build, settings: Settings) -> report.Section:
    if subject.rows_variable:
        restrict_build(subject, build, settings)
    keep_freed_memory()
    os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", str(build.folder / "torch_compile_cache"))
    asked = [name for name in subject.peers if name in settings.peers]
    native = [name for name in asked if name in build.versions]
    harness = Harness(build, [subject.files + name for name in native])
    python = peers.load([name for name in asked if name not in NATIVE_PEERS], subject.modules)
    versions = build.versions | {name: peer.VERSION for name, peer in python.items()}

    results: dict[int, Results] = {threads: [] for threads in settings.threads}
    failures = []
    for row in harness.select(subject.groups, settings.rows):
        with harness.open(row) as problem:
            for threads in settings.threads:
                contenders = {name: problem.kernels(name, threads) for name in native}
                for name, peer in python.items():
                    contenders[name] = peer.kernels(peers.formula(row.name), problem.arrays, threads)
                times = measure(problem, contenders, threads, settings.rounds)
                results[threads].append((row, times))
                if "einloom" in native and "einloom" not in times.seconds:
                    cause = "differs from float64" if contenders["einloom"] else "has not been built"
                    failures.append(f"{row.name} on {thread_count(threads)} {cause}")

    parts = [report.conditions(build.compiler, asked, versions)]
    present = [name for name in asked if name in versions]
    parts += [describe(subject, rows, present, threads) for threads, rows in results.items()]
    parts += subject.summary(results) if subject.summary else []
    chart = {threads: series for threads, rows in results.items() if (series := ratios(rows, subject.groups))}
    return report.Section("\n\n".join(parts), failures, chart)
