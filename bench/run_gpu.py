#!/usr/bin/env python3
"""Times the GPU benchmarks on a GPU, or counts what their kernels do on the emulator."""

import argparse
import os
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from driver import report
from driver.build import CHECKOUT
from driver.gpu import counts, tables, timing
from driver.gpu.library import DeviceError, Library
from driver.native import Row
from driver.settings import EVERY_ROW

REAL, EMULATED = "bench_gpu", "bench_emulated"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=("time", "count"))
    parser.add_argument(
        "--rows", type=re.compile, default=EVERY_ROW, help="a regular expression for their names"
    )
    parser.add_argument(
        "--build", type=Path, default=CHECKOUT / "build" / "gpu_bench", help="the build folder"
    )
    parser.add_argument("--no-build", action="store_true", help="use the kernels as they were last built")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="how many compilers build at once")
    parser.add_argument("--output", type=Path, help="write the tables to this file, and not to the docs")
    parser.add_argument(
        "--emulated", action="store_true", help="use only the emulator: no GPU, and no registers"
    )
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--no-torch", action="store_true", help="leave out PyTorch and torch.compile")
    parser.add_argument(
        "--autotune", action="store_true", help="let torch.compile search; it takes far longer"
    )
    parser.add_argument("--verbose", action="store_true", help="print the counts of each launch")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def built(target: str, arguments: argparse.Namespace) -> Path:
    folder: Path = arguments.build.resolve()
    configure = ["--preset", "gpu_bench", "-B", str(folder), "--log-level=WARNING"]
    make = ["--build", str(folder), "--parallel", str(arguments.jobs), "--target", target]
    for step in [] if arguments.no_build else [configure, make]:
        if subprocess.run(["cmake", *step], cwd=CHECKOUT, stdout=sys.stderr, check=False).returncode:
            sys.exit("The benchmarks did not build.")
    path = folder / "bench" / f"lib{target}.so"
    if not path.exists():
        sys.exit(f"{path} has not been built.")
    return path


def selected(library: Library, arguments: argparse.Namespace) -> list[Row]:
    return library.select(arguments.rows) or sys.exit(f"No row's name matches '{arguments.rows.pattern}'.")


def torch_version() -> str | None:
    try:
        return metadata.version("torch")
    except metadata.PackageNotFoundError:
        return None


def time_rows(arguments: argparse.Namespace) -> report.Section:
    path = built(EMULATED if arguments.emulated else REAL, arguments)
    os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", str(arguments.build.resolve() / "torch_compile_cache"))
    library, version = Library(path), None if arguments.no_torch else torch_version()
    device = library.call("device").decode()
    conditions = f"Measured on {device}, with PyTorch {version or '**missing**'}. Times are in milliseconds."
    plan = timing.Plan(path, arguments.rounds, version is not None, arguments.autotune)
    results = []
    for result in timing.measure_all(plan, selected(library, arguments)):
        results.append(result)
        # A run that is cut short leaves what it has.
        if arguments.output:
            report.write_atomically(
                arguments.output, tables.describe(conditions, library.rows, results) + "\n"
            )
    return report.Section(tables.describe(conditions, library.rows, results), tables.failures(results))


def count_rows(arguments: argparse.Namespace) -> report.Section:
    library = Library(built(EMULATED, arguments))
    resources = None if arguments.emulated else counts.read_resources(built(REAL, arguments))
    return counts.run(library, selected(library, arguments), resources, arguments.verbose)


def is_for_docs(arguments: argparse.Namespace) -> bool:
    partial = arguments.rows != EVERY_ROW or arguments.emulated or arguments.no_torch
    return arguments.action == "time" and not partial


def main() -> int:
    arguments = parse_arguments()
    try:
        section = time_rows(arguments) if arguments.action == "time" else count_rows(arguments)
    except DeviceError as cause:
        sys.exit(str(cause))
    print(section.text)
    if arguments.output:
        report.write_atomically(arguments.output, section.text + "\n")
    elif is_for_docs(arguments) and not section.failures:
        report.replace_section(CHECKOUT / "docs" / "benchmarks.md", "gpu_times", section.text)
    for failure in section.failures:
        print(f"FAILED: {failure}", file=sys.stderr)
    return 1 if section.failures else 0


if __name__ == "__main__":
    sys.exit(main())
