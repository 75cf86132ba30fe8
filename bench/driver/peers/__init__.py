"""The peers that are driven from Python. Each is a module here, named NAME_SUBJECT, that fits `Peer`."""

import importlib
import re
import sys
from collections.abc import Sequence
from typing import Protocol, cast

from driver.native import Array, Kernel


class Peer(Protocol):
    VERSION: str

    def kernels(self, formula: str, arrays: Sequence[Array], threads: int) -> list[Kernel]:
        """The peer's ways to compute `formula` on `arrays`, which are in the order of rows/."""


def formula(row: str) -> str:
    """Rows that differ only in shape or element type share a formula."""
    return re.sub("(_(odd|short|double|static|strided|chain|half))+$", "", row)


def load(names: Sequence[str], subject: str) -> dict[str, Peer]:
    """Those of the named peers that are installed."""
    peers = {}
    for name in names:
        try:
            peers[name] = cast(Peer, importlib.import_module(f"driver.peers.{name}_{subject}"))
        except ImportError as reason:
            print(f"{name} is missing: {reason}", file=sys.stderr)
    return peers
