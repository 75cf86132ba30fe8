"""Convolutions, their transposes, and `Col2Im`."""

from dataclasses import replace
from string import ascii_lowercase, ascii_uppercase

from ..node import Node, operator
from ..program import extents
from ..program.arithmetic import where
from ..program.extents import product
from ..program.graph import Tensor, listed
from ..program.movement import (
    along,
    expand_dims,
    flip,
    full,
    move_axis,
    pad,
    ravel,
    read_integers,
    reshape,
    scatter_add,
    squeeze,
)
from .products import einsum
from .windows import PADDINGS, Window, option


def with_bias(y: Tensor, bias: Tensor | None) -> Tensor:
    return y + along(bias, 1, y.rank) if bias else y


def convolve(x: Tensor, w: Tensor, bias: Tensor | None, window: Window, groups: int) -> Tensor:
    count, places = len(window.kernel), window.places(x.shape[2:])
    shape = (x.shape[0], w.shape[0], *places)
    if groups < 1 or x.type != w.type or (bias and bias.rank != 1):
        raise ValueError("its groups, the type of its weight or the rank of its bias is wrong")
    if count > 2:
        patches = window.patches(x, 0)
        patches = reshape(patches, (x.shape[0], groups, w.shape[1], *patches.shape[2:]))
        at, taps = ascii_lowercase[:count], ascii_uppercase[:count]
        kernels = reshape(w, (groups, w.shape[0] // groups, *w.shape[1:]))
        y = einsum(f"wxy{at}{taps},xzy{taps}->wxz{at}", [patches, kernels])
        return with_bias(reshape(y, shape), bias)
    if not window.symmetric:
        x, window = pad(x, window.before, window.after), replace(window, before=[0] * count)
    # A depthwise convolution keeps its code when the number of channels changes.
    grouped = "" if groups == 1 else x.extent(1) if groups == x.shape[1] else str(groups)
    code = f"el::nn::conv{count}d({listed(filter(None, (x, w, bias)))}{window.options(groups=grouped)})"
    return x.graph.emit("conv", code, x.type, shape, 45)


def convolve_as_stated(n: Node, x: Tensor, w: Tensor, bias: Tensor | None) -> Tensor:
    n.ignore("kernel_shape")
    return convolve(x, w, bias, Window.over(n, x, w.shape[2:]), n.get("group"))


@operator("Conv", auto_pad=PADDINGS)
def convolution(n: Node) -> Tensor:
    return convolve_as_stated(n, n[0], n[1], n.optional(2))


def spread(x: Tensor, w: Tensor, window: Window, groups: int) -> Tensor:
    """A transposed convolution of any rank, uncropped, as a convolution of `x` with zeros between."""
    for k, step in enumerate(window.stride):
        gaps = [(step - 1) * (axis == k + 3) for axis in range(x.rank + 1)]
        shape = (*x.shape[: k + 2], x.shape[k + 2] * step, *x.shape[k + 3 :])
        x = reshape(pad(expand_dims(x, [k + 3]), [0] * len(gaps), gaps), shape)
    swapped = move_axis(reshape(w, (groups, w.shape[0] // groups, *w.shape[1:])), 1, 2)
    kernels = flip(reshape(swapped, (w.shape[1] * groups, *swapped.shape[2:])), range(2, w.rank))
    before = [window.reach(k) - 1 for k in window.axes]
    after = [window.reach(k) - window.stride[k] for k in window.axes]
    return convolve(
        x, kernels, None, replace(window, stride=[1] * len(before), before=before, after=after), groups
    )


@operator("ConvTranspose", auto_pad=PADDINGS)
def transposed_convolution(n: Node) -> Tensor:
    n.ignore("kernel_shape")
    x, w, bias, groups = n[0], n[1], n.optional(2), n.get("group")
    window, rule, count = Window.stated(n, w.shape[2:]), n.get("auto_pad"), w.rank - 2
    extra = n.get("output_padding") or [0] * count
    whole = [(x.shape[k + 2] - 1) * window.stride[k] + window.reach(k) for k in window.axes]
    wanted = n.get("output_shape", [])[-count:]
    if not wanted and rule.startswith("SAME"):
        wanted = [x.shape[k + 2] * window.stride[k] for k in window.axes]
    for k, size in enumerate(wanted):
        window.share(k, extents.maximum(whole[k] + extra[k] - size, 0), rule == "SAME_UPPER")
    image = wanted or [whole[k] + extra[k] - window.before[k] - window.after[k] for k in window.axes]
    lead, grouped = (x.shape[0], w.shape[1] * groups), str(groups) * (groups != 1)
    if count == 2 and window.symmetric and not wanted and all(extra[k] < window.stride[k] for k in (0, 1)):
        options = window.options(groups=grouped, output_padding=option(extra) * any(extra))
        code = f"el::nn::conv_transpose2d({listed(filter(None, (x, w, bias)))}{options})"
        return n.graph.emit("conv", code, x.type, (*lead, *image), 60)
    if count > 2:
        y = spread(x, w, window, groups)
    else:
        added = [1] * (2 - count)
        plain = Window([1, 1], added + window.stride, added + window.dilation, [0, 0], [0, 0])
        x, w = (expand_dims(each, [2] * len(added)) for each in (x, w))
        code = f"el::nn::conv_transpose2d({x}, {w}{plain.options(groups=grouped)})"
        y = squeeze(n.graph.emit("conv", code, x.type, (*lead, *added, *whole), 60), [2] * len(added))
    after = [image[k] + window.before[k] - whole[k] for k in window.axes]
    return with_bias(pad(y, [-width for width in window.before], after), bias)


@operator("Col2Im")
def columns_to_image(n: Node) -> Tensor:
    x, image = n[0], read_integers(n[1])
    window, count = Window.stated(n, read_integers(n[2])), len(image)
    places, size = window.places(image), product(image)
    # Each of (taps..., places...) gets its pixel. Those of the padding go to one more, which is dropped.
    index, inside = n.graph.integers(0), n.graph.integers(0) >= 0
    for k in window.axes:
        others = [axis for axis in range(2 * count) if axis not in (k, count + k)]
        at = expand_dims(move_axis(window.taps(n.graph, k, places[k]), 0, 1), others)
        index, inside = index * image[k] + at, inside & (at >= 0) & (at < image[k])
    lead = (x.shape[0], x.shape[1] // product(window.kernel))
    values = move_axis(reshape(x, (*lead, product(index.shape))), 2, 0)
    sums = scatter_add(full(n.graph, (size + 1, *lead), 0, x.type), ravel(where(inside, index, size)), values)
    return reshape(pad(move_axis(sums, 0, 2), [0], [-1]), (*lead, *image))
