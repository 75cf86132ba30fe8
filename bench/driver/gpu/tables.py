"""The tables of the GPU's times, and the verdict on its three targets."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from driver import report
from driver.gpu.library import WITH_CUBLAS
from driver.gpu.timing import COPY, Times
from driver.native import Row

Results = Sequence[tuple[Row, Times]]

GROUPS = {
    "memory_bound": "Memory-bound",
    "layouts": "Memory-bound, in other layouts",
    "stencils": "Stencils",
    "contractions": "Contractions",
    "halves": "Contractions in `float16`",
    "ladder": "The matrix-product ladder",
}
PEERS = {
    "thrust": "Thrust",
    "cublas": "cuBLAS",
    "torch": "PyTorch",
    "torch_compile": "torch.compile",
    COPY: "copy",
}


@dataclass(frozen=True)
class Target:
    text: str
    applies: Callable[[Row], bool]
    against: str
    # The most that einloom's time may be over that one's.
    most: float
    # The best of these counts.
    ours: Sequence[str] = ("einloom", WITH_CUBLAS)


TARGETS = (
    Target("memory-bound rows at 90% of a copy", lambda row: row.group == "memory_bound", COPY, 1 / 0.9),
    Target(
        "fused rows at or below torch.compile's time",
        lambda row: (
            row.group in ("memory_bound", "stencils")
            or row.name.removesuffix("_half") in ("linear_gelu", "conv", "nearest", "depthwise")
        ),
        "torch_compile",
        1,
    ),
    Target(
        "einloom's own 16-bit product within 1.3 times cuBLAS",
        lambda row: row.name == "matmul_half",
        "cublas",
        1.3,
        ours=["einloom"],
    ),
)


def is_own(name: str) -> bool:
    return name not in PEERS


def time_cell(times: Times, name: str) -> str:
    if name not in times.seconds and (times.lost or name in dict(times.faults)):
        return "failed"
    return report.figure(times.seconds.get(name), 1e3)


def group_table(results: Results) -> str:
    seen = dict.fromkeys(name for _, times in results for name in (*times.seconds, *dict(times.faults)))
    names = [*filter(is_own, seen), *(name for name in PEERS if name in seen)]
    has_flops = results[0][0].flops != 0

    def cells(row: Row, times: Times) -> list[str]:
        own = min((value for name, value in times.seconds.items() if is_own(name)), default=None)
        rivals = [value for name, value in times.seconds.items() if not is_own(name) and name != COPY]
        rate = (row.flops / 1e12 if has_flops else row.traffic / 1e9) / own if own else None
        ratio = report.ratio(own, min(rivals, default=None))
        return [row.title, row.size, ratio, *(time_cell(times, name) for name in names), report.figure(rate)]

    rate = "einloom's Tflop/s" if has_flops else "einloom's GB/s"
    header = ["row", "size", "ratio", *(PEERS.get(name, name) for name in names), rate]
    return report.table(header, [cells(*result) for result in results], text_columns=2)


def verdict(target: Target, rows: Sequence[Row], results: Results) -> list[str]:
    wanted = [row.name for row in rows if target.applies(row)]
    ratios = {
        row.name: min(times.seconds.get(name, math.inf) for name in target.ours)
        / times.seconds[target.against]
        for row, times in results
        if row.name in wanted and {"einloom", target.against} <= times.seconds.keys()
    }
    missed = [f"{name} {ratio:.2f}" for name, ratio in ratios.items() if ratio > target.most]
    word = "**missed**" if missed else "met" if wanted and len(ratios) == len(wanted) else "not judged"
    worst = report.ratio(max(ratios.values(), default=None), 1)
    return [
        target.text,
        word,
        ", ".join(missed),
        f"{len(ratios)} of {len(wanted)}",
        worst,
        f"{target.most:.2f}",
    ]


def failures(results: Results) -> list[str]:
    """Those of einloom."""
    found = [f"{row.name}: {times.lost}" for row, times in results if times.lost]
    for row, times in results:
        own = [f"{row.name}, {name}: {fault}" for name, fault in times.faults if is_own(name)]
        found += own if own or times.lost or any(map(is_own, times.seconds)) else [f"{row.name}: not built"]
    return found


def describe(conditions: str, rows: Sequence[Row], results: Results) -> str:
    """`rows` are all that there are, of which `results` may lack some."""
    header = ["target", "verdict", "rows that miss it", "rows measured", "worst ratio", "allowed"]
    parts = [conditions, report.table(header, [verdict(each, rows, results) for each in TARGETS], 3)]
    for group, title in GROUPS.items():
        if own := [(row, times) for row, times in results if row.group == group]:
            parts += [f"#### {title}", group_table(own)]
    notes = [f"**{failure}**" for failure in failures(results)]
    for row, times in results:
        notes += [
            f"{row.name}, a kernel of {PEERS[name]}: {why}" for name, why in times.faults if name in PEERS
        ]
    if unmeasured := [row.name for row in rows if all(row != done for done, _ in results)]:
        notes.append(f"Not run: {', '.join(unmeasured)}.")
    return "\n\n".join([*parts, "\n".join(f"- {note}" for note in notes)]).rstrip()
