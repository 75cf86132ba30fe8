"""Compiles a file's kernels for one GPU, and holds their machine code to the rules in its comments.

    // every KERNEL has INSTRUCTION...
    // no KERNEL has INSTRUCTION...

KERNEL is a regular expression for a kernel's short name, which ends in `/wide` if it counts in 64 bits. Each
INSTRUCTION is one for the start of an instruction. A rule that finds no kernel fails.
"""

import argparse
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

Kernel = tuple[str, set[str]]

LOCAL_MEMORY = ["LDL", "STL"]
FLOATING_ATOMICS = [r"(ATOM|RED)\S*\.B?F(16|32|64)", r"ATOMS\.CAST"]
# See `unmerged` in graph/scalar_integer.hpp.
MERGED_CLAMPS = [r"VI\w*MNMX\S*\.RELU"]


def short_name(symbol: str) -> str:
    name = re.search(r"\d([a-z_]+_kernel)", symbol)
    # The index type is the template argument that follows the stage's type.
    wide = re.search(r"El(L[a-z]\d+E)*EEv", symbol)
    return (name[1] if name else symbol) + ("/wide" if wide else "")


def read_kernels(listing: str) -> Iterator[Kernel]:
    for part in listing.split("Function : ")[1:]:
        yield short_name(part.split()[0]), set(re.findall(r"/\*[0-9a-f]+\*/\s+(?:@\S+ )?([A-Z][\w.]*)", part))


def faults(kernels: list[Kernel], which: str, pattern: str, instructions: list[str]) -> Iterator[str]:
    chosen = [kernel for kernel in kernels if re.fullmatch(pattern, kernel[0])]
    if not chosen:
        yield f"there is no {pattern}"
    for name, own in chosen:
        if "EXIT" not in own:
            yield f"{name} could not be read"
        for instruction in instructions:
            found = sorted(each for each in own if re.match(instruction, each))
            if which == "every" and not found:
                yield f"{name} lacks {instruction}"
            if which == "no" and found:
                yield f"{name} has {found[0]}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cuobjdump", type=Path)
    parser.add_argument("source", type=Path)
    parser.add_argument("compiler", nargs=argparse.REMAINDER, help="nvcc and its flags")
    arguments = parser.parse_args()

    # cuobjdump runs nvdisasm, which comes with it.
    os.environ["PATH"] += os.pathsep + str(arguments.cuobjdump.parent)
    subprocess.run([*arguments.compiler, "-c", arguments.source, "-o", "kernels.o"], check=True)
    kernels = list(
        read_kernels(subprocess.check_output([arguments.cuobjdump, "-sass", "kernels.o"], text=True))
    )
    print("kernels:", *sorted(name for name, _ in kernels))

    text = arguments.source.read_text()
    stated = re.findall(r"^// (every|no) (\S+) has (.+)$", text, re.MULTILINE)
    rules = [(which, pattern, instructions.split()) for which, pattern, instructions in stated]
    rules.append(("no", ".*", LOCAL_MEMORY + FLOATING_ATOMICS + MERGED_CLAMPS))
    found = {fault for rule in rules for fault in faults(kernels, *rule)}
    # A file of planted faults lists what must be found in it, on every GPU or on one.
    listed = re.findall(r"^// fault(?: with (\S+))?: (.+)$", text, re.MULTILINE)
    planted = [fault for flag, fault in listed if not flag or flag in arguments.compiler]
    problems = [fault for fault in sorted(found) if not fault.startswith(tuple(planted))]
    problems += [
        f"not found: {each}" for each in planted if not any(fault.startswith(each) for fault in found)
    ]
    problems += [] if stated else ["the file has no rules"]
    print(*problems, sep="\n")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
