"""Writes small valid files into a folder for each format, for the fuzzers to start from."""

import itertools
import sys
from pathlib import Path

import numpy as np
import safetensors.numpy

TYPES = ["|b1", "|i1", "<u2", ">i4", "<i8", "<f2", "<f4", ">f8", "<c8", ">c16"]
SHAPES = [(), (5,), (2, 3), (0, 3), (2, 1, 3)]
TABLES = [
    "1,2.5,3\n-4e-3,nan,6\n",
    'Title 2024\r\n\r\na;"b\n""c""";d\r\n1.234,5;2,5;TRUE\r\n;;\r\n1 000;\u22122;1,234\r\n',
    'sep=,\n,0,1\n0,"1,234.5",NA\n1,#N/A,\n',
    "# note\n1.000000000000000056e-01 2\t3 # more\n",
]


def main() -> None:
    folder = Path(sys.argv[1])
    for number, (element_type, shape) in enumerate(itertools.product(TYPES, SHAPES)):
        values = np.ones(shape, element_type)
        with (folder / "npy" / f"seed_{number}").open("wb") as file:
            np.lib.format.write_array(file, values.T if number % 2 else values, version=(number % 3 + 1, 0))
        if element_type != ">c16":
            tensors = {"layer.weight": values, "layer.bias": np.ones(number % 4, np.uint8)}
            metadata = {"format": "np"} if number % 2 else None
            safetensors.numpy.save_file(tensors, folder / "safetensors" / f"seed_{number}", metadata)
        with (folder / "npz" / f"seed_{number}").open("wb") as file:
            other = np.zeros(1, "U2" if number % 3 else "f4,i2")
            (np.savez_compressed if number % 2 else np.savez)(file, x=values, other=other)
    for number, (table, encoding) in enumerate(itertools.product(TABLES, ["utf-8", "utf-16"])):
        # The first byte picks the options.
        (folder / "csv" / f"seed_{number}").write_bytes(b"\0" + table.encode(encoding))


if __name__ == "__main__":
    main()
