"""Operations that make tensors, or only move their elements."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import extents
from .arithmetic import as_extents, cast, worth_folding
from .elements import INT64, ElementType
from .extents import LARGEST, Extent
from .graph import Graph, Tensor, axes_code, axis_in, listed

LONGEST_RANGE = 1 << 27


def arguments(x: Tensor, kind: str) -> tuple[Any, ...]:
    """What `x` was built from, if by a statement of this kind."""
    return tuple(x.origin.arguments) if x.origin is not None and x.origin.kind == kind else ()


def static(shape: Sequence[Extent]) -> list[int]:
    if not all(isinstance(n, int) for n in shape):
        raise ValueError("it needs extents that are fixed; --shape can fix those of the inputs")
    return [n for n in shape if isinstance(n, int)]


def _moved(x: Tensor, value: Any) -> Tensor:
    return x.graph.constant(value, x.type, x.name)


def arange(graph: Graph, count: Extent, kind: ElementType = INT64) -> Tensor:
    if isinstance(count, int) and count > LONGEST_RANGE:
        raise ValueError(f"it needs a table of {count} positions, and {LONGEST_RANGE} are allowed")
    if isinstance(count, int):
        return graph.constant(np.arange(count), kind)
    return graph.emit("positions", f"el::arange<{kind.cpp}>({count})", kind, (count,))


def along(x: Tensor, axis: int, rank: int) -> Tensor:
    """The axes of `x`, placed to broadcast from `axis` on in a tensor of `rank`."""
    return expand_dims(x, range(x.rank, rank - axis)) if x.rank else x


def positions(x: Tensor, axis: int) -> Tensor:
    """The index of each element of `x` along an axis, ready to broadcast."""
    return along(arange(x.graph, x.shape[axis]), x.axis(axis), x.rank)


def full(graph: Graph, shape: Sequence[Extent], value: Any, kind: ElementType) -> Tensor:
    if all(isinstance(n, int) for n in shape) or value not in (0, 1):
        return broadcast_to(graph.constant(value, kind), shape)
    name = "ones" if value else "zeros"
    return graph.emit(name, f"el::{name}<{kind.cpp}>({listed(shape)})", kind, shape)


def broadcast_to(x: Tensor, shape: Sequence[Extent]) -> Tensor:
    if x.shape == tuple(shape):
        return x
    if x.value is not None and worth_folding(shape, [x]) and (not x.symbolic or sum(static(shape)) < 64):
        return _moved(x, np.broadcast_to(x.value, static(shape)))
    return x.graph.emit("broadcast", f"el::broadcast_to({x}, {listed(shape)})", x.type, shape, arguments=(x,))


def _added_ones(short: Sequence[Extent], long: Sequence[Extent]) -> list[int]:
    """The axes of extent 1 that `long` has more, if that is all the difference."""
    rest, added = list(short), []
    for k, n in enumerate(long):
        if rest and rest[0] == n:
            rest.pop(0)
        else:
            added.append(k)
    return added if not rest and all(long[k] == 1 for k in added) else []


def reshape(x: Tensor, given: Sequence[Extent]) -> Tensor:
    shape = tuple(given)
    if x.shape == shape:
        return x
    old, new = extents.product(x.shape), extents.product(shape)
    if isinstance(old, int) and isinstance(new, int):
        if old != new:
            raise ValueError(f"{old} elements cannot become {new}")
        if x.value is not None and all(isinstance(n, int) for n in shape):
            return _moved(x, x.value.reshape(static(shape)))
    if earlier := arguments(x, "reshaped") or arguments(x, "expanded") or arguments(x, "squeezed"):
        return reshape(earlier[0], shape)
    if added := _added_ones(x.shape, shape):
        return expand_dims(x, added)
    if removed := _added_ones(shape, x.shape):
        return squeeze(x, removed)
    # The planner sees through axes that it knows to be kept.
    parts, kept = [f"{n}" for n in shape], min(x.rank, len(shape))
    head = next((k for k in range(kept) if x.shape[k] != shape[k]), kept)
    tail = next((k for k in range(kept - head) if x.shape[-1 - k] != shape[-1 - k]), kept - head)
    for k in (*range(head), *range(-tail, 0)):
        parts[k] = x.extent(k)
    return x.graph.emit("reshaped", f"el::reshape({listed([x, *parts])})", x.type, shape, 3, arguments=(x,))


def ravel(x: Tensor) -> Tensor:
    return reshape(x, [extents.product(x.shape)])


def transpose(x: Tensor, given: Sequence[int]) -> Tensor:
    order = [x.axis(k) for k in given]
    if sorted(order) != list(range(x.rank)):
        raise ValueError(f"({listed(given)}) is no order of {x.rank} axes")
    if order == sorted(order):
        return x
    if x.value is not None:
        return _moved(x, x.value.transpose(order))
    if earlier := arguments(x, "transposed"):
        return transpose(earlier[0], [earlier[1][k] for k in order])
    code, shape = f"el::transpose({x}, {axes_code(order)})", [x.shape[k] for k in order]
    return x.graph.emit("transposed", code, x.type, shape, arguments=(x, order))


def move_axis(x: Tensor, source: int, target: int) -> Tensor:
    order = [k for k in range(x.rank) if k != x.axis(source)]
    order.insert(x.axis(target), x.axis(source))
    return transpose(x, order)


def expand_dims(x: Tensor, given: Sequence[int]) -> Tensor:
    axes = sorted({axis_in(x.rank + len(given), k) for k in given})
    if len(axes) != len(given):
        raise ValueError("an axis is given twice")
    if not axes:
        return x
    if x.value is not None:
        return _moved(x, np.expand_dims(x.value, axes))
    shape = list(x.shape)
    for k in axes:
        shape.insert(k, 1)
    if earlier := arguments(x, "expanded"):
        x, axes = earlier[0], _added_ones(earlier[0].shape, shape)
    return x.graph.emit("expanded", f"el::expand_dims({x}, {axes_code(axes)})", x.type, shape, arguments=(x,))


def squeeze(x: Tensor, given: Sequence[int]) -> Tensor:
    axes = sorted({x.axis(k) for k in given})
    if any(isinstance(x.shape[k], int) and x.shape[k] != 1 for k in axes):
        raise ValueError("an axis to remove does not have the extent 1")
    if not axes:
        return x
    if x.value is not None:
        return _moved(x, x.value.squeeze(tuple(axes)))
    shape = [n for k, n in enumerate(x.shape) if k not in axes]
    return x.graph.emit("squeezed", f"el::squeeze({x}, {axes_code(axes)})", x.type, shape, arguments=(x,))


def _slice_length(n: Extent, start: Extent, stop: Extent, step: Extent) -> Extent:
    backward = extents.less(step, 0)

    def clamped(k: Extent) -> Extent:
        if isinstance(k, int) and abs(k) >= LARGEST:
            return (n if k > 0 else 0) - backward
        return extents.minimum(extents.maximum(k + extents.less(k, 0) * n, -backward), n - backward)

    return extents.maximum(extents.ceiling_quotient(clamped(stop) - clamped(start), step), 0)


def slices(x: Tensor, ranges: dict[int, tuple[Extent, Extent, Extent]]) -> Tensor:
    """NumPy's `start:stop:step` along some axes."""
    shape, parts, known = list(x.shape), ["el::_"] * x.rank, [slice(None)] * x.rank
    for axis, (start, stop, step) in ranges.items():
        if step == 0:
            raise ValueError("a step is 0")
        shape[axis] = _slice_length(x.shape[axis], start, stop, step)
        if shape[axis] == x.shape[axis] and step == 1:
            continue
        known[axis] = slice(start, stop, step)
        forward = isinstance(step, int) and step > 0
        first, last = (max(-LARGEST, min(k, LARGEST)) if isinstance(k, int) else k for k in (start, stop))
        ends = [first, "el::_" if forward and last == LARGEST else last, *[step] * (step != 1)]
        parts[axis] = f"el::range({listed(ends)})"
    while parts and parts[-1] == "el::_":
        parts.pop()
    if not parts:
        return x
    if x.value is not None and all(isinstance(k, int) for each in ranges.values() for k in each):
        return _moved(x, x.value[tuple(known)])
    return x.graph.emit("sliced", f"{x:0}.slice({listed(parts)})", x.type, shape, 3)


