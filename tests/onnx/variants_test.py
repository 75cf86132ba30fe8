"""Compares with ONNX Runtime what the node tests lack: extents that vary, weights, rarer attributes."""

import tempfile
import unittest
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from building import Builder
from harness import Program, compare
from onnx import TensorProto

from einloom_onnx import convert
from einloom_onnx.loading import Model

SHAPES = [(1, 4, 5, 7), (3, 4, 8, 6), (2, 4, 9, 12)]
Variant = Callable[[Builder, str], str | list[str]]


def extent(b: Builder, x: str, axis: int) -> str:
    return b.Slice(b.Shape(x), [axis], [axis + 1])


def first_column(b: Builder, x: str) -> str:
    return b.Gather(x, 0, axis=3)


def recurrent(kind: str, gates: int, results: int, **attributes: object) -> Variant:
    def build(b: Builder, x: str) -> list[str]:
        xs = b.Transpose(first_column(b, x), perm=[2, 0, 1])
        lengths = b.Sub(extent(b, x, 2), b.Range(0, b.Gather(b.Shape(x), 0), 1))
        ways = 2 if attributes["direction"] == "bidirectional" else 1
        weights = (b.normal(ways, 3 * gates, 4), b.normal(ways, 3 * gates, 3), b.normal(ways, 6 * gates))
        lengths = b.Cast(lengths, to=TensorProto.INT32)
        return getattr(b, kind)(xs, *weights, lengths, hidden_size=3, results=results, **attributes)

    return build


def branches(b: Builder, x: str) -> str:
    yes, no = Builder(prefix="yes"), Builder(prefix="no")
    condition = b.Greater(extent(b, x, 0), [1])
    return b.If(
        condition, then_branch=yes.model(yes.Neg(x)).graph, else_branch=no.model(no.Mul(x, 3.0)).graph
    )


def counted_loop(b: Builder, x: str) -> list[str]:
    body = Builder(prefix="body")
    step, going = body.input("step", [], TensorProto.INT64), body.input("going", [], TensorProto.BOOL)
    total = body.Add(body.input("total", None), body.Mul(x, body.Cast(step, to=TensorProto.FLOAT)))
    graph = body.model(body.Identity(going), total, body.Abs(total)).graph
    return b.Loop(b.Gather(b.Shape(x), 2), True, x, body=graph, results=2)


def filling_loop(b: Builder, x: str) -> str:
    """Each step writes one row."""
    body = Builder(prefix="body")
    step, going = body.input("step", [], TensorProto.INT64), body.input("going", [], TensorProto.BOOL)
    rows, at = body.input("rows", None), body.Unsqueeze(step, [0])
    written = body.ScatterND(rows, body.Unsqueeze(at, [0]), body.Neg(body.Gather(x, at)))
    return b.Loop(b.Gather(b.Shape(x), 0), True, x, body=body.model(body.Identity(going), written).graph)


def resized_to(b: Builder, x: str, **attributes: object) -> str:
    sizes = b.Concat(b.Slice(b.Shape(x), [0], [2]), b.Add(extent(b, x, 2), [3]), [4], axis=0)
    return b.Resize(x, "", "", sizes, **attributes)


def nearest_pixels(b: Builder, x: str) -> list[str]:
    """With sources that are whole numbers but for rounding, and extents that are."""
    wide = b.Concat(x, x, x, x, x, axis=3)
    floored = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    sizes = b.Concat(b.Slice(b.Shape(x), [0], [2]), [26, 46], axis=0)
    return [b.Resize(wide, "", [1, 1, 1.2, 0.7], **floored), b.Resize(x, "", "", sizes, **floored)]


def repeated_indices(b: Builder, x: str) -> list[str]:
    """The last value wins, whatever the others are. There may be none."""
    values = b.Div(x, b.Relu(b.Add(x, 1.0)))
    places = b.Cast(x, to=TensorProto.INT64)
    found = b.Transpose(b.NonZero(b.Greater(x, 2.5)))
    return [
        b.ScatterElements(x, places, values, axis=3),
        b.ScatterND(x, found, b.Neg(b.GatherND(x, found))),
        b.ScatterND(
            b.Transpose(x, perm=[1, 0, 2, 3]),
            [[1], [-1]],
            b.Slice(b.Transpose(values, perm=[1, 0, 2, 3]), [0], [2]),
        ),
    ]


