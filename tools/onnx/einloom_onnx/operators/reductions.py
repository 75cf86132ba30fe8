"""Reductions and running totals."""

from collections.abc import Callable
from functools import partial

from ..node import Node, operator
from ..program.arithmetic import apply, cast, highest, lowest, reduce
from ..program.elements import DOUBLE, working
from ..program.graph import Tensor
from ..program.movement import flip, full, pad, part

Total = Callable[[str, Tensor], Tensor]


def as_real(x: Tensor) -> Tensor:
    return cast(x, working(x.type) if x.type.real else DOUBLE)


REDUCTIONS: dict[str, Callable[[Total, Tensor], Tensor]] = {
    "Sum": lambda total, x: total("sum", x),
    "Prod": lambda total, x: total("prod", x),
    "Mean": lambda total, x: total("mean", x),
    "Min": lambda total, x: total("min", x),
    "Max": lambda total, x: total("max", x),
    "L1": lambda total, x: total("sum", apply("abs", x)),
    "L2": lambda total, x: apply("sqrt", total("sum", apply("square", as_real(x)))),
    "SumSquare": lambda total, x: total("sum", apply("square", cast(x, working(x.type)))),
    "LogSum": lambda total, x: apply("log", total("sum", as_real(x))),
    "LogSumExp": lambda total, x: total("logsumexp", as_real(x)),
}


def reduction(formula: Callable[[Total, Tensor], Tensor], n: Node) -> Tensor:
    keep, skips = bool(n.get("keepdims")), n.get("noop_with_empty_axes")
    axes = [n[0].axis(k) for k in n.integers("axes", 1) or range(0 if skips else n[0].rank)]

    def total(name: str, x: Tensor) -> Tensor:
        if name in ("min", "max") and any(x.shape[k] == 0 for k in axes):
            shape = reduce("sum", x, axes, keep).shape
            return full(n.graph, shape, highest(x.type) if name == "min" else lowest(x.type), x.type)
        return reduce(name, x, axes, keep)

    return cast(formula(total, n[0]), n[0].type)


def position_of(name: str, n: Node) -> Tensor:
    x, axis, keep = n[0], n[0].axis(n.get("axis")), bool(n.get("keepdims"))
    if not n.get("select_last_index"):
        return reduce(name, x, [axis], keep)
    return apply("subtract", x.shape[axis] - 1, reduce(name, flip(x, [axis]), [axis], keep))


def running(name: str, start: int, n: Node) -> Tensor:
    axis, backward = n[0].axis(int(n.constant(1, "axis").item())), n.get("reverse")
    x = flip(n[0], [axis]) if backward else n[0]
    if n.get("exclusive"):
        before = [int(k == axis) for k in range(x.rank)]
        x = part(pad(x, before, [0] * x.rank, start), axis, 0, -1)
    code = f"el::{name}({x}, el::axis<{axis}>)"
    code = code if x.type.real else f"el::cast<{x.type.cpp}>({code})"
    y = n.graph.emit(name, code, x.type, n[0].shape, 8)
    return flip(y, [axis]) if backward else y


for title, each in REDUCTIONS.items():
    operator(f"Reduce{title}")(partial(reduction, each))
operator("ArgMin")(partial(position_of, "argmin"))
operator("ArgMax")(partial(position_of, "argmax"))
operator("CumSum")(partial(running, "cumsum", 0))
operator("CumProd")(partial(running, "cumprod", 1))
