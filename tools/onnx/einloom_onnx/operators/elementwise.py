"""Arithmetic, comparisons, logic and casts."""

import math
from functools import partial, reduce

from ..errors import Unsupported
from ..node import Node, operator
from ..program import extents
from ..program.arithmetic import apply, cast, clip, on_extents, where
from ..program.elements import BOOL, DOUBLE, INT64, element_type
from ..program.graph import Tensor
from ..program.movement import along, full

UNARY = {
    **{name: name.lower() for name in ("Abs", "Ceil", "Floor", "Round", "Sign", "Exp", "Log", "Sqrt")},
    **{name: name.lower() for name in ("Sin", "Cos", "Tan", "Sinh", "Cosh", "Tanh", "Reciprocal")},
    **{name: name.lower() for name in ("Asin", "Acos", "Atan", "Asinh", "Acosh", "Atanh")},
    "Neg": "negative",
    "Not": "logical_not",
    "BitwiseNot": "invert",
    "IsNaN": "isnan",
}
BINARY = {
    "Add": "add",
    "Sub": "subtract",
    "Mul": "multiply",
    "Equal": "equal",
    "Less": "less",
    "LessOrEqual": "less_equal",
    "Greater": "greater",
    "GreaterOrEqual": "greater_equal",
    **{name: f"bitwise_{name.lower()}" for name in ("And", "Or", "Xor")},
    **{f"Bitwise{name}": f"bitwise_{name.lower()}" for name in ("And", "Or", "Xor")},
}
VARIADIC = {"Sum": "add", "Min": "minimum", "Max": "maximum"}


def pair(n: Node) -> tuple[Tensor, Tensor]:
    """Before operator set 7, the second operand could start at any axis of the first."""
    axis = n.get("axis")
    return n[0], along(n[1], n[0].axis(axis), n[0].rank) if n.get("broadcast") and axis is not None else n[1]


def unary(name: str, n: Node) -> Tensor:
    return apply(name, n[0])


def binary(name: str, n: Node) -> Tensor:
    return apply(name, *pair(n))


def variadic(name: str, n: Node) -> Tensor:
    return reduce(partial(apply, name), n.operands)


for table, translate in ((UNARY, unary), (BINARY, binary), (VARIADIC, variadic)):
    for title, function in table.items():
        operator(title)(partial(translate, function))


@operator("Erf")
def erf(n: Node) -> Tensor:
    return cast(apply("erf", n[0] if n[0].type.real else cast(n[0], DOUBLE)), n[0].type)


@operator("Mean")
def mean(n: Node) -> Tensor:
    return variadic("add", n) / len(n.inputs)


@operator("Div")
def divide(n: Node) -> Tensor:
    a, b = pair(n)
    if a.type.real:
        return a / b
    if (a.symbolic or b.symbolic) and (known := on_extents(extents.truncated_quotient, (a, b), a.type)):
        return known
    return apply("floor_divide", a if a.type.numpy.kind == "u" else a - apply("fmod", a, b), b)


@operator("Mod", fmod=(0, 1))
def modulo(n: Node) -> Tensor:
    return apply("fmod" if n.get("fmod") else "remainder", n[0], n[1])


@operator("Pow")
def power(n: Node) -> Tensor:
    a, b = pair(n)
    kind = a.type if a.type == b.type or (a.type.real and b.number is not None) else DOUBLE
    kind = kind if a.type.real or b.type.real else INT64 if a.type != b.type else a.type
    return cast(apply("pow", cast(a, kind), cast(b, kind)), a.type)


@operator("BitShift", direction=("LEFT", "RIGHT"))
def shift(n: Node) -> Tensor:
    return apply(f"{n.get('direction').lower()}_shift", n[0], n[1])


@operator("IsInf")
def is_infinite(n: Node) -> Tensor:
    positive, negative = n.get("detect_positive"), n.get("detect_negative")
    if positive and negative:
        return apply("isinf", n[0])
    if positive or negative:
        return apply("equal", n[0], math.inf if positive else -math.inf)
    return full(n.graph, n[0].shape, False, BOOL)


@operator("Clip")
def clipped(n: Node) -> Tensor:
    low, high = n.optional(1) or n.get("min"), n.optional(2) or n.get("max")
    if low is not None and high is not None:
        return clip(n[0], low, high)
    if low is None and high is None:
        return n[0]
    return apply("maximum", n[0], low) if high is None else apply("minimum", n[0], high)


@operator("Where")
def choose(n: Node) -> Tensor:
    return where(n[0], n[1], n[2])


@operator("Cast")
def convert(n: Node) -> Tensor:
    n.ignore("saturate", "round_mode")  # They are about 8-bit floats.
    if isinstance(n.get("to"), str):
        raise Unsupported("a type that is given by name is not supported")
    return cast(n[0], element_type(n.get("to")))


@operator("CastLike")
def convert_like(n: Node) -> Tensor:
    n.ignore("saturate", "round_mode")
    return cast(n[0], n[1].type)
