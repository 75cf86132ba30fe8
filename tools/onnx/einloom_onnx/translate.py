"""Walks a model's nodes, and gathers every reason why it cannot be converted."""

import contextlib
from collections import ChainMap, Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import onnx

from . import operators
from .errors import ConversionError, Problem, Refusal, Unsupported, printable
from .inputs import Overrides, declared_tensor, input_tensor
from .loading import Model
from .node import OPERATORS, Node
from .program.elements import element_type
from .program.graph import Graph, Tensor
from .program.idioms import recognised

# None stands for a value that comes from a node that was refused.
Values = ChainMap[str, Tensor | None]
Attributes = Mapping[str, onnx.AttributeProto]
DEEPEST_CALL = 32
INVALID = (ArithmeticError, AttributeError, LookupError, MemoryError, TypeError, ValueError)


class Blocked(Exception):
    """A node needs a value whose problem is already listed."""


@dataclass(frozen=True)
class Frame:
    """What a graph or a function's body can see."""

    values: Values
    versions: Mapping[str, int]
    attributes: Attributes
    depth: int = 0
    caller: onnx.NodeProto | None = None  # the model's own node, inside a standard function


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else name


def _versions(imports: Sequence[onnx.OperatorSetIdProto]) -> dict[str, int]:
    return {_domain(each.domain): each.version for each in imports}


