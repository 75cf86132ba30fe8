"""The time-blocking section: eight heat steps as one fused function, as eight assignments, and in Halide."""

from driver import peers, report
from driver.build import Build
from driver.native import Harness, keep_freed_memory
from driver.settings import Settings
from driver.timing import COPY, measure

OWN = ("fused", "single")


def run(build: Build, settings: Settings) -> report.Section:
    keep_freed_memory()
    harness = Harness(build, ["time_blocking"])
    asked = [name for name in ("einloom", "halide") if name in settings.peers]
    python = peers.load([name for name in asked if name != "einloom"], "stencils")
    lines, failures = [], []
    for row in harness.select(["time_blocking"], settings.rows):
        with harness.open(row) as problem:
            for threads in settings.threads:
                contenders = {name: problem.kernels(name, threads) for name in OWN}
                for name, peer in python.items():
                    contenders[name] = peer.kernels(row.name, problem.arrays, threads)
                times = measure(problem, contenders, threads, settings.rounds)
                failures += [f"{row.name} {name} differs from float64" for name in OWN if name in times.wrong]
                ratio = report.ratio(times.seconds.get("fused"), times.seconds.get("single"))
                figures = [times.cell(name) for name in (*OWN, "halide", COPY)]
                lines.append([row.title, row.size, str(threads), ratio, *figures])

    header = ["row", "size", "threads", "fused / single", "fused", "single steps", "Halide", "copy limit"]
    versions = build.versions | {name: peer.VERSION for name, peer in python.items()}
    table = report.table(header, lines, text_columns=2)
    return report.Section(f"{report.conditions(build.compiler, asked, versions)}\n\n{table}", failures)
