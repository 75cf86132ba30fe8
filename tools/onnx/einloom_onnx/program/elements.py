"""The element types that ONNX and einloom share."""

import math
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
from onnx import TensorProto

from ..errors import Unsupported


@dataclass(frozen=True)
class ElementType:
    onnx: int
    numpy: np.dtype[Any]
    cpp: str
    safetensors: str

    @property
    def real(self) -> bool:
        return "F" in self.safetensors

    def literal(self, value: Any) -> str:
        """A C++ scalar, which takes this type when it meets a tensor of it."""
        if self == BOOL:
            return "true" if value else "false"
        if not self.real:
            return integer_literal(int(value))
        number, scalar = float(value), "double" if self == DOUBLE else "float"
        if not math.isfinite(number):
            special = "quiet_NaN" if math.isnan(number) else "infinity"
            return f"{'-' * (number < 0)}std::numeric_limits<{scalar}>::{special}()"
        return repr(number) if self == DOUBLE else f"{np.float32(number)!s}F"


def integer_literal(n: int) -> str:
    return "INT64_MIN" if n == -(2**63) else f"{n}U" if n >= 2**63 else str(n)


BOOL = ElementType(TensorProto.BOOL, np.dtype(bool), "bool", "BOOL")
FLOAT = ElementType(TensorProto.FLOAT, np.dtype("float32"), "float", "F32")
DOUBLE = ElementType(TensorProto.DOUBLE, np.dtype("float64"), "double", "F64")
FLOAT16 = ElementType(TensorProto.FLOAT16, np.dtype("float16"), "el::float16", "F16")
BFLOAT16 = ElementType(TensorProto.BFLOAT16, np.dtype(ml_dtypes.bfloat16), "el::bfloat16", "BF16")
INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64 = (
    ElementType(
        getattr(TensorProto, f"{kind}{bits}".upper()),
        np.dtype(f"{kind}{bits}"),
        f"std::{kind}{bits}_t",
        f"{kind[0].upper()}{bits}",
    )
    for kind in ("int", "uint")
    for bits in (8, 16, 32, 64)
)
ALL = (BOOL, FLOAT, DOUBLE, FLOAT16, BFLOAT16, INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64)


def element_type(code: int) -> ElementType:
    for each in ALL:
        if each.onnx == code:
            return each
    name = TensorProto.DataType.Name(code) if code in TensorProto.DataType.values() else f"number {code}"
    raise Unsupported(f"the element type {name.lower()} is not supported")


def working(kind: ElementType) -> ElementType:
    """The type in which a formula of several steps is computed."""
    return FLOAT if kind in (FLOAT16, BFLOAT16) else kind
