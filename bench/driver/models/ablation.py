"""The ablation section: each model with no fusion, and then with one more transformation at a time."""

from driver import report
from driver.build import Build
from driver.chart import thread_count
from driver.models import einloom
from driver.models.problem import Problem
from driver.models.rows import ROWS
from driver.native import Harness
from driver.settings import Settings
from driver.timing import measure


def megabytes(count: int) -> str:
    return report.figure(count, 1e-6) if count else "0"


def run(build: Build, settings: Settings) -> report.Section:
    rows = [row for row in ROWS if row.ablated and settings.rows.search(row.name)]
    einloom.make(build, rows)
    harness = Harness(build, [])
    lines: list[list[str]] = []
    failures = []
    for row in rows:
        problem = Problem(row, harness, build.folder)
        cells = {name: ["" if level else row.title, name] for level, name in enumerate(einloom.LEVELS)}
        figures = {}
        for threads in settings.threads:
            levels = {name: einloom.Prepared(build, problem, threads, k) for k, name in enumerate(cells)}
            times = measure(
                problem, {name: [each] for name, each in levels.items()}, threads, settings.rounds
            )
            failures += [f"{row.name} with '{name}' differs from float64" for name in times.wrong]
            for name, line in cells.items():
                line.append(times.cell(name))
                if name not in times.wrong:
                    figures[name] = levels[name].figures()
        for name, found in figures.items():
            cells[name] += [str(found[key]) for key in ("kernels", "runs", "temporaries")]
            cells[name] += [megabytes(found[key]) for key in ("moved", "arena", "live", "workspace")]
        lines += cells.values()

    header = ["model", "transformations", *map(thread_count, settings.threads)]
    header += ["kernels", "their runs", "temporaries", "moved", "arena", "live", "workspace"]
    table = report.table(header, lines, text_columns=2)
    return report.Section(f"{report.conditions(build.compiler)}\n\n{table}", failures)
