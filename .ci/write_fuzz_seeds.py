"""Writes small valid files into the given folder's npy/ and safetensors/, for the fuzzers to start from."""

import itertools
import sys
from pathlib import Path

import numpy as np
import safetensors.numpy

TYPES = ["|b1", "|i1", "<u2", ">i4", "<i8", "<f2", "<f4", ">f8", "<c8", ">c16"]
SHAPES = [(), (5,), (2, 3), (0, 3), (2, 1, 3)]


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


if __name__ == "__main__":
    main()
