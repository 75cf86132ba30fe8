"""The rows of the models sections."""

from collections.abc import Callable
from dataclasses import dataclass

from driver.models import networks
from driver.models.layers import Layer, Weights


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    # Its name in kernels/models.cpp.
    model: str
    network: Callable[[Weights], Layer]
    # Of the input.
    shape: tuple[int, ...]
    # Where its weights are on Hugging Face, unless they are random.
    repository: str | None = None
    ablated: bool = True

    @property
    def size(self) -> str:
        return " x ".join(map(str, self.shape))


MINILM = "sentence-transformers/all-MiniLM-L6-v2"
BERT_BASE = "google-bert/bert-base-uncased"
ROWS = [
    Row("minilm_16", "MiniLM, 1 x 16", "bert", networks.Bert, (1, 16), MINILM, ablated=False),
    Row("minilm_128", "MiniLM, 1 x 128", "bert", networks.Bert, (1, 128), MINILM),
    Row("minilm_batch", "MiniLM, 32 x 128", "bert", networks.Bert, (32, 128), MINILM, ablated=False),
    Row("bert_base", "BERT-base", "bert", networks.Bert, (1, 384), BERT_BASE, ablated=False),
    Row("resnet", "ResNet-18", "resnet", networks.ResNet, (1, 3, 224, 224), "timm/resnet18.a1_in1k"),
    Row("lstm", "LSTM", "lstm", networks.Lstm, (100, 1, 256)),
    Row("mmoe", "MMoE", "mmoe", networks.Mmoe, (128, 512)),
    Row("resnext", "ResNeXt block", "resnext", networks.ResNextBlock, (1, 256, 56, 56)),
    Row("efficientnet", "EfficientNet block", "efficientnet", networks.EfficientNetBlock, (1, 24, 56, 56)),
    Row("swin", "Swin block", "swin", networks.SwinBlock, (1, 56, 56, 96)),
]
