"""Element-wise operations and reductions, under einloom's names."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import extents
from .elements import BOOL, INT64, ElementType
from .extents import Extent, Shape
from .graph import Array, Binding, Operand, Tensor, axes_code, listed

# A constant with more elements is computed when the model is loaded, unless an operand is as large.
FOLDED_ELEMENTS = 1 << 16

INFIX = {
    "multiply": ("*", Binding.PRODUCT),
    "divide": ("/", Binding.PRODUCT),
    "add": ("+", Binding.SUM),
    "subtract": ("-", Binding.SUM),
    "less": ("<", Binding.LOOSE),
    "less_equal": ("<=", Binding.LOOSE),
    "greater": (">", Binding.LOOSE),
    "greater_equal": (">=", Binding.LOOSE),
    "equal": ("==", Binding.LOOSE),
    "not_equal": ("!=", Binding.LOOSE),
    "bitwise_and": ("&", Binding.LOOSE),
    "bitwise_or": ("|", Binding.LOOSE),
    "bitwise_xor": ("^", Binding.LOOSE),
}
PREDICATES = {"less", "less_equal", "greater", "greater_equal", "equal", "not_equal", "isnan", "isinf"}

ON_EXTENTS: dict[str, Callable[..., Extent]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "negative": operator.neg,
    "abs": lambda a: extents.maximum(a, -a),
    "floor": lambda a: a,
    "ceil": lambda a: a,
    "floor_divide": extents.quotient,
    "remainder": lambda a, b: a - b * extents.quotient(a, b),
    "fmod": lambda a, b: a - b * extents.truncated_quotient(a, b),
    "minimum": extents.minimum,
    "maximum": extents.maximum,
    "equal": extents.equal,
    "not_equal": lambda a, b: 1 - extents.equal(a, b),
    "less": extents.less,
    "greater": lambda a, b: extents.less(b, a),
    "less_equal": lambda a, b: 1 - extents.less(b, a),
    "greater_equal": lambda a, b: 1 - extents.less(a, b),
    "logical_not": lambda a: 1 - a,
    "where": extents.select,
}


def as_extents(x: Tensor) -> Array | None:
    """A small known tensor of whole numbers, as Python's integers and symbols."""
    if x.value is None or x.symbolic:
        return x.value
    largest = 2**24 if x.type.real else math.inf  # A mask's -1e38 is whole too, and fits no integer.
    if x.value.size > 64 or not all(abs(float(n)) <= largest and int(n) == n for n in x.value.flat):
        return None
    return np.array([int(n) for n in x.value.flat], dtype=object).reshape(x.value.shape)


def on_extents(
    f: Callable[..., Extent] | None, operands: Sequence[Tensor], kind: ElementType
) -> Tensor | None:
    arrays = [as_extents(x) for x in operands]
    if f is None or any(array is None for array in arrays):
        return None
    return operands[0].graph.constant(np.frompyfunc(f, len(arrays), 1)(*arrays), kind)


def worth_folding(shape: Sequence[Extent], operands: Sequence[Tensor]) -> bool:
    sizes = [x.value.size for x in operands if x.value is not None]
    size = extents.product(shape)
    return len(sizes) == len(operands) and isinstance(size, int) and size <= max(FOLDED_ELEMENTS, sum(sizes))


def _as_tensors(operands: Sequence[Operand], like: Tensor) -> list[Tensor]:
    tensors = [x if isinstance(x, Tensor) else like.graph.constant(x, like.type) for x in operands]
    if len({x.type for x in tensors}) > 1:
        raise ValueError(f"its operands have the types {listed(x.type.numpy for x in tensors)}")
    return tensors


def _written(x: Tensor) -> Any:
    """The number to write for `x`, or None. Those of quantisation stay weights, so that layers are equal."""
    return None if x.name.endswith(("_scale", "_zero_point")) else x.number


def _literals(operands: Sequence[Tensor], shape: Shape) -> list[str | None]:
    """For each operand its C++ literal, if it can be one."""
    others = [x.shape for x in operands if _written(x) is None]
    fits = bool(others) and len(extents.broadcast(*others)) == len(shape)
    return [
        None if _written(x) is None or (x.rank and not fits) else x.type.literal(x.number) for x in operands
    ]


def _known(name: str, operands: Sequence[Tensor], kind: ElementType, shape: Shape) -> Tensor | None:
    if not worth_folding(shape, operands):
        return None
    if any(x.symbolic for x in operands):
        logic = {"bitwise_and": "multiply", "bitwise_or": "maximum", "bitwise_xor": "not_equal"}
        return on_extents(ON_EXTENTS.get(logic.get(name, name) if kind == BOOL else name), operands, kind)
    if not hasattr(np, name):
        return None
    with np.errstate(all="ignore"):
        return operands[0].graph.constant(getattr(np, name)(*(x.value for x in operands)), kind)


