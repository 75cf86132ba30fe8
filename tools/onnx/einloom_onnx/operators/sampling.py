"""Interpolation, as a weighted sum of gathers. With fixed extents, the places and weights are constants."""

import math
from dataclasses import dataclass
from fractions import Fraction

from ..errors import Unsupported
from ..node import Node, operator
from ..program import extents
from ..program.arithmetic import apply, cast, clip, reduce, where
from ..program.elements import DOUBLE, FLOAT, INT64, ElementType, working
from ..program.extents import Extent, product
from ..program.graph import Graph, Tensor, listed
from ..program.movement import (
    along,
    arange,
    broadcast_to,
    compute,
    expand_dims,
    pick,
    read_integers,
    reshape,
    take,
)

MAPPINGS = (
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
    "tf_half_pixel_for_nn",
    "tf_crop_and_resize",
)
ROUNDINGS = {
    "round_prefer_floor": lambda x: apply("ceil", x - 0.5),
    "round_prefer_ceil": lambda x: apply("floor", x + 0.5),
    "floor": lambda x: apply("floor", x),
    "ceil": lambda x: apply("ceil", x),
}


def real(graph: Graph, n: Extent | float) -> Tensor:
    return graph.constant(n, DOUBLE)


def kernel(distance: Tensor, cubic: bool, a: float) -> Tensor:
    d = apply("abs", distance)
    if not cubic:
        return apply("maximum", 1 - d, 0)
    near, far = ((a + 2) * d - (a + 3)) * d * d + 1, (((d - 5) * d + 8) * d - 4) * a
    return where(d <= 1, near, where(d < 2, far, 0))


def neighbours(x: Tensor, reach: int) -> Tensor:
    """The whole numbers within `reach` of each element, along a new last axis."""
    return expand_dims(apply("floor", x), [-1]) + (arange(x.graph, 2 * reach, x.type) + (1 - reach))


@dataclass
class Stretch:
    axis: int
    old: Extent
    new: Extent
    scale: Tensor
    exact: Tensor  # the new extent, before it was rounded
    region: tuple[Tensor, Tensor] | None = None

    def sources(self, mapping: str, kind: ElementType) -> Tensor:
        graph, scale, exact = self.scale.graph, cast(self.scale, kind), cast(self.exact, kind)
        at, old, new = (
            arange(graph, self.new, kind),
            graph.constant(self.old, kind),
            graph.constant(self.new, kind),
        )
        centres = (at + 0.5) / scale
        if mapping == "asymmetric":
            return at / scale
        if mapping == "align_corners":
            return where(new > 1, at * (old - 1) / (exact - 1), 0 * at)
        if mapping == "pytorch_half_pixel":
            return where(new > 1, centres - 0.5, 0 * at)
        if mapping == "half_pixel_symmetric":
            return old / 2 * (1 - new / exact) + centres - 0.5
        if self.region:
            start, end = (cast(each, kind) for each in self.region)
            return (start + (end - start) * where(new > 1, at / (exact - 1), 0 * at + 0.5)) * (old - 1)
        return centres if mapping == "tf_half_pixel_for_nn" else centres - 0.5


def scaled_extent(graph: Graph, old: Extent, scale: float) -> Extent:
    if not 0 < scale < math.inf:
        raise ValueError("a scale is not positive")
    if isinstance(old, int):
        # The product is rounded to float32 first, as in ONNX Runtime, so that 5 * 0.6 is 3.
        return int((graph.constant(old, FLOAT) * scale).number)
    # That rounding makes 10 * 0.7 equal 7, though the float32 is less than 0.7.
    meant = Fraction(scale).limit_denominator(1000)
    top, bottom = (meant if graph.constant(float(meant), FLOAT).number == scale else scale).as_integer_ratio()
    return old * top // bottom


def stretches(n: Node) -> list[Stretch]:
    x, graph, place = n[0], n.graph, 1 if n.version < 11 else 2
    axes = [x.axis(k) for k in n.get("axes") or range(x.rank)]
    old, policy = [x.shape[k] for k in axes], n.get("keep_aspect_ratio_policy", "stretch")
    new: list[Extent]
    if by_sizes := n.optional(3) is not None and n[3].shape != (0,):
        if n[3].value is None:
            n.constant(3, "sizes")
        new = read_integers(n[3])
        scales = [
            real(graph, 1) if a == b else real(graph, b) / real(graph, a)
            for a, b in zip(old, new, strict=True)
        ]
        if policy != "stretch":
            if any(scale.number is None for scale in scales):
                raise Unsupported("keeping the aspect ratio needs fixed extents; --shape can fix them")
            scales = [(min if policy == "not_larger" else max)(scales, key=lambda s: s.number)] * len(axes)
            new = [int((scales[0] * real(graph, a)).number + 0.5) for a in old]
    else:
        given = n.constant(place, "scales").tolist() if n.optional(place) else n.get("scales")
        new = [scaled_extent(graph, a, scale) for a, scale in zip(old, given, strict=True)]
        scales = [real(graph, scale) for scale in given]
    as_stated = by_sizes and policy == "stretch"
    exact = [
        real(graph, b) if as_stated else s * real(graph, a) for a, b, s in zip(old, new, scales, strict=True)
    ]
    found = list(map(Stretch, axes, old, new, scales, exact))
    if n.get("coordinate_transformation_mode") == "tf_crop_and_resize":
        for each, *ends in zip(found, *n.constant(1, "region").reshape(2, -1), strict=True):
            each.region = real(graph, ends[0]), real(graph, ends[1])
    return [s for s in found if s.scale.number != 1 or (s.region and [e.number for e in s.region] != [0, 1])]


