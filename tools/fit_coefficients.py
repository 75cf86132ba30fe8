"""Fits the coefficients of the SIMD math kernels, and prints them as a header. Needs mpmath.

    python tools/fit_coefficients.py > include/einloom/cpu/simd/math/coefficients.hpp
    clang-format -i include/einloom/cpu/simd/math/coefficients.hpp

Run bench/ulp.cpp after any change.
"""

import struct
from collections.abc import Callable
from typing import TypeAlias, TypeVar

import mpmath as mp

mp.mp.dps = 120

Number: TypeAlias = mp.mpf
Function: TypeAlias = Callable[[Number], Number]
Fit: TypeAlias = tuple[Number, list[Number], list[Number]]
Form: TypeAlias = tuple[str, str, Function, Function, Number, Number, int, int, float]
T = TypeVar("T")


def fit(
    function: Function, weight: Function, low: Number, high: Number, top: int, bottom: int, rounds: int = 20
) -> Fit:
    """P / Q near the least maximum of |weight * (P / Q - function)|, by Lawson's reweighted least squares.

    P has `top` coefficients. Q has a constant term of 1 and `bottom` more. Returns (error, P, Q).
    """
    count = 8 * (top + bottom) + 30
    xs = [low + (high - low) * (1 - mp.cospi((i + mp.mpf(0.5)) / count)) / 2 for i in range(count)]
    ys, weights = [function(x) for x in xs], [weight(x) for x in xs]
    rows = [
        [x**k for k in range(top)] + [-y * x**k for k in range(1, bottom + 1)] + [y]
        for x, y in zip(xs, ys, strict=True)
    ]
    emphasis, divisors = [1] * count, [1] * count
    best: Fit = mp.inf, [], []
    for step in range(rounds):
        scales = [w * mp.sqrt(e) / d for w, e, d in zip(weights, emphasis, divisors, strict=True)]
        columns = list(
            zip(*[[scale * v for v in row] for scale, row in zip(scales, rows, strict=True)], strict=True)
        )
        gram = mp.matrix([[mp.fdot(a, b) for b in columns] for a in columns[:-1]])
        solution = list(mp.lu_solve(gram[:, : top + bottom], gram[:, top + bottom]))
        p, q = solution[:top], [mp.mpf(1), *solution[top:]]
        divisors = [mp.polyval(q[::-1], x) for x in xs]
        errors = [
            abs(w * (mp.polyval(p[::-1], x) / d - y))
            for x, y, w, d in zip(xs, ys, weights, divisors, strict=True)
        ]
        worst = max(errors)
        if worst < best[0]:
            best = worst, p, q
        if step >= 4:
            emphasis = [e * error / worst for e, error in zip(emphasis, errors, strict=True)]
    return best


def literal(value: Number, real: str) -> str:
    if real == "double":
        return repr(float(value))
    return f"{struct.unpack('f', struct.pack('f', float(value)))[0]:.8e}F"


def of_root(function: Function) -> Function:
    """A function of x as a function of z = x * x."""
    return lambda z: function(mp.sqrt(z))


def half_angle(sigmoid: Function) -> tuple[Function, Function]:
    """t / x, where sigmoid(x) = 2 t / (1 + t^2), and the weight that makes its error the sigmoid's."""

    def t(x: Number) -> Number:
        return mp.tanh(mp.atanh(sigmoid(x)) / 2)

    def weight(x: Number) -> Number:
        return 2 * (1 - sigmoid(x) ** 2) / (1 - t(x) ** 2) * x / sigmoid(x)

    return of_root(lambda x: t(x) / x), of_root(weight)


