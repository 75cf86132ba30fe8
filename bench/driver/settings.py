"""What a run is asked to measure."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

# By the name on the command line.
PEER_NAMES = {
    "einloom": "einloom",
    "halide": "Halide",
    "halide_auto": "Halide (autoscheduled)",
    "eigen": "Eigen",
    "xtensor": "xtensor",
    "numpy": "NumPy",
    "torch": "PyTorch",
    "torch_compile": "torch.compile",
    "jax": "JAX",
    "onnxruntime": "ONNX Runtime",
}
NATIVE_PEERS = ("einloom", "eigen", "xtensor")
EVERY_ROW = re.compile("")


@dataclass(frozen=True)
class Settings:
    rounds: int = 15
    rows: re.Pattern[str] = EVERY_ROW
    peers: Sequence[str] = tuple(PEER_NAMES)
    threads: Sequence[int] = (1, 2)
    compilers: Sequence[str] = ("g++", "clang++", "nvcc")
