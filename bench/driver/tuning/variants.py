"""Tunes a kernel with einloom-tune, and compiles it with the resulting header as a user would."""

import ctypes
import re
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from driver.build import Build
from driver.native import Kernel
from driver.tuning.problems import Floats, Problem


@dataclass(frozen=True)
class Search:
    header: Path
    # Schedules planned and scored in a second, if the model was used.
    rate: int | None


def search(build: Build, problem: Problem, threads: int, name: str, *options: str) -> Search:
    """Each `name` has its own records, so one search cannot help another, and none is made twice."""
    folder = build.folder / "tuning" / name
    folder.mkdir(parents=True, exist_ok=True)
    header = folder / f"{problem.name}.hpp"
    operands = [f"float32[{','.join(map(str, shape))}]" for shape in problem.shapes]
    command = [build.folder / "einloom-tune", "tune", problem.header, problem.function, *operands, *options]
    command += ["--output", header, "--cache", folder / "cache", "--threads", str(threads)]
    command += ["--compiler", build.compiler_program, "--flags", " ".join(build.flags)]
    printed = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, text=True, check=True).stdout
    print(printed, file=sys.stderr)
    rate = re.search(r"(\d+) a second", printed)
    return Search(header, int(rate[1]) if rate else None)


def source_of(problem: Problem, header: Path | None, results: Sequence[Floats]) -> str:
    def spans(element: str, first: int, shapes: Sequence[Sequence[int]]) -> str:
        return ", ".join(
            f"einloom::borrow(static_cast<{element}*>(data[{k}]), {', '.join(map(str, shape))})"
            for k, shape in enumerate(shapes, first)
        )

    inputs = spans("const float", 0, problem.shapes)
    outputs = spans("float", len(problem.shapes), [each.shape for each in results])
    includes = "".join(f'#include "{path}"\n' for path in (problem.header, header) if path)
    return f"""{includes}
        extern "C" [[gnu::visibility("default")]] void run(void** data, int threads) {{
          einloom::assign(einloom::tie({outputs}), {problem.function}({inputs}), {{.threads = threads}});
        }}"""


def compiled(
    build: Build, problem: Problem, header: Path | None, arrays: Sequence[Floats], threads: int
) -> Kernel:
    """With no header it has the default schedule. `arrays` are the operands, and then the results."""
    library = (header or build.folder / "tuning" / problem.name).with_suffix(".so")
    includes = [f"-I{folder}" for folder in build.include_folders]
    # Hidden, as every variant's plan has the same name.
    library_flags = ["-shared", "-fPIC", "-fvisibility=hidden"]
    command = [build.compiler_program, "-std=c++20", *build.flags, *includes, *library_flags]
    source = source_of(problem, header, arrays[len(problem.shapes) :])
    subprocess.run([*command, "-xc++", "-", "-o", str(library)], input=source, text=True, check=True)
    run = ctypes.CDLL(str(library)).run
    data = (ctypes.c_void_p * len(arrays))(*(each.ctypes.data for each in arrays))
    return lambda: run(data, threads)
