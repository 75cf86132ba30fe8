"""Writes the C++ cases of table.py. Usage: generate.py SELECTION FILE..."""

import sys
from pathlib import Path

from rows import CPP_TYPES, Case, select
from table import TABLE


def source_of(number: int, case: Case) -> str:
    lines = [f"using {letter} [[maybe_unused]] = {CPP_TYPES[name]};" for letter, name in case.types.items()]
    for position, operand in enumerate(case.operands):
        element = CPP_TYPES[case.type_of(operand)]
        reader = f"number<{element}>" if operand.axes is None else f"strided<{element}, {len(operand.axes)}>"
        lines.append(f"[[maybe_unused]] const auto {operand.name}_given = {reader}({position});")
    calls = ", ".join(row.cpp for row in case.rows)
    several = len(case.rows) > 1
    parameters = ", ".join(f"[[maybe_unused]] auto {operand.name}" for operand in case.operands)
    body = f"[]({parameters}) {{ return {f'el::tuple({calls})' if several else calls}; }}"
    arguments = ", ".join(f"{operand.name}_given" for operand in case.operands)
    result = f"el::fuse({body})({arguments})" if case.fused else f"{body}({arguments})"
    lines.append(f"give(el::eval({result}));" if several else f"give({result});")
    statements = "".join(f"  {line}\n" for line in lines)
    entry = f"const registration entry_{number}({number}, case_{number});"
    return f"void case_{number}() {{\n{statements}}}\n{entry}\n\n"


def main() -> None:
    selection, *paths = sys.argv[1:]
    sources = [source_of(number, case) for number, case in select(TABLE, selection)]
    for k, name in enumerate(paths):
        # Neighbours often stay in one file, where they may share kernels.
        own = "".join(source for at, source in enumerate(sources) if at // 4 % len(paths) == k)
        text = (
            f'#include "differential/cases.hpp"\n\nnamespace differential {{\nnamespace {{\n\n{own}}}\n}}\n'
        )
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


if __name__ == "__main__":
    main()
