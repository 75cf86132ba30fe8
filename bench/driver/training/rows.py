"""The rows of the training section, and their made-up data."""

import math
from dataclasses import dataclass

import numpy as np

from driver.native import Array

# AdamW's defaults, in PyTorch and in einloom.
RATE, BETA1, BETA2, EPSILON, DECAY = 1e-3, 0.9, 0.999, 1e-8, 0.01
HEADS, NORM_EPSILON = 12, 1e-12
HEAT_STEPS, HEAT_RATE = 10, 0.2

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Row:
    # Also that of its file in kernels/training/, and of its loss in each peer.
    name: str
    title: str
    shape: Shape
    # The weight of each layer, which also has a bias. With none, the row is the gradient by one field.
    layers: tuple[Shape, ...] = ()

    @property
    def size(self) -> str:
        return " x ".join(map(str, self.shape))

    def data(self, generator: np.random.Generator) -> tuple[list[Array], list[Array]]:
        """The inputs, and the parameters."""

        def normal(shape: Shape, mean: float = 0, deviation: float = 1) -> Array:
            return generator.normal(mean, deviation, shape).astype(np.float32)

        inputs = [normal(self.shape)]
        if not self.layers:
            return inputs, [normal(self.shape)]
        if self.name == "minilm_layer":
            inputs += [np.ones(self.shape[:2], bool), normal(self.shape)]
        else:
            inputs.append(generator.integers(0, self.layers[-1][0], self.shape[0]))
        parameters = []
        for shape in self.layers:
            spread = (0, math.prod(shape[1:]) ** -0.5) if len(shape) > 1 else (1, 0.1)
            parameters += [normal(shape, *spread), normal(shape[:1], 0, 0.1)]
        return inputs, parameters


ROWS = [
    Row("perceptron", "perceptron, 784-256-10", (128, 784), ((256, 784), (10, 256))),
    Row("digits", "convolutional network", (128, 1, 8, 8), ((16, 1, 3, 3), (32, 16, 3, 3), (10, 512))),
    Row(
        "minilm_layer",
        "MiniLM layer",
        (8, 128, 384),
        (*4 * [(384, 384)], (384,), (1536, 384), (384, 1536), (384,)),
    ),
    Row("heat", "gradient of ten heat steps", (1024, 1024)),
]
