"""The passes section: einloom on one thread, with each pass on and off."""

from driver import report
from driver.build import Build
from driver.native import Harness
from driver.settings import Settings
from driver.timing import measure


def run(build: Build, settings: Settings) -> report.Section:
    harness = Harness(build, ["passes"])
    lines, failures = [], []
    for row in harness.select(["passes"], settings.rows):
        with harness.open(row) as problem:
            contenders = {name: problem.kernels(name, 1) for name in ("on", "off")}
            measured = measure(problem, contenders, 1, settings.rounds)
        seconds = measured.seconds
        failures += [f"{row.name} {name} differs from float64" for name in contenders if name not in seconds]
        times = [report.figure(time, 1e6) for time in (seconds.get("on"), seconds.get("off"), measured.limit)]
        lines.append(
            [f"`{row.name}`", row.title, report.ratio(seconds.get("off"), seconds.get("on")), *times]
        )

    table = report.table(["pass", "formula", "off / on", "on", "off", "limit"], lines, text_columns=2)
    return report.Section(f"{report.conditions(build.compiler)}\n\n{table}", failures)
