"""The command line of `einloom-onnx`."""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx

from .convert import convert
from .cpp.cutting import FUNCTION_SIZE
from .errors import ConversionError, printable
from .loading import Model, load
from .program.graph import Array


def _pair(text: str) -> tuple[str, str]:
    name, sign, value = text.partition("=")
    if not sign:
        raise argparse.ArgumentTypeError(f"'{text}' has no '='")
    return name, value


def _constant(text: str) -> Array:
    try:
        if text.endswith(".npy"):
            return np.asarray(np.load(text, allow_pickle=False))
        if text.endswith(".pb"):
            return Model(onnx.ModelProto(), Path(text)).array(onnx.load_tensor(text))
        return np.asarray(json.loads(f"[{text}]" if "," in text and "[" not in text else text))
    except Exception as error:  # NumPy, protobuf and json each have their own.
        advice = "give a .npy file, a .pb file, or a literal such as 3, true or [0,-1]"
        raise ConversionError(
            printable(f"cannot read the constant '{text}' ({error}); {advice}", 1000)
        ) from None


def _shape(text: str) -> list[int | str]:
    parts = [part.strip() for part in text.split(",")] if text else []
    return [int(part) if part.removeprefix("-").isdecimal() else part for part in parts]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "einloom-onnx", description="Turns an ONNX model into NAME.hpp and NAME.safetensors, for einloom."
    )
    parser.add_argument("model", type=Path, help="the .onnx file")
    parser.add_argument(
        "-o", "--output", type=Path, default=Path(), metavar="FOLDER", help="default: this one"
    )
    parser.add_argument("--name", help="of the namespace and the files; default: that of the model's file")
    for option, form, meaning in (
        (
            "--constant",
            "INPUT=VALUE",
            "fixes an input to a .npy file, a .pb file or a literal such as [0,-1]",
        ),
        (
            "--shape",
            "INPUT=EXTENTS",
            "overrides the shape of an input with numbers and names, as batch,3,8,8",
        ),
    ):
        parser.add_argument(option, type=_pair, action="append", default=[], metavar=form, help=meaning)
    parser.add_argument(
        "--function-size",
        type=int,
        default=FUNCTION_SIZE,
        metavar="N",
        help="the most work in one function; a BERT layer is about 330; default: %(default)s",
    )
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    given = parser.parse_args(arguments)
    if given.function_size < 1:
        parser.error("--function-size must be positive")
    try:
        converted = convert(
            load(given.model),
            given.name or given.model.stem,
            {name: _constant(value) for name, value in given.constant},
            {name: _shape(value) for name, value in given.shape},
            given.function_size,
        )
        converted.save(given.output)
    except ConversionError as error:
        print(f"einloom-onnx: {error}", file=sys.stderr)
        return 1
    calls, stem = converted.code.calls, given.output / converted.name
    print(f"{stem}.hpp: functions: {len({call.name for call in calls})}, calls: {len(calls)}")
    print(f"{stem}.safetensors: tensors: {len(converted.code.weights)}")
    return 0
