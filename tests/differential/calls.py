"""Has the C++ program make calls. main.cpp has the other side."""

import io
import math
import struct
import subprocess
from collections.abc import Iterator, Sequence

import numpy as np
from operands import Array

FINISHED, RESULT, REFUSAL = range(3)
# The results of a call, or the text of its einloom::error.
Outcome = list[Array] | str


def packed(*integers: int) -> bytes:
    return struct.pack(f"={len(integers)}q", *integers)


def packed_operand(x: Array) -> bytes:
    """The memory from its lowest element to its highest, and where it lies in that."""
    strides = [stride // x.itemsize if x.size else 0 for stride in x.strides]
    reaches = [(extent - 1) * stride for extent, stride in zip(x.shape, strides, strict=True)]
    below, above = -sum(r for r in reaches if r < 0), sum(r for r in reaches if r > 0)
    memory = np.zeros(below + above + 1 if x.size else 0, x.dtype)
    np.ndarray(x.shape, x.dtype, memory.view(np.uint8), below * x.itemsize, x.strides if x.size else None)[
        ...
    ] = x
    return packed(x.ndim, *x.shape, *strides, below * x.itemsize, memory.nbytes) + memory.tobytes()


def read_outcome(stream: io.BytesIO) -> Outcome:
    def integer() -> int:
        return int(struct.unpack("=q", stream.read(8))[0])

    results: list[Array] = []
    refusal = None
    while (answer := integer()) != FINISHED:
        text = stream.read(integer()).decode()
        if answer == REFUSAL:
            refusal = text
            continue
        shape, dtype = [integer() for _ in range(integer())], np.dtype(text)
        results.append(np.frombuffer(stream.read(math.prod(shape) * dtype.itemsize), dtype).reshape(shape))
    return results if refusal is None else refusal


def run(program: str, number: int, calls: Sequence[Sequence[Array]]) -> Iterator[Outcome]:
    """The outcome of the case for each list of operands. If the program dies, they stop at that call."""
    request = b"".join(packed(number, len(call)) + b"".join(map(packed_operand, call)) for call in calls)
    done = subprocess.run([program], input=request, stdout=subprocess.PIPE, check=False)
    stream = io.BytesIO(done.stdout)
    try:
        for _ in calls:
            yield read_outcome(stream)
    except (struct.error, ValueError) as error:
        raise ChildProcessError(f"the program ended with {done.returncode}") from error
    if done.returncode != 0:
        raise ChildProcessError(f"the program ended with {done.returncode}")
