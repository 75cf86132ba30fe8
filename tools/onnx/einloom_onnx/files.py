"""Writes safetensors, and replaces files atomically."""

import contextlib
import json
import os
import secrets
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np

from .errors import ConversionError
from .program.graph import Tensor


def safetensors(weights: Mapping[str, Tensor], digest: str) -> Iterator[bytes]:
    """The pieces of the file. Its tensors are aligned, so that they can stay where they are mapped."""
    arrays = {name: np.asarray(x.value) for name, x in weights.items()}
    order = sorted(arrays, key=lambda name: (arrays[name].nbytes % 64 != 0, -arrays[name].itemsize))
    entries, end = {}, 0
    for name in order:
        offsets = [end, end := end + arrays[name].nbytes]
        entries[name] = {
            "dtype": weights[name].type.safetensors,
            "shape": arrays[name].shape,
            "data_offsets": offsets,
        }
    header = json.dumps({"__metadata__": {"einloom_onnx": digest}, **entries}, separators=(",", ":")).encode()
    header += b" " * (-(len(header) + 8) % 64)
    yield len(header).to_bytes(8, "little") + header
    yield from (arrays[name].tobytes() for name in order)


def write_all(folder: Path, files: Mapping[str, Iterable[bytes]]) -> None:
    """No file is replaced until all are complete."""
    drafts = {folder / name: folder / f".{name}.{secrets.token_hex(6)}" for name in files}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for (target, draft), pieces in zip(drafts.items(), files.values(), strict=True):
            if target.is_dir():
                raise ConversionError(f"cannot write '{target}': it is a folder")
            with draft.open("xb") as file:
                file.writelines(pieces)
                file.flush()
                os.fsync(file.fileno())
        for target, draft in drafts.items():
            draft.replace(target)
    except OSError as error:
        raise ConversionError(f"cannot write to '{folder}': {error.strerror}") from None
    finally:
        for draft in drafts.values():
            with contextlib.suppress(OSError):
                draft.unlink()
