"""What each row's kernels do on the emulator, joined with their registers and stack from cuobjdump."""

import json
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from driver import report
from driver.gpu.library import Library, Problem
from driver.gpu.tables import GROUPS, is_own
from driver.native import Row

ARCHITECTURES = ("sm_80", "sm_90")
SECTOR_BYTES = 32
HEADER = [
    *("row", "emulated size", "kernels", "memory", "requested"),
    *("sectors a read", "sectors a write", "bank conflicts", "registers", "stack"),
]
Launch = dict[str, Any]
# Registers, and bytes of stack, by architecture and kernel.
Resources = Mapping[tuple[str, str], tuple[int, int]]


def demangled(symbols: Sequence[str]) -> list[str]:
    """nvcc and g++ may spell one name in two ways."""
    command = ["c++filt", "--no-recurse-limit", "--no-params"]
    return subprocess.check_output(command, input="\n".join(symbols), text=True).splitlines()


def read_resources(library: Path) -> Resources:
    listing = subprocess.check_output(["cuobjdump", "--dump-resource-usage", str(library)], text=True)
    found = {}
    for part in listing.split("arch = ")[1:]:
        kernels = re.findall(r"Function (\S+):\s+REG:(\d+) STACK:(\d+)", part)
        for name, (_, registers, stack) in zip(
            demangled([each[0] for each in kernels]), kernels, strict=True
        ):
            found[part.split(maxsplit=1)[0], name] = (int(registers), int(stack))
    return found


def total(launches: Sequence[Launch], kinds: Sequence[str], count: str) -> int:
    return sum(launch[kind][count] for launch in launches for kind in kinds)


def sectors_a_request(launches: Sequence[Launch], kind: str) -> str:
    requests = total(launches, [kind], "requests")
    filled = total(launches, [kind], "bytes") / SECTOR_BYTES
    return f"{total(launches, [kind], 'sectors') / requests:.1f} ({filled / requests:.1f})"


def cells(row: Row, launches: Sequence[Launch], resources: Resources | None) -> list[str]:
    names = [launch["name"].removesuffix("_kernel") for launch in launches]
    kernels = ", ".join(f"{names.count(name)} {name}" for name in dict.fromkeys(names))
    both, shared = ("read", "written"), ("shared_read", "shared_written")
    moved = [total(launches, both, count) * SECTOR_BYTES for count in ("distinct_sectors", "sectors")]
    ideal = total(launches, shared, "ideal_wavefronts")
    conflicts = f"{total(launches, shared, 'wavefronts') / ideal - 1:.0%}" if ideal else report.NO_VALUE
    line = [row.size, kernels, *(report.ratio(each, row.traffic) for each in moved)]
    line += [*(sectors_a_request(launches, kind) for kind in both), conflicts]
    if resources is None:
        return [*line, report.NO_VALUE, report.NO_VALUE]
    symbols = demangled([launch["symbol"] for launch in launches])
    used = [[resources[architecture, symbol] for symbol in symbols] for architecture in ARCHITECTURES]
    return [*line, *(", ".join(str(max(each[k] for each in one)) for one in used) for k in (0, 1))]


def count_kernel(problem: Problem, position: int, failures: list[str], verbose: bool) -> list[Launch]:
    counted: dict[str, Any] = {}
    error = problem.error(lambda: counted.update(json.loads(problem.call("count", position))))
    if error > 1:
        failures.append(f"{problem.row.name} is off by {error:.3g} tolerances")
    if not counted["as_at_full_size"]:
        failures.append(f"{problem.row.name} gets other kernels at its emulated size than at its full size")
    for size in ("full", "launches") if verbose else ():
        for launch in counted[size]:
            print(
                f"  {size}:",
                {key: value for key, value in launch.items() if key != "symbol"},
                file=sys.stderr,
            )
    launches: list[Launch] = counted["launches"]
    return launches


def run(library: Library, rows: Sequence[Row], resources: Resources | None, verbose: bool) -> report.Section:
    failures: list[str] = []
    lines: dict[str, list[list[str]]] = {group: [] for group in GROUPS}
    for row in rows:
        own = {name: positions[0] for name, positions in library.positions(row).items() if is_own(name)}
        failures += [] if own else [f"{row.name} has not been built"]
        with library.open(row, library.sample(row)) as problem:
            for name, position in own.items():
                launches = count_kernel(problem, position, failures, verbose)
                lines[row.group].append(
                    [row.title if name == "einloom" else name, *cells(row, launches, resources)]
                )
                print(row.name, *lines[row.group][-1][1:], sep=" | ", file=sys.stderr, flush=True)
    parts = [f"#### {GROUPS[group]}\n\n{report.table(HEADER, own, 3)}" for group, own in lines.items() if own]
    return report.Section("\n\n".join(parts), failures)
