"""Checks .npz and CSV files, in both directions, against NumPy and Python's zipfile and csv.

Usage: npz_and_csv_check.py PATH_TO_NPZ_AND_CSV_COPY [--large]

--large adds archives of over 65,535 members and over 4 GiB, which need 13 GB of disk.
"""

import csv
import io
import itertools
import os
import pathlib
import subprocess
import sys
import tempfile
import threading
import zipfile
from fractions import Fraction

import numpy as np

random = np.random.default_rng(0)
ARRAYS = {
    "matrix": random.normal(size=(300, 401)),
    "columns": np.asfortranarray(random.integers(-999, 999, (37, 5)).astype(">i2")),
    "größe/中": random.integers(0, 256, (3, 3), np.uint8),
    "scalar": np.float32(1.5),
    "empty": np.zeros((0, 3), bool),
}
HEADER = ['a, "b"\nc', "'2024", "'=1+1", "µm"]


def ask(action, source, target=""):
    request = f"{action}\t{source}\t{target}\n"
    return subprocess.run([sys.argv[1]], input=request, stdout=subprocess.PIPE, text=True, check=True).stdout


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


class Pipe(io.BytesIO):
    """zipfile cannot go back in this, and so writes data descriptors."""

    def seek(self, *_):
        raise OSError


def rezipped(stream, method, zip64):
    with zipfile.ZipFile(stream, "w", method) as archive:
        archive.comment = b"a comment"
        archive.writestr("größe/", "")
        archive.writestr("__MACOSX/._matrix.npy", b"\0\5\26\7")
        archive.writestr("README", "not an array")
        for name, array in ARRAYS.items():
            with archive.open(name + ("" if name == "scalar" else ".npy"), "w", force_zip64=zip64) as member:
                member.write(npy(array))
    return stream.getvalue()


def archives():
    for save in (np.savez, np.savez_compressed):
        stream = io.BytesIO()
        save(stream, **ARRAYS)
        yield stream.getvalue()
        yield b"something before it" + stream.getvalue() + b"and after"
    for kind, method, zip64 in itertools.product((io.BytesIO, Pipe), (0, 8), (False, True)):
        yield rezipped(kind(), method, zip64)


def expect_archive(path, arrays):
    with np.load(path) as copy:
        assert sorted(copy.files) == sorted(arrays)
        for name in list(arrays)[-1000:]:
            assert np.array_equal(copy[name], arrays[name]), name


def check_npz(source, copy):
    for data, action in itertools.product(archives(), ("stored", "deflated")):
        source.write_bytes(data)
        assert (answer := ask(action, source, copy)) == "ok\n", answer
        expect_archive(copy, ARRAYS)
        assert {entry.compress_type for entry in zipfile.ZipFile(copy).infolist()} == {
            8 * (action != "stored")
        }

    pipe = copy.with_name("pipe")
    os.mkfifo(pipe)
    for action in ("stored", "deflated"):
        reader = threading.Thread(target=lambda: copy.write_bytes(pipe.read_bytes()), daemon=True)
        reader.start()
        assert ask(action, source, pipe) == "ok\n"
        reader.join()
        expect_archive(copy, ARRAYS)

    source.write_bytes(rezipped(io.BytesIO(), zipfile.ZIP_BZIP2, False))
    assert "bzip2" in ask("stored", source, copy)

    with source.open("wb") as file:
        np.savez(
            file,
            a=np.array(["ab", "c"]),
            b=np.zeros(2, "f4,(2,)i2"),
            c=np.array([{}]),
            d=np.eye(2, dtype="f2"),
        )
    listed = "a: <U2 of shape (2,); b: records of shape (2,); c: |O of shape (1,); "
    listed += "d: float16 of shape (2, 2); ok\n"
    assert (answer := ask("inspect", source)) == listed, answer


