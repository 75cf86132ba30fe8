"""Times the products of the int8 section in einloom, from kernels/int8_products.cpp, and in its peers."""

import ctypes
from collections.abc import Sequence
from typing import Any

from driver import peers, report
from driver.build import Build
from driver.int8.problem import ROWS, Problem
from driver.native import Array, Kernel, load_library
from driver.settings import PEER_NAMES, Settings
from driver.timing import Times, measure

PEERS = ("onnxruntime", "torch")
OWN = ("einloom", "not frozen", "float")


class Prepared:
    """A kernel, which returns its result."""

    def __init__(self, build: Build, problem: Problem, contender: str, threads: int) -> None:
        self._library = load_library(build, "int8_products")
        row = problem.row
        form = "floats" if contender == "float" else "weight_only" if row.weight_only else "integers"
        self._arrays: Sequence[Array] = (
            (problem.float_x, problem.float_w, problem.scale, problem.float_result)
            if contender == "float"
            else (problem.x, problem.w, problem.scale, problem.result)
        )
        prepare = getattr(self._library, f"bench_prepare_{form}")
        prepare.restype = ctypes.c_void_p
        buffers = (ctypes.c_void_p * 4)(*(values.ctypes.data for values in self._arrays))
        extents = map(ctypes.c_int64, (row.m, row.k, row.n))
        self._handle = ctypes.c_void_p(
            prepare(buffers, *extents, ctypes.c_bool(contender != "not frozen"), threads)
        )

    def __call__(self) -> Array:
        self._library.bench_run_product(self._handle)
        return self._arrays[-1]

    def __del__(self) -> None:
        if handle := getattr(self, "_handle", None):
            self._library.bench_close_product(handle)


def inexact(peer: str) -> str:
    return f"{peer}, inexact"


def peer_cell(times: Times, peer: str) -> str:
    """Its exact time, and before that an inexact one if that is less."""
    exact, rough = times.seconds.get(peer), times.seconds.get(inexact(peer))
    if rough is None or (exact is not None and exact <= rough):
        return times.cell(peer)
    return f"{times.cell(inexact(peer))}†" + (f", {times.cell(peer)}" if exact else "")


def run(build: Build, settings: Settings, versions: dict[str, str]) -> report.Section:
    """Adds the peers that it finds to `versions`."""
    rows = [row for row in ROWS if settings.rows.search(row.name)]
    own = OWN if rows and "einloom" in settings.peers else ()
    if own:
        build.make("bench_int8_products")
    python: dict[str, Any] = peers.load([name for name in PEERS if name in settings.peers], "int8")
    versions |= {name: peer.VERSION for name, peer in python.items()}

    lines, failures = [], []
    for row in rows:
        problem = Problem(row)
        for threads in settings.threads:
            contenders: dict[str, list[Kernel]] = {
                name: [Prepared(build, problem, name, threads)] for name in own
            }
            failures += [
                f"{row.name}: {name} is not exact" for name in own if not problem.is_exact(*contenders[name])
            ]
            for name, peer in python.items():
                for kernel in peer.kernels(problem, threads):
                    contenders.setdefault(name if problem.is_exact(kernel) else inexact(name), []).append(
                        kernel
                    )
            times = measure(problem, contenders, threads, settings.rounds)
            seconds = times.seconds
            fastest = min((value for name, value in seconds.items() if name not in OWN), default=None)
            lines.append(
                [
                    *(row.title, row.size, str(threads), *map(times.cell, OWN)),
                    report.ratio(seconds.get("float"), seconds.get("einloom")),
                    *(peer_cell(times, name) for name in python),
                    report.ratio(seconds.get("einloom"), fastest),
                ]
            )
    header = [
        "row",
        "m x k x n",
        "threads",
        *OWN,
        "speed-up",
        *(PEER_NAMES[name] for name in python),
        "ratio",
    ]
    return report.Section(report.table(header, lines, text_columns=2) if lines else "", failures)