def _subgraphs(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    return [each.g for each in node.attribute if each.HasField("g")]


def _names_read(node: onnx.NodeProto) -> Iterator[str]:
    yield from node.input
    for graph in _subgraphs(node):
        yield from (name for inner in graph.node for name in _names_read(inner))
        yield from (each.name for each in graph.output)


def _live(nodes: Sequence[onnx.NodeProto], outputs: Sequence[str]) -> list[onnx.NodeProto]:
    needed, kept = set(outputs), []
    for node in reversed(nodes):
        if needed.intersection(filter(None, node.output)):
            needed.update(_names_read(node))
            kept.append(node)
    return kept[::-1]


def _title(node: onnx.NodeProto) -> str:
    return f"{node.domain}.{node.op_type}" if _domain(node.domain) else str(node.op_type)


class Translator:
    def __init__(self, model: Model) -> None:
        self.model, self.graph = model, Graph()
        self.problems: list[Problem] = []
        self.readers: Counter[Tensor] = Counter()
        self.functions = {(f.domain, f.name, f.overload): f for f in model.proto.functions}

    def tensor_of(self, tensor: onnx.TensorProto) -> Tensor:
        return self.graph.constant(self.model.array(tensor), element_type(tensor.data_type), tensor.name)

    @contextlib.contextmanager
    def noting(self, subject: str, place: str = "") -> Iterator[None]:
        try:
            yield
        except Blocked:
            pass
        except Unsupported as error:
            self.problems.append(Problem(subject, str(error), place, error.inputs))
        except (*INVALID, onnx.checker.ValidationError) as error:
            reason = str(error).split("\n")[0] or type(error).__name__
            self.problems.append(Problem(subject, f"cannot be converted as it stands: {reason}", place))

    @cached_property
    def inferred(self) -> dict[str, onnx.ValueInfoProto]:
        """Types for the results of refused nodes, so that the nodes after them are looked at too."""
        graph = self.model.proto.graph
        with contextlib.suppress(Exception):
            graph = onnx.shape_inference.infer_shapes(self.model.proto).graph
        return {each.name: each for each in (*graph.value_info, *graph.output)}

    def stand_in(self, name: str) -> Tensor | None:
        with contextlib.suppress(KeyError, Unsupported, ValueError):
            x = declared_tensor(self.graph, self.inferred[name], None)
            # Small integers may be a shape or axes, and a stand-in would then raise a false problem.
            return x if x.type.real or x.rank > 1 else None
        return None

    def run(self, nodes: Sequence[onnx.NodeProto], outputs: Sequence[str], frame: Frame) -> list[Tensor]:
        if frame.depth > DEEPEST_CALL:
            raise ConversionError(f"the model's functions and graphs nest more than {DEEPEST_CALL} deep")
        live = _live(nodes, outputs)
        reads = Counter(name for node in live if node.op_type != "Shape" for name in _names_read(node))
        reads.update(outputs)
        for node in live:
            results: Sequence[Tensor | None] | None = None
            shown = frame.caller or node
            if frame.caller is None:
                self.graph.scope = tuple(filter(None, node.name.split("/")[:-1]))
            with self.noting(_title(shown), shown.name or shown.output[0]):
                results = self.translate(node, frame)
            if results is None:
                for graph in _subgraphs(node):  # for its own problems
                    with contextlib.suppress(Blocked):
                        self.call_graph(graph, [None] * len(graph.input), frame)
                results = [None if frame.depth else self.stand_in(name) for name in node.output]
            for name, x in zip(node.output, results, strict=False):
                frame.values[name] = x
                if x is not None:
                    passed_on = any(x is frame.values.get(each) for each in node.input)
                    self.readers[x] += reads[name] - passed_on
        return self.look_up(outputs, frame)

    def look_up(self, names: Sequence[str], frame: Frame) -> list[Tensor]:
        for name in names:
            if name not in frame.values:
                raise ConversionError(f"the model is damaged: '{printable(name)}' is read before it is made")
        found = [x for name in names if (x := frame.values[name]) is not None]
        if len(found) != len(names):
            raise Blocked
        return found

    def add_initializers(self, graph: onnx.GraphProto, values: Values) -> None:
        read = {name for node in graph.node for name in _names_read(node)} | {y.name for y in graph.output}
        for tensor in (each for each in graph.initializer if each.name in read):
            values[tensor.name] = None
            with self.noting("a weight", tensor.name):
                values[tensor.name] = self.tensor_of(tensor)
        for sparse in graph.sparse_initializer:
            values[sparse.values.name] = None
            self.problems.append(Problem("a weight", "sparse tensors are not supported", sparse.values.name))

    def call_graph(
        self, graph: onnx.GraphProto, arguments: Sequence[Tensor | None], frame: Frame
    ) -> list[Tensor]:
        values = frame.values.new_child(dict(zip((x.name for x in graph.input), arguments, strict=True)))
        self.add_initializers(graph, values)
        inner = Frame(values, frame.versions, frame.attributes, frame.depth + 1, frame.caller)
        return self.run(graph.node, [y.name for y in graph.output], inner)

    def call_function(
        self, function: onnx.FunctionProto, node: onnx.NodeProto, attributes: Attributes, frame: Frame
    ) -> list[Tensor | None]:
        values: Values = ChainMap()
        given = dict(zip(function.input, node.input, strict=False))
        absent = {name for name in function.input if not given.get(name)}
        for name in set(function.input) - absent:
            values[name] = None
            with contextlib.suppress(Blocked):
                values[name] = self.look_up([given[name]], frame)[0]
        body = onnx.FunctionProto()
        body.node.extend(function.node)
        for inner in body.node:
            inner.input[:] = ["" if name in absent else name for name in inner.input]
        wanted = [name for name, own in zip(function.output, node.output, strict=False) if own]
        own = (node.domain, node.op_type, node.overload) in self.functions
        inside = Frame(
            values,
            {**frame.versions, **_versions(function.opset_import)},
            {**{each.name: each for each in function.attribute_proto}, **attributes},
            frame.depth + 1,
            frame.caller or (None if own else node),
        )
        results = iter(self.run(body.node, wanted, inside))
        return [next(results, None) if name else None for name in node.output]

    def resolved(self, node: onnx.NodeProto, frame: Frame) -> onnx.NodeProto:
        """With the values of the attributes that refer to those of the caller."""
        if not any(each.ref_attr_name for each in node.attribute):
            return node
        copy = onnx.NodeProto()
        copy.CopyFrom(node)
        del copy.attribute[:]
        for each in node.attribute:
            if (
                source := frame.attributes.get(each.ref_attr_name) if each.ref_attr_name else each
            ) is not None:
                copy.attribute.append(source)
                copy.attribute[-1].name = each.name
        return copy

    def schema_of(self, node: onnx.NodeProto, frame: Frame) -> onnx.defs.OpSchema:
        domain = _domain(node.domain)
        version = frame.versions.get(domain, 1)
        try:
            schema = onnx.defs.get_schema(node.op_type, version, domain)
        except onnx.defs.SchemaError:
            if onnx.defs.has(node.op_type, domain):
                raise Unsupported(f"it is newer than the model's operator set, {version}") from None
            raise Unsupported("this operator is not supported") from None
        # The checker knows neither the names around a subgraph nor where external data lies.
        plain = not any(each.HasField("g") or each.HasField("t") for each in node.attribute)
        if plain and node.domain == "" and frame.caller is None and not schema.deprecated:
            context = onnx.checker.C.CheckerContext()
            context.ir_version, context.opset_imports = self.model.proto.ir_version, dict(frame.versions)
            onnx.checker.check_node(node, context)
        return schema

    def standard_function(self, schema: onnx.defs.OpSchema, node: onnx.NodeProto, frame: Frame) -> bytes:
        if schema.has_function:
            return bytes(schema.get_function_with_opset_version(min(schema.function_opset_versions)))
        if not schema.has_context_dependent_function:
            raise Unsupported("this operator is not supported")
        types = [onnx.TypeProto() for _ in node.input]
        for k, name in enumerate(node.input):
            for x in self.look_up([name], frame) if name else ():
                shape = [n if isinstance(n, int) else None for n in x.shape]
                types[k] = onnx.helper.make_tensor_type_proto(x.type.onnx, shape)
        body = schema.get_context_dependent_function_with_opset_version(
            min(schema.context_dependent_function_opset_versions),
            node.SerializeToString(),
            [each.SerializeToString() for each in types],
        )
        if not body:
            raise Unsupported("this operator is not supported with these attributes and types")
        return bytes(body)

    def translate(self, given: onnx.NodeProto, frame: Frame) -> Sequence[Tensor | None]:
        proto = self.resolved(given, frame)
        attributes = {each.name: each for each in proto.attribute}
        if function := self.functions.get((proto.domain, proto.op_type, proto.overload)):
            return self.call_function(function, proto, attributes, frame)
        schema = self.schema_of(proto, frame)
        defaults = {name: each.default_value for name, each in schema.attributes.items()}
        settings = {name: value for name, value in defaults.items() if value.type} | attributes
        if (operator := OPERATORS.get(_title(proto))) is None:
            if proto.op_type in operators.RANDOM:
                raise Unsupported("random operators are not supported")
            function = onnx.FunctionProto.FromString(self.standard_function(schema, proto, frame))
            return self.call_function(function, proto, settings, frame)

        def call(graph: onnx.GraphProto, arguments: Sequence[Tensor]) -> list[Tensor]:
            return self.call_graph(graph, arguments, frame)

        node = Node(self.graph, schema.since_version, [], proto.output, settings, self.tensor_of, call)
        node.ignore("consumed_inputs")
        wrong = [
            f"{name} = {node.get(name)!r}"
            for name, choices in operator.choices.items()
            if name in settings and node.get(name) not in choices
        ]
        if wrong:
            raise Unsupported(f"the attribute {' and '.join(wrong)} is not supported")
        for name in ("to", "dtype", "output_dtype"):
            if name in attributes and attributes[name].i:
                element_type(attributes[name].i)
        node.inputs = [self.look_up([name], frame)[0] if name else None for name in proto.input]
        found = operator.translate(node)
        if unheeded := sorted(set(attributes) - node.heeded):
            raise Unsupported(f"the attribute {' and '.join(unheeded)} is not supported")
        results = [found] if isinstance(found, Tensor) else list(found)
        for k in range(len(proto.output)):
            if node.wants(k) and (k >= len(results) or results[k] is None):
                raise Unsupported(f"its output {k} is not supported")
        return [x and recognised(x, lambda y: self.readers[y] <= 1) for x in results]


def translate(model: Model, overrides: Overrides) -> tuple[Graph, list[Tensor]]:
    """The program, and its outputs. Each of those is the result of a statement of its own."""
    proto, translator = model.proto, Translator(model)
    graph, versions = translator.graph, _versions(proto.opset_import) or {"": 1}
    if versions.get("", 1) > onnx.defs.onnx_opset_version():
        raise ConversionError(f"the model has operator set {versions['']}, which needs a newer onnx package")
    overrides.check([x.name for x in proto.graph.input])
    values: Values = ChainMap()
    translator.add_initializers(proto.graph, values)
    defaults = {each.name for each in proto.graph.initializer}
    for declared in proto.graph.input:
        if declared.name not in defaults or declared.name in overrides.constants:
            values[declared.name] = None
            with translator.noting("an input", declared.name):
                values[declared.name] = input_tensor(graph, declared, overrides)
    names, results = [y.name for y in proto.graph.output], []
    with contextlib.suppress(Blocked):
        results = translator.run(proto.graph.node, names, Frame(values, versions, {}))
    if translator.problems:
        raise Refusal(list(dict.fromkeys(translator.problems)))
    if not results:
        raise ConversionError("the model is damaged: no node gives one of its outputs")
    outputs: list[Tensor] = []
    graph.scope = ()
    for name, x in zip(names, results, strict=True):
        if x.origin is None or x.origin.at_once or x in outputs:
            x = graph.emit("output", f"{x}", x.type, x.shape, 1)
        x.name = name
        outputs.append(x)
    return graph, outputs
