"""Checks load_npy and save_npy against NumPy. Usage: npy_numpy_check.py PATH_TO_NPY_COPY

Each case is a file that NumPy reads. npy_copy loads it as some type and saves it again; the result must
hold what NumPy's own conversion gives, or loading must fail if the type is of a lower kind.
"""

import io
import itertools
import pathlib
import subprocess
import sys
import tempfile
import warnings

import numpy as np

TYPES = [
    "bool",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "float16",
    "float32",
    "float64",
    "complex64",
    "complex128",
]
KINDS = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}
random = np.random.default_rng(0)


def sample(dtype, shape):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(random.random(shape) < 0.5)
    if dtype.kind in "iu":
        return np.asarray(random.integers(-(2**63), 2**63, shape) >> random.integers(0, 64, shape)).astype(
            dtype
        )
    parts = random.normal(size=(2, *shape)) * 10.0 ** random.integers(-8, 8, (2, *shape))
    special = random.choice([np.nan, np.inf, -np.inf, -0.0], parts.shape)
    parts = np.where(random.random(parts.shape) < 0.2, special, parts)
    values = np.empty(shape, dtype)
    values.real = parts[0]
    if dtype.kind == "c":
        values.imag = parts[1]
    return values


def saved(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def with_header(text, data):
    return b"\x93NUMPY\x01\x00" + len(text).to_bytes(2, "little") + text.encode() + data


def cases():
    """Yields a file's bytes and the type to load it as."""
    for source, target in itertools.product([*TYPES, "longdouble", "clongdouble"], TYPES):
        for byte_order, order in itertools.product("<>", "CF"):
            values = sample(source, (3, 4, 5)).astype(np.dtype(source).newbyteorder(byte_order), order=order)
            yield saved(values), target
    for name, shape, version in itertools.product(
        TYPES, [(), (0,), (7,), (0, 3), (1, 1), (2, 0, 3)], [1, 2, 3]
    ):
        yield saved(sample(name, shape), (version, 0)), name
    # Larger than the reader's scratch: many slabs at once, and one slab in parts.
    for shape, order in itertools.product([(700, 801), (400, 701, 2)], "CF"):
        yield saved(sample("int16", shape).astype(">i2", order=order)), "complex128"
    for spelling in [*"?bBhHiIlLqQpPefdgFDG", ">d", "=i2", "|u4", "f8", *np.sctypeDict]:
        if np.dtype(spelling).kind in KINDS:
            header = f"{{'descr': '{spelling}', 'fortran_order': False, 'shape': (3,)}}"
            yield with_header(header, sample(spelling, (3,)).tobytes()), "complex128"
    for header in [
        '{"shape":(2,3),"fortran_order":True,"descr":"<i2"}',
        "{u'descr': u'<i2', u'fortran_order': False, u'shape': (2L, 3L), }\n",
        " { 'descr' :\t'<i2' , # a comment\r\n 'fortran_order' : False ,\n'shape' : ( +2 , 3 , ) , }  \n",
        "{'shape': (9,), 'descr': '<i2', 'fortran_order': False, 'shape': (2, 2)}",
    ]:
        yield with_header(header, bytes(range(12))), "int16"


def problem(original, target, answer, copy):
    values = np.load(io.BytesIO(original))
    if KINDS[values.dtype.kind] > KINDS[np.dtype(target).kind]:
        return None if "cannot store" in answer else f"a lower kind gave: {answer}"
    if answer != "ok":
        return answer
    expected, actual = values.astype(target, order="C"), np.load(copy)
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"got {actual.dtype} of shape {actual.shape}"
    if copy.read_bytes() != saved(expected):
        return f"the bytes differ from np.save's:\n{expected}\n{actual}"
    return None


def main():
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        work, requests = list(cases()), ""
        for number, (original, target) in enumerate(work):
            path = folder / f"{number}.npy"
            path.write_bytes(original)
            requests += f"{target}\t{np.load(path).ndim}\t{path}\t{path}.copy\n"
        run = subprocess.run([sys.argv[1]], input=requests, stdout=subprocess.PIPE, text=True, check=True)
        failures = 0
        for number, ((original, target), answer) in enumerate(
            zip(work, run.stdout.splitlines(), strict=True)
        ):
            if text := problem(original, target, answer, folder / f"{number}.npy.copy"):
                failures += 1
                print(f"{original[10:80]} as {target}: {text}")
    print(f"{len(work)} files, {failures} failures")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
