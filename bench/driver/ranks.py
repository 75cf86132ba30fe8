"""The sections on sharded tensors: their speed beside MPI by hand, their messages, and a model of scaling."""

import json
import math
import os
import subprocess
from collections.abc import Mapping, Sequence

from driver import report
from driver.build import Build
from driver.settings import Settings

NAMES = {
    "heat": "heat, one step",
    "heat_pass": "heat, four steps",
    "conjugate_gradient": "conjugate gradient",
}
TIMED = [
    ("heat", (256, 256, 256)),
    ("heat", (128, 128, 128)),
    ("heat", (96, 96, 96)),
    ("heat_pass", (256, 256, 256)),
    ("heat_pass", (96, 96, 96)),
    ("conjugate_gradient", (4096, 4096)),
    ("conjugate_gradient", (2048, 2048)),
    ("conjugate_gradient", (1024, 1024)),
    ("conjugate_gradient", (512, 512)),
]
BLOCKS = {"heat": (128, 128, 256), "heat_pass": (128, 128, 256), "conjugate_gradient": (1024, 1024)}
COUNTED_RANKS = (1, 2, 4, 9, 16)
MODELLED_RANKS = (16, 256, 4096)
# The model's network, in microseconds.
LATENCY, BYTES_PER_MICROSECOND = 2, 10_000
NO_MPI = report.Section("There is no MPI.", ["the benchmarks of sharded tensors need MPI"])
Figures = Mapping[str, float]


def launch(build: Build, ranks: int, verb: str, rounds: int, problem: str, shape: Sequence[int]) -> Figures:
    # Open MPI must be told that it may run as root, and on too few cores.
    settings = (
        "OMPI_ALLOW_RUN_AS_ROOT",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM",
        "OMPI_MCA_rmaps_base_oversubscribe",
    )
    command = [build.mpiexec, "-n", ranks, build.programs / "ranks", verb, rounds, problem, *shape]
    environment = {**os.environ, **dict.fromkeys(settings, "1")}
    printed = subprocess.run(
        list(map(str, command)), env=environment, stdout=subprocess.PIPE, check=True
    ).stdout
    figures: Figures = json.loads(printed)
    return figures


def run_times(build: Build, settings: Settings) -> report.Section:
    if not build.mpiexec:
        return NO_MPI
    build.make("ranks")
    lines, failures = [], []
    for problem, shape in TIMED:
        if not settings.rows.search(problem):
            continue
        one, two = (launch(build, ranks, "time", settings.rounds, problem, shape) for ranks in (1, 2))
        if "differs" in one or "differs" in two:
            failures.append(f"the forms of {problem} give different values")
            continue
        cells = [report.ratio(one["sharded"], one["plain"]), report.figure(one["sharded"], 1e-3)]
        cells += [report.ratio(two["sharded"], two[peer]) for peer in ("loops", "kernels")]
        lines.append(
            [NAMES[problem], " x ".join(map(str, shape)), *cells, report.figure(two["sharded"], 1e-3)]
        )
    header = ["problem", "size", "1 rank / plain", "time", "2 ranks / loops", "/ kernels", "time"]
    table = report.table(header, lines, text_columns=2)
    return report.Section(f"{report.conditions(build.compiler)}\n\n{table}", failures)


def efficiency(alone: Figures, busiest: Figures, ranks: int, strong: bool) -> float:
    share = COUNTED_RANKS[-1] / ranks if strong else 1
    work = alone["time"] * share
    delays = busiest["messages"] + busiest["reductions"] * math.log2(ranks)
    return work / (work + delays * LATENCY + busiest["bytes"] * math.sqrt(share) / BYTES_PER_MICROSECOND)


def run_counts(build: Build, settings: Settings) -> report.Section:
    if not build.mpiexec:
        return NO_MPI
    build.make("ranks")
    counted, modelled = [], []
    for problem, block in BLOCKS.items():
        if not settings.rows.search(problem):
            continue
        found = [launch(build, ranks, "count", settings.rounds, problem, block) for ranks in COUNTED_RANKS]
        for key, name in (("messages", "messages"), ("bytes", "bytes"), ("reductions", "all-reduces")):
            if found[-1][key]:
                counted.append([NAMES[problem], name, *(f"{each[key]:,}" for each in found[1:])])
        shares = (
            efficiency(found[0], found[-1], n, strong) for strong in (False, True) for n in MODELLED_RANKS
        )
        modelled.append(
            [NAMES[problem], report.figure(found[0]["time"], 1e-3), *(f"{x:.0%}" for x in shares)]
        )
    counts = report.table(
        ["problem", "sends", *(f"{n} ranks" for n in COUNTED_RANKS[1:])], counted, text_columns=2
    )
    cases = [f"{kind}, {n:,}" for kind in ("weak", "strong") for n in MODELLED_RANKS]
    model = report.table(["modelled efficiency", "measured ms on one rank", *cases], modelled, text_columns=1)
    return report.Section(f"{report.conditions(build.compiler)}\n\n{counts}\n\n{model}", [])
