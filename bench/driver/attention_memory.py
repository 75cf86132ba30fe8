"""The attention-memory section: what one head needs besides its operands, each length in a fresh process."""

import subprocess

from driver import report
from driver.build import Build
from driver.settings import Settings

LENGTHS = (2048, 20480)
WIDTH = 64
FLOAT_BYTES = 4


def run(build: Build, settings: Settings) -> report.Section:
    build.make("attention_memory")
    lines, failures = [], []
    for length in LENGTHS:
        command = [str(build.programs / "attention_memory"), str(length), str(WIDTH)]
        program = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
        if program.returncode:
            failures.append(f"attention at length {length} gave no checked result")
            continue
        extra, workspace = map(int, program.stdout.split())
        sizes = (extra, workspace, 4 * length * WIDTH * FLOAT_BYTES, length * length * FLOAT_BYTES)
        lines.append([f"{length:,}", *(f"{size / 2**20:.2f}" for size in sizes)])

    header = ["length", "peak extra memory", "`workspace_bytes`", "operands and result", "the score matrix"]
    return report.Section(
        f"{report.conditions(build.compiler)}\n\n{report.table(header, lines, 0)}", failures
    )
