"""The models under torch.compile, with frozen weights, specialised to each row's shapes."""

import torch
from torch._inductor import config

from driver.models.problem import Problem
from driver.native import Kernel
from driver.peers import torch_compile_rows

VERSION = torch_compile_rows.VERSION


def kernels(problem: Problem, threads: int) -> list[Kernel]:
    torch.set_grad_enabled(False)
    torch.set_num_threads(threads)
    torch.compiler.reset()
    compiled, inputs = torch.compile(problem.network(), dynamic=False), problem.tensors()
    with config.patch({"freezing": True, "cpp.dynamic_threads": True}):
        compiled(*inputs)
    return [lambda: compiled(*inputs)]
