"""The rows, buffers, checks and C++ kernels of gpu/, by ctypes."""

import ctypes
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from driver.native import Kernel, Row

# The contender that is einloom when it may call that library.
WITH_CUBLAS = "with cuBLASLt"

RESULTS: dict[str, Any] = {
    "describe": ctypes.c_char_p,
    "device": ctypes.c_char_p,
    "count": ctypes.c_char_p,
    "sample": ctypes.c_void_p,
    "open": ctypes.c_void_p,
    "buffer": ctypes.c_void_p,
    "error": ctypes.c_double,
    "stop": ctypes.c_double,
}


class DeviceError(RuntimeError):
    pass


class Library:
    def __init__(self, path: Path) -> None:
        self._library = ctypes.CDLL(str(path))
        self._library.bench_failure.restype = ctypes.c_char_p
        self.emulated = hasattr(self._library, "bench_count")
        description = json.loads(self.call("describe"))
        self.rows = [Row(position, **row) for position, row in enumerate(description["rows"])]
        self.kernels: list[dict[str, str]] = description["kernels"]

    def call(self, name: str, *arguments: int) -> Any:
        """Each argument is a pointer, a position or a flag."""
        function = self._library[f"bench_{name}"]
        function.restype = RESULTS.get(name)
        result = function(*map(ctypes.c_size_t, arguments))
        if failure := self._library.bench_failure():
            raise DeviceError(failure.decode())
        return result

    def select(self, pattern: re.Pattern[str]) -> list[Row]:
        return [row for row in self.rows if pattern.search(row.name)]

    def positions(self, row: Row) -> dict[str, list[int]]:
        """Those of each peer's kernels for `row`."""
        found: dict[str, list[int]] = {}
        for position, kernel in enumerate(self.kernels):
            if kernel["row"] == row.name:
                found.setdefault(kernel["peer"], []).append(position)
        return found

    def sample(self, row: Row) -> int:
        """Makes a row's data and its reference, for `open`. Any thread may call it."""
        return int(self.call("sample", row.position))

    @contextmanager
    def open(self, row: Row, sample: int) -> Iterator["Problem"]:
        handle = self.call("open", sample)
        try:
            yield Problem(self, row, handle)
        finally:
            self.call("close", handle)

    def seconds(self, kernel: Kernel) -> float:
        self.call("start")
        kernel()
        return float(self.call("stop"))


class Problem:
    """One row's buffers on the device, which every peer reads and writes."""

    def __init__(self, library: Library, row: Row, handle: int) -> None:
        self.library = library
        self.row = row
        self.call: Callable[..., Any] = lambda name, *others: library.call(name, handle, *others)

    def kernels(self) -> dict[str, list[Kernel]]:
        positions = self.library.positions(self.row)
        found: dict[str, list[Kernel]] = {
            peer: [partial(self.call, "run", each, False) for each in own] for peer, own in positions.items()
        }
        if self.row.flops and "einloom" in positions:
            found[WITH_CUBLAS] = [partial(self.call, "run", each, True) for each in positions["einloom"]]
        return found

    def error(self, run: Callable[[], object]) -> float:
        """Calls `run` once on fresh data. Returns its worst error as a multiple of the tolerance."""
        self.call("reset")
        run()
        return float(self.call("error"))
