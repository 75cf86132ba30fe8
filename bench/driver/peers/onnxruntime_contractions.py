"""The contraction rows in ONNX Runtime. Weights are constants, which it packs, where a row allows that."""

from collections.abc import Sequence

from driver.native import Array, Kernel
from driver.peers import onnxruntime_rows
from driver.peers.onnxruntime_rows import bound_session, integers

VERSION = onnxruntime_rows.VERSION
# The first with Attention.
OPSET = 23

PRODUCT = "out2 = MatMul(in0, in1)"
FORMULAS = {
    "matmul": [PRODUCT],
    "linear_gelu": ["p = MatMul(in0, in1) out3 = com.microsoft.BiasGelu(p, in2)"],
    "nearest": [
        integers("axes", 1)
        + "n = ReduceSumSquare<keepdims = 0>(in1, axes) "
        + "s = Gemm<transB = 1, alpha = -2.0>(in0, in1, n) out2 = ArgMin<axis = 1, keepdims = 0>(s)"
    ],
    "matrix_vector": [
        integers("first", 0)
        + "v = Unsqueeze(in1, first) p = Gemm<transB = 1>(v, in0) out2 = Squeeze(p, first)"
    ],
    "batched": [PRODUCT],
    "transposed": ["out2 = Gemm<transA = 1>(in0, in1)"],
    "perceptron": ["p = Gemm(in0, in1, in2) h = Relu(p) out5 = Gemm(h, in3, in4)"],
}


def attention(causal: bool, arrays: Sequence[Array], threads: int) -> list[Kernel]:
    """The standard operator, and its own with each head as an item of the batch, to need no transposes."""
    standard = f"out3 = Attention<is_causal = {causal:d}>(in0, in1, in2)"
    own = (
        f"out3 = com.microsoft.MultiHeadAttention<num_heads = 1, unidirectional = {causal:d}>(in0, in1, in2)"
    )
    return [
        bound_session(standard, arrays, threads, opset=OPSET),
        bound_session(own, [array[0] for array in arrays], threads),
    ]


def convolutions(relu: bool, arrays: Sequence[Array], threads: int) -> Kernel:
    """With constant weights it blocks the channels, and converts the layout at the ends only."""
    image, weights, last = arrays[0], arrays[1], len(arrays) - 1
    stride, groups = image.shape[2] // arrays[last].shape[2], image.shape[1] // weights.shape[1]
    conv = f"Conv<pads = [1, 1, 1, 1], strides = {[stride, stride]}, group = {groups}>"
    body, x = "", "in0"
    for k in range(1, last, 2):
        y = f"out{last}" if k + 2 == last else f"y{k}"
        call = f"{conv}({x}, in{k}, in{k + 1})"
        body += f"c{k} = {call} {y} = Relu(c{k}) " if relu else f"{y} = {call} "
        x = y
    return bound_session(body, arrays, threads, ahead=range(1, last))


def einsum(a: Array, b: Array, c: Array, threads: int) -> Kernel:
    """Only the small operand is rearranged, which its Einsum does not find."""
    body = "t = Transpose<perm = [1, 2, 0]>(in1) b = Flatten(t) out2 = MatMul(b, in0)"
    return bound_session(body, [a.reshape(len(a), -1, a.shape[3]), b, c], threads)


def kernels(formula: str, arrays: Sequence[Array], threads: int) -> list[Kernel]:
    if formula in ("attention", "causal"):
        return attention(formula == "causal", arrays, threads)
    if formula in ("conv", "depthwise"):
        return [convolutions(formula == "conv", arrays, threads)]
    if formula == "einsum":
        return [einsum(arrays[0], arrays[1], arrays[2], threads)]
    if formula == "packed":
        return [bound_session(PRODUCT, arrays, threads, ahead=[1])]
    return [bound_session(body, arrays, threads) for body in FORMULAS.get(formula, [])]
