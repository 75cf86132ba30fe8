"""The int8 products in PyTorch: its own kernels, and oneDNN's and FBGEMM's with packed weights."""

import warnings
from functools import partial

import torch

from driver.int8.problem import Problem
from driver.native import Kernel

VERSION = str(torch.__version__)


def kernels(problem: Problem, threads: int) -> list[Kernel]:
    torch.set_num_threads(threads)
    x, w, scale = map(torch.from_numpy, (problem.x, problem.w, problem.scale))
    by_outputs = w.T.contiguous()
    if problem.row.weight_only:
        return [partial(torch._weight_int8pack_mm, x, by_outputs, scale)]

    zeros = torch.zeros(problem.row.n, dtype=torch.int64)
    packed = torch.ops.onednn.qlinear_prepack(by_outputs, list(x.shape))
    ending: tuple[object, ...] = (None, 1.0, 0, torch.float32, "none", [], "")
    torch.backends.quantized.engine = "fbgemm"
    with warnings.catch_warnings(action="ignore"):
        panels = torch.ops.quantized.linear_prepack(
            torch._make_per_tensor_quantized_tensor(by_outputs, 1.0, 0)
        )
    # FBGEMM's kernel quantises floats, which costs it a little more.
    from_floats = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32
    return [
        partial(torch._int_mm, x, w, out=torch.from_numpy(problem.result)),
        partial(torch.ops.onednn.qlinear_pointwise, x, 1.0, 0, packed, scale, zeros, *ending),
        partial(from_floats, torch.from_numpy(problem.float_x), 1.0, 0, panels),
    ]
