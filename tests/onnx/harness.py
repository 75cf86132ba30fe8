"""Compiles many converted models into one program, and runs them. $CXX and $CXXFLAGS choose how."""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1] / "tools/onnx"))

from einloom_onnx import Converted  # noqa: E402
from einloom_onnx.cpp.header import ALIASES  # noqa: E402

FLAGS = "-std=c++20 -O0 -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror"
# "device" needs a compiler for CUDA, or the emulator in $CXXFLAGS and $LDLIBS.
SPACE = os.environ.get("EINLOOM_SPACE", "host")
INCLUDE = os.environ.get("EINLOOM_INCLUDE", str(HERE.parents[1] / "include"))


class Failure(Exception):
    """A model does not compile, throws or crashes."""


def compiler(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    flags = shlex.split(f"{FLAGS} {os.environ.get('CXXFLAGS', '')}")
    command = [os.environ.get("CXX", "g++"), *flags, f"-I{INCLUDE}", f"-I{HERE}", *arguments]
    command += shlex.split(os.environ.get("LDLIBS", "")) if "-o" in arguments else []
    return subprocess.run(command, capture_output=True, text=True, errors="replace")


def caller(k: int, model: Converted, namespace: str, prepares: bool) -> str:
    space = f"einloom::{SPACE}"
    inputs = ", ".join(
        f"harness::input<{x.type.cpp}, {x.rank}, {space}>({j})" for j, x in enumerate(model.inputs)
    )
    names = [f"y{j}" for j in range(len(model.outputs))]
    loaded = f'{namespace}::model<{space}>("{model.name}.safetensors")'
    start = f"const auto program = {loaded}.prepare({inputs});\n  program.run();\n  " if prepares else ""
    return (
        f"void run_{k}() {{\n  namespace el = einloom;\n  {start}"
        f"const auto& [{', '.join(names)}] = {'program.run()' if prepares else f'{loaded}.run({inputs})'};\n"
        + "".join(f"  harness::output({j}, {name});\n" for j, name in enumerate(names))
        + "}\n"
    )


class Program:
    """With `whole`, each header is included as it was written, and its model is prepared if it can be.

    Otherwise models with the same functions share one copy of them, which then compiles once.
    """

    def __init__(self, models: Sequence[Converted], folder: Path, whole: bool = False) -> None:
        self.models, self.folder, self.whole = models, folder, whole
        self.errors: dict[int, str] = {}
        folder.mkdir(parents=True, exist_ok=True)
        while (result := compiler(self.source(), "-o", folder / "program")).returncode:
            self.blame(result.stderr)

    def source(self) -> Path:
        lines, shared = ["#include <einloom/cuda.hpp>" * (SPACE == "device"), '#include "run_model.hpp"'], {}
        kept = [k for k in range(len(self.models)) if k not in self.errors]
        for k in kept:
            model, code = self.models[k], self.models[k].code
            if self.whole:
                text = model.header + caller(k, model, f"converted::{model.name}", " prepare(" in code.model)
            else:
                owner = shared.setdefault(code.functions, k)
                text = f"namespace functions_{k} {{\n{ALIASES}{code.functions}}}\n" * (owner == k)
                text += f"namespace model_{k} {{\nusing namespace functions_{owner};\n{code.model}\n}}\n"
                text += caller(k, model, f"model_{k}", False)
            (self.folder / f"model_{k}.hpp").write_text(text)
            lines.append(f'#include "model_{k}.hpp"')
        table = ", ".join(f"run_{k}" if k in kept else "nullptr" for k in range(len(self.models)))
        lines.append(f"void (*const models[])() = {{{table}}};")
        lines.append("int main(int, char** arguments) { return harness::run_one(models, arguments[1]); }\n")
        (self.folder / "main.cpp").write_text("\n".join(lines))
        return self.folder / "main.cpp"

    def blame(self, log: str) -> None:
        """Leaves out each model that was the last to be named before an error."""
        with (self.folder / "errors.txt").open("a") as file:
            file.write(log)
        found, named = {}, None
        for line in log.splitlines():
            if match := re.match(r"\S*model_(\d+)\.hpp:\d", line):
                named = int(match[1])
            if "error" in line and named is not None:
                found.setdefault(named, line.partition("error")[2][:300])
        if not found:
            raise Failure(log[:3000])
        self.errors |= found

    def run(self, k: int, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        if k in self.errors:
            raise Failure(f"it does not compile{self.errors[k]}")
        model, folder = self.models[k], self.folder / f"run_{k}"
        model.save(folder)
        for j, x in enumerate(inputs):
            (folder / f"input{j}").write_bytes(np.array(x.shape, np.int64).tobytes() + x.tobytes())
        command = [self.folder.resolve() / "program", str(k)]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
        if result.returncode:
            raise Failure(result.stderr or f"it ended with {result.returncode}")
        outputs = []
        for j, y in enumerate(model.outputs):
            content = (folder / f"output{j}").read_bytes()
            shape = np.frombuffer(content[: 8 * y.rank], np.int64)
            outputs.append(np.frombuffer(content[8 * y.rank :], y.type.numpy).reshape(shape))
        return outputs


def compare(found: Sequence[np.ndarray], expected: Sequence[np.ndarray], rtol: float, atol: float) -> None:
    """Types, shapes, integers and bools must be equal."""
    for k, (a, b) in enumerate(zip(found, expected, strict=True)):
        if (a.dtype, a.shape) != (b.dtype, b.shape):
            raise Failure(f"output {k} is {a.dtype} {a.shape}, and not {b.dtype} {b.shape}")
        if a.dtype.kind in "biu":
            close = a == b
        else:
            own = max(rtol, 2**-6) if a.dtype.name == "bfloat16" else rtol
            close = np.isclose(a.astype(np.float64), b.astype(np.float64), own, atol, equal_nan=True)
        if not close.all():
            raise Failure(f"output {k} has {(~close).sum()} wrong, as {a[~close][0]} for {b[~close][0]}")
