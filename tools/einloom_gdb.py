"""Makes gdb print einloom's tensors, views, spans and 16-bit floats as NumPy would.

Load it with `source einloom_gdb.py`. It only reads memory, so it also serves for a core file.
"""

import math
import re
import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import ROUND_HALF_EVEN, ROUND_UP, Context, Decimal
from fractions import Fraction

import gdb
import gdb.printing

# NumPy's defaults.
LINE_WIDTH, SUMMARY_THRESHOLD, EDGE_ITEMS, PRECISION = 75, 1000, 3, 8
# A summary of many short axes leaves nothing out, and would keep gdb busy.
MOST_SHOWN = 10_000

STORED_NAME = re.compile(r"einloom::(tensor|view|span)<.*, (\d+)[a-zA-Z]*, einloom::(host|device)\s*>")
FIXED_NAME = re.compile(r"einloom::fixed<.*?((?:, \d+[a-zA-Z]*)*)\s*>")
HALF_NAME = re.compile(r"einloom::detail::half<(10|7)>")


@dataclass(frozen=True)
class RealFormat:
    """A binary floating-point format, by the constants of its `std::numeric_limits`."""

    name: str
    code: str
    digits: int
    min_exponent: int
    positional_limit: float

    def decode(self, data: bytes) -> float:
        if self.name == "bfloat16":
            data = struct.pack("=I", struct.unpack("=H", data)[0] << 16)
        return float(struct.unpack("=" + self.code, data)[0])

    def nearest(self, size: Fraction) -> Fraction:
        exponent = size.numerator.bit_length() - size.denominator.bit_length()
        exponent += size >= Fraction(2) ** exponent
        unit = Fraction(2) ** (max(exponent, self.min_exponent) - self.digits)
        return round(size / unit) * unit

    def shortest(self, value: float) -> Decimal:
        """The fewest digits that read back as `value`."""
        for count in range(1, 18):
            # Above a power of two the numbers lie further apart, so the further neighbour may serve.
            for rounding in (ROUND_HALF_EVEN, ROUND_UP):
                number = Context(count, rounding).create_decimal_from_float(value)
                if self.nearest(abs(Fraction(number))) == abs(value):
                    return number
        return Decimal(value)


FLOAT16 = RealFormat("float16", "e", 11, -13, 1e3)
BFLOAT16 = RealFormat("bfloat16", "f", 8, -125, 1e3)
FLOAT32 = RealFormat("float32", "f", 24, -125, 1e6)
FLOAT64 = RealFormat("float64", "d", 53, -1021, 1e16)


def split_real(
    value: float, real: RealFormat, scientific: bool, sign: str, most: int = 99, exactly: int = 0
) -> tuple[str, str, int]:
    """A finite number's text before and after the point, and its exponent."""
    style = "e" if scientific else "f"
    text = format(real.shortest(value).normalize(), sign + style)
    if exactly or len(text.partition("e")[0].partition(".")[2]) > most:
        text = format(value, f"{sign}.{exactly or most}{style}")
    digits, _, exponent = text.partition("e")
    whole, _, fraction = digits.partition(".")
    return whole, fraction.rstrip("0"), int(exponent or 0)


def real_text(value: float, real: RealFormat, in_complex: bool = False, sign: str = "-") -> str:
    if not math.isfinite(value):
        return format(value, sign)
    scientific = value != 0 and not 1e-4 <= abs(value) < real.positional_limit
    whole, fraction, exponent = split_real(value, real, scientific, sign)
    point = "." + (fraction or "0") if fraction or not (scientific or in_complex) else ""
    return whole + point + (f"e{exponent:+03}" if scientific else "")


