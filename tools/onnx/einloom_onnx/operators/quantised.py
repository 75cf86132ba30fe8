"""Quantisation, and products of bytes."""

from ..node import Node, operator
from ..program import layers
from ..program.arithmetic import apply, cast, clip, highest, lowest
from ..program.elements import FLOAT, INT8, INT32, UINT8, ElementType, element_type
from ..program.graph import Tensor, listed
from ..program.movement import along, arange, reshape, take
from .convolutions import convolve_as_stated
from .windows import PADDINGS


def single(x: Tensor) -> Tensor:
    return reshape(x, ()) if x.shape == (1,) else x


def spread(parameter: Tensor, x: Tensor, axis: int, block: int = 0) -> Tensor:
    """A scale or a zero point, ready to broadcast to `x`."""
    if block:
        return take(parameter, apply("floor_divide", arange(x.graph, x.shape[axis]), block), axis)
    parameter = single(parameter)
    return along(parameter, x.axis(axis), x.rank) if parameter.rank == 1 else parameter


def by_library(function: str, x: Tensor, scale: Tensor, zero: Tensor | None, axis: int) -> str:
    options = [f"el::axis<{x.axis(axis)}>"] if single(scale).rank else []
    return f"el::{function}({listed([x, single(scale), *([single(zero)] if zero else []), *options])})"


def saturated(x: Tensor, zero: Tensor | None, kind: ElementType) -> Tensor:
    rounded = apply("round", x)
    return cast(clip(rounded + cast(zero, x.type) if zero else rounded, lowest(kind), highest(kind)), kind)


@operator("QuantizeLinear", precision=(0, 1))
def quantize(n: Node) -> Tensor:
    n.ignore("saturate", "precision")
    x, scale, zero, axis, block = n[0], n[1], n.optional(2), n.get("axis", 1), n.get("block_size", 0)
    kind = element_type(n.get("output_dtype") or (zero.type if zero else UINT8).onnx)
    if kind in (INT8, UINT8) and not block and x.type == scale.type == FLOAT:
        code = by_library(f"quantize<{kind.cpp}>", x, scale, zero, axis)
        return n.graph.emit("quantised", code, kind, x.shape, 8)
    own = scale.type if scale.type.real and not n.get("precision") else FLOAT
    ratio = cast(cast(x, own) / cast(spread(scale, x, axis, block), own), FLOAT)
    return saturated(ratio, zero and spread(zero, x, axis, block), kind)


@operator("DequantizeLinear")
def dequantize(n: Node) -> Tensor:
    x, scale, zero, axis, block = n[0], n[1], n.optional(2), n.get("axis", 1), n.get("block_size", 0)
    kind = element_type(n.get("output_dtype") or scale.type.onnx)
    if x.type in (INT8, UINT8) and not block and kind == scale.type == FLOAT:
        return n.graph.emit("dequantised", by_library("dequantize", x, scale, zero, axis), kind, x.shape, 6)
    whole = centred(x, zero and spread(zero, x, axis, block))
    return cast(cast(whole, FLOAT) * cast(spread(scale, x, axis, block), FLOAT), kind)


@operator("DynamicQuantizeLinear")
def quantize_by_range(n: Node) -> list[Tensor]:
    code = f"el::calibrate<std::uint8_t>({n[0]})"
    scale, zero = n.graph.add("range", code, [(FLOAT, ()), (UINT8, ())], 20, unpacks=True).results
    scale.name, zero.name = "scale", "zero"
    code = by_library("quantize<std::uint8_t>", n[0], scale, zero, 0)
    return [n.graph.emit("quantised", code, UINT8, n[0].shape, 8), scale, zero]


def centred(x: Tensor, zero: Tensor | None) -> Tensor:
    """In int32. A weight stays in bytes, which the library's products read."""
    wide = x if x.type == INT32 else x.graph.emit("cast", f"el::cast<{INT32.cpp}>({x})", INT32, x.shape, 1)
    return wide - cast(zero, INT32) if zero else wide


def integer_product(a: Tensor, a_zero: Tensor | None, b: Tensor, b_zero: Tensor | None) -> Tensor:
    return layers.matmul(centred(a, a_zero and spread(a_zero, a, -2)), centred(b, b_zero and single(b_zero)))


def integer_convolution(
    n: Node, x_zero: Tensor | None, w: Tensor, w_zero: Tensor | None, bias: Tensor | None
) -> Tensor:
    x = centred(n[0], x_zero and single(x_zero))
    return convolve_as_stated(n, x, centred(w, w_zero and spread(w_zero, w, 0)), bias)


@operator("MatMulInteger")
def matmul_integer(n: Node) -> Tensor:
    return integer_product(n[0], n.optional(2), n[1], n.optional(3))


@operator("QLinearMatMul")
def matmul_quantised(n: Node) -> Tensor:
    a, b, y = (cast(single(n[k]), FLOAT) for k in (1, 4, 6))
    sums = cast(integer_product(n[0], n[2], n[3], n[5]), FLOAT)
    return saturated(sums * (spread(a, n[0], -2) * b / y), single(n[7]), n[7].type)


@operator("ConvInteger", auto_pad=PADDINGS)
def convolution_integer(n: Node) -> Tensor:
    return integer_convolution(n, n.optional(2), n[1], n.optional(3), None)


@operator("QLinearConv", auto_pad=PADDINGS)
def convolution_quantised(n: Node) -> Tensor:
    sums = cast(integer_convolution(n, n[2], n[3], n[5], n.optional(8)), FLOAT)
    return saturated(sums * (single(n[1]) * spread(n[4], sums, 1) / single(n[6])), single(n[7]), n[7].type)
