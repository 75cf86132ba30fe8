"""Operators that choose elements by their values. Most give a size that only the data tells."""

from ..errors import Unsupported
from ..node import Node, operator
from ..program.elements import INT64
from ..program.graph import Statement, Tensor
from ..program.movement import argsort, move_axis, ravel, take


def counted(statement: Statement, *others: int) -> list[Tensor]:
    """The results of a statement that runs at once. The first, and the `others`, get their length from it."""
    first = statement.results[0]
    count = first.graph.define(statement, first.extent(0))
    for x in (statement.results[k] for k in (0, *others)):
        x.shape = (count, *x.shape[1:])
    return statement.results


def places_of_nonzeros(x: Tensor) -> Tensor:
    code = f"el::argwhere({x.graph.stored(x)})"
    return counted(x.graph.add("places", code, [(INT64, (0, x.rank))], at_once=True))[0]


@operator("TopK")
def top_k(n: Node) -> list[Tensor]:
    n.ignore("sorted")
    x, axis = n[0], n[0].axis(n.get("axis"))
    count = n.get("k") if n.version < 10 else (n.extents("k", 1) or [])[0]
    code = f"el::top_k({x}, {count}, el::axis<{axis}>{'' if n.get('largest', 1) else ', el::smallest'})"
    shape = (*x.shape[:axis], count, *x.shape[axis + 1 :])
    return n.graph.add("top", code, [(x.type, shape), (INT64, shape)], 30, unpacks=True).results


@operator("NonZero")
def nonzero(n: Node) -> Tensor:
    if n[0].rank == 0:
        raise Unsupported("a scalar operand is not supported")
    return move_axis(places_of_nonzeros(n[0]), 0, 1)


@operator("Compress")
def compress(n: Node) -> Tensor:
    axis = n.get("axis")
    return take(ravel(n[0]) if axis is None else n[0], ravel(places_of_nonzeros(n[1])), axis or 0)


@operator("Unique")
def unique(n: Node) -> list[Tensor]:
    if n.get("axis") is not None and n[0].rank > 1:
        raise Unsupported("an axis is only supported for a vector")
    x = n.graph.stored(ravel(n[0]))
    types = [(x.type, x.shape), *[(INT64, x.shape)] * 3]
    found = counted(n.graph.add("unique", f"el::unique_all({x})", types, at_once=True, unpacks=True), 1, 3)
    if n.get("sorted"):
        return found
    values, first, inverse, counts = found
    order = argsort(first)
    ranks = argsort(order)
    return [take(values, order, 0), take(first, order, 0), take(ranks, inverse, 0), take(counts, order, 0)]
