"""One row's weights, buffers and float64 results. What takes long to make is kept in the build folder."""

import ctypes
import hashlib
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import snapshot_download
from safetensors.torch import load_file, save_file
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from driver.models.layers import Layer, Weights
from driver.models.rows import Row
from driver.native import Array, Harness, Kernel, aligned

TOLERANCE = 1e-4


def inputs_of(row: Row) -> list[Array]:
    generator = np.random.default_rng(1)
    if row.model == "bert":
        return [generator.integers(1000, 30000, row.shape), np.ones(row.shape, bool)]
    return [generator.standard_normal(row.shape, np.float32)]


class Problem:
    def __init__(self, row: Row, harness: Harness, build_folder: Path) -> None:
        self.row, self._library = row, harness.library
        sources = (Path(__file__).with_name(f"{name}.py").read_bytes() for name in ("layers", "networks"))
        digest = hashlib.sha256(b"".join([*sources, f"{row.shape} {torch.__version__}".encode()]))
        self._cache = build_folder / "models" / f"{row.name}_{digest.hexdigest()[:12]}"
        self._cache.mkdir(parents=True, exist_ok=True)

        if row.repository:
            folder = snapshot_download(row.repository, allow_patterns=["config.json", "model.safetensors"])
            self.weights_file = Path(folder, "model.safetensors")
            self.weights = Weights(load_file(self.weights_file))
        else:
            self.weights = Weights()
            row.network(self.weights)
            self.weights_file = self.cached("weights.safetensors", partial(save_file, self.weights.tensors))

        self.inputs = [aligned(values) for values in inputs_of(row)]
        with np.load(self.cached("float64.npz", self._compute_exactly)) as stored:
            self.flops, self._traffic = int(stored["flops"]), int(stored["traffic"])
            self._expected = [stored[name] for name in stored if name.startswith("arr_")]
        self.outputs = [aligned(values.astype(np.float32)) for values in self._expected]

    def cached(self, name: str, write: Callable[[Path], object]) -> Path:
        path = self._cache / name
        if not path.exists():
            unfinished = path.with_name(f"unfinished_{name}")
            write(unfinished)
            unfinished.replace(path)
        return path

    def network(self) -> Layer:
        network: Layer = self.row.network(self.weights).float().eval()
        return network

    def tensors(self) -> list[torch.Tensor]:
        return [torch.from_numpy(values) for values in self.inputs]

    def _compute_exactly(self, path: Path) -> None:
        network = self.row.network(self.weights).double()
        inputs = [x.double() if x.is_floating_point() else x for x in self.tensors()]
        with torch.no_grad(), sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
            results = [y.numpy() for y in network(*inputs)]
        # Few rows of the table of words are read.
        weights = sum(x.numel() for name, x in network.named_parameters() if name != "words")
        traffic = 4 * (weights + sum(values.size for values in (*self.inputs, *results)))
        np.savez(path, *results, flops=counter.get_total_flops(), traffic=traffic)

    def copies(self, threads: int) -> list[Kernel]:
        copy = partial(self._library.bench_copy_bytes, ctypes.c_int64(self._traffic), threads)
        return [partial(copy, ctypes.c_bool(streaming)) for streaming in (False, True)]

    def burst(self, threads: int) -> tuple[Kernel, float]:
        flops = self._library.bench_flops_in_burst() * threads
        return partial(self._library.bench_multiply_and_add, threads), self.flops / flops

    def error(self, kernel: Kernel) -> float:
        """Runs `kernel` once. Returns its worst error as a multiple of the tolerance, as the harness does."""
        for values in self.outputs:
            values.fill(math.nan)
        errors = []
        for found, expected in zip(kernel() or self.outputs, self._expected, strict=True):
            if tuple(found.shape) != expected.shape:
                return math.inf
            errors.append(np.max(abs(np.asarray(found) - expected) / (abs(expected) + abs(expected).mean())))
        intact = all(map(np.array_equal, self.inputs, inputs_of(self.row)))
        return float(np.max(errors)) / TOLERANCE if intact else math.inf
