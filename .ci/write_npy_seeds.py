"""Writes small valid .npy files into the given folder, for the fuzzer to start from."""

import itertools
import sys
from pathlib import Path

import numpy as np

TYPES = ["|b1", "|i1", "<u2", ">i4", "<i8", "<f2", "<f4", ">f8", "<c8", ">c16"]
SHAPES = [(), (5,), (2, 3), (0, 3), (2, 1, 3)]


def main() -> None:
    folder = Path(sys.argv[1])
    for number, (element_type, shape) in enumerate(itertools.product(TYPES, SHAPES)):
        values = np.ones(shape, element_type)
        with (folder / f"seed_{number}.npy").open("wb") as file:
            np.lib.format.write_array(file, values.T if number % 2 else values, version=(number % 3 + 1, 0))


if __name__ == "__main__":
    main()
