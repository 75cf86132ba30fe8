"""Generates a source file that evaluates one large fused function."""

import random

INPUTS = ("a", "b", "c")
REDUCTION_INTERVAL = 25

TEMPLATE = """\
// A fused function of {operations} operations.
#include <einloom/einloom.hpp>

namespace el = einloom;
using matrix = el::tensor<float, 2>;

constexpr auto large = el::fuse([](auto a, auto b, auto c) {{
{body}
}});

void evaluate(matrix& y, const matrix& a, const matrix& b, const matrix& c) {{ y = large(a, b, c); }}
"""


def source(operations: int) -> str:
    """Each operation reads the one before, so none is dead, and no two are the same."""
    generator = random.Random(operations)
    values = list(INPUTS)
    lines: list[str] = []

    def add(expression: str) -> str:
        name = f"v{len(lines)}"
        lines.append(f"  auto {name} = {expression};")
        return name

    while len(lines) < operations:
        last = values[-1]
        draw = generator.random()
        if len(lines) % REDUCTION_INTERVAL == REDUCTION_INTERVAL - 2 and len(lines) + 2 <= operations:
            reduction = generator.choice(("sum", "max", "mean"))
            reduced = add(f"el::{reduction}({last}, el::axis<-1>, el::keepdims)")
            values.append(add(f"{last} - {reduced}"))
        elif draw < 0.06:
            values.append(add(f"el::{generator.choice(('exp', 'tanh'))}({last})"))
        elif draw < 0.2:
            values.append(add(f"{last} {generator.choice('+*')} {generator.uniform(0.1, 0.9):.3f}F"))
        else:
            # Mostly a recent value; now and then an input, which is so shared by the whole function.
            other = generator.choice(INPUTS if draw < 0.35 else values[-12:-1])
            values.append(add(f"{last} {generator.choice('++--***/')} {other}"))

    return TEMPLATE.format(operations=operations, body="\n".join([*lines, f"  return {values[-1]};"]))
