"""The translations of ONNX's operators, a family in each file. Importing one enters it in `node.OPERATORS`.

A standard operator that is not here is inlined, if ONNX defines it as a function of others.
"""

from . import (
    activations,
    control,
    convolutions,
    elementwise,
    indexing,
    norms,
    pooling,
    products,
    quantised,
    recurrent,
    reductions,
    sampling,
    selection,
    shapes,
)

RANDOM = {
    "Bernoulli",
    "Multinomial",
    "RandomNormal",
    "RandomNormalLike",
    "RandomUniform",
    "RandomUniformLike",
}

__all__ = [
    "RANDOM",
    "activations",
    "control",
    "convolutions",
    "elementwise",
    "indexing",
    "norms",
    "pooling",
    "products",
    "quantised",
    "recurrent",
    "reductions",
    "sampling",
    "selection",
    "shapes",
]