def check_zip64(source, copy, large):
    many = {f"a{k}": np.uint8(k % 251) for k in range(66_000 if large else 0)}
    huge = {
        "a": np.broadcast_to(np.arange(251, dtype=np.uint8), (2**32 // 251 + 9, 251)),
        "b": ARRAYS["matrix"],
    }
    for arrays in (many, huge) if large else ({},):
        for save, action in ((np.savez, "stored"), (np.savez_compressed, "deflated")):
            with source.open("wb") as file:
                save(file, **arrays)
            assert (answer := ask(action, source, copy)) == "ok\n", answer
            expect_archive(copy, arrays)


def expect_table(dtype, source, copy, expected):
    assert (answer := ask(dtype, source, copy)) == "ok\n", (answer, source.read_bytes()[:200])
    with copy.open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header[:4] == HEADER[: expected.shape[1]]
    actual = np.loadtxt(copy, dtype, delimiter=",", skiprows=2, ndmin=2, encoding="utf-8")
    assert len(rows) == len(expected)
    assert np.array_equal(actual, expected, equal_nan=True), source.read_bytes()[:200]
    assert np.array_equal(np.signbit(actual[actual == 0]), np.signbit(expected[expected == 0]))


def nearest_float32(text):
    """NumPy rounds to float64 first, which is not always the nearest."""
    guess = np.float32(text)
    neighbours = [guess, np.nextafter(guess, np.float32(-np.inf)), np.nextafter(guess, np.float32(np.inf))]
    return min(neighbours, key=lambda value: abs(Fraction(float(value)) - Fraction(text)))


def check_savetxt(source, copy):
    reals = random.normal(size=(1500, 4)) * 10.0 ** random.integers(-30, 30, (1500, 4))
    reals[0] = np.nan, np.inf, -np.inf, -0.0
    reals[1] = 5e-324, 1.7e308, 2.2250738585072011e-308, 2**53 + 2
    for fmt, separator in itertools.product(
        ("%.18e", "%.17g", "%g", "%12.3f", "%+.14E"), (" ", ",", ";", "\t")
    ):
        np.savetxt(source, reals, fmt, separator, header="made by 2 people\na b c d", footer="the end")
        expect_table("float64", source, copy, np.loadtxt(source, delimiter=separator.strip() or None))

    integers = random.integers(-(2**63), 2**63, (500, 3)) >> random.integers(0, 64, (500, 3))
    integers[0] = -(2**63), 2**63 - 1, 2**53 + 1
    np.savetxt(source, integers, "%d")
    expect_table("int64", source, copy, integers)
    np.savetxt(source, integers >> 12)
    expect_table("int64", source, copy, integers >> 12)

    # Just beside the middle of two floats.
    lower = random.uniform(1, 100, 2000).astype(np.float32)
    middles = (lower.astype(float) + np.nextafter(lower, np.float32(np.inf))) / 2
    texts = [f"{value:.{digits}g}" for value in middles for digits in (8, 16)]
    source.write_text("\n".join(texts))
    expect_table("float32", source, copy, np.array([[nearest_float32(text)] for text in texts]))


def check_dialects(source, copy):
    encodings = itertools.cycle(
        ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252", "utf-16-le", "utf-32")
    )
    quotings = (csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
    for separator, mark, end, quoting, width in itertools.product(
        ",;\t|", ".,", ("\n", "\r\n", "\r"), quotings, (1, 5)
    ):
        if (width, mark, quoting) == (1, ",", csv.QUOTE_MINIMAL) and separator != ",":
            continue
        values = np.round(random.normal(size=(random.choice([9, 9, 3000]), width)) * 100, 2)
        text = io.StringIO()
        writer = csv.writer(text, delimiter=separator, lineterminator=end, quoting=quoting)
        writer.writerows([["Größe; Lauf 3, März"], [], [f'a{separator}"{k}"{end}°C' for k in range(width)]])
        writer.writerows([str(value).replace(".", mark) for value in row] for row in values)
        source.write_bytes(text.getvalue().encode(next(encodings)))
        expect_table("float64", source, copy, values)
        assert ask("inspect", source) == f"text of shape {values.shape}; ok\n"


def main():
    with tempfile.TemporaryDirectory() as name:
        paths = pathlib.Path(name) / "source", pathlib.Path(name) / "copy"
        check_npz(*paths)
        check_zip64(*paths, "--large" in sys.argv)
        check_savetxt(*paths)
        check_dialects(*paths)


if __name__ == "__main__":
    main()
