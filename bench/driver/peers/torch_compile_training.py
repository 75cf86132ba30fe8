"""The training rows under torch.compile: the whole step as one graph, or with PyTorch's fused AdamW."""

from collections.abc import Callable

import torch
from torch import Tensor

from driver.peers import torch_compile_rows
from driver.training import losses
from driver.training.problem import FIRST_STEP, Problem, Step
from driver.training.rows import BETA1, BETA2, DECAY, EPSILON, RATE

VERSION = torch_compile_rows.VERSION


def copied(problem: Problem) -> list[list[Tensor]]:
    """The inputs, the parameters and both parts of the state. Images and kernels have channels last."""
    groups = (problem.inputs, problem.parameters, problem.means, problem.squares)
    return [
        [x.to(memory_format=torch.channels_last) if x.ndim == 4 else x for x in map(torch.tensor, group)]
        for group in groups
    ]


def as_step(run: Callable[[], Tensor], updated: list[Tensor]) -> Step:
    last = [torch.empty(0)]

    def step() -> None:
        last[0] = run()

    return Step(step, lambda: [x.detach() for x in (*updated, *last)])


def one_graph(problem: Problem) -> Step:
    inputs, parameters, means, squares = copied(problem)
    count, loss = torch.tensor(float(FIRST_STEP)), losses.LOSSES[problem.row.name]

    def step() -> Tensor:
        gradients, value = torch.func.grad_and_value(loss)(parameters, *inputs)
        count.add_(1)
        size, correction = RATE / (1 - BETA1**count), (1 - BETA2**count).rsqrt()
        for p, g, mean, square in zip(parameters, gradients, means, squares, strict=True):
            mean.copy_(BETA1 * mean + (1 - BETA1) * g)
            square.copy_(BETA2 * square + (1 - BETA2) * g * g)
            p.copy_(p * (1 - RATE * DECAY) - size * mean / (square.sqrt() * correction + EPSILON))
        result: Tensor = value
        return result

    return as_step(torch.compile(step, dynamic=False, fullgraph=True), [*parameters, *means, *squares])


def with_fused_update(problem: Problem) -> Step:
    inputs, parameters, means, squares = copied(problem)
    optimiser = torch.optim.AdamW(parameters, RATE, (BETA1, BETA2), EPSILON, DECAY, fused=True)
    for p, mean, square in zip(parameters, means, squares, strict=True):
        p.requires_grad_()
        optimiser.state[p] = {"step": torch.tensor(float(FIRST_STEP)), "exp_avg": mean, "exp_avg_sq": square}
    loss = torch.compile(losses.LOSSES[problem.row.name], dynamic=False, fullgraph=True)

    def step() -> Tensor:
        optimiser.zero_grad()
        value: Tensor = loss(parameters, *inputs)
        torch.autograd.backward(value)
        optimiser.step()
        return value

    return as_step(step, [*parameters, *means, *squares])


def gradient(problem: Problem, loss: Callable[..., Tensor]) -> Step:
    inputs, parameters, _, _ = copied(problem)
    compiled = torch.compile(torch.func.grad(loss), dynamic=False, fullgraph=True)
    return as_step(lambda: compiled(parameters, *inputs)[0], [])


def kernels(problem: Problem, threads: int) -> list[Step]:
    torch.set_grad_enabled(True)
    torch.set_num_threads(threads)
    torch.compiler.reset()
    if problem.row.layers:
        return [one_graph(problem), with_fused_update(problem)]
    return [gradient(problem, loss) for loss in (losses.heat, losses.heat_by_convolution)]
