"""Reads a model and its tensors, and trusts neither."""

import math
from dataclasses import dataclass
from pathlib import Path, PurePosixPath, PureWindowsPath

import numpy as np
import onnx
from onnx import numpy_helper

from .errors import ConversionError, printable
from .program.elements import element_type
from .program.graph import Array


@dataclass(frozen=True)
class Model:
    proto: onnx.ModelProto
    path: Path | None = None  # external data lies beside it

    def array(self, tensor: onnx.TensorProto) -> Array:
        kind = element_type(tensor.data_type)
        try:
            if min(tensor.dims, default=0) < 0:
                raise ValueError("an extent is negative")
            if tensor.data_location != onnx.TensorProto.EXTERNAL:
                return np.asarray(numpy_helper.to_array(tensor))
            fields = {entry.key: entry.value for entry in tensor.external_data}
            file = self._data_file(fields.get("location", ""))
            offset, size = int(fields.get("offset", 0)), math.prod(tensor.dims) * kind.numpy.itemsize
            if int(fields.get("length", size)) != size or not 0 <= offset <= file.stat().st_size - size:
                raise ValueError(f"'{file.name}' does not have its {size} bytes at offset {offset}")
            return np.fromfile(file, kind.numpy, math.prod(tensor.dims), offset=offset).reshape(tensor.dims)
        except (OSError, RuntimeError, TypeError, ValueError) as error:
            raise ConversionError(
                printable(f"cannot read the tensor '{tensor.name}': {error}", 500)
            ) from None

    def _data_file(self, location: str) -> Path:
        if self.path is None:
            raise ValueError("it is external, and the model is not from a file")
        file = (self.path.parent / location).resolve()
        forms = (PurePosixPath(location), PureWindowsPath(location))
        # In a download cache the model and its data are both links, into one other folder.
        inside = file.is_relative_to(self.path.parent.resolve()) or file.parent == self.path.resolve().parent
        if not inside or any(form.anchor or ".." in form.parts for form in forms):
            raise ValueError(f"its data '{location}' is outside the model's folder")
        if not file.is_file():
            raise ValueError(f"there is no file '{location}' beside the model")
        return file


def _has_valid_text(message: onnx.ModelProto) -> bool:
    """Protobuf gives bytes for a string that is not UTF-8."""
    for field in message.DESCRIPTOR.fields:
        if field.type not in (field.TYPE_STRING, field.TYPE_MESSAGE) or field.name == "doc_string":
            continue
        value = getattr(message, field.name)
        single = isinstance(value, str | bytes) or hasattr(value, "DESCRIPTOR")
        for item in ([value] * message.HasField(field.name)) if single else value:
            if not (isinstance(item, str) if field.type == field.TYPE_STRING else _has_valid_text(item)):
                return False
    return True


def load(path: Path) -> Model:
    def failure(why: str) -> ConversionError:
        return ConversionError(printable(f"cannot read '{path}': {why}", 1000))

    try:
        content = path.read_bytes()
    except OSError as error:
        raise failure(str(error.strerror)) from None
    if content.startswith(b"version https://git-lfs"):
        raise failure("it is a pointer of Git LFS, and not the model")
    try:
        proto = onnx.load_model_from_string(content)
    except Exception:  # The class depends on the build of protobuf.
        raise failure("it is damaged, or is not an ONNX model") from None
    if not proto.graph.output or (proto.ir_version >= 3 and not proto.opset_import):
        raise failure("it lacks outputs or an operator set, so it is damaged or is not an ONNX model")
    if not _has_valid_text(proto):
        raise failure("it is damaged: a name is not UTF-8")
    return Model(proto, path)