def real_column(values: Sequence[float], real: RealFormat, sign: str = "-") -> list[str]:
    """Texts of one width, whose points line up."""
    finite = [value for value in values if math.isfinite(value)]
    sizes = [Fraction(abs(value)) for value in finite if value != 0]
    scientific = bool(sizes) and (
        max(sizes) >= min(real.positional_limit, 1e8)
        or min(sizes) < real.nearest(Fraction(1e-4))
        or real.nearest(max(sizes) / min(sizes)) > 1000
    )
    parts = [split_real(value, real, scientific, sign, PRECISION) for value in finite]
    places = max((len(fraction) for _, fraction, _ in parts), default=0)
    exponent_width = 4 if any(abs(exponent) >= 100 for _, _, exponent in parts) else 3

    def text(value: float) -> str:
        if not math.isfinite(value):
            return format(value, sign)
        whole, fraction, exponent = split_real(value, real, scientific, sign, PRECISION, places * scientific)
        if scientific:
            return f"{whole}.{fraction.ljust(places, '0')}e{exponent:+0{exponent_width}}"
        return f"{whole}.{fraction.ljust(places)}"

    return aligned([text(value) for value in values])


def aligned(texts: Sequence[str], least: int = 0) -> list[str]:
    width = max(least, *map(len, texts))
    return [text.rjust(width) for text in texts]


