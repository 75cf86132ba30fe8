"""Prints extents, in a fused function or on the host."""

from collections.abc import Mapping
from functools import reduce

from ..program.elements import integer_literal
from ..program.extents import Atom, Extent, Symbol, alone, bounds, names_in, terms_of

FUSED = {
    "quotient": "el::floor_divide({0}, {1})",
    "minimum": "el::minimum({0}, {1})",
    "maximum": "el::maximum({0}, {1})",
    "whole": "({0})",
}
HOST = {
    "quotient": "onnx::quotient({0}, {1})",
    "minimum": "std::min<el::index_t>({0}, {1})",
    "maximum": "std::max<el::index_t>({0}, {1})",
    "broadcast": "onnx::broadcast({0}, {1})",
    "whole": "({0})",
}


def integer_code(n: Extent, known: Mapping[Symbol, str], forms: Mapping[str, str]) -> str:
    """Raises `KeyError` if `n` does not follow from what is `known`, by these `forms`."""

    def atom_code(atom: Atom) -> str:
        if alone(atom) in known:
            return known[alone(atom)]
        return forms[atom.kind].format(*(integer_code(each, known, forms) for each in atom.arguments))

    if isinstance(n, int):
        return integer_literal(n)
    if n in known:
        return known[n]
    text = ""
    for atoms, factor in sorted(terms_of(n), key=lambda term: term[1] < 0):
        factors = [str(abs(factor))] * (abs(factor) != 1 or not atoms) + [atom_code(atom) for atom in atoms]
        # What was read from a tensor may be anything, so its products saturate.
        unbounded = forms is HOST and any(
            bounds(name)[0] < 0 for atom in atoms for name in names_in(alone(atom))
        )
        term = reduce("onnx::product({}, {})".format, factors) if unbounded else " * ".join(factors)
        text += (" - " if factor < 0 else " + ") + term
    return text[3:] if text[1] == "+" else f"-{text[3:]}"
