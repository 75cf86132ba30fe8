"""From a model to its two files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .cpp.cutting import FUNCTION_SIZE
from .cpp.header import Code, write_code
from .cpp.names import Names
from .files import safetensors, write_all
from .inputs import Overrides
from .loading import Model
from .program.graph import Array, Tensor
from .translate import translate


@dataclass(frozen=True)
class Converted:
    name: str  # of the namespace and the files
    header: str
    code: Code
    inputs: Sequence[Tensor]
    outputs: Sequence[Tensor]

    def save(self, folder: Path) -> None:
        files = {
            f"{self.name}.safetensors": safetensors(self.code.weights, self.code.digest),
            f"{self.name}.hpp": [self.header.encode()],
        }
        write_all(folder, files)


def convert(
    model: Model,
    name: str,
    constants: Mapping[str, Array] | None = None,
    shapes: Mapping[str, Sequence[int | str]] | None = None,
    function_size: int = FUNCTION_SIZE,
) -> Converted:
    """Raises `Refusal` for all that is not supported, and `ConversionError` for a damaged model."""
    graph, outputs = translate(model, Overrides(constants or {}, shapes or {}))
    code, proto = write_code(graph, outputs, function_size), model.proto
    # The namespace may have the name of the class inside it.
    namespace = name if name == "model" else Names().new(name, "model")
    source = f" from {model.path.name}" if model.path else ""
    notes = [f"Written by einloom-onnx{source}. Its weights are in {namespace}.safetensors."]
    if proto.producer_name:
        notes.append(f"Exported by {proto.producer_name} {proto.producer_version}".strip() + ".")
    if isinstance(proto.doc_string, str) and proto.doc_string.strip():
        notes.append(proto.doc_string)
    return Converted(namespace, code.header(namespace, notes), code, graph.inputs, outputs)
