"""An ONNX node as an operator's translation sees it, and the table of those translations."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import onnx

from .errors import Unsupported
from .program.extents import Extent, names_in
from .program.graph import Array, Graph, Tensor
from .program.movement import read_integers


def needs_constants(reason: str, inputs: Sequence[str]) -> Unsupported:
    options = " ".join(f"--constant {name}=VALUE" for name in inputs)
    return Unsupported(f"{reason}; {f'give {options}' if inputs else '--shape can fix the extents'}", inputs)


@dataclass
class Node:
    graph: Graph
    version: int  # the operator set in which this form of the operator began
    inputs: list[Tensor | None]
    outputs: Sequence[str]
    attributes: Mapping[str, onnx.AttributeProto]  # with the defaults of this version
    tensor_of: Callable[[onnx.TensorProto], Tensor]
    call: Callable[[onnx.GraphProto, Sequence[Tensor]], list[Tensor]]
    heeded: set[str] = field(default_factory=set)  # any other attribute that is given is refused

    def __getitem__(self, k: int) -> Tensor:
        if (x := self.optional(k)) is None:
            raise ValueError(f"input {k} is missing")
        return x

    def optional(self, k: int) -> Tensor | None:
        return self.inputs[k] if k < len(self.inputs) else None

    @property
    def operands(self) -> list[Tensor]:
        return [self[k] for k in range(len(self.inputs))]

    def wants(self, k: int) -> bool:
        return k < len(self.outputs) and self.outputs[k] != ""

    def ignore(self, *names: str) -> None:
        self.heeded.update(names)

    def get(self, name: str, default: Any = None) -> Any:
        self.heeded.add(name)
        if name not in self.attributes:
            return default
        value = onnx.helper.get_attribute_value(self.attributes[name])
        return value.decode(errors="replace") if isinstance(value, bytes) else value

    def constant(self, k: int, what: str) -> Array:
        """The value of an input that shapes the code."""
        x = self[k]
        if x.numbers is not None:
            return x.numbers
        if x.shape == (0,):
            return np.zeros(0, x.type.numpy)
        names = [name for n in (x.value.flat if x.value is not None else ()) for name in names_in(n)]
        roots = [x.origin, *map(self.graph.definers.get, names)]
        raise needs_constants(f"its {what} must be constant", self.graph.inputs_behind(roots, x))

    def integers(self, name: str, k: int) -> list[int] | None:
        """A constant list, which is an attribute in older operator sets and input `k` in newer ones."""
        if self.optional(k):
            return [int(n) for n in self.constant(k, name).flat]
        return None if (value := self.get(name)) is None else list(value)

    def extents(self, name: str, k: int) -> list[Extent] | None:
        """The same, for values that may vary."""
        if x := self.optional(k):
            return read_integers(x)
        return None if (value := self.get(name)) is None else list(value)


Translation: TypeAlias = Callable[[Node], Tensor | Sequence[Tensor | None]]


@dataclass(frozen=True)
class Operator:
    translate: Translation
    choices: Mapping[str, Sequence[object]]  # the values that some attributes may have


OPERATORS: dict[str, Operator] = {}


def operator(name: str, **choices: Sequence[object]) -> Callable[[Translation], Translation]:
    def register(translate: Translation) -> Translation:
        OPERATORS[name] = Operator(translate, choices)
        return translate

    return register
