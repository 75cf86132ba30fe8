"""The section on 16-bit floats: each row in bfloat16 and float16, beside einloom's own float and PyTorch."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass

from driver import peers, report
from driver.build import Build
from driver.chart import thread_count
from driver.native import Harness, Kernel, Problem, Row, keep_freed_memory
from driver.settings import Settings
from driver.timing import Times, measure

WIDE = "float32"
HALVES = ("bfloat16", "float16")
HEADER = ["row", "size", "`float`", "`bfloat16`", "ratio", "`float16`", "ratio"]
HEADER += [f"PyTorch `{half}`" for half in HALVES]


@dataclass(frozen=True)
class InEachType:
    """The problems of one formula as one, so that their rounds are interleaved."""

    row: Row
    owners: Mapping[Kernel, Problem]

    def copies(self, threads: int) -> list[Kernel]:
        return []

    def burst(self, threads: int) -> tuple[Kernel, float]:
        return lambda: None, 0

    def error(self, kernel: Kernel) -> float:
        return self.owners[kernel].error(kernel)


def cells(row: Row, times: Times) -> list[str]:
    line = [row.title, row.size, times.cell(WIDE)]
    for half in HALVES:
        line += [times.cell(half), report.ratio(times.seconds.get(half), times.seconds.get(WIDE))]
    return line + [times.cell(f"torch {half}") for half in HALVES]


def run(build: Build, settings: Settings) -> report.Section:
    keep_freed_memory()
    harness = Harness(build, ["half"])
    asked = [name for name in ("einloom", "torch") if name in settings.peers]
    python = peers.load([name for name in asked if name != "einloom"], "half")
    by_name = {row.name: row for row in harness.rows}
    lines: dict[int, list[list[str]]] = {threads: [] for threads in settings.threads}
    failures = []
    for row in harness.select(["half_listed", "half_own"], settings.rows):
        formula, _, own_type = row.name.rpartition("_")
        if own_type != WIDE:
            continue
        with ExitStack() as stack:
            problems = {
                own: stack.enter_context(harness.open(by_name[f"{formula}_{own}"])) for own in (WIDE, *HALVES)
            }
            for threads in settings.threads:
                contenders = {own: problem.kernels("einloom", threads) for own, problem in problems.items()}
                for name, peer in python.items():
                    contenders |= {
                        f"{name} {own}": peer.kernels(formula, problems[own].arrays, threads)
                        for own in HALVES
                    }
                owners = {
                    kernel: problems[name.split()[-1]]
                    for name, kernels in contenders.items()
                    for kernel in kernels
                }
                times = measure(InEachType(row, owners), contenders, threads, settings.rounds)
                failures += [
                    f"{formula} in {own} differs from float64" for own in problems if own in times.wrong
                ]
                lines[threads].append(cells(row, times))

    versions = build.versions | {name: peer.VERSION for name, peer in python.items()}
    parts = [report.conditions(build.compiler, asked, versions)]
    for threads, rows in lines.items():
        parts += [f"### {thread_count(threads)}", report.table(HEADER, rows, text_columns=2)]
    return report.Section("\n\n".join(parts), failures)
