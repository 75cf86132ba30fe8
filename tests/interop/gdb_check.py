"""Runs gdb in batch mode with the pretty-printer, and checks what it prints.

Usage: gdb_check.py GDB PRINTER PROGRAM, where the last is built from gdb_target.cpp.
"""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np

NAMED = {
    "matrix": f"float32 tensor of shape (2, 2):\n{np.array([[1, 2.5], [-3, np.nan]], 'f4')}",
    "reference": f"float32 tensor of shape (2, 2):\n{np.array([[1, 2.5], [-3, np.nan]], 'f4')}",
    "large": f"int32 tensor of shape (1000, 1000):\n{np.arange(10**6).reshape(1000, 1000)}",
    "small": f"complex128 fixed of shape (1, 2): {np.array([[1 + 2j, complex(0, -0.5)]])}",
    "column": "float32 span of shape (2,), strides (2,): [ 1. -3.]",
    "scalar": "int32 tensor of shape (): 7",
    "small_scalar": "float16 fixed of shape (): 0.1",
    "half": "0.1",
    "brain": "3.14",
    "moved": "float32 tensor of shape (0, 0): []",
    "moved_scalar": "int32 tensor of shape (): 0",
    "deep": f"int32 span of shape {(6,) * 7}, strides {(0,) * 7}: <too many axes to show>",
    "on_device": "float32 span of shape (5,): <in device memory at 0x1000>",
    "negative": "float32 span of shape (-5,): <not initialised>",
    "wild": f"float32 span of shape ({2**60},), strides ({-(2**63)},): <cannot read memory at 0x10>",
}


def printing(name):
    return f"echo <found>\nprint {name}\necho </found>\\n\n"


def main():
    debugger, printer, program = sys.argv[1:]
    Path("commands").write_text(
        f"source {printer}\n"
        f"break stop_for_random\ncommands\nsilent\nup-silently\n{printing('x')}continue\nend\n"
        "break stop_for_named\nrun > wanted.txt\nup-silently\n" + "".join(map(printing, NAMED))
    )
    ran = subprocess.run(
        [debugger, "-batch", "-nx", "-x", "commands", program], capture_output=True, text=True
    )
    if "ptrace" in ran.stderr:
        print("This system lets gdb trace nothing:", ran.stderr)
        sys.exit(77)
    assert ran.returncode == 0 and "Python Exception" not in ran.stderr, ran.stderr

    # The random values are checked against einloom's own printing, which also has bfloat16.
    wanted = re.findall("<wanted>(.*?)</wanted>", Path("wanted.txt").read_text(), re.DOTALL)
    found = re.findall(r"<found>\$\d+ = (.*?)\n</found>", ran.stdout, re.DOTALL)
    assert len(wanted) > 100 and len(found) == len(wanted) + len(NAMED), ran.stdout
    texts = [text.partition(":")[2][1:] for text in found[: len(wanted)]] + found[len(wanted) :]
    wrong = [f"{a}\nis not\n{b}" for a, b in zip(texts, [*wanted, *NAMED.values()], strict=True) if a != b]
    assert not wrong, "\n\n".join(wrong)


if __name__ == "__main__":
    main()
