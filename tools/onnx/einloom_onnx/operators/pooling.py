"""Pooling, and its inverse."""

from ..node import Node, operator
from ..program.arithmetic import apply, cast, lowest, reduce
from ..program.elements import INT64, working
from ..program.extents import product
from ..program.graph import Tensor
from ..program.movement import along, arange, full, pad, positions, ravel, read_integers, reshape, take
from .indexing import flat_index, scatter
from .windows import PADDINGS, Window, option


def by_library(name: str, x: Tensor, window: Window, **more: str) -> Tensor | None:
    fits = window.symmetric and len(window.kernel) <= 2 and x.type.real
    sides = zip(window.kernel, window.before, strict=True)
    if not fits or any(not isinstance(room := side - 2 * width, int) or room < 0 for side, width in sides):
        return None
    options = window.options(window.kernel, ceil_mode="true" * window.rounds_up, **more)
    code = f"el::nn::{name}_pool{len(window.kernel)}d({x}, {option(window.kernel)}{options})"
    return x.graph.emit("pooled", code, x.type, (*x.shape[:2], *window.places(x.shape[2:])), 25)


def over_taps(name: str, x: Tensor, window: Window, fill: float = 0) -> Tensor:
    return reduce(name, window.patches(x, fill), range(-len(window.kernel), 0))


def places_of_maxima(x: Tensor, window: Window, column_major: bool) -> Tensor:
    patches = window.patches(x, lowest(x.type))
    tap = reduce("argmax", reshape(patches, (*patches.shape[: x.rank], product(window.kernel))), [-1])
    at = []
    for k in window.axes:
        own = apply(
            "remainder", apply("floor_divide", tap, product(window.kernel[k + 1 :])), window.kernel[k]
        )
        pixel = positions(tap, k + 2) * window.stride[k] + own * window.dilation[k] - window.before[k]
        at.append(apply("maximum", pixel, 0))
    order = -1 if column_major else 1
    return flat_index([positions(x, 0), positions(x, 1), *at[::order]], (*x.shape[:2], *x.shape[2:][::order]))


@operator("MaxPool", auto_pad=PADDINGS, storage_order=(0, 1))
def max_pool(n: Node) -> list[Tensor | None]:
    x, window = n[0], Window.over(n, n[0], n.get("kernel_shape"))
    y = by_library("max", x, window) or over_taps("max", x, window, lowest(x.type))
    return [y, places_of_maxima(x, window, n.get("storage_order")) if n.wants(1) else None]


@operator("AveragePool", auto_pad=PADDINGS)
def average_pool(n: Node) -> Tensor:
    x, window, with_padding = n[0], Window.over(n, n[0], n.get("kernel_shape")), n.get("count_include_pad", 0)
    counting = "false" * (not with_padding and any(window.before))
    if max(window.dilation) == 1 and (y := by_library("avg", x, window, count_include_pad=counting)):
        return y
    totals = over_taps("sum", cast(x, working(x.type)), window)
    counts = n.graph.integers(1)
    for k in window.axes:
        taps = window.taps(n.graph, k, totals.shape[k + 2])
        inside = (taps >= -window.before[k] * with_padding) & (
            taps < x.shape[k + 2] + window.after[k] * with_padding
        )
        counts = counts * along(reduce("sum", cast(inside, INT64), [1]), k + 2, x.rank)
    return cast(totals / cast(counts, totals.type), x.type)


def powers(n: Node) -> Tensor:
    return apply("pow", apply("abs", cast(n[0], working(n[0].type))), n.get("p"))


def root(n: Node, totals: Tensor) -> Tensor:
    return cast(apply("pow", totals, 1 / n.get("p")), n[0].type)


@operator("LpPool", auto_pad=PADDINGS)
def norm_pool(n: Node) -> Tensor:
    return root(n, over_taps("sum", powers(n), Window.over(n, n[0], n.get("kernel_shape"))))


@operator("GlobalLpPool")
def global_norm_pool(n: Node) -> Tensor:
    return root(n, reduce("sum", powers(n), range(2, n[0].rank), keep=True))


@operator("GlobalAveragePool")
def global_average_pool(n: Node) -> Tensor:
    return reduce("mean", n[0], range(2, n[0].rank), keep=True)


@operator("GlobalMaxPool")
def global_max_pool(n: Node) -> Tensor:
    return reduce("max", n[0], range(2, n[0].rank), keep=True)


@operator("MaxUnpool")
def max_unpool(n: Node) -> Tensor:
    x, window = n[0], Window.stated(n, n.get("kernel_shape"))
    sides = [(x.shape[k + 2] - 1) * window.stride[k] + window.kernel[k] for k in window.axes]
    shape = (*x.shape[:2], *(sides[k] - window.before[k] - window.after[k] for k in window.axes))
    index = take(arange(n.graph, product(shape)), ravel(n[1]), 0)
    y = reshape(scatter(full(n.graph, (product(shape),), 0, x.type), index, ravel(x), "none"), shape)
    wanted = read_integers(n[2]) if n.optional(2) else shape
    return pad(y, [0] * y.rank, [new - old for new, old in zip(wanted, shape, strict=True)])
