"""Turns an ONNX model into a C++ header of fused functions, and a safetensors file.

`loading` reads the file. `translate` walks its nodes, and `operators` turns each into the statements of a
`program`. `cpp` cuts those into functions and prints them, and `convert` writes the files.
"""

from .convert import Converted, convert
from .errors import ConversionError, Refusal
from .loading import load

__all__ = ["ConversionError", "Converted", "Refusal", "convert", "load"]
