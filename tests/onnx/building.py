"""Small ONNX models, written as exporters write them."""

from collections.abc import Sequence

import harness  # noqa: F401 (it finds the converter)
import numpy as np
import onnx
from onnx import helper, numpy_helper

from einloom_onnx import Converted, convert
from einloom_onnx.loading import Model


class Builder:
    """`b.Add(x, y)` adds a node, and gives the name of its result. An array or a number becomes a weight."""

    def __init__(self, opset: int = 17, prefix: str = "") -> None:
        self.opset, self.prefix, self.random = opset, prefix, np.random.default_rng(opset)
        self.nodes, self.inputs, self.weights = [], [], []

    def input(self, name: str, shape: Sequence[int | str] | None, kind: int = onnx.TensorProto.FLOAT) -> str:
        self.inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def constant(self, value: object, name: str = "") -> str:
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        self.weights.append(numpy_helper.from_array(array, name or f"{self.prefix}weight{len(self.weights)}"))
        return self.weights[-1].name

    def normal(self, *shape: int) -> np.ndarray:
        return self.random.standard_normal(shape, dtype=np.float32) / 2

    def __getattr__(self, kind: str):
        def add(*operands: object, results: int = 1, called: str = "", **attributes: object):
            names = [x if isinstance(x, str) else self.constant(x) for x in operands]
            outputs = [called or f"{self.prefix}value{len(self.nodes)}_{k}" for k in range(results)]
            self.nodes.append(helper.make_node(kind, names, outputs, **attributes))
            return outputs[0] if results == 1 else outputs

        return add

    def model(self, *outputs: str) -> onnx.ModelProto:
        declared = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self.nodes, "test", self.inputs, declared, self.weights)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", self.opset)], ir_version=10)

    def converted(self, *outputs: str, **options: object) -> Converted:
        return convert(Model(self.model(*outputs)), "test", **options)


def layer_norm(b: Builder, x: str, width: int) -> str:
    centred = b.Sub(x, b.ReduceMean(x, axes=[-1]))
    deviation = b.Sqrt(b.Add(b.ReduceMean(b.Pow(centred, 2.0), axes=[-1]), 1e-5))
    return b.Add(b.Mul(b.Div(centred, deviation), b.normal(width)), b.normal(width))


def transformer(layers: int) -> tuple[Builder, str]:
    """With each layer taken apart, and all shapes computed from `Shape`."""
    b, width = Builder(13), 8

    def linear(x: str) -> str:
        return b.Add(b.normal(width), b.MatMul(x, b.normal(width, width)))

    def reshaped(x: str, *last: int) -> str:
        lead = [b.Unsqueeze(b.Gather(b.Shape(x), k), [0]) for k in (0, 1)]
        return b.Reshape(x, b.Concat(*lead, list(last), axis=0))

    ids, mask = (b.input(name, ["batch", "length"], onnx.TensorProto.INT64) for name in ("ids", "mask"))
    places = b.Range(0, b.Gather(b.Shape(ids), 1), 1)
    x = b.Add(b.Gather(b.normal(20, width), ids), b.Gather(b.normal(16, width), places))
    # PyTorch's expand(-1, 1, length, -1).
    wanted = b.Concat([-1, 1], b.Slice(b.Shape(ids), [1], [2]), [-1], axis=0)
    ones = b.ConstantOfShape(b.Shape(wanted), value=numpy_helper.from_array(np.array([1])))
    wide = b.Expand(b.Unsqueeze(mask, [1, 2]), b.Where(b.Equal(wanted, b.Mul(ones, -1)), ones, wanted))
    bias = b.Mul(b.Sub(1.0, b.Cast(wide, to=onnx.TensorProto.FLOAT)), -1e4)
    for _ in range(layers):
        orders = ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3])
        q, k, v = (b.Transpose(reshaped(linear(x), 2, -1), perm=order) for order in orders)
        mixed = b.MatMul(b.Softmax(b.Add(b.Div(b.MatMul(q, k), 3.0), bias)), v)
        y = linear(reshaped(b.Transpose(mixed, perm=[0, 2, 1, 3]), width))
        gelu = b.Mul(b.Mul(y, b.Add(b.Erf(b.Div(y, 2**0.5)), 1.0)), 0.5)
        x = layer_norm(b, b.Add(gelu, x), width)
    return b, x