def forms(real: str) -> list[Form]:
    """Rows of (name, formula, function, weight, low, high, terms of P, further terms of Q, factor).

    The factor scales both P and Q. It puts their values just below a power of two, where rounding is least.
    """

    def pick(for_float: T, for_double: T) -> T:
        return for_float if real == "float" else for_double

    exp_reach = mp.log(2) / 2 * mp.mpf(1.001)
    log_reach = ((mp.sqrt(2) - 1) / (mp.sqrt(2) + 1)) ** 2 * mp.mpf(1.001)
    angle_reach = (mp.pi / 4 * pick(1.02, 1.001)) ** 2
    # fmt: off
    return [
        ("exp", "e^r = 1 + r P(r)", lambda r: mp.expm1(r) / r, lambda r: abs(r) / mp.exp(r),
         -exp_reach, exp_reach, pick(5, 10), 0, 1),
        ("expm1", "e^r - 1 = r + r^2 P(r)", lambda r: (mp.expm1(r) - r) / r**2,
         lambda r: abs(r**2 / mp.expm1(r)), -exp_reach, exp_reach, pick(5, 10), 0, 1),
        ("log", "2 atanh(s) = 2 s + s z P(z)", of_root(lambda s: 2 * (mp.atanh(s) - s) / s**3),
         lambda z: z / 2, 0, log_reach, pick(3, 7), 0, 1),
        ("long_log", "2 atanh(s) = 2 s + 2/3 s z + s z^2 P(z)",
         of_root(lambda s: 2 * (mp.atanh(s) - s - s**3 / 3) / s**5), lambda z: z**2 / 2, 0, log_reach,
         pick(3, 7), 0, 1),
        ("sin", "sin r = r (1 + z P(z))", of_root(lambda r: (mp.sin(r) - r) / r**3),
         of_root(lambda r: r**3 / mp.sin(r)), 0, angle_reach, pick(3, 6), 0, 1),
        ("cos", "cos r = 1 + z P(z)", of_root(lambda r: (mp.cos(r) - 1) / r**2),
         of_root(lambda r: r**2 / mp.cos(r)), 0, angle_reach, pick(3, 7), 0, 1),
        ("tan", "tan r = r + r z P(z) / Q(z)", of_root(lambda r: (mp.tan(r) - r) / r**3),
         of_root(lambda r: r**3 / mp.tan(r)), 0, angle_reach, pick(2, 3), pick(1, 3), 1),
        ("asin", "asin x = x + x z P(z)", of_root(lambda x: (mp.asin(x) - x) / x**3),
         of_root(lambda x: x**3 / mp.asin(x)), 0, mp.mpf(0.25), pick(5, 12), 0, 1),
        ("atan", "atan x = x + x z P(z) / Q(z)", of_root(lambda x: (mp.atan(x) - x) / x**3),
         of_root(lambda x: x**3 / mp.atan(x)), 0, mp.mpf(1), pick(3, 6), pick(2, 6), 1),
        ("tanh", "tanh x = 2 t / (1 + t^2) with t = x P(z) / Q(z)", *half_angle(mp.tanh),
         0, mp.mpf(pick(8.7, 18.8)) ** 2, pick(3, 7), pick(3, 6), pick(1860 / 1024, 1905 / 1024)),
        ("erf", "erf x = 2 t / (1 + t^2) with t = x P(z) / Q(z)", *half_angle(mp.erf),
         0, mp.mpf(pick(3.92, 5.93)) ** 2, pick(4, 12), pick(4, 11), pick(1851 / 1024, 1784 / 1024)),
        ("erfc", "erfc x = exp(x P(x) / Q(x) - x^2) / (1 + 2 x)",
         lambda x: (mp.log(mp.erfc(x) * (1 + 2 * x)) + x * x) / x, lambda x: x,
         0, mp.mpf(pick(10.1, 27.3)), pick(5, 12), pick(5, 12), 1),
    ]
    # fmt: on


def main() -> None:
    print(
        "// The coefficients of the math kernels, constant term first. Written by tools/fit_coefficients.py."
    )
    print("// `z` is the square of the argument. Each error is relative, and before any rounding.")
    print("#pragma once\n\nnamespace einloom::detail::simd {\n\ntemplate <class T>\nstruct coefficients;")
    for real in ("float", "double"):
        print(f"\ntemplate <>\nstruct coefficients<{real}> {{")
        for name, formula, function, weight, low, high, top, bottom, factor in forms(real):
            error, p, q = fit(function, weight, low, high, top, bottom)
            print(f"  // {formula}, within {float(error):.1e}")
            for suffix, terms in (("_p", p), ("_q", q)) if bottom else (("", p),):
                values = ", ".join(literal(term * factor, real) for term in terms)
                print(f"  static constexpr {real} {name}{suffix}[] = {{{values}}};")
        print("};")
    print("\n}  // namespace einloom::detail::simd")


if __name__ == "__main__":
    main()
