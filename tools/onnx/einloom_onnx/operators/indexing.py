"""Gathers and scatters."""

from collections.abc import Sequence

import numpy as np

from ..node import Node, operator
from ..program import extents
from ..program.arithmetic import apply, cast, highest, lowest, reduce, where
from ..program.elements import BOOL, INT64
from ..program.extents import LARGEST, Extent, product
from ..program.graph import Tensor
from ..program.movement import (
    along,
    arange,
    argsort,
    broadcast_to,
    expand_dims,
    full,
    pad,
    part,
    pick,
    positions,
    ravel,
    read_integers,
    reshape,
    scatter_add,
    static,
    take,
    take_along_axis,
)

REDUCTIONS = ("none", "add", "mul", "min", "max")


@operator("Gather")
def gather(n: Node) -> Tensor:
    return take(n[0], n[1], n.get("axis"))


@operator("GatherElements")
def gather_elements(n: Node) -> Tensor:
    return take_along_axis(n[0], n[1], n.get("axis"))


def checked(index: Tensor, extent: Extent) -> Tensor:
    """With negative indices wrapped. One that is out of range is an `el::index_error`."""
    return take(arange(index.graph, extent), index, 0)


def flat_index(coordinates: Sequence[Tensor], shape: Sequence[Extent]) -> Tensor:
    total = coordinates[0]
    for coordinate, extent in zip(coordinates[1:], shape[1:], strict=True):
        total = total * extent + coordinate
    return total


def rows_at(x: Tensor, indices: Tensor, batch: int) -> tuple[Tensor, Tensor]:
    """`x` with the axes that the last one of `indices` addresses as one, and the indices along that."""
    end = batch + static(indices.shape[-1:])[0]
    coordinates = [along(arange(x.graph, x.shape[k]), k, indices.rank - 1) for k in range(batch)]
    coordinates += [checked(pick(indices, -1, k - batch), x.shape[k]) for k in range(batch, end)]
    return reshape(x, (product(x.shape[:end]), *x.shape[end:])), flat_index(coordinates, x.shape[:end])


@operator("GatherND")
def gather_rows(n: Node) -> Tensor:
    return take(*rows_at(n[0], n[1], n.get("batch_dims", 0)), 0)


def last_updates(index: Tensor, rows: Extent) -> Tensor:
    """For each row, 1 more than the last place at which `index` names it, or 0."""
    if index.numbers is not None and isinstance(rows, int):
        places = np.zeros(rows, np.int64)
        np.maximum.at(places, index.numbers, np.arange(index.numbers.size) + 1)
        return index.graph.constant(places, INT64)
    order = argsort(index)
    ascending = take(index, order, 0)
    is_last = apply("not_equal", ascending, part(pad(ascending, [0], [1], -1), 0, 1, LARGEST))
    return scatter_add(full(index.graph, (rows,), 0, INT64), ascending, where(is_last, order + 1, 0))


def scatter(x: Tensor, index: Tensor, values: Tensor, how: str) -> Tensor:
    """Row `index[k]` of `x` meets row `k` of `values`."""
    graph = x.graph
    if how == "none":
        # The first row of the padded values stands for none.
        winners = last_updates(index, x.shape[0])
        padded = pad(values, [1] + [0] * (x.rank - 1), [0] * x.rank)
        return where(along(winners > 0, 0, x.rank), take(padded, winners, 0), x)
    if x.type == BOOL:
        return cast(scatter(cast(x, INT64), index, cast(values, INT64), how), BOOL)
    if how == "add":
        return scatter_add(x, index, values)
    total, pairwise, neutral = {
        "mul": ("prod", "multiply", 1),
        "min": ("min", "minimum", highest(x.type)),
        "max": ("max", "maximum", lowest(x.type)),
    }[how]
    meets = apply("equal", expand_dims(arange(graph, x.shape[0]), [1]), index)
    return apply(pairwise, x, reduce(total, where(along(meets, 0, x.rank + 1), values, neutral), [1]))


@operator("ScatterND", reduction=REDUCTIONS)
def scatter_rows(n: Node) -> Tensor:
    rows, index = rows_at(n[0], n[1], 0)
    values = reshape(n[2], (product(index.shape), *rows.shape[1:]))
    return reshape(scatter(rows, ravel(index), values, n.get("reduction", "none")), n[0].shape)


@operator("Scatter")
@operator("ScatterElements", reduction=REDUCTIONS)
def scatter_elements(n: Node) -> Tensor:
    x, indices, axis = n[0], n[1], n[0].axis(n.get("axis"))
    coordinates = [
        checked(indices if k == axis else positions(indices, k), x.shape[k]) for k in range(x.rank)
    ]
    index = ravel(flat_index(coordinates, x.shape))
    return reshape(scatter(ravel(x), index, ravel(n[2]), n.get("reduction", "none")), x.shape)


@operator("TensorScatter", mode=("linear", "circular"))
def update_cache(n: Node) -> Tensor:
    cache, update, axis = n[0], n[1], n[0].axis(n.get("axis"))
    source = positions(cache, axis)
    if n.optional(2):
        source = source - along(n[2], 0, cache.rank)
    if n.get("mode") == "circular":
        source = apply("remainder", source, cache.shape[axis])
    inside = (source >= 0) & (source < update.shape[axis])
    return where(
        inside, take_along_axis(update, broadcast_to(where(inside, source, 0), cache.shape), axis), cache
    )


@operator("ReverseSequence", time_axis=(0, 1), batch_axis=(0, 1))
def reverse_sequences(n: Node) -> Tensor:
    x, time = n[0], n.get("time_axis")
    steps, lengths = positions(x, time), along(n[1], n.get("batch_axis"), x.rank)
    source = where(steps < lengths, lengths - 1 - steps, steps)
    return take_along_axis(x, broadcast_to(source, x.shape), time)


@operator("OneHot")
def one_hot(n: Node) -> Tensor:
    depth = extents.maximum(read_integers(n[1])[0], 0)
    index = expand_dims(cast(n[0], INT64), [n.get("axis")])
    classes = along(arange(n.graph, depth), index.axis(n.get("axis")), index.rank)
    hot = apply("equal", where(index < 0, index + depth, index), classes)
    return where(hot, pick(n[2], 0, 1), pick(n[2], 0, 0))
