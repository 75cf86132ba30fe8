"""Prints the class that holds the weights, checks the inputs and evaluates the functions in turn."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..program.extents import Extent, Symbol, alone, terms_of
from ..program.graph import MARK, Graph, Statement, Tensor, listed
from .functions import INLINED, Function, tensor_type
from .integers import HOST, integer_code
from .layout import wrapped
from .names import Names


@dataclass(frozen=True)
class Call:
    f: Function
    name: str
    structs: Sequence[str]


class ModelClass:
    def __init__(self, graph: Graph, outputs: Sequence[Tensor], taken: set[str]) -> None:
        self.graph, self.outputs, self.names = graph, outputs, Names(taken)
        self.inputs = [self.names.new(x.name, "input") for x in graph.inputs]
        members = Names()
        self.fields = [members.new(y.name, "output") for y in outputs]
        self.variables = dict(zip(graph.inputs, self.inputs, strict=True))
        self.variables |= {y: f"out.{name}" for y, name in zip(outputs, self.fields, strict=True)}
        self.integers: dict[Symbol, str] = {}
        self.copies: Counter[str] = Counter()
        self.members: list[str] = []
        self.loads: list[str] = []
        self.lines: list[str] = []
        self.spare: list[Tensor] = []  # temporaries that are no longer read
        self.preparable = True
        self.check_inputs()

    def check_inputs(self) -> None:
        for x in self.graph.inputs:
            for k, n in enumerate(x.shape):
                if isinstance(n, Symbol) and n not in self.integers:
                    self.integers[n] = self.names.new(terms_of(n)[0][0][0].key, "extent")
                    self.lines.append(
                        f"const el::index_t {self.integers[n]} = {self.variables[x]}.extent({k});"
                    )
        for x, name in zip(self.graph.inputs, self.inputs, strict=True):
            shape = self.shape_of(x)
            self.lines.append(f'onnx::check_input("{name}", {name}, {{{shape}}}, "({shape})");')

    def shape_of(self, x: Tensor) -> str:
        return listed(n if isinstance(n, int) else self.integers.get(n, "...") for n in x.shape)

    def destination(self, x: Tensor) -> str:
        if x not in self.variables:
            old = next((y for y in self.spare if (y.type, y.shape) == (x.type, x.shape)), None)
            if old:
                self.spare.remove(old)
            self.variables[x] = self.variables[old] if old else self.names.new("x")
            if not old:
                self.lines.append(f"{tensor_type('tensor', x)} {self.variables[x]};")
        return self.variables[x]

    def integer(self, n: Extent) -> str:
        """Its long parts get names first. They repeat, so the text would grow exponentially."""
        for atom in (atom for atoms, _ in terms_of(n) for atom in atoms if alone(atom) not in self.integers):
            for argument in atom.arguments:
                self.integer(argument)
            if len(code := integer_code(alone(atom), self.integers, HOST)) > INLINED:
                self.integers[alone(atom)] = self.names.new("count")
                self.lines.append(f"const el::index_t {self.integers[alone(atom)]} = {code};")
        return integer_code(n, self.integers, HOST)

    def add_call(self, call: Call, stored: Mapping[Tensor, str]) -> None:
        arguments = [self.variables[x] for x in call.f.operands]
        arguments += [self.integer(n) for n in call.f.integers]
        for struct, weights in zip(call.structs, call.f.groups(), strict=True):
            member = f"{struct}_{self.copies[struct]}_"
            self.copies[struct] += 1
            self.members.append(f"{struct}_in<Space> {member};")
            reads = [
                f"file.read<{x.type.cpp}, Space>({listed([f'{chr(34)}{stored[x]}{chr(34)}', *x.shape])})"
                for x in weights
            ]
            self.loads.append(f"{member}{{\n    " + ",\n    ".join(reads) + "}")
            arguments.append(f"el::freeze({member})")
        targets = [self.destination(x) for x in call.f.results]
        target = targets[0] if len(targets) == 1 else f"el::tie({listed(targets)})"
        self.lines.append(f"step({target}, {call.name}({listed(arguments)}));")

    def add_statement(self, statement: Statement) -> None:
        """One that needs the elements of its operands now."""

        def filled(code: str) -> str:
            return MARK.sub(lambda mark: self.variables[self.graph.tensors[int(mark[2])]], code)

        self.preparable &= not statement.results and not self.graph.before(statement)
        if statement.results:
            names = [self.names.new(statement.kind) for _ in statement.results]
            self.variables |= dict(zip(statement.results, names, strict=True))
            target = f"[{listed(names)}]" if statement.unpacks else names[0]
            self.lines.append(f"const auto {target} = {filled(statement.code)};")
        for symbol, code in statement.defines.items():
            self.integers[symbol] = self.names.new("count")
            self.lines.append(f"[[maybe_unused]] const el::index_t {self.integers[symbol]} = {filled(code)};")

    def release(self, x: Tensor) -> None:
        if x.origin is not None and not x.origin.at_once and x not in self.outputs:
            self.spare.append(x)

    def text(self, digest: str) -> list[str]:
        inputs = list(zip(self.graph.inputs, self.inputs, strict=True))
        parameters = [f"const {tensor_type('view', x)}& {name}" for x, name in inputs]
        shapes = "".join(f"  /// `{name}` is ({self.shape_of(x)}).\n" for x, name in inputs)
        fields = "".join(
            f"    {tensor_type('tensor', y)} {name};  ///< ({self.shape_of(y)})\n"
            for y, name in zip(self.outputs, self.fields, strict=True)
        )
        prepare = f"""
  /// For many runs on the memory of these inputs. It packs the weights once.
  onnx::prepared<outputs> prepare({listed(parameters)}) const {{
    onnx::recorder step;
    return step.finish(steps({listed(["step", *self.inputs])}));
  }}
"""
        loads = ",\n".join(self.loads).replace("\n", "\n        ")
        constructor = f"& file)\n      : {loads} {{}}" if self.loads else "&) {}"
        body = "".join(f"    {line}\n" for line in self.lines)
        members = "".join(f"\n  {line}" for line in self.members)
        return wrapped(f"""\
/// `Space` is `el::host` or `el::device`.
template <class Space = el::host>
class model {{
 public:
  struct outputs {{
{fields}  }};

  /// Loads the safetensors file that was written with this header.
  explicit model(const std::filesystem::path& path) : model(onnx::weights(path, "{digest}")) {{}}

{shapes}  outputs run({listed(parameters)}) const {{
    onnx::evaluator step;
    return steps({listed(["step", *self.inputs])});
  }}
{prepare if self.preparable else ""}
 private:
  explicit model(const onnx::weights{constructor}

  template <class Step>
  outputs steps({listed(["Step& step", *parameters])}) const {{
    outputs out;
{body}    return out;
  }}{members and chr(10) + members}
}};""")
