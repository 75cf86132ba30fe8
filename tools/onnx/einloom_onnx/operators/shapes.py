"""Operators that make tensors, ask for their shapes, or rearrange them."""

from itertools import accumulate, pairwise

from ..errors import Unsupported
from ..node import Node, needs_constants, operator
from ..program import extents, movement
from ..program.arithmetic import apply, cast, where
from ..program.elements import DOUBLE, FLOAT, INT64, element_type, working
from ..program.extents import Extent, product
from ..program.graph import Tensor, listed
from ..program.movement import arange, positions, read_integers, reshape, transpose


@operator("Identity")
def identity(n: Node) -> Tensor:
    return n[0]


@operator("Constant")
def constant(n: Node) -> Tensor:
    for name, kind in (("float", FLOAT), ("floats", FLOAT), ("int", INT64), ("ints", INT64)):
        if (value := n.get(f"value_{name}")) is not None:
            return n.graph.constant(value, kind)
    if (value := n.get("value")) is None:
        raise Unsupported("strings and sparse tensors are not supported")
    return n.tensor_of(value)


@operator("ConstantOfShape")
def constant_of_shape(n: Node) -> Tensor:
    fill = n.graph.constant(0, FLOAT) if n.get("value") is None else n.tensor_of(n.get("value"))
    return movement.full(n.graph, read_integers(n[0]), fill.number, fill.type)


@operator("EyeLike")
def eye_like(n: Node) -> Tensor:
    diagonal = apply("equal", positions(n[0], 0) + n.get("k"), positions(n[0], 1))
    return cast(diagonal, element_type(n.get("dtype", n[0].type.onnx)))


@operator("Range")
def steps(n: Node) -> Tensor:
    n.ignore("stash_type")
    kind = n[0].type
    start, stop, step = (cast(reshape(x, ()), working(kind)) for x in n.operands)
    if kind.real and not (step.number == 1 and start.number == 0 and stop.symbolic):
        span = cast(stop, DOUBLE) - cast(start, DOUBLE)
        count = read_integers(cast(apply("ceil", span / cast(step, DOUBLE)), INT64))[0]
    else:
        first, last, stride = (read_integers(x)[0] for x in (start, stop, step))
        count = extents.ceiling_quotient(last - first, stride)
    scaled = arange(n.graph, extents.maximum(count, 0), start.type) * step
    return cast(scaled if start.number == 0 else scaled + start, kind)


@operator("Shape")
def shape_of(n: Node) -> Tensor:
    return n.graph.integers(n[0].shape[n.get("start") : n.get("end")])


@operator("Size")
def size_of(n: Node) -> Tensor:
    return n.graph.integers(product(n[0].shape))


def _left_over(old: list[Extent], others: list[Extent]) -> Extent:
    for extent in list(others):
        if extent in old:
            old.remove(extent)
            others.remove(extent)
    return extents.quotient(product(old), product(others))


@operator("Reshape")
def reshaped(n: Node) -> Tensor:
    x, shape = n[0], n.extents("shape", 1) or []
    keeps_zero = n.get("allowzero")
    for k, wanted in enumerate(shape[: 0 if keeps_zero else x.rank]):
        # An entry that comes from extents is taken as it is.
        if wanted == 0 or extents.bounds(wanted)[0] < 0:
            shape[k] = extents.select(extents.equal(wanted, 0), x.shape[k], wanted)
    if -1 in shape:
        k = shape.index(-1)
        shape[k] = _left_over(list(x.shape), shape[:k] + shape[k + 1 :])
    elif any(extents.bounds(wanted)[0] < 0 for wanted in shape):
        shape = _with_any_entry_open(x, shape)
    if any(isinstance(wanted, int) and wanted < 0 for wanted in shape):
        raise ValueError("an extent is negative")
    return reshape(x, shape)


def _with_any_entry_open(x: Tensor, shape: list[Extent]) -> list[Extent]:
    """For entries of which any may turn out to be -1. Minus their product is then that of the others."""
    shape = [extents.whole(wanted) for wanted in shape]
    rest = extents.quotient(product(x.shape), -product(shape))
    return [extents.whole(extents.select(extents.equal(wanted, -1), rest, wanted)) for wanted in shape]


@operator("Flatten")
def flatten(n: Node) -> Tensor:
    x, axis = n[0], n.get("axis")
    axis = axis if axis == x.rank else x.axis(axis)
    return reshape(x, (product(x.shape[:axis]), product(x.shape[axis:])))