def near_misses(b: Builder, x: str) -> list[str]:
    """Formulas that resemble a layer, and layers whose parts have other uses."""
    centred = b.Sub(x, b.ReduceMean(x, axes=[1]))
    over_channels = b.Div(centred, b.Sqrt(b.Add(b.ReduceMean(b.Pow(centred, 2.0), axes=[1]), 1e-5)))
    scores = b.Mul(b.MatMul(x, b.Transpose(x, perm=[0, 1, 3, 2])), -0.5)
    lowest = b.Where(b.Less(b.Slice(x, [0], [1], [3]), 0.0), np.finfo(np.float32).min, 0.0)
    rows = b.Transpose(b.Slice(x, [0], [3], [3]), perm=[0, 2, 1, 3])
    return [
        over_channels,
        b.Mul(b.Mul(x, b.Add(b.Erf(b.Div(x, 1.4)), 1.0)), 0.5),
        b.MatMul(b.Softmax(b.Add(scores, lowest)), x),
        b.MatMul(b.Softmax(scores, axis=2), x),
        b.Add(b.LayerNormalization(rows, b.normal(4, 3), axis=2), b.normal(3)),
    ]


def whole_numbers(b: Builder, x: str) -> list[str]:
    n = b.Cast(b.Mul(x, 9.0), to=TensorProto.INT64)
    k = b.Sub([2], extent(b, x, 2))
    return [b.Div(n, k), b.Mod(n, k), b.Div(k, [2]), b.Mod(k, [4]), b.Range(b.Squeeze(k), -20, -3)]


def quantised(b: Builder, x: str) -> str:
    step, zero = np.float32(1 / 32), np.uint8(120)
    w = b.DequantizeLinear(
        (b.normal(2, 4, 3, 3) * 40).astype(np.int8), [0.5, 0.25], np.zeros(2, np.int8), axis=0
    )
    return b.Conv(b.DequantizeLinear(b.QuantizeLinear(x, step, zero), step, zero), w, pads=[1] * 4)


