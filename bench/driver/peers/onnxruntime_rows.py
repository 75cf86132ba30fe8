"""The memory-bound rows in ONNX Runtime: its fused operators, with every buffer bound in place."""

from collections.abc import Collection, Sequence
from functools import partial

import onnx
import onnx.numpy_helper
import onnx.parser
import onnxruntime

from driver.native import Array, Kernel
from driver.peers import constants

VERSION = str(onnxruntime.__version__)


def scalar(name: str, value: float) -> str:
    return f"{name} = Constant<value_float = {value:.10e}>() "


def integers(name: str, *values: int) -> str:
    return f"{name} = Constant<value_ints = {list(values)}>() "


NORM_EPSILON = f"<epsilon = {constants.LAYER_NORM_EPSILON:.1e}>"

# In ONNX's text form. Operand k is read as `ink` and written as `outk`.
FORMULAS = {
    "trigonometry": "c = Cos(in0) s = Sin(in0) p = Mul(c, s) q = Div(in0, in1) out2 = Add(p, q)",
    "bias_gelu": "out2 = com.microsoft.BiasGelu(in0, in1)",
    "softmax": "out1 = Softmax<axis = 1>(in0)",
    "residual_layer_norm": f"out4 = com.microsoft.SkipLayerNormalization{NORM_EPSILON}(in0, in1, in2, in3)",
    "column_moments": integers("axes", 0)
    + "out1 = ReduceMean<keepdims = 0>(in0, axes) d = Sub(in0, out1) s = Mul(d, d) "
    + "out2 = ReduceMean<keepdims = 0>(s, axes)",
    "adam": scalar("mean_kept", constants.MEAN_DECAY)
    + scalar("mean_added", 1 - constants.MEAN_DECAY)
    + scalar("square_kept", constants.SQUARE_DECAY)
    + scalar("square_added", 1 - constants.SQUARE_DECAY)
    + scalar("scale", constants.ROOT_SCALE / constants.STEP)
    + scalar("offset", constants.ADAM_EPSILON / constants.STEP)
    + "a = Mul(in2, mean_kept) b = Mul(in0, mean_added) out2 = Add(a, b) "
    + "c = Mul(in3, square_kept) d = Mul(in0, in0) e = Mul(d, square_added) out3 = Add(c, e) "
    + "f = Sqrt(out3) g = Mul(f, scale) h = Add(g, offset) i = Div(out2, h) out1 = Sub(in1, i)",
    "add_transpose": "t = Transpose(in1) out2 = Add(in0, t)",
    "layer_norm": f"out3 = LayerNormalization{NORM_EPSILON}(in0, in1, in2)",
    "unit_vectors": "out1 = LpNormalization<axis = 1, p = 2>(in0)",
    "channel_affine": integers("flat", 0, -1)
    + "shape = Shape(in0) width = Shape<start = 1, end = 2>(in0) x = Reshape(in0, flat) "
    + "scale = Tile(in1, width) bias = Tile(in2, width) p = Mul(x, scale) s = Add(p, bias) "
    + "out3 = Reshape(s, shape)",
    "middle_sum": integers("axes", 1) + "out1 = ReduceSum<keepdims = 0>(in0, axes)",
    "softmax_columns": "out1 = Softmax<axis = 0>(in0)",
    "dot": "out2 = MatMul(in0, in1)",
    "argmax_rows": "out1 = ArgMax<axis = 1, keepdims = 0>(in0)",
    "stepped_slices": integers("zero", 0)
    + integers("one", 1)
    + integers("two", 2)
    + integers("end", 2**62)
    + "a = Slice(in0, zero, end, one, two) b = Slice(in0, one, end, one, two) out1 = Add(a, b)",
}
# Second ways to write a formula, which are faster in some releases.
ALTERNATIVES = {
    "residual_layer_norm": f"s = Add(in0, in1) out4 = LayerNormalization{NORM_EPSILON}(s, in2, in3)",
    "dot": "p = Mul(in0, in1) out2 = ReduceSum<keepdims = 0>(p)",
}
ELEMENT_NAMES = {
    "float32": "float",
    "float64": "double",
    "int64": "int64",
    "bool": "bool",
    "int32": "int32",
    "uint8": "uint8",
}


def declare(operands: dict[str, Array]) -> str:
    return ", ".join(
        f"{ELEMENT_NAMES[array.dtype.name]}{list(array.shape) or ''} {name}"
        for name, array in operands.items()
    )


def bound_session(
    body: str, arrays: Sequence[Array], threads: int, ahead: Collection[int] = (), opset: int = 20
) -> Kernel:
    """The operands at the positions `ahead` become constants of the model."""
    inputs, outputs = (
        {f"{prefix}{k}": array for k, array in enumerate(arrays) if f"{prefix}{k}" in body and k not in ahead}
        for prefix in ("in", "out")
    )
    model = onnx.parser.parse_model(
        f'<ir_version: 9, opset_import: ["" : {opset}, "com.microsoft" : 1]> '
        f"row ({declare(inputs)}) => ({declare(outputs)}) {{ {body} }}"
    )
    model.graph.initializer.extend(onnx.numpy_helper.from_array(arrays[k], f"in{k}") for k in ahead)
    return bound_model(model.SerializeToString(), inputs, outputs, threads)


def bound_model(
    model: bytes | str, inputs: dict[str, Array], outputs: dict[str, Array], threads: int
) -> Kernel:
    """`model` is serialised, or a path."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Its threads still spin within a run, but not on into the next peer's turn.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])

    binding = session.io_binding()
    for bind, operands in ((binding.bind_input, inputs), (binding.bind_output, outputs)):
        for name, array in operands.items():
            bind(name, "cpu", 0, array.dtype.type, array.shape, array.ctypes.data)
    return partial(session.run_with_iobinding, binding)


def kernels(formula: str, arrays: Sequence[Array], threads: int) -> list[Kernel]:
    bodies = [table[formula] for table in (FORMULAS, ALTERNATIVES) if formula in table]
    return [bound_session(body, arrays, threads) for body in bodies]