@operator("Squeeze")
def squeeze(n: Node) -> Tensor:
    axes = n.integers("axes", 1)
    if not axes and not all(isinstance(extent, int) for extent in n[0].shape):
        roots = [n.graph.definers.get(name) for extent in n[0].shape for name in extents.names_in(extent)]
        raise needs_constants(
            "without axes, its rank depends on extents that vary", n.graph.inputs_behind(roots)
        )
    return movement.squeeze(n[0], axes or [k for k, extent in enumerate(n[0].shape) if extent == 1])


@operator("Unsqueeze")
def unsqueeze(n: Node) -> Tensor:
    return movement.expand_dims(n[0], n.integers("axes", 1) or [])


@operator("Transpose")
def transposed(n: Node) -> Tensor:
    return transpose(n[0], n.get("perm") or range(n[0].rank)[::-1])


@operator("Expand")
def expand(n: Node) -> Tensor:
    return movement.broadcast_to(n[0], extents.broadcast(n[0].shape, read_integers(n[1])))


@operator("Tile")
def tile(n: Node) -> Tensor:
    x, counts = n[0], read_integers(n[1])
    if n.version < 6:
        raise Unsupported("its form of operator set 1 is not supported")
    shape = [extent * count for extent, count in zip(x.shape, counts, strict=True)]
    if all(1 in pair for pair in zip(x.shape, counts, strict=True)):
        return movement.broadcast_to(x, shape)
    return n.graph.emit("tiled", f"el::tile({x}, {listed(counts)})", x.type, shape, 4)


@operator("Concat")
def concatenate(n: Node) -> Tensor:
    return movement.concatenate(n.operands, n.get("axis", 1))


@operator("Split")
def split(n: Node) -> list[Tensor]:
    x, axis, count = n[0], n[0].axis(n.get("axis", 0)), n.get("num_outputs", len(n.outputs))
    each = extents.ceiling_quotient(x.shape[axis], count)
    sizes = n.extents("split", 1) or [*[each] * (count - 1), x.shape[axis] - each * (count - 1)]
    ends = list(accumulate(sizes, initial=0))
    if isinstance(excess := ends[-1] - x.shape[axis], int) and excess:
        raise ValueError("its parts do not add up to the whole")
    return [movement.part(x, axis, start, stop) for start, stop in pairwise(ends)]


@operator("Slice")
def sliced(n: Node) -> Tensor:
    starts, stops = n.extents("starts", 1) or [], n.extents("ends", 2) or []
    axes = [n[0].axis(k) for k in n.integers("axes", 3) or range(len(starts))]
    ranges = {}
    for axis, start, stop, step in zip(
        axes, starts, stops, n.extents("steps", 4) or [1] * len(starts), strict=True
    ):
        # Going backward from before the first element, ONNX takes that element, and NumPy none.
        alike = start == -1 or extents.surely_at_most(0, step)
        ranges[axis] = (start if alike else extents.maximum(start, -n[0].shape[axis]), stop, step)
    return movement.slices(n[0], ranges)


@operator("Pad", mode=("constant", "edge", "reflect", "wrap"))
def padded(n: Node) -> Tensor:
    x, widths = n[0], n.extents("paddings" if n.version < 2 else "pads", 1) or []
    axes = [x.axis(k) for k in n.integers("axes", 3) or range(x.rank)]
    sides = [dict(zip(axes, half, strict=True)) for half in (widths[: len(axes)], widths[len(axes) :])]
    before, after = ([side.get(k, 0) for k in range(x.rank)] for side in sides)
    fill = n.optional(2) or n.get("value", 0)
    return movement.pad(x, before, after, fill if n.get("mode") == "constant" else n.get("mode"))


@operator("Trilu")
def triangle(n: Node) -> Tensor:
    x = n[0]
    offsets = positions(x, -1) - positions(x, -2)
    diagonal = reshape(n[1], ()) if n.optional(1) else 0
    return where(offsets >= diagonal if n.get("upper") else offsets <= diagonal, x, 0)


@operator("DepthToSpace", mode=("DCR", "CRD"))
def depth_to_space(n: Node) -> Tensor:
    (batch, channels, height, width), side = n[0].shape, n.get("blocksize")
    depth = channels // (side * side)
    if n.get("mode") == "CRD":
        y = transpose(reshape(n[0], (batch, depth, side, side, height, width)), (0, 1, 4, 2, 5, 3))
    else:
        y = transpose(reshape(n[0], (batch, side, side, depth, height, width)), (0, 3, 4, 1, 5, 2))
    return reshape(y, (batch, depth, height * side, width * side))


@operator("SpaceToDepth")
def space_to_depth(n: Node) -> Tensor:
    (batch, channels, height, width), side = n[0].shape, n.get("blocksize")
    blocks = reshape(n[0], (batch, channels, height // side, side, width // side, side))
    shape = (batch, channels * side * side, height // side, width // side)
    return reshape(transpose(blocks, (0, 3, 5, 1, 2, 4)), shape)
