"""Prints a part of a program as a fused function, with structs for its weights."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from ..program.extents import Symbol
from ..program.graph import MARK, Binding, Statement, Tensor, listed
from .integers import FUSED, integer_code
from .layout import wrapped
from .names import Names, words

MEMBERS = 16  # the most that einloom allows in a struct
INLINED = 72  # characters, of an operand that is written in place
NOUNS = {"add": "total", "subtract": "difference", "multiply": "scaled", "divide": "ratio", "where": "chosen"}
ROLES = ("weight", "bias", "running_mean", "running_var", "scale", "zero_point")


def layer_name(statement: Statement) -> str:
    """What the exporter called the layer that these weights belong to."""
    paths = [x.name.split(".")[:-1] for x in statement.reads if x.value is not None and statement.cost > 5]
    steps = [
        *(step for step in statement.scope for step in step.split(".")),
        *max(paths, key=len, default=[]),
    ]
    named = [step for step in steps if re.search("[A-Za-z]", step)]
    return (
        words(named[-1])
        if named and paths and len(named[-1]) < 30
        else NOUNS.get(statement.kind, statement.kind)
    )


def role_of(weight: Tensor, earlier: int, statement: Statement) -> str:
    stated = weight.name.split(".")[-1]
    if stated in ROLES:
        return stated
    layer = statement.kind in ("linear", "conv", "layer_norm", "rms_norm") and earlier < 2
    return ROLES[earlier] if layer else "constant"


@dataclass
class Function:
    """What a part takes and gives. Equal parts differ only in these tensors and integers, and in names."""

    statements: Sequence[Statement]
    results: list[Tensor]
    operands: list[Tensor]
    integers: list[Symbol] = field(default_factory=list)
    weights: list[Tensor] = field(default_factory=list)  # once for each statement that reads it
    known: dict[Symbol, tuple[Tensor, int]] = field(default_factory=dict)  # extents of the operands

    @staticmethod
    def of(statements: Sequence[Statement], wanted: Collection[Tensor]) -> "Function":
        made = [x for each in statements for x in each.results]
        reads = [x for each in statements for x in dict.fromkeys(each.reads)]
        operands = [x for x in dict.fromkeys(reads) if x.value is None and x not in made]
        f = Function(statements, [x for x in made if x in wanted], operands)
        f.weights = [x for x in reads if x.value is not None]
        for x in reversed(operands):
            f.known |= {n: (x, k) for k, n in reversed(list(enumerate(x.shape))) if isinstance(n, Symbol)}
        for symbol in dict.fromkeys(n for each in statements for n in each.symbols):
            try:
                integer_code(symbol, dict.fromkeys(f.known, ""), FUSED)
            except KeyError:
                f.integers.append(symbol)
        return f

    def groups(self) -> list[list[Tensor]]:
        return [self.weights[k : k + MEMBERS] for k in range(0, len(self.weights), MEMBERS)]

    def key(self) -> tuple[object, ...]:
        """Equal for parts that can share their code."""
        printer = Printer(self, (), anonymous=True)
        return *printer.body(), *((x.type, x.rank) for x in (*self.operands, *self.weights))


class Printer:
    def __init__(self, f: Function, taken: Collection[str], anonymous: bool = False) -> None:
        self.f, self.names, self.anonymous = f, Names(taken), anonymous
        self.structs = [f"w{k + 1}" if len(f.groups()) > 1 else "w" for k in range(len(f.groups()))]
        self.names.taken.update(self.structs)
        self.members: list[str] = []
        self.member_names = Names()
        # The code of each tensor, and how tightly it binds.
        self.codes = {
            x: (self.name(x.name or ("x" if not k else "y")), Binding.CALL) for k, x in enumerate(f.operands)
        }
        self.integers = {n: f"{self.codes[x][0]}.extent({k})" for n, (x, k) in f.known.items()}
        self.integers |= {n: self.name("n") for n in f.integers}
        self.parameters = [
            *(code for code, _ in self.codes.values()),
            *map(self.integers.__getitem__, f.integers),
        ]

    def name(self, wish: str) -> str:
        return self.names.new("x" if self.anonymous else wish)

    def code(self, statement: Statement) -> str:
        weights = [x for x in dict.fromkeys(statement.reads) if x.value is not None]
        for k, x in enumerate(weights):
            wish = "x" if self.anonymous else f"{layer_name(statement)}_{role_of(x, k, statement)}"
            struct = self.structs[len(self.members) // MEMBERS]
            self.members.append(self.member_names.new(wish))
            self.codes[x] = f"{struct}.{self.members[-1]}", Binding.CALL
        reads, symbols = iter(statement.reads), iter(statement.symbols)

        def operand(mark: re.Match[str]) -> str:
            if mark[1] == "e":
                return integer_code(next(symbols), self.integers, FUSED)
            code, binding = self.codes[next(reads)]
            return f"({code})" if mark[3] and binding > int(mark[3]) else code

        return MARK.sub(operand, statement.code)

    def body(self) -> list[str]:
        f, lines = self.f, []
        uses = Counter(x for each in f.statements for x in each.reads)
        captured = {x for each in f.statements if each.captures for x in each.reads}
        for each in f.statements:
            code, first = self.code(each), each.results[0]
            if each.unpacks:
                names = [self.name(x.name or each.kind) for x in each.results]
                # clang before 16 cannot capture a structured binding.
                bound = [
                    self.name(f"{name}_part") if x in captured else name
                    for name, x in zip(names, each.results, strict=True)
                ]
                lines.append(f"auto [{listed(bound)}] = {code};")
                lines += [f"auto {a} = {b};" for a, b in zip(names, bound, strict=True) if a != b]
                self.codes |= {x: (name, Binding.CALL) for x, name in zip(each.results, names, strict=True)}
                continue
            minor = (
                each.cost < 7 and len(code) <= INLINED and first not in captured and first not in f.results
            )
            if (minor and uses[first] == 1 and not self.anonymous) or (
                f.results == [first] and each is f.statements[-1]
            ):
                self.codes[first] = code, each.binding
            else:
                name = self.name(first.name or layer_name(each))
                lines.append(f"auto {name} = {code};")
                self.codes[first] = name, Binding.CALL
        results = listed(self.codes[x][0] for x in f.results)
        return [*lines, f"return {results};" if len(f.results) == 1 else f"return el::tuple({results});"]


def tensor_type(form: str, x: Tensor) -> str:
    return f"el::{form}<{'const ' * (form == 'view')}{x.type.cpp}, {x.rank}, Space>"


def definition(f: Function, name: str, structs: Sequence[str], taken: Collection[str]) -> list[str]:
    printer = Printer(f, taken)
    body, lines = printer.body(), []
    for k, struct in enumerate(structs):
        members = printer.members[k * MEMBERS : (k + 1) * MEMBERS]
        lines += wrapped(f"template <{listed(f'class T{j}' for j in range(len(members)))}>")
        lines += [f"struct {struct} {{", *(f"  T{j} {member};" for j, member in enumerate(members)), "};", ""]
    parameters = listed(f"auto {each}" for each in (*printer.parameters, *printer.structs))
    lines += wrapped(f"inline constexpr auto {name} = el::fuse([]({parameters}) {{")
    return [*lines, *(line for text in body for line in wrapped(text, 2)), "});", ""]
