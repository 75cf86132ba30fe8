"""Checks einloom against the safetensors package. Its one argument is the path of safetensors_copy.

safetensors_copy loads a file as some type and saves it again. The package must read from the copy what
NumPy's own conversion gives, and the two must refuse the same damaged files.
"""

import itertools
import json
import pathlib
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field

import ml_dtypes
import numpy as np
import safetensors
import safetensors.numpy
from npy_numpy_check import KINDS, TYPES, random, sample

Tensors = dict[str, np.ndarray]

SAVED_TYPES = [np.dtype(name) for name in TYPES if name != "complex128"] + [np.dtype(ml_dtypes.bfloat16)]
FLOAT8_TYPES = [
    np.dtype(getattr(ml_dtypes, f"float8_{name}"))
    for name in ["e5m2", "e4m3fn", "e8m0fnu", "e4m3fnuz", "e5m2fnuz"]
]
NAMES = ["", "a.0.weight", "権重 é 🙂", 'quote " slash \\ /', "line\nend\t\0\x7f", "dtype"]


@dataclass
class Case:
    file: bytes
    target: str = "none"
    tensors: Tensors = field(default_factory=dict)
    metadata: dict[str, str] | None = None
    # Whether the copy must have the very bytes of `file`.
    identical: bool = False


def kind(dtype: np.dtype) -> int:
    return KINDS.get(dtype.kind, KINDS["f"])


