"""Branches and loops."""

from ..errors import Unsupported
from ..node import Node, operator
from ..program import extents
from ..program.arithmetic import where
from ..program.elements import BOOL
from ..program.graph import Tensor
from ..program.loops import scan
from ..program.movement import arange, flip, move_axis, read_integers, reshape


@operator("If")
def branch(n: Node) -> list[Tensor]:
    bodies = n.get("then_branch"), n.get("else_branch")
    if n[0].number is not None:
        return n.call(bodies[not n[0].number], [])
    pairs = list(zip(*(n.call(body, []) for body in bodies), strict=True))
    if any(a.shape != b.shape for a, b in pairs):
        n.constant(0, "branches differ in shape, so its condition")
    return [where(reshape(n[0], ()), a, b) for a, b in pairs]


@operator("Scan")
def scanned(n: Node) -> list[Tensor]:
    if n.version < 9:
        raise Unsupported("its form of operator set 8 is not supported")
    count, body = len(n.inputs) - n.get("num_scan_inputs"), n.get("body")

    def setting(name: str, k: int) -> int:
        return int(n.get(name)[k]) if n.get(name) else 0

    def oriented(x: Tensor, side: str, k: int) -> Tensor:
        return flip(x, [0]) if setting(f"scan_{side}_directions", k) else x

    def step(state: list[Tensor], now: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        results = n.call(body, state + now)
        return results[:count], results[count:]

    xs = [move_axis(x, setting("scan_input_axes", k), 0) for k, x in enumerate(n.operands[count:])]
    last, ys = scan(step, n.operands[:count], [oriented(x, "input", k) for k, x in enumerate(xs)])
    return last + [
        move_axis(oriented(y, "output", k), 0, setting("scan_output_axes", k)) for k, y in enumerate(ys)
    ]


@operator("Loop")
def loop(n: Node) -> list[Tensor]:
    endless = "only a loop with a number of steps, which never stops early, is supported"
    if not n.optional(0) or (n.optional(1) and not n.constant(1, "condition")):
        raise Unsupported(endless)
    start = [n[k] for k in range(2, len(n.inputs))]

    def step(state: list[Tensor], now: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        goes_on, *results = n.call(n.get("body"), [now[0], n.graph.constant(True, BOOL), *state])
        if n.optional(1) and not goes_on.number:
            raise Unsupported(endless)
        if any(new.shape != old.shape for new, old in zip(results, state, strict=False)):
            raise Unsupported("a state that changes its shape is not supported")
        return results[: len(state)], results[len(state) :]

    last, ys = scan(step, start, [arange(n.graph, extents.maximum(read_integers(n[0])[0], 0))])
    return last + ys
