"""MiniLM with int8 linear layers, beside ONNX Runtime's `quantize_dynamic` and einloom's own float."""

import dataclasses
import logging
import math
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from onnxruntime.quantization import QuantType, quantize_dynamic

from driver import report
from driver.build import Build
from driver.models import einloom, problem, rows
from driver.native import Harness, Kernel
from driver.peers import onnxruntime_models
from driver.settings import Settings
from driver.timing import measure

NAMES = ("minilm_16", "minilm_128")
LEAST_COSINE = 0.98
# A peer is timed even if it is much rougher.
LEAST_TIMED_COSINE = 0.8
# Of ONNX Runtime: its weights' type, and whether they have a scale for each channel.
SETTINGS = [(QuantType.QInt8, False), (QuantType.QInt8, True), (QuantType.QUInt8, False)]


class Problem(problem.Problem):
    def cosine(self, kernel: Kernel) -> float:
        """The least cosine between a sentence's embedding and that in float64."""
        self.outputs[-1].fill(math.nan)
        kernel()
        found, expected = self.outputs[-1], self._expected[-1]
        return float(np.min((found * expected).sum(1) / np.linalg.norm(found, axis=1)))

    def error(self, kernel: Kernel) -> float:
        return (1 - self.cosine(kernel)) / (1 - LEAST_TIMED_COSINE)


def quantise(source: Path, weights: QuantType, per_channel: bool, path: Path) -> None:
    logging.disable(logging.WARNING)
    quantize_dynamic(
        source,
        path,
        op_types_to_quantize=["MatMul", "Attention"],
        per_channel=per_channel,
        weight_type=weights,
        extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
    )


def onnxruntime_kernels(case: Problem, threads: int) -> list[Kernel]:
    files = [
        case.cached(f"{source.stem}_{weights}_{each}.onnx", partial(quantise, source, weights, each))
        for source in onnxruntime_models.model_files(case)
        for weights, each in SETTINGS
    ]
    return [onnxruntime_models.bound(case, path, threads) for path in files]


def run(build: Build, settings: Settings) -> report.Section:
    chosen = [row for row in rows.ROWS if row.name in NAMES and settings.rows.search(row.name)]
    models = {"einloom": "bert_int8", "float": "bert"} if chosen and "einloom" in settings.peers else {}
    einloom.make(build, [dataclasses.replace(chosen[0], model=model) for model in models.values()])
    harness = Harness(build, [])
    lines, failures = [], []
    for row in chosen:
        case = Problem(row, harness, build.folder)
        for threads in settings.threads:
            contenders: dict[str, list[Kernel]] = {
                name: [einloom.Prepared(build, case, threads, model=model)] for name, model in models.items()
            }
            if "onnxruntime" in settings.peers:
                contenders["onnxruntime"] = onnxruntime_kernels(case, threads)
            times = measure(case, contenders, threads, settings.rounds)
            own, theirs = (
                [case.cosine(each) for each in contenders.get(name, [])]
                for name in ("einloom", "onnxruntime")
            )
            if own and not own[0] >= LEAST_COSINE:
                failures.append(f"{row.name} has a cosine of {own[0]:.4f}")
            lines.append(
                [
                    *(row.title, str(threads), *map(times.cell, ("einloom", "float", "onnxruntime"))),
                    report.ratio(times.seconds.get("einloom"), times.seconds.get("onnxruntime")),
                    f"{own[0]:.4f}" if own else report.NO_VALUE,
                    f"{min(theirs):.4f} to {max(theirs):.4f}" if theirs else report.NO_VALUE,
                ]
            )
    header = [
        "row",
        "threads",
        "einloom",
        "float",
        "ONNX Runtime",
        "ratio",
        "cosine",
        "ONNX Runtime's cosine",
    ]
    return report.Section(report.table(header, lines, text_columns=1) if lines else "", failures)
