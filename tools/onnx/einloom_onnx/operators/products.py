"""Matrix products and `Einsum`."""

import re

from ..node import Node, operator
from ..program import extents, layers
from ..program.extents import Shape
from ..program.graph import Tensor, listed
from ..program.movement import transpose


@operator("MatMul")
def matmul(n: Node) -> Tensor:
    return layers.matmul(n[0], n[1])


@operator("Gemm")
def gemm(n: Node) -> Tensor:
    n.ignore("broadcast")
    a, b = (transpose(n[k], (1, 0) if n.get(name) else (0, 1)) for k, name in enumerate(("transA", "transB")))
    alpha, beta = float(n.get("alpha")), float(n.get("beta"))
    if not a.type.real and (alpha % 1 or beta % 1):
        raise ValueError("its operands are integers, and its factors are not")
    y = layers.matmul(a, b) * alpha
    return y + n[2] * beta if n.optional(2) and beta else y


def einsum(equation: str, operands: list[Tensor]) -> Tensor:
    term = r"[a-zA-Z]*(?:\.\.\.)?[a-zA-Z]*"
    if not re.fullmatch(f"{term}(?:,{term})*(?:->{term})?", equation, re.ASCII):
        raise ValueError("its equation is malformed")
    left, arrow, result = equation.replace("...", ".").partition("->")
    spans: dict[str, Shape] = {".": ()}
    for letters, x in zip(left.split(","), operands, strict=True):
        rest = x.shape
        for letter in letters:
            count = x.rank - len(letters) + 1 if letter == "." else 1
            if not 0 <= count <= len(rest):
                raise ValueError("its equation has more axes than an operand")
            spans[letter], rest = extents.broadcast(spans.get(letter, ()), rest[:count]), rest[count:]
        if rest:
            raise ValueError("its equation has fewer axes than an operand")
    if not arrow:
        result = "." + "".join(sorted(c for c in left if c.isalpha() and left.count(c) == 1))
    if not set(result) <= set(spans):
        raise ValueError("its equation's result has a letter that no operand has")
    shape = [extent for letter in result for extent in spans[letter]]
    code = f'el::einsum<"{equation}">({listed(operands)})'
    return operands[0].graph.emit("product", code, operands[0].type, shape, 20 * len(operands))


@operator("Einsum")
def summed(n: Node) -> Tensor:
    return einsum(n.get("equation").replace(" ", ""), n.operands)
