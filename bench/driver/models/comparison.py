"""The models section: einloom beside ONNX Runtime, PyTorch and torch.compile."""

import os
from statistics import geometric_mean
from typing import Any

from driver import peers, report
from driver.build import Build
from driver.chart import thread_count
from driver.comparison import cells, fastest_peer
from driver.models import einloom
from driver.models.problem import Problem
from driver.models.rows import ROWS, Row
from driver.native import Harness, keep_freed_memory
from driver.settings import PEER_NAMES, Settings
from driver.timing import Times, measure

PEERS = ("onnxruntime", "torch", "torch_compile")


def run(build: Build, settings: Settings) -> report.Section:
    keep_freed_memory()
    os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", str(build.folder / "torch_compile_cache"))
    rows = [row for row in ROWS if settings.rows.search(row.name)]
    asked = [name for name in ("einloom", *PEERS) if name in settings.peers]
    einloom.make(build, rows if "einloom" in asked else [])
    harness = Harness(build, [])
    python: dict[str, Any] = peers.load([name for name in asked if name in PEERS], "models")
    versions = build.versions | {name: peer.VERSION for name, peer in python.items()}

    results: dict[int, list[tuple[Row, Times]]] = {threads: [] for threads in settings.threads}
    failures = []
    for row in rows:
        problem = Problem(row, harness, build.folder)
        for threads in settings.threads:
            contenders = {name: peer.kernels(problem, threads) for name, peer in python.items()}
            if "einloom" in asked:
                contenders["einloom"] = [einloom.Prepared(build, problem, threads)]
            times = measure(problem, contenders, threads, settings.rounds)
            results[threads].append((row, times))
            if "einloom" in times.wrong:
                failures.append(f"{row.name} on {thread_count(threads)} differs from float64")

    present = [name for name in asked if name in versions]
    header = ["row", "input", "ratio", *(PEER_NAMES[name] for name in present), "limit", "share of limit"]
    parts, chart = [report.conditions(build.compiler, asked, versions)], {}
    for threads, timed in results.items():
        lines = [cells(row, times, present, share=True) for row, times in timed]
        parts += [f"### {thread_count(threads)}", report.table(header, lines, text_columns=2)]
        if ratios := {
            row.title: times.seconds["einloom"] / times.seconds[fastest]
            for row, times in timed
            if "einloom" in times.seconds and (fastest := fastest_peer(times))
        }:
            chart[threads] = ratios
            parts.append(
                f"Geometric mean {geometric_mean(ratios.values()):.2f}, worst {max(ratios.values()):.2f}."
            )
    return report.Section("\n\n".join(parts), failures, chart)
