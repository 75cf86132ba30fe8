"""The model's inputs, as it declares them and as the user overrides them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import onnx

from .errors import ConversionError, Unsupported, printable
from .program import extents
from .program.elements import element_type
from .program.graph import Array, Graph, Tensor

UNNAMED = ("", "?", "None", "-1")


@dataclass(frozen=True)
class Overrides:
    constants: Mapping[str, Array] = field(default_factory=dict)
    shapes: Mapping[str, Sequence[int | str]] = field(default_factory=dict)

    def check(self, inputs: Sequence[str]) -> None:
        for name in (*self.constants, *self.shapes):
            if name not in inputs:
                raise ConversionError(
                    printable(f"there is no input '{name}', only {', '.join(inputs)}", 1000)
                )


def declared_tensor(graph: Graph, declared: onnx.ValueInfoProto, given: Sequence[int | str] | None) -> Tensor:
    if not declared.type.HasField("tensor_type"):
        sort = str(declared.type.WhichOneof("value")).removesuffix("_type")
        raise Unsupported(f"only tensors are supported, and its type is {sort}")
    own = declared.type.tensor_type
    kind = element_type(own.elem_type)
    if given is None and not own.HasField("shape"):
        raise Unsupported(f"its rank is unknown; give --shape {declared.name}=EXTENTS")
    stated = [n.dim_value if n.HasField("dim_value") else n.dim_param for n in own.shape.dim]
    if given is not None and own.HasField("shape") and len(given) != len(stated):
        raise ConversionError(
            printable(f"the input '{declared.name}' has {len(stated)} axes, not {len(given)}")
        )
    shape = [
        n
        if isinstance(n, int) and n >= 0
        else extents.named(f"#{declared.name} {k}" if isinstance(n, int) or n in UNNAMED else f"={n}")
        for k, n in enumerate(stated if given is None else given)
    ]
    return Tensor(graph, kind, tuple(shape), name=declared.name)


def input_tensor(graph: Graph, declared: onnx.ValueInfoProto, overrides: Overrides) -> Tensor:
    if declared.name not in overrides.constants:
        graph.inputs.append(declared_tensor(graph, declared, overrides.shapes.get(declared.name)))
        return graph.inputs[-1]
    value = np.asarray(overrides.constants[declared.name])
    own = declared.type.tensor_type
    if value.size == 1 and len(own.shape.dim) > value.ndim:
        value = value.reshape([1] * len(own.shape.dim))
    wanted = declared_tensor(graph, declared, None if own.HasField("shape") else value.shape)
    title = f"the constant for '{printable(declared.name)}'"
    if value.ndim != wanted.rank or any(
        isinstance(n, int) and n != m for n, m in zip(wanted.shape, value.shape, strict=True)
    ):
        shape = ", ".join(str(n) if isinstance(n, int) else "any" for n in wanted.shape)
        raise ConversionError(f"{title} has the shape {value.shape}, and the model takes ({shape})")
    x = graph.constant(value, wanted.type, declared.name) if value.dtype.kind in "biufV" else None
    if x is None or (not wanted.type.real and not np.array_equal(np.asarray(x.value), value)):
        raise ConversionError(f"{title} does not fit the type {wanted.type.numpy}")
    return x
