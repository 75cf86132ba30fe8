"""The models in ONNX Runtime, with all its optimisations: as PyTorch exports them, and BERT also in the fused
operators that its transformer optimiser aims for.
"""

import warnings
from pathlib import Path

import numpy as np
import onnx
import onnx.numpy_helper
import onnx.parser
import torch

from driver.models.networks import BERT_EPSILON, BERT_HEADS
from driver.models.problem import Problem
from driver.native import Array, Kernel
from driver.peers import onnxruntime_rows
from driver.peers.onnxruntime_rows import bound_model, declare, integers

VERSION = onnxruntime_rows.VERSION
OPSET = 20


def operands(problem: Problem) -> tuple[dict[str, Array], dict[str, Array]]:
    inputs = {f"in{k}": values for k, values in enumerate(problem.inputs)}
    return inputs, {f"out{k}": values for k, values in enumerate(problem.outputs)}


def bound(problem: Problem, path: Path, threads: int) -> Kernel:
    return bound_model(str(path), *operands(problem), threads)


def kernels(problem: Problem, threads: int) -> list[Kernel]:
    return [bound(problem, path, threads) for path in model_files(problem)]


def model_files(problem: Problem) -> list[Path]:
    inputs, outputs = operands(problem)

    def export(path: Path) -> None:
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                problem.network(),
                tuple(problem.tensors()),
                path,
                input_names=list(inputs),
                output_names=list(outputs),
                opset_version=OPSET,
                dynamo=False,
            )

    def fuse(path: Path) -> None:
        onnx.save(fused_bert(problem, f"({declare(inputs)}) => ({declare(outputs)})"), path)

    files = [problem.cached("exported.onnx", export)]
    files += [problem.cached("fused.onnx", fuse)] if problem.row.model == "bert" else []
    return files


def fused_bert(problem: Problem, signature: str) -> onnx.ModelProto:
    network = problem.network()
    constants: list[onnx.TensorProto] = []

    def names(*tensors: torch.Tensor) -> str:
        first = len(constants)
        for tensor in tensors:
            constants.append(onnx.numpy_helper.from_array(np.asarray(tensor), f"w{len(constants)}"))
        return ", ".join(constant.name for constant in constants[first:])

    epsilon = f"<epsilon = {BERT_EPSILON:.1e}>"
    tables = names(network.words, network.positions, network.types, network.norm.weight, network.norm.bias)
    body = (
        f"ids = Cast<to = 6>(in0) mask = Cast<to = 6>(in1) types = Sub(ids, ids) "
        f"x0, lengths = com.microsoft.EmbedLayerNormalization{epsilon}(ids, types, {tables}, mask) "
    )
    for k, w in enumerate(network.layers):
        result = "out0" if k + 1 == len(network.layers) else f"x{k + 1}"
        skip = f"com.microsoft.SkipLayerNormalization{epsilon}"
        attention = f"com.microsoft.Attention<num_heads = {BERT_HEADS}>"
        body += (
            f"a{k} = {attention}(x{k}, {names(w.qkv.weight.T, w.qkv.bias)}, lengths) "
            f"o{k} = MatMul(a{k}, {names(w.output.weight.T)}) "
            f"y{k} = {skip}(o{k}, x{k}, {names(w.norm.weight, w.norm.bias, w.output.bias)}) "
            f"u{k} = MatMul(y{k}, {names(w.up.weight.T)}) "
            f"g{k} = com.microsoft.BiasGelu(u{k}, {names(w.up.bias)}) "
            f"d{k} = MatMul(g{k}, {names(w.down.weight.T)}) "
            f"{result} = {skip}(d{k}, y{k}, {names(w.last_norm.weight, w.last_norm.bias, w.down.bias)}) "
        )
    body += integers("second", 1) + (
        "real = Cast<to = 1>(in1) row = Unsqueeze(real, second) product = MatMul(row, out0) "
        "total = Squeeze(product, second) out1 = LpNormalization<axis = 1, p = 2>(total)"
    )
    model = onnx.parser.parse_model(
        f'<ir_version: 9, opset_import: ["" : {OPSET}, "com.microsoft" : 1]> bert {signature} {{ {body} }}'
    )
    model.graph.initializer.extend(constants)
    return model