def part(x: Tensor, axis: int, start: Extent, stop: Extent) -> Tensor:
    return slices(x, {axis: (start, stop, 1)})


def flip(x: Tensor, axes: Sequence[int]) -> Tensor:
    if x.value is not None:
        return _moved(x, np.flip(x.value, tuple(axes)))
    return x.graph.emit("flipped", f"el::flip({x}, {axes_code(axes)})", x.type, x.shape)


def pick(x: Tensor, axis: int, index: int) -> Tensor:
    return take(x, x.graph.integers(index), axis)


def take(x: Tensor, indices: Tensor, given: int) -> Tensor:
    axis = x.axis(given)
    if indices.type.real:
        raise ValueError("its indices are not integers")
    shape = (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :])
    if x.value is not None and indices.numbers is not None and worth_folding(shape, [x, indices]):
        return _moved(x, np.take(x.value, indices.numbers, axis))
    if indices.rank == 0 and indices.value is not None:
        code = f"{x:0}.slice({'el::_, ' * axis}{indices.value.item()})"
        return x.graph.emit("picked", code, x.type, shape)
    return x.graph.emit("taken", f"el::take({x}, {indices}, el::axis<{axis}>)", x.type, shape, 6)


def concatenate(given: Sequence[Tensor], along_axis: int) -> Tensor:
    first, axis = given[0], given[0].axis(along_axis)
    parts = [x for x in given if x.shape != (0,) and x.shape[axis] != 0] or [first]
    if len({(x.type, x.rank) for x in parts}) > 1:
        raise ValueError("its operands differ in type or rank")
    if len(parts) == 1:
        return parts[0]
    values = [as_extents(x) if any(y.symbolic for y in parts) else x.value for x in parts]
    if all(value is not None for value in values):
        return _moved(first, np.concatenate([np.asarray(value) for value in values], axis))
    shape = list(parts[0].shape)
    shape[axis] = sum(x.shape[axis] for x in parts)
    code = f"el::concatenate(el::tuple({listed(parts)}), el::axis<{axis}>)"
    return first.graph.emit("joined", code, first.type, shape, 4 * len(parts))


