"""Recurrent layers, each direction as one scan."""

from collections.abc import Callable
from functools import partial

from ..errors import Unsupported
from ..node import Node, operator
from ..program import layers
from ..program.arithmetic import apply, clip, where
from ..program.graph import Tensor
from ..program.loops import scan
from ..program.movement import arange, concatenate, expand_dims, flip, full, move_axis, part, pick, reshape

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "sigmoid": partial(apply, "nn::sigmoid"),
    "tanh": partial(apply, "tanh"),
    "relu": layers.relu,
    "softsign": lambda x: x / (1 + apply("abs", x)),
}
DIRECTIONS = ("forward", "reverse", "bidirectional")


class Cell:
    """The weights and the activations of one direction."""

    def __init__(self, n: Node, direction: int, usual: list[str]) -> None:
        self.n, self.size = n, n[2].shape[2]
        self.input, self.recurrent = pick(n[1], 0, direction), pick(n[2], 0, direction)
        self.biases: list[Tensor | None] = [None, None]
        if n.optional(3):
            both = reshape(pick(n[3], 0, direction), (2, n[2].shape[1]))
            self.biases = [pick(both, 0, k) for k in (0, 1)]
        self.peepholes = n.optional(7) and reshape(pick(n[7], 0, direction), (3, self.size))
        given = [name.decode(errors="replace").lower() for name in n.get("activations", [])]
        self.activations = given[direction * len(usual) :][: len(usual)] or usual
        if unknown := sorted(set(self.activations) - set(ACTIVATIONS)):
            raise Unsupported(f"the activation {' and '.join(unknown)} is not supported")

    def activate(self, k: int, x: Tensor) -> Tensor:
        limit = self.n.get("clip")
        return ACTIVATIONS[self.activations[k]](x if limit is None or k == 2 else clip(x, -limit, limit))

    def sums(self, x: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        return layers.linear(x, self.input, self.biases[0]), layers.linear(
            hidden, self.recurrent, self.biases[1]
        )

    def gates(self, sums: Tensor, count: int) -> list[Tensor]:
        stacked = reshape(sums, (sums.shape[0], count, self.size))
        return [pick(stacked, 1, k) for k in range(count)]


def plain_step(cell: Cell, state: list[Tensor], x: Tensor) -> list[Tensor]:
    return [cell.activate(0, apply("add", *cell.sums(x, state[0])))]


def gru_step(cell: Cell, state: list[Tensor], x: Tensor) -> list[Tensor]:
    hidden = state[0]
    given, carried = (cell.gates(sums, 3) for sums in cell.sums(x, hidden))
    update, reset = (cell.activate(0, given[k] + carried[k]) for k in (0, 1))
    if cell.n.get("linear_before_reset"):
        recalled = reset * carried[2]
    else:
        weight, bias = (
            each and part(each, 0, 2 * cell.size, 3 * cell.size) for each in (cell.recurrent, cell.biases[1])
        )
        assert weight is not None
        recalled = layers.linear(reset * hidden, weight, bias)
    return [(1 - update) * cell.activate(1, given[2] + recalled) + update * hidden]


def lstm_step(cell: Cell, state: list[Tensor], x: Tensor) -> list[Tensor]:
    hidden, memory = state
    sums = cell.gates(apply("add", *cell.sums(x, hidden)), 4)

    def gate(k: int, seen: Tensor) -> Tensor:
        return cell.activate(0, sums[k] + pick(cell.peepholes, 0, k) * seen if cell.peepholes else sums[k])

    entering = gate(0, memory)
    staying = 1 - entering if cell.n.get("input_forget") else gate(2, memory)
    memory = staying * memory + entering * cell.activate(1, sums[3])
    return [gate(1, memory) * cell.activate(2, memory), memory]


Step = Callable[[Cell, list[Tensor], Tensor], list[Tensor]]


def one_direction(step: Step, cell: Cell, start: list[Tensor], xs: Tensor, backward: bool) -> list[Tensor]:
    """Every hidden state, and then the last of each state."""
    lengths = cell.n.optional(4)
    sequences = [xs]
    if lengths:
        sequences.append(
            expand_dims(arange(xs.graph, xs.shape[0], lengths.type), [1, 2]) < expand_dims(lengths, [1])
        )

    def advance(state: list[Tensor], now: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        following = step(cell, state, now[0])
        if not lengths:
            return following, following[:1]
        kept = [where(now[1], new, old) for new, old in zip(following, state, strict=True)]
        return kept, [where(now[1], following[0], 0)]

    last, (ys,) = scan(advance, start, [flip(each, [0]) if backward else each for each in sequences])
    return [flip(ys, [0]) if backward else ys, *last]


def recurrence(step: Step, states: int, activations: list[str], n: Node) -> list[Tensor]:
    n.ignore("hidden_size", "output_sequence", "activation_alpha", "activation_beta")
    batch_axis = 0 if n.get("layout") else 1
    xs, way = move_axis(n[0], batch_axis, 1), n.get("direction")
    found = []
    for k in range(2 if way == "bidirectional" else 1):
        cell = Cell(n, k, activations)
        zeros = full(n.graph, (xs.shape[1], cell.size), 0, xs.type)
        start = [pick(n[j], 1 - batch_axis, k) if n.optional(j) else zeros for j in range(5, 5 + states)]
        found.append(one_direction(step, cell, start, xs, way == "reverse" or k == 1))
    ys, *last = (concatenate([expand_dims(x, [-3]) for x in each], -3) for each in zip(*found, strict=True))
    return [ys if batch_axis else move_axis(ys, 2, 0), *(move_axis(x, 1, batch_axis) for x in last)]


operator("RNN", direction=DIRECTIONS)(partial(recurrence, plain_step, 1, ["tanh"]))
operator("GRU", direction=DIRECTIONS)(partial(recurrence, gru_step, 1, ["sigmoid", "tanh"]))
operator("LSTM", direction=DIRECTIONS)(partial(recurrence, lstm_step, 2, ["sigmoid", "tanh", "tanh"]))
