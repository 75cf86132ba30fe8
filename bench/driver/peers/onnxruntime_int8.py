"""The int8 products in ONNX Runtime, with constant weights that it packs ahead."""

import numpy as np

from driver.int8.problem import Problem
from driver.native import Kernel
from driver.peers import onnxruntime_rows
from driver.peers.onnxruntime_rows import bound_session

VERSION = onnxruntime_rows.VERSION
BLOCKS = (128, 256)


def kernels(problem: Problem, threads: int) -> list[Kernel]:
    row, x, result = problem.row, problem.x, problem.result
    unsigned = problem.w.view(np.uint8) ^ 128
    if not row.weight_only:
        middle = np.array(128, np.uint8)
        return [
            bound_session("out2 = MatMulInteger(in0, in1)", [x, problem.w, result], threads, [1]),
            bound_session(
                'out3 = MatMulInteger(in0, in1, "", in2)', [x, unsigned, middle, result], threads, [1, 2]
            ),
        ]
    # At level 1 it multiplies in float, and at level 4 it quantises x.
    return [
        bound_session(
            f"out3 = com.microsoft.MatMulNBits<K = {row.k}, N = {row.n}, bits = 8, block_size = {block}, "
            f"accuracy_level = {level}>(in0, in1, in2)",
            [x, unsigned.T.reshape(row.n, -1, block), problem.scale.repeat(row.k // block), result],
            threads,
            [1, 2],
        )
        for block in BLOCKS
        for level in (1, 4)
    ]