def pad(x: Tensor, before: Sequence[Extent], after: Sequence[Extent], rule: Any = 0) -> Tensor:
    """Pads the last axes by a rule's name, or with a scalar. A negative width crops."""
    nothing = [0] * (x.rank - len(before))
    widths = list(zip([*nothing, *before], [*nothing, *after], strict=True))
    shape = [n + a + b for n, (a, b) in zip(x.shape, widths, strict=True)]
    crops = {
        k: (extents.maximum(-a, 0), extents.maximum(x.shape[k] + extents.minimum(b, 0), 0), 1)
        for k, (a, b) in enumerate(widths)
        if not extents.surely_at_most(0, extents.minimum(a, b))
    }
    x = slices(x, dict(crops))
    widths = [(extents.maximum(a, 0), extents.maximum(b, 0)) for a, b in widths]
    if all(pair == (0, 0) for pair in widths):
        return x
    if isinstance(rule, Tensor):
        fill = f"{reshape(rule, ())}" if rule.number is None else x.type.literal(rule.number)
    else:
        fill = f"el::{rule}" if isinstance(rule, str) else x.type.literal(rule)
    pairs = listed(f"{{{a}, {b}}}" for a, b in widths)
    code = f"el::pad({x}, {pairs if x.rank == 1 else f'{{{pairs}}}'}, {fill})"
    return x.graph.emit("padded", code, x.type, shape, 6)


def compute(kind: ElementType, graph: Graph, shape: Sequence[Extent], bounds: str, element: str) -> Tensor:
    """Index notation. `bounds` is `shape` as code, and `element` is code in `i0`, `i1` and so on."""
    indices = listed(f"auto i{k}" for k in range(len(shape)))
    code = f"el::compute({bounds}, [&]({indices}) {{ return {element}; }})"
    return graph.emit("gathered", code, kind, shape, 8)


def take_along_axis(x: Tensor, indices: Tensor, axis: int) -> Tensor:
    """The result has the shape of `indices`."""
    if x.rank != indices.rank:
        raise ValueError("the data and the indices differ in rank")
    if x.rank == 1:
        return take(x, indices, 0)
    at = [f"i{k}" for k in range(x.rank)]
    at[x.axis(axis)] = f"{indices}({listed(at)})"
    return compute(x.type, x.graph, indices.shape, f"{indices}.shape()", f"{x}({listed(at)})")


def scatter_add(start: Tensor, indices: Tensor, values: Tensor) -> Tensor:
    """Along the first axis."""
    code = f"el::scatter_add({start}, {indices}, {values}, el::axis<0>)"
    return start.graph.emit("scattered", code, start.type, start.shape, 12)


def argsort(x: Tensor) -> Tensor:
    """Of a vector. The indices of equal elements ascend."""
    return x.graph.emit("order", f"el::argsort({x}, el::axis<0>)", INT64, x.shape, 30)


def read_integers(x: Tensor) -> list[Extent]:
    """The elements of a small tensor, as extents. If they are not known, the host reads them."""
    if (known := as_extents(x)) is not None:
        return list(known.flat)
    if x.numbers is not None:
        return [int(n) for n in x.numbers.flat]
    count = static([extents.product(x.shape)])[0]
    if count > 4096:
        raise ValueError(f"{count} integers are too many for a shape")
    source = cast(x, INT64) if x.type.real and x.origin else x
    statement = x.graph.add("read", f"{source}", [], at_once=True)
    return [x.graph.define(statement, f"onnx::integer({source}, {k})", signed=True) for k in range(count)]