def interpolate(n: Node, x: Tensor, stretch: Stretch, sources: Tensor) -> Tensor:
    cubic, width = n.get("mode") == "cubic", 1.0
    if n.get("antialias"):
        if stretch.scale.number is None:
            raise Unsupported("antialiasing needs fixed extents; --shape can fix them")
        width = max(1 / stretch.scale.number, 1)
    taps = neighbours(sources, math.ceil((1 + cubic) * width))
    weights = kernel((taps - expand_dims(sources, [1])) / width, cubic, n.get("cubic_coeff_a", -0.75))
    if n.get("exclude_outside"):
        weights = where((taps >= 0) & (taps < stretch.old), weights, 0)
    if n.get("exclude_outside") or width != 1:
        weights = weights / reduce("sum", weights, [1], keep=True)
    values = take(x, cast(clip(taps, 0, stretch.old - 1), INT64), stretch.axis)
    return reduce("sum", values * along(cast(weights, x.type), stretch.axis, values.rank), [stretch.axis + 1])


@operator("Upsample", mode=("nearest", "linear"))
@operator(
    "Resize",
    mode=("nearest", "linear", "cubic"),
    coordinate_transformation_mode=MAPPINGS,
    nearest_mode=tuple(ROUNDINGS),
    keep_aspect_ratio_policy=("stretch", "not_larger", "not_smaller"),
)
def resize(n: Node) -> Tensor:
    n.ignore("antialias", "cubic_coeff_a", "exclude_outside", "extrapolation_value")
    nearest, mapping = n.get("mode") == "nearest", n.get("coordinate_transformation_mode", "asymmetric")
    if not nearest and not n[0].type.real:
        raise Unsupported("interpolating integers is not supported")
    x, rounding = n[0] if nearest else cast(n[0], working(n[0].type)), n.get("nearest_mode")
    inside = real(n.graph, 0) >= 0
    for stretch in stretches(n):
        # Where a source is between two pixels, rounding picks one. ONNX Runtime rounds to float32.
        sources = stretch.sources(mapping, FLOAT if nearest else DOUBLE)
        if nearest:
            shrinks = stretch.scale.number is not None and stretch.scale.number < 1
            rounded = ROUNDINGS[rounding or ("ceil" if shrinks else "floor")](sources)
            x = take(x, cast(clip(rounded, 0, stretch.old - 1), INT64), stretch.axis)
        else:
            x = interpolate(n, x, stretch, sources)
        if stretch.region:
            inside = inside & along((sources >= 0) & (sources <= stretch.old - 1), stretch.axis, x.rank)
    return cast(where(inside, x, n.get("extrapolation_value", 0)), n[0].type)


def reflected(x: Tensor, low: float, span: Tensor) -> Tensor:
    folded = apply("remainder", x - low, 2 * span)
    return where(span > 0, span - apply("abs", folded - span) + low, 0 * x)


@operator(
    "GridSample",
    mode=("nearest", "linear", "bilinear", "cubic", "bicubic"),
    padding_mode=("zeros", "border", "reflection"),
)
def grid_sample(n: Node) -> Tensor:
    if not n[0].type.real:
        raise Unsupported("sampling integers is not supported")
    x, mode, padding, corners = n[0], n.get("mode"), n.get("padding_mode"), n.get("align_corners")
    kind, count, cubic = working(x.type), x.rank - 2, mode.endswith("cubic")
    grid = reshape(cast(n[1], kind), (x.shape[0], 1, product(n[1].shape[1:-1]), count))
    # Both are (batch, 1, points, taps...).
    index, weights = n.graph.integers(0), n.graph.constant(1, kind)
    for k, extent in enumerate(x.shape[2:]):
        size, unit = n.graph.constant(extent, kind), pick(grid, 3, count - 1 - k) + 1
        at = unit / 2 * (size - 1) if corners else (unit * size - 1) / 2
        if mode == "nearest":
            taps, own = expand_dims(apply("round", at), [-1]), n.graph.constant([1], kind)
        else:
            taps = neighbours(at, 1 + cubic)
            own = kernel(taps - expand_dims(at, [-1]), cubic, -0.75)
        if padding == "reflection":
            taps = apply("round", reflected(taps, 0, size - 1) if corners else reflected(taps, -0.5, size))
        elif padding == "zeros":
            own = where((taps >= 0) & (taps < size), own, 0)
        others = [3 + j for j in range(count) if j != k]
        index = index * extent + expand_dims(cast(clip(taps, 0, size - 1), INT64), others)
        weights = weights * expand_dims(broadcast_to(own, extents.broadcast(own.shape, taps.shape)), others)
    rows = reshape(cast(x, kind), (*x.shape[:2], product(x.shape[2:])))
    values = samples_at(rows, index)
    y = reduce("sum", values * weights, range(3, 3 + count))
    return cast(reshape(y, (*x.shape[:2], *n[1].shape[1:-1])), x.type)


def samples_at(rows: Tensor, index: Tensor) -> Tensor:
    """`rows[b, c, index[b, 0, ...]]`."""
    wide = broadcast_to(index, (*rows.shape[:2], *index.shape[2:]))
    at = listed(f"i{k}" for k in range(wide.rank))
    return compute(rows.type, rows.graph, wide.shape, f"{wide}.shape()", f"{rows}(i0, i1, {wide}({at}))")
