"""The files section: the time and the peak memory of loading each format, against NumPy and safetensors."""

import importlib.metadata
import importlib.util
import io
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driver import report
from driver.build import Build
from driver.settings import Settings

Array = NDArray[Any]
MOST_ROUNDS = 7
# A peer that takes longer than this for a file loads it once.
SLOW_SECONDS = 2


@dataclass(frozen=True)
class Row:
    name: str
    suffix: str
    write: Callable[[Path], None]
    loaded_type: str


def values(dtype: str, rows: int, columns: int) -> Array:
    """A block of random values, repeated. It is longer than deflate's window."""
    block = np.random.default_rng(0).normal(size=(min(rows, 512), columns)) * 1000
    return np.resize(block.astype(dtype), (rows, columns)).astype(dtype, copy=False)


def binary(name: str, suffix: str, dtype: str, loaded_type: str = "float32", rows: int = 8192) -> Row:
    def write(path: Path) -> None:
        x = values(dtype, rows, 4096)
        if suffix == ".npy":
            np.save(path, np.asfortranarray(x) if "Fortran" in name else x)
        elif suffix == ".npz":
            (np.savez_compressed if "deflated" in name else np.savez)(path, x=x)
        else:
            importlib.import_module("safetensors.numpy").save_file({"x": x}, path)

    return Row(f"{suffix}, {name}", suffix, write, loaded_type)


def text(name: str, fmt: str, columns: int, blocks: int, loaded_type: str = "float64") -> Row:
    def write(path: Path) -> None:
        block = io.BytesIO()
        np.savetxt(
            block, np.random.default_rng(0).normal(size=(200_000 // columns, columns)) * 1000, fmt, ","
        )
        with path.open("wb") as file:
            file.writelines([block.getvalue()] * blocks)

    return Row(f"CSV, {name}", ".csv", write, loaded_type)


def all_rows() -> Iterator[Row]:
    yield binary("float32", ".npy", "f4")
    yield binary("float32, 1 GB", ".npy", "f4", rows=65536)
    yield binary("float64 as float32", ".npy", "f8")
    yield binary("big-endian", ".npy", ">f4")
    yield binary("Fortran order", ".npy", "f4")
    yield binary("stored", ".npz", "f4")
    yield binary("deflated", ".npz", "f4", rows=2048)
    if importlib.util.find_spec("safetensors"):
        yield binary("float32", ".safetensors", "f4")
        yield binary("float16 as float32", ".safetensors", "f2")
    yield text("`%.2f`, 10 columns", "%.2f", 10, 20)
    yield text("`%.2f`, 10 columns, 1 GB", "%.2f", 10, 680)
    yield text("`%.2f` as float32", "%.2f", 10, 20, "float32")
    yield text("`%.2f`, 1 column", "%.2f", 1, 20)
    yield text("`%.2f`, 100,000 columns", "%.2f", 100_000, 20)
    yield text("`%.18e`, 10 columns", "%.18e", 10, 10)
    yield text("`%d` as int64, 10 columns", "%d", 10, 20, "int64")


def peer_load(row: Row, path: Path) -> Array:
    """What einloom returns: the type that was asked for, in C order."""
    if row.suffix == ".csv":
        return np.loadtxt(path, row.loaded_type, delimiter=",", ndmin=2)
    if row.suffix == ".safetensors":
        x = importlib.import_module("safetensors.numpy").load_file(path)["x"]
    else:
        x = np.load(path)["x"] if row.suffix == ".npz" else np.load(path)
    return np.ascontiguousarray(x, row.loaded_type)


def measure(row: Row, folder: Path, program: Path, rounds: int) -> list[str] | None:
    """The row's cells, or nothing if einloom's result is not the peer's."""
    path, copy = folder / f"data{row.suffix}", folder / "copy.npy"
    row.write(path)
    run = partial(subprocess.run, stdout=subprocess.PIPE, text=True, check=False)
    command = [str(program), row.loaded_type, str(path)]
    ours, peaks = [], []
    theirs: list[float] = []
    for number in range(rounds):
        result = run(command if number else [*command, str(copy)])
        if result.returncode:
            return None
        ours.append(float(result.stdout.split()[0]))
        peaks.append(int(result.stdout.split()[1]))
        if number and theirs[0] > SLOW_SECONDS:
            continue
        start = time.perf_counter()
        expected = peer_load(row, path)
        theirs.append(time.perf_counter() - start)
        if number == 0:
            if not np.array_equal(np.load(copy, mmap_mode="r"), expected):
                return None
            copy.unlink()
        result_bytes = expected.nbytes
        del expected
    times = report.figure(min(ours), 1000), report.figure(min(theirs), 1000)
    size = f"{path.stat().st_size / 1e6:.0f}"
    return [
        row.name,
        size,
        report.ratio(min(ours), min(theirs)),
        *times,
        report.ratio(max(peaks), result_bytes),
    ]


def run(build: Build, settings: Settings) -> report.Section:
    build.make("load_file")
    lines, failures = [], []
    for row in all_rows():
        if not settings.rows.search(row.name):
            continue
        with tempfile.TemporaryDirectory() as folder:
            cells = measure(
                row, Path(folder), build.programs / "load_file", min(settings.rounds, MOST_ROUNDS)
            )
        if cells:
            lines.append(cells)
        else:
            failures.append(f"{row.name} did not load with the peer's values")

    found = importlib.util.find_spec("safetensors")
    version = importlib.metadata.version("safetensors") if found else "**missing**"
    peers = f"NumPy {np.__version__}, safetensors {version}"
    header = ["file", "MB", "ratio", "einloom", "peer", "peak memory"]
    return report.Section(
        f"{report.conditions(build.compiler)} {peers}.\n\n{report.table(header, lines, 1)}", failures
    )
