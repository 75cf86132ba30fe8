"""The sections whose tables other programs of the project print, on whichever page they stand."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from driver import report
from driver.build import CHECKOUT, Build
from driver.settings import Settings


def output_of(
    command: Sequence[str | Path], build: Build, failures: list[str], folder: Path = CHECKOUT
) -> str:
    """What it prints. Whatever it compiles finds the build's compiler and headers."""
    flags = " ".join(f"-isystem {path}" for path in build.include_folders)
    environment = {**os.environ, "CXX": build.compiler_program, "CXXFLAGS": flags}
    finished = subprocess.run(
        command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True, check=False
    )
    if finished.returncode:
        failures.append(f"`{' '.join(map(str, command))}` failed")
    return finished.stdout.strip()


def fresh_folder(build: Build, name: str) -> Path:
    folder = build.folder / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def accuracy(build: Build, _: Settings) -> report.Section:
    failures: list[str] = []
    program = fresh_folder(build, "accuracy") / "ulp"
    errors: dict[str, list[str]] = {}
    for flags in (["-march=native"], []):
        compiler = [
            build.compiler_program,
            "-std=c++20",
            "-O2",
            *flags,
            *(f"-I{p}" for p in build.include_folders),
        ]
        output_of([*compiler, "bench/ulp.cpp", "-o", program], build, failures)
        for line in output_of([program], build, failures).splitlines()[2:] if not failures else ():
            name, single, _place, double, _place = line.strip("| ").split(" | ")
            errors.setdefault(name, []).extend([single, double])
    header = [
        "function",
        *(f"`{t}`, {way}" for way in ("native", "no `-march`") for t in ("float", "double")),
    ]
    table = report.table(header, [[name, *own] for name, own in errors.items()], text_columns=1)
    compiler_name = " ".join(build.compiler.split()[:2])
    return report.Section(
        f"{report.conditions(f'{compiler_name} -O2')}\n\n{table}", failures, page="accuracy.md"
    )


def converted(build: Build, _: Settings) -> report.Section:
    failures: list[str] = []
    command = [sys.executable, "tests/models/converted_models.py", str(fresh_folder(build, "converted"))]
    return report.Section(f"{report.conditions('')}\n\n{output_of(command, build, failures)}", failures)


def node_tests(build: Build, _: Settings) -> report.Section:
    failures: list[str] = []
    command = [sys.executable, "tests/onnx/node_tests.py", "--jobs", str(build.jobs)]
    return report.Section(output_of(command, build, failures), failures, page="onnx.md")


def cost_model(build: Build, _: Settings) -> report.Section:
    failures: list[str] = []
    build.make("einloom-tune")
    folder, tune = fresh_folder(build, "cost_model"), build.folder / "einloom-tune"
    shutil.unpack_archive(CHECKOUT / "data" / "cost_model.tar.xz", folder)
    titles = {
        "shipped": "**shipped**, trained on both",
        "einloom.safetensors": "trained on einloom's",
        "halide.safetensors": "trained on Halide's",
    }
    for language in ("einloom", "halide"):
        output_of([tune, "train", language, "--output", f"{language}.safetensors"], build, failures, folder)
    weights = [word for name in titles for word in ("--weights", name)]
    table = output_of([tune, "evaluate", "einloom", "halide", *weights], build, failures, folder)
    for name, title in titles.items():
        table = table.replace(f"| {name} |", f"| {title} |")
    return report.Section(table.replace("| halide:", "| Halide:"), failures, page="cost_model.md")