def _unchanged(name: str, a: Tensor, b: Tensor) -> Tensor | None:
    """The operand that the other leaves as it is."""
    neutral = {"multiply": 1, "divide": 1, "subtract": 0}
    if not a.type.real:  # Adding 0 would change -0.
        neutral |= {"bitwise_and": 1} if a.type == BOOL else {"add": 0}
    if name not in neutral:
        return None
    if _written(b) == neutral[name]:
        return a
    return b if _written(a) == neutral[name] and name not in ("divide", "subtract") else None


def apply(name: str, *given: Operand) -> Tensor:
    """`el::name` of operands of one type, which is also that of a result that is not a truth."""
    operands = _as_tensors(given, next(x for x in given if isinstance(x, Tensor)))
    first, last = operands[0], operands[-1]
    kind = BOOL if name in PREDICATES else first.type
    shape = extents.broadcast(*(x.shape for x in operands))
    if known := _known(name, operands, kind, shape):
        return known
    if (same := _unchanged(name, first, last)) and same.shape == shape:
        return same
    literals = _literals(operands, shape)
    if all(literals):
        literals[0] = None
    if name in INFIX:
        sign, binding = INFIX[name]
        left, right = min(binding, Binding.SUM), binding - 1
        code = f"{literals[0] or f'{first:{left:d}}'} {sign} {literals[1] or f'{last:{right}}'}"
    else:
        binding = Binding.CALL
        code = f"el::{name}({listed(text or x for text, x in zip(literals, operands, strict=True))})"
    return first.graph.emit(name.removeprefix("nn::"), code, kind, shape, arguments=operands, binding=binding)


def where(condition: Tensor, a: Operand, b: Operand) -> Tensor:
    if condition.type != BOOL:
        raise ValueError("a condition is not of bools")
    choices = _as_tensors((a, b), next(x for x in (a, b) if isinstance(x, Tensor)))
    operands, kind = [condition, *choices], choices[0].type
    shape = extents.broadcast(*(x.shape for x in operands))
    if known := _known("where", operands, kind, shape):
        return known
    if condition.number is not None and choices[not condition.number].shape == shape:
        return choices[not condition.number]
    literals = _literals(operands, shape)[1:]
    code = f"el::where({condition}, {literals[0] or choices[0]}, {literals[1] or choices[1]})"
    if all(literals):
        code = f"el::cast<{kind.cpp}>({code})"
    return condition.graph.emit("where", code, kind, shape, arguments=operands)


def cast(x: Tensor, kind: ElementType) -> Tensor:
    if kind == x.type:
        return x
    if x.symbolic and kind == BOOL:
        return apply("not_equal", x, 0)
    # An extent is taken to fit in 32 bits.
    if x.value is not None and (not x.symbolic or kind.numpy.itemsize >= 4):
        return x.graph.constant(x.value, kind, x.name)
    return x.graph.emit("cast", f"el::cast<{kind.cpp}>({x})", kind, x.shape, 1, arguments=(x,))


def clip(x: Tensor, low: Operand, high: Operand) -> Tensor:
    if x.symbolic:
        return apply("minimum", apply("maximum", x, low), high)
    return apply("clip", x, low, high)


def reduce(name: str, x: Tensor, given: Sequence[int], keep: bool = False) -> Tensor:
    """The result has the type of `x`, but for `argmin` and `argmax`."""
    axes = sorted({x.axis(k) for k in given})
    kind = INT64 if name.startswith("arg") else x.type
    shape = [1 if k in axes else n for k, n in enumerate(x.shape) if keep or k not in axes]
    if not axes:
        return x
    if x.value is not None and name in (("sum", "prod") if x.symbolic else ("sum", "prod", "min", "max")):
        return x.graph.constant(getattr(np, name)(x.value, axis=tuple(axes), keepdims=keep), kind)
    code = f"el::{name}({x}, {axes_code(axes)}{', el::keepdims' * keep})"
    if not kind.real and name in ("sum", "prod", "mean") and (kind != INT64 or name == "mean"):
        code = f"el::cast<{kind.cpp}>({code})"
    return x.graph.emit(name, code, kind, shape, 18, arguments=(x, axes, keep))


def lowest(kind: ElementType) -> Any:
    return -math.inf if kind.real else False if kind == BOOL else np.iinfo(kind.numpy).min


def highest(kind: ElementType) -> Any:
    return math.inf if kind.real else True if kind == BOOL else np.iinfo(kind.numpy).max