def values_of(dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
    if dtype in FLOAT8_TYPES:
        return np.resize(np.arange(256, dtype=np.uint8), shape).view(dtype)
    return sample("float32" if dtype == ml_dtypes.bfloat16 else dtype, shape).astype(dtype)


def framed(header: bytes, data: bytes) -> bytes:
    return len(header).to_bytes(8, "little") + header + data


def parts(file: bytes) -> tuple[bytes, bytes]:
    end = 8 + int.from_bytes(file[:8], "little")
    return file[8:end], file[end:]


def good_cases() -> Iterator[Case]:
    for source, target in itertools.product(SAVED_TYPES + FLOAT8_TYPES, SAVED_TYPES):
        tensors = {"x": values_of(source, (16, 16))}
        yield Case(safetensors.numpy.save(tensors), target.name, tensors)
    # Larger than the reader's scratch.
    for source in [np.dtype("int16"), FLOAT8_TYPES[0]]:
        tensors = {"x": values_of(source, (700, 801))}
        yield Case(safetensors.numpy.save(tensors), "float32", tensors)

    shapes = [(), (0,), (7,), (0, 3), (3, 5)]
    tensors = {f"{t} {shape}": values_of(t, shape) for t, shape in itertools.product(SAVED_TYPES, shapes)}
    for metadata in [None, {"format": "pt"}]:
        yield Case(safetensors.numpy.save(tensors, metadata), "own", tensors, metadata, identical=True)
    yield Case(safetensors.numpy.save({}), "own", identical=True)

    # As other writers make them: in another order, with escapes, white space and data at any offset.
    tensors = tensors | {name: values_of(np.dtype("float32"), (3,)) for name in NAMES}
    metadata = {name: name[::-1] for name in NAMES}
    header, data = parts(safetensors.numpy.save(tensors, metadata))
    for padding in range(16):
        text = json.dumps(json.loads(header), sort_keys=True, ensure_ascii=padding < 8, indent=padding // 8)
        yield Case(framed(text.encode() + b" " * padding, data), "own", tensors, metadata)


def doubtful_cases() -> Iterator[Case]:
    entry = '"dtype":"U8","shape":[2],"data_offsets":[0,2]'
    for form in [
        ' \r\n{"a":{@}}\t\n',
        '{"a":{@}}\0',
        '\ufeff{"a":{@}}',
        '{"a":{@},}',
        '{"a":{@}}{}',
        '{"a":{@},"a":{@}}',
        '{"a":{@},"b":{@}}',
        '{"a":{@,@}}',
        '{"\\ud800":{@}}',
        '{"a":{@,"x":[{"shape":1.5},null,true,-1],"x":"y"}}',
        '{"a":{"x":{"dtype":[3]},@}}',
        '{"a":{@,"x":1e999}}',
        *('{"a":{@,"x":' + "[" * depth + "]" * depth + "}}" for depth in [125, 126, 100_000]),
        *(
            '{"__metadata__":' + value + ',"a":{@}}'
            for value in ["null", "{}", "[]", '""', '{"a":1}', '{"a":null}', '{"a":{}}', '{"a":"1","a":"2"}']
        ),
        '{"__metadata__":null,"__metadata__":{},"a":{@}}',
    ]:
        yield Case(framed(form.replace("@", entry).encode(), b"ab"))
    for code, shape, size in itertools.product(
        ["F4", "F6_E2M3", "F6_E3M2", "F32", "C128"],
        [[], [2], [3], [4], [-1], [1.0], [2**62], [2**61, 0], [2**62, 8, 0], [0, 2**62, 8], [2**32, 2**32]],
        range(5),
    ):
        text = json.dumps({"a": {"dtype": code, "shape": shape, "data_offsets": [0, size]}})
        yield Case(framed(text.encode(), bytes(size)))

    tensors = {"a": np.ones((2, 3), "int16"), "b": np.ones(0, "float32"), "c": np.ones(4, "uint8")}
    file = safetensors.numpy.save(tensors, {"k": "v"})
    yield from (Case((file + b"  ")[:length]) for length in range(len(file) + 3))
    header, data = parts(file)
    letters = b'0123468-.e ,:[]{}"\\aUF\0\n\xff\xc3'
    for _ in range(3000):
        at, letter = random.integers(len(header)), random.integers(len(letters))
        changed = (
            header[:at] + letters[letter : letter + random.integers(2)] + header[at + random.integers(2) :]
        )
        yield Case(framed(changed, data))


def package_accepts(file: bytes) -> bool:
    try:
        safetensors.deserialize(file)
    except safetensors.SafetensorError:
        return False
    return True


def same_values(actual: np.ndarray, expected: np.ndarray) -> bool:
    """Bit for bit, but that any NaN stands for any other."""
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return False
    if actual.dtype.kind == "c":
        return same_values(actual.real, expected.real) and same_values(actual.imag, expected.imag)
    missing = np.isnan(expected)
    return (
        np.array_equal(np.isnan(actual), missing)
        and actual[~missing].tobytes() == expected[~missing].tobytes()
    )


def problem(case: Case, answer: str, copy: pathlib.Path) -> str | None:
    if case.target == "none":
        return (
            None if package_accepts(case.file) == (answer == "ok") else f"the package differs from: {answer}"
        )
    types = {
        name: x.dtype if case.target == "own" else np.dtype(case.target) for name, x in case.tensors.items()
    }
    if any(kind(x.dtype) > kind(types[name]) for name, x in case.tensors.items()):
        return None if "cannot store" in answer else f"a lower kind gave: {answer}"
    if answer != "ok":
        return answer
    with safetensors.safe_open(copy, "np") as file:
        if file.metadata() != case.metadata or file.keys() != sorted(case.tensors):
            return f"got {file.metadata()} and {file.keys()}"
        for name, x in case.tensors.items():
            wide = x.astype("float32") if x.dtype in FLOAT8_TYPES or x.dtype == ml_dtypes.bfloat16 else x
            if not same_values(file.get_tensor(name), wide.astype(types[name])):
                return f"{name!r} differs:\n{x}\n{file.get_tensor(name)}"
    return (
        "the bytes differ from the package's" if case.identical and copy.read_bytes() != case.file else None
    )


def main() -> int:
    warnings.simplefilter("ignore")
    cases = [*good_cases(), *doubtful_cases()]
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        requests = ""
        for number, case in enumerate(cases):
            (folder / str(number)).write_bytes(case.file)
            requests += f"{case.target}\t{folder}/{number}\t{folder}/{number}.copy\n"
        run = subprocess.run([sys.argv[1]], input=requests.encode(), stdout=subprocess.PIPE, check=True)
        # Decoding also checks that every message is UTF-8.
        answers = [line.decode() for line in run.stdout.splitlines()]
        failures = 0
        for number, (case, answer) in enumerate(zip(cases, answers, strict=True)):
            if text := problem(case, answer, folder / f"{number}.copy"):
                failures += 1
                print(f"{case.file[8:240]!r} as {case.target}: {text}")
    print(f"{len(cases)} files, {answers.count('ok')} accepted, {failures} failures")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
