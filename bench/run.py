#!/usr/bin/env python3
"""Builds and runs the benchmarks. A section that ran whole is written to its page in docs/."""

import argparse
import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from driver import (
    attention_memory,
    chart,
    compile_time,
    contractions,
    files,
    half,
    int8,
    ladder,
    loops,
    memory_bound,
    models,
    overview,
    passes,
    printed_tables,
    programs,
    ranks,
    report,
    small,
    sorting,
    stencils,
    sweep,
    time_blocking,
    training,
    tuning,
)
from driver.build import CHECKOUT, Build
from driver.settings import PEER_NAMES, Settings

SECTIONS: dict[str, Callable[[Build, Settings], report.Section]] = {
    "memory_bound": memory_bound.run,
    "half": half.run,
    "passes": passes.run,
    "stencils": stencils.run,
    "time_blocking": time_blocking.run,
    "loops": loops.run,
    "contractions": contractions.run,
    "attention_memory": attention_memory.run,
    "ladder": ladder.run,
    "models": partial(models.run, "comparison"),
    "ablation": partial(models.run, "ablation"),
    "training": training.run,
    "int8": int8.run,
    "tuning": tuning.run_gains,
    "tuning_at_random": tuning.run_against_random,
    "ranks": ranks.run_times,
    "messages": ranks.run_counts,
    "programs": programs.run,
    "sorting": sorting.run,
    "files": files.run,
    "small": small.run,
    "sweep": sweep.run,
    "compile_time": compile_time.run,
    "converted": printed_tables.converted,
    "accuracy": printed_tables.accuracy,
    "node_tests": printed_tables.node_tests,
    "cost_model": printed_tables.cost_model,
}
CHARTS = {
    "memory_bound": "benchmarks.svg",
    "stencils": "stencils.svg",
    "contractions": "contractions.svg",
    "models": "models.svg",
    "sweep": "sweep.svg",
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--rows", type=re.compile, help="a regular expression for the names of rows")
    parser.add_argument("--peers", nargs="+", choices=PEER_NAMES)
    parser.add_argument("--threads", nargs="+", type=int, choices=(1, 2))
    parser.add_argument("--compilers", nargs="+", choices=compile_time.COMPILERS)
    parser.add_argument("--rounds", type=int, default=Settings.rounds)
    parser.add_argument("--build", type=Path, default=CHECKOUT / "build" / "bench", help="the build folder")
    parser.add_argument("--no-build", action="store_true", help="use the C++ kernels as they were last built")
    parser.add_argument("--jobs", type=int, default=2, help="how many compilers build at once")
    parser.add_argument("--docs", type=Path, default=CHECKOUT / "docs", help="the folder of benchmarks.md")
    parser.add_argument("--no-write", action="store_true", help="only print the tables")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    filters = {name: getattr(arguments, name) for name in ("rows", "peers", "threads", "compilers")}
    filters = {name: value for name, value in filters.items() if value}
    settings = Settings(rounds=arguments.rounds, **filters)
    build = Build(arguments.build.resolve(), arguments.jobs, skip=arguments.no_build)

    failures: list[str] = []
    for name in arguments.sections:
        section = SECTIONS[name](build, settings)
        print(f"\n## {name}\n\n{section.text}\n", flush=True)
        failures += section.failures
        if not (filters or arguments.no_write or section.failures):
            report.replace_section(arguments.docs / section.page, name, section.text)
            if name in CHARTS:
                drawing = section.drawing or chart.draw(section.ratios)
                report.write_atomically(arguments.docs / CHARTS[name], drawing)
            if name in overview.SECTIONS:
                page = (arguments.docs / "benchmarks.md").read_text(encoding="utf-8")
                report.write_atomically(arguments.docs / "overview.svg", overview.draw(page))

    for failure in failures:
        print(f"FAILED: {failure}", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
