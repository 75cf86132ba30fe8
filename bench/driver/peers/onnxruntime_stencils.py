"""The stencil rows that ONNX Runtime has an operator for."""

from collections.abc import Sequence

from driver.native import Array, Kernel
from driver.peers import onnxruntime_rows
from driver.peers.onnxruntime_rows import bound_session, integers

VERSION = onnxruntime_rows.VERSION
FORMULAS = {
    "blur": ["out1 = AveragePool<kernel_shape = [3, 3]>(in0)"],
    "convolution": [
        integers("pads", 0, 0, 2, 2, 0, 0, 2, 2) + 'p = Pad<mode = "reflect">(in0, pads) out2 = Conv(p, in1)'
    ],
}


def kernels(formula: str, arrays: Sequence[Array], threads: int) -> list[Kernel]:
    images = [array[None, None] for array in arrays]
    return [bound_session(body, images, threads) for body in FORMULAS.get(formula, [])]
