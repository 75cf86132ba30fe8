"""The compile-time section: seconds and peak memory of each compiler on each file, with default limits."""

import re
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from driver import large_function, report
from driver.build import CHECKOUT, Build
from driver.settings import Settings

COMPILERS = {"g++": [], "clang++": [], "nvcc": ["-x", "cu", "-arch=sm_80"]}
TITLES = {
    "add_xtensor": "`y = a + b` with xtensor and xsimd",
    "add": "`y = a + b`",
    "softmax_and_layer_norm": "softmax and layer norm",
    "twenty_assignments": "twenty different assignments",
    "bert_layer": "a BERT layer",
    "fused_200": "a 200-node fused function",
    "fused_1000": "a 1,000-node fused function",
}
# The g++ times of these files are compared with each other, so each is the least of a few rounds.
REPEATED = ("add_xtensor", "add", "softmax_and_layer_norm")
REPEATS = 3
TIME_LIMIT_SECONDS = 240


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    megabytes: float


def source_of(name: str, folder: Path) -> Path:
    if not name.startswith("fused_"):
        return CHECKOUT / "bench" / "compile_time" / f"{name}.cpp"
    path = folder / f"{name}.cpp"
    path.write_text(large_function.source(int(name.removeprefix("fused_"))))
    return path


def measure(command: list[str], log: Path) -> Cost | None:
    """None if the compiler failed or ran out of time. Memory is that of its largest process."""
    # A child starts with its parent's peak memory, so a small process in between must do the measuring.
    runner = [sys.executable, "-I", "-S", str(Path(__file__).with_name("peak_memory.py"))]
    with log.open("w") as errors:
        start = time.perf_counter()
        finished = subprocess.run(
            [*runner, "timeout", str(TIME_LIMIT_SECONDS), *command],
            stdout=subprocess.PIPE,
            stderr=errors,
            check=False,
        )
    return None if finished.returncode else Cost(time.perf_counter() - start, int(finished.stdout) / 1e6)


def version(compiler: str) -> str:
    text = subprocess.run([compiler, "--version"], capture_output=True, text=True, check=True).stdout
    return str(re.findall(r"\d+\.\d+\.\d+", text)[0])


def run(build: Build, settings: Settings) -> report.Section:
    folder = build.folder / "compile_time"
    folder.mkdir(exist_ok=True)
    names = [name for name in TITLES if settings.rows.search(name)]
    if "xtensor" not in build.versions:
        names = [name for name in names if name != "add_xtensor"]
    compilers = [compiler for compiler in settings.compilers if shutil.which(compiler)]
    flags = [
        "-std=c++20",
        "-O2",
        *(f"-I{path}" for path in build.include_folders),
        "-c",
        "-o",
        str(folder / "out.o"),
    ]

    # xsimd does not compile under nvcc as xtensor includes it.
    jobs = [
        (name, compiler)
        for compiler in compilers
        for name in names
        if (name, compiler) != ("add_xtensor", "nvcc")
    ]
    repeats = [(name, compiler) for name, compiler in jobs if name in REPEATED and compiler == "g++"]
    costs: dict[tuple[str, str], Cost] = {}
    failures = []
    for name, compiler in repeats * (REPEATS - 1) + jobs:
        log = folder / f"{name}.{compiler}.log"
        cost = measure([compiler, *COMPILERS[compiler], *flags, str(source_of(name, folder))], log)
        print(f"{name} with {compiler}: {cost or f'failed, see {log}'}", file=sys.stderr)
        if cost:
            costs[name, compiler] = min(cost, costs.get((name, compiler), cost))
        elif compiler == "g++" and name != "add_xtensor":
            failures.append(f"{name} did not compile with g++: see {log}")

    def cell(name: str, compiler: str) -> str:
        if cost := costs.get((name, compiler)):
            return f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB"
        return "fails" if (name, compiler) in jobs else report.NO_VALUE

    lines = [[TITLES[name], *(cell(name, compiler) for compiler in compilers)] for name in names]
    tools = ", ".join(
        f"{name} {version(name) if name in compilers else '**missing**'}" for name in settings.compilers
    )
    table = report.table(["file", *compilers], lines, text_columns=1)
    conditions = report.conditions(tools, ["einloom", "xtensor"], build.versions)
    return report.Section(f"{conditions}\n\n{table}", list(dict.fromkeys(failures)))
