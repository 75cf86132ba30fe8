"""Times several ways to compute one row, and makes a table with a line for each."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from driver import report
from driver.chart import thread_count
from driver.native import Array, Harness, Kernel
from driver.settings import Settings
from driver.timing import measure


@dataclass(frozen=True)
class Variants:
    row: str
    # By the name that each is registered under.
    titles: Mapping[str, str]
    # The one that ratios are taken to.
    base: str
    # Those that are not einloom's, as functions of the row's arrays and the thread count.
    peers: Mapping[str, Callable[[Sequence[Array], int], Kernel]] = field(default_factory=dict)


def run(variants: Variants, harness: Harness, settings: Settings, conditions: str) -> report.Section:
    header, failures = ["schedule"], []
    lines = {name: [title] for name, title in variants.titles.items()}
    with harness.open(next(row for row in harness.rows if row.name == variants.row)) as problem:
        for threads in settings.threads:
            contenders = {name: problem.kernels(name, threads) for name in lines}
            contenders |= {name: [make(problem.arrays, threads)] for name, make in variants.peers.items()}
            times = measure(problem, contenders, threads, settings.rounds)
            failures += [f"{variants.row} {name} differs from float64" for name in times.wrong]
            header += [thread_count(threads), f"over {variants.titles[variants.base]}"]
            for name, line in lines.items():
                line += [
                    times.cell(name),
                    report.ratio(times.seconds.get(name), times.seconds.get(variants.base)),
                ]
    return report.Section(f"{conditions}\n\n{report.table(header, lines.values(), text_columns=1)}", failures)