class Element:
    """An element type: its name, and the text of its bytes."""

    def __init__(self, given: gdb.Type) -> None:
        plain = given.strip_typedefs().unqualified()
        self.size: int = plain.sizeof
        self.is_complex = str(plain).startswith("std::complex")
        self.real: RealFormat | None = None
        if half := HALF_NAME.fullmatch(str(plain)):
            self.real = FLOAT16 if half[1] == "10" else BFLOAT16
        elif self.is_complex or plain.code == gdb.TYPE_CODE_FLT:
            self.real = FLOAT32 if self.size == (8 if self.is_complex else 4) else FLOAT64
        if self.real:
            self.name = f"complex{8 * self.size}" if self.is_complex else self.real.name
        elif plain.code == gdb.TYPE_CODE_BOOL:
            self.name = "bool"
        else:
            self.name = f"{'' if int(gdb.Value(-1).cast(plain)) < 0 else 'u'}int{8 * self.size}"

    def alone(self, data: bytes) -> str:
        if self.name == "bool":
            return str(any(data))
        if self.real is None:
            code = {1: "b", 2: "h", 4: "i", 8: "q"}[self.size]
            return str(struct.unpack("=" + (code.upper() if self.name[0] == "u" else code), data)[0])
        if not self.is_complex:
            return real_text(self.real.decode(data), self.real)
        first, second = self.real.decode(data[: self.size // 2]), self.real.decode(data[self.size // 2 :])
        if first == 0 and math.copysign(1, first) > 0:
            return real_text(second, self.real, True) + "j"
        return f"({real_text(first, self.real, True)}{real_text(second, self.real, True, '+')}j)"

    def column(self, items: Sequence[bytes]) -> list[str]:
        if self.real is None:
            return aligned([self.alone(data) for data in items], 5 if self.name == "bool" else 0)
        if not self.is_complex:
            return real_column([self.real.decode(data) for data in items], self.real)
        firsts = real_column([self.real.decode(data[: self.size // 2]) for data in items], self.real)
        seconds = real_column([self.real.decode(data[self.size // 2 :]) for data in items], self.real, "+")
        return [a + (b.rstrip() + "j").ljust(len(b) + 1) for a, b in zip(firsts, seconds, strict=True)]


def shown_indices(extent: int, summarise: bool) -> Sequence[int | None]:
    """None stands for those that are left out."""
    if summarise and extent > 2 * EDGE_ITEMS:
        return [*range(EDGE_ITEMS), None, *range(extent - EDGE_ITEMS, extent)]
    return range(extent)


def nested(words: Iterator[str], shown: Sequence[Sequence[int | None]], axis: int = 0) -> str:
    """Lays out the next `words` as one block along `axis`."""
    rank, indent = len(shown), " " * (axis + 1)
    if axis < rank - 1:
        blocks = ["..." if i is None else nested(words, shown, axis + 1) for i in shown[axis]]
        return "[" + ("\n" * (rank - 1 - axis) + indent).join(blocks) + "]"
    first, *others = ["..." if i is None else next(words) for i in shown[axis]]
    lines = [indent + first]
    for word in others:
        if len(lines[-1]) + 1 + len(word) > LINE_WIDTH - rank:
            lines[-1:] = [lines[-1].rstrip(), indent + word]
        else:
            lines[-1] += " " + word
    return "[" + "\n".join(lines)[len(indent) :] + "]"


def array_text(
    element: Element, shape: Sequence[int], strides: Sequence[int], read: Callable[[int], bytes]
) -> str:
    """`read` gives the element at an offset."""
    if not shape:
        return element.alone(read(0))
    if 0 in shape:
        return "[]"
    shown = [shown_indices(extent, math.prod(shape) > SUMMARY_THRESHOLD) for extent in shape]
    if math.prod(sum(i is not None for i in indices) for indices in shown) > MOST_SHOWN:
        return "<too many axes to show>"
    offsets = [0]
    for indices, stride in zip(shown, strides, strict=True):
        offsets = [offset + i * stride for offset in offsets for i in indices if i is not None]
    return nested(iter(element.column([read(offset) for offset in offsets])), shown)


def row_major(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def per_axis(value: gdb.Value, rank: int) -> tuple[int, ...]:
    return tuple(int(value["values"][axis]) for axis in range(rank))


def joined(heading: str, text: str) -> str:
    return heading + (":\n" if "\n" in text else ": ") + text


def stored_text(value: gdb.Value, kind: str, rank: int, space: str) -> str:
    element, address = Element(value["data_"].type.strip_typedefs().target()), int(value["data_"])
    shape = per_axis(value["extents_"] if kind == "tensor" else value["layout_"]["extents"], rank)
    strides = row_major(shape) if kind == "tensor" else per_axis(value["layout_"]["strides"], rank)
    heading = f"{element.name} {kind} of shape {shape}"
    if any(extent < 0 for extent in shape) or math.prod(shape) * element.size >= 2**63:
        return f"{heading}: <not initialised>"
    if strides != row_major(shape) and 0 not in shape:
        heading += f", strides {strides}"
    if space == "device":
        return f"{heading}: <in device memory at {address:#x}>"

    def read(offset: int) -> bytes:
        # A tensor of rank 0 that has been moved from has no memory, and the value 0.
        if address == 0 and kind == "tensor" and rank == 0:
            return bytes(element.size)
        return bytes(gdb.selected_inferior().read_memory(address + offset * element.size, element.size))

    try:
        return joined(heading, array_text(element, shape, strides, read))
    except (gdb.error, OverflowError, ValueError):
        return f"{heading}: <cannot read memory at {address:#x}>"


def bytes_of(value: gdb.Value) -> bytes:
    """Also of a value in registers, which has no address."""
    size = value.type.sizeof
    octets = value.cast(gdb.lookup_type("unsigned char").array(size - 1))
    return bytes(int(octets[i]) for i in range(size))


def fixed_text(value: gdb.Value, shape: tuple[int, ...]) -> str:
    values = value["values_"]
    element = Element(values.type.strip_typedefs().target())
    text = array_text(element, shape, row_major(shape), lambda offset: bytes_of(values[offset]))
    return joined(f"{element.name} fixed of shape {shape}", text)


@dataclass
class Printer:
    text: Callable[[], str]

    def to_string(self) -> str:
        try:
            return self.text()
        except gdb.error as error:
            return f"<{error}>"


class Printers:
    """What `info pretty-printer` lists, and `disable pretty-printer global einloom` turns off."""

    name = "einloom"
    enabled = True

    def __call__(self, value: gdb.Value) -> Printer | None:
        if value.type.strip_typedefs().code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
            try:
                return self(value.referenced_value())
            except gdb.error:
                return None
        name = value.type.strip_typedefs().unqualified().tag or ""
        if stored := STORED_NAME.fullmatch(name):
            return Printer(lambda: stored_text(value, stored[1], int(stored[2]), stored[3]))
        if fixed := FIXED_NAME.fullmatch(name):
            return Printer(lambda: fixed_text(value, tuple(map(int, re.findall(r"\d+", fixed[1])))))
        if HALF_NAME.fullmatch(name):
            return Printer(lambda: Element(value.type).alone(bytes_of(value)))
        return None


gdb.printing.register_pretty_printer(gdb.current_objfile(), Printers(), replace=True)