# Each has its operator set, and takes a tensor of (n, 4, rows, columns).
VARIANTS: dict[str, tuple[int, Variant]] = {
    "same_conv": (
        17,
        lambda b, x: b.Conv(
            x, b.normal(6, 2, 3, 2), b.normal(6), group=2, auto_pad="SAME_LOWER", strides=[2, 3]
        ),
    ),
    "volume_conv": (
        17,
        lambda b, x: b.Conv(
            b.Unsqueeze(x, [2]),
            b.normal(4, 2, 2, 2, 3),
            b.normal(4),
            group=2,
            pads=[1, 0, 1, 1, 1, 0],
            strides=[1, 2, 1],
            dilations=[1, 1, 2],
        ),
    ),
    "cropped_transpose": (
        17,
        lambda b, x: b.ConvTranspose(
            x,
            b.normal(4, 3, 3, 2),
            b.normal(6),
            group=2,
            strides=[2, 3],
            pads=[0, 1, 2, 0],
            output_padding=[1, 2],
        ),
    ),
    "line_transpose": (
        17,
        lambda b, x: b.ConvTranspose(
            first_column(b, x), b.normal(4, 2, 4), strides=[2], auto_pad="SAME_UPPER"
        ),
    ),
    "volume_transpose": (
        17,
        lambda b, x: b.ConvTranspose(
            b.Unsqueeze(x, [2]), b.normal(4, 1, 2, 3, 1), group=2, strides=[1, 2, 3], pads=[0, 1, 0, 0, 0, 0]
        ),
    ),
    "uneven_maxima": (
        17,
        lambda b, x: b.MaxPool(
            x, kernel_shape=[3, 2], strides=[2, 3], pads=[0, 1, 1, 0], ceil_mode=1, results=2
        ),
    ),
    "uneven_means": (
        19,
        lambda b, x: [
            b.AveragePool(
                x, kernel_shape=[3, 2], strides=[2, 3], pads=[0, 1, 1, 0], ceil_mode=1, count_include_pad=k
            )
            for k in (0, 1)
        ],
    ),
    "old_resize": (
        10,
        lambda b, x: [b.Resize(x, [1, 1, 2, 0.5], mode=mode) for mode in ("nearest", "linear")],
    ),
    "upsample": (7, lambda b, x: b.Upsample(x, scales=[1.0, 1.0, 2.0, 3.0], mode="linear")),
    "resize_to": (
        17,
        lambda b, x: [
            resized_to(b, x, mode="linear", coordinate_transformation_mode="align_corners"),
            resized_to(b, x, mode="cubic"),
        ],
    ),
    "warp": (17, lambda b, x: b.GridSample(x, b.Slice(x, [0], [2], [3]), padding_mode="reflection")),
    "lstm": (17, recurrent("LSTM", 4, 3, direction="bidirectional", clip=0.7)),
    "gru": (17, recurrent("GRU", 3, 2, direction="reverse", linear_before_reset=1)),
    "rnn": (17, recurrent("RNN", 1, 2, direction="forward", activations=["Relu"])),
    "slices": (
        18,
        lambda b, x: [
            y := b.Slice(x, [-2, 1], [-(2**63), 2**63 - 1], [2, 3], [-2, 3]),
            b.Shape(y),
            b.Slice(x, [-6], [-(2**63)], [2], [-1]),
            *b.Split(x, axis=3, num_outputs=2, results=2),
        ],
    ),
    "cropping": (
        17,
        lambda b, x: [b.Pad(x, [0, 0, -1, 2, 0, 0, 2, -2], mode=mode) for mode in ("constant", "reflect")],
    ),
    "tiles": (
        17,
        lambda b, x: [
            b.Tile(x, b.Concat([1, 2, 1], extent(b, x, 0), axis=0)),
            b.Reshape(b.Trilu(x, 1), [0, -1, 2]),
        ],
    ),
    "old_softmax": (11, lambda b, x: [b.Softmax(x), b.Hardmax(x, axis=2), b.ReduceL2(x, axes=[-1, 0])]),
    "norms": (
        18,
        lambda b, x: b.InstanceNormalization(
            b.BatchNormalization(x, *(abs(b.normal(4)) for _ in range(4))), b.normal(4), b.normal(4)
        ),
    ),
    "selection": (
        17,
        lambda b, x: [
            *(top := b.TopK(x, b.Div(extent(b, x, 2), [2]), axis=2, largest=0, results=2)),
            b.ScatterElements(x, top[1], b.Exp(top[0]), axis=2),
        ],
    ),
    "nearest_pixels": (17, nearest_pixels),
    "repeated_indices": (17, repeated_indices),
    "near_misses": (17, near_misses),
    "whole_numbers": (17, whole_numbers),
    "quantised": (17, quantised),
    "branches": (17, branches),
    "loop": (17, counted_loop),
    "filling_loop": (17, filling_loop),
}


def model_of(opset: int, build: Variant) -> onnx.ModelProto:
    b = Builder(opset)
    outputs = build(b, b.input("x", ["n", 4, "rows", "columns"]))
    return b.model(*([outputs] if isinstance(outputs, str) else outputs))


class Variants(unittest.TestCase):
    def test_each(self) -> None:
        models = {name: model_of(*variant) for name, variant in VARIANTS.items()}
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        sessions = [onnxruntime.InferenceSession(model.SerializeToString()) for model in models.values()]
        program = Program([convert(Model(model), name) for name, model in models.items()], folder, whole=True)
        for k, name in enumerate(models):
            for shape in SHAPES:
                with self.subTest(name, shape=shape):
                    x = np.random.default_rng(k).standard_normal(shape, dtype=np.float32)
                    compare(program.run(k, [x]), sessions[k].run(None, {"x": x}), 1e-4, 2e-5)


if __name__ == "__main__":
    unittest.main()
