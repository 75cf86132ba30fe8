"""The small section: runs the Google Benchmark program, since a call from Python would swamp these rows."""

import json
import math
import subprocess
from pathlib import Path

from driver import report
from driver.build import Build
from driver.settings import NATIVE_PEERS, PEER_NAMES, Settings

# A row's title, and the row that gives its peers' times.
ROWS = {
    "product_and_sum": ("3 x 3 `fixed` product and sum", "product_and_sum"),
    "matmul_and_sum": ("the same by `matmul`", "product_and_sum"),
    "axpy_on_spans": ("`y = a * x + y` on spans of 64", "axpy_on_spans"),
    "axpy_prepared": ("the same through `prepare`", "axpy_on_spans"),
    "axpy_on_tensors": ("the same on tensors", "axpy_on_tensors"),
}


def least_nanoseconds(program: Path, names: list[str], rounds: int) -> dict[str, float]:
    """By ROW/PEER. A benchmark whose result was wrong is left out."""
    command = [
        str(program),
        f"--benchmark_filter=^({'|'.join(names)})$",
        f"--benchmark_repetitions={3 * rounds}",
        "--benchmark_enable_random_interleaving=true",
        "--benchmark_min_time=0.02",
        "--benchmark_format=json",
    ]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False).stdout
    least: dict[str, float] = {}
    for entry in json.loads(output or "{}").get("benchmarks", []):
        if entry["run_type"] == "iteration" and not entry.get("error_occurred"):
            least[entry["name"]] = min(least.get(entry["name"], math.inf), entry["real_time"])
    return least


def run(build: Build, settings: Settings) -> report.Section:
    build.make("small")
    asked = [name for name in settings.peers if name in NATIVE_PEERS]
    peers = [name for name in asked if name in build.versions]
    benchmarks = {
        row: {peer: f"{row if peer == 'einloom' else peers_row}/{peer}" for peer in peers}
        for row, (_, peers_row) in ROWS.items()
        if settings.rows.search(row)
    }
    names = [name for by_peer in benchmarks.values() for name in by_peer.values()]
    least = least_nanoseconds(build.programs / "small", names, settings.rounds) if names else {}

    lines, failures = [], []
    for row, by_peer in benchmarks.items():
        times = {peer: least.get(name) for peer, name in by_peer.items()}
        if "einloom" in times and times["einloom"] is None:
            failures.append(f"{row} gave no checked result")
        ratio = report.ratio(times.get("einloom"), times.get("eigen"))
        lines.append([ROWS[row][0], ratio, *map(report.figure, times.values())])

    table = report.table(["row", "over Eigen", *(PEER_NAMES[peer] for peer in peers)], lines, text_columns=1)
    return report.Section(f"{report.conditions(build.compiler, asked, build.versions)}\n\n{table}", failures)
