"""The models of examples/models in PyTorch, at their default sizes and written for inference."""

import math

import torch
from torch import Tensor
from torch.nn import ModuleList, functional

from driver.models.layers import ConvNorm, Layer, LayerNorm, Linear, Weights, constant

BERT_HEADS = 12
BERT_EPSILON = 1e-12


class BertLayer(Layer):
    def __init__(self, w: Weights, prefix: str, width: int) -> None:
        super().__init__()
        names = [f"{prefix}.attention.self.{name}" for name in ("query", "key", "value")]
        self.qkv = Linear(w, names, width, width)
        self.output = Linear(w, f"{prefix}.attention.output.dense", width, width)
        self.norm = LayerNorm(w, f"{prefix}.attention.output.LayerNorm", width, BERT_EPSILON)
        self.up = Linear(w, f"{prefix}.intermediate.dense", 4 * width, width, "gelu")
        self.down = Linear(w, f"{prefix}.output.dense", width, 4 * width)
        self.last_norm = LayerNorm(w, f"{prefix}.output.LayerNorm", width, BERT_EPSILON)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        q, k, v = self.qkv(x).view(*x.shape[:2], 3, BERT_HEADS, -1).permute(2, 0, 3, 1, 4).unbind()
        mixed = functional.scaled_dot_product_attention(q, k, v, mask).transpose(1, 2).reshape(x.shape)
        y = self.norm(self.output(mixed).add_(x))
        return self.last_norm(self.down(self.up(y)).add_(y))


class Bert(Layer):
    """Only for weights from a file, which give its sizes."""

    def __init__(self, w: Weights) -> None:
        super().__init__()
        self.words, self.positions, self.types = (
            constant(w(f"embeddings.{name}_embeddings.weight")) for name in ("word", "position", "token_type")
        )
        width, count = self.words.shape[1], sum(name.endswith("query.bias") for name in w.tensors)
        self.norm = LayerNorm(w, "embeddings.LayerNorm", width, BERT_EPSILON)
        self.layers = ModuleList(BertLayer(w, f"encoder.layer.{k}", width) for k in range(count))

    def forward(self, ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        x = self.norm(
            functional.embedding(ids, self.words) + (self.positions[: ids.shape[1]] + self.types[0])
        )
        added = torch.where(mask, 0.0, -math.inf).to(x.dtype)[:, None, None]
        for layer in self.layers:
            x = layer(x, added)
        return x, functional.normalize((x * mask[..., None]).sum(1))


class BasicBlock(Layer):
    def __init__(self, w: Weights, name: str, outputs: int, inputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.first = ConvNorm(w, (f"{name}.conv1", f"{name}.bn1"), (outputs, inputs, 3), "relu", stride)
        self.second = ConvNorm(w, (f"{name}.conv2", f"{name}.bn2"), (outputs, outputs, 3), "relu")
        names = (f"{name}.downsample.0", f"{name}.downsample.1")
        self.shortcut = ConvNorm(w, names, (outputs, inputs, 1), stride=2) if stride == 2 else None

    def forward(self, x: Tensor) -> Tensor:
        return self.second(self.first(x), x if self.shortcut is None else self.shortcut(x))


class ResNet(Layer):
    def __init__(self, w: Weights) -> None:
        super().__init__()
        self.stem = ConvNorm(w, ("conv1", "bn1"), (64, 3, 7), "relu", 2)
        widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
        self.blocks = torch.nn.Sequential(
            *(BasicBlock(w, f"layer{k // 2 + 1}.{k % 2}", widths[k + 1], widths[k]) for k in range(8))
        )
        self.head = Linear(w, "fc", 1000, 512)

    def forward(self, x: Tensor) -> tuple[Tensor]:
        return (self.head(self.blocks(functional.max_pool2d(self.stem(x), 3, 2, 1)).mean((2, 3))),)


class Lstm(Layer):
    def __init__(self, w: Weights, layers: int = 10, width: int = 256) -> None:
        super().__init__()
        self.lstm = torch.nn.LSTM(width, width, layers).requires_grad_(False)
        for k in range(layers):
            for name, short in (("input", "ih"), ("recurrent", "hh")):
                getattr(self.lstm, f"weight_{short}_l{k}").copy_(
                    w(f"layers.{k}.{name}.weight", 4 * width, width)
                )
                getattr(self.lstm, f"bias_{short}_l{k}").copy_(w(f"layers.{k}.{name}.bias", 4 * width))

    def forward(self, x: Tensor) -> tuple[Tensor]:
        return (self.lstm(x)[0],)


class Mmoe(Layer):
    def __init__(self, w: Weights, features: int = 512, experts: int = 8, hidden: int = 256) -> None:
        super().__init__()
        tasks, tower, self.count = ["tasks.0", "tasks.1"], 64, experts
        self.experts = Linear(w, [f"experts.{k}.linear" for k in range(experts)], hidden, features, "relu")
        self.gates = Linear(w, [f"{task}.gate" for task in tasks], experts, features)
        self.towers = ModuleList(Linear(w, f"{task}.tower", tower, hidden, "relu") for task in tasks)
        self.heads = ModuleList(Linear(w, f"{task}.head", 1, tower) for task in tasks)

    def forward(self, x: Tensor) -> tuple[Tensor]:
        gates = self.gates(x).view(x.shape[0], -1, self.count).softmax(-1)
        mixed = torch.bmm(gates, self.experts(x).view(x.shape[0], self.count, -1))
        logits = [self.heads[k](self.towers[k](mixed[:, k])) for k in range(len(self.heads))]
        return (torch.cat(logits, 1).sigmoid_(),)


class ResNextBlock(Layer):
    def __init__(self, w: Weights, channels: int = 256, groups: int = 32, width: int = 128) -> None:
        super().__init__()
        self.narrow = ConvNorm(w, ("conv1", "bn1"), (width, channels, 1), "relu")
        self.grouped = ConvNorm(w, ("conv2", "bn2"), (width, width // groups, 3), "relu", groups=groups)
        self.widen = ConvNorm(w, ("conv3", "bn3"), (channels, width, 1), "relu")

    def forward(self, x: Tensor) -> tuple[Tensor]:
        return (self.widen(self.grouped(self.narrow(x)), x),)


class EfficientNetBlock(Layer):
    def __init__(self, w: Weights, channels: int = 24, expanded: int = 144, squeezed: int = 6) -> None:
        super().__init__()
        self.expand = ConvNorm(w, ("conv_pw", "bn1"), (expanded, channels, 1), "swish")
        self.depthwise = ConvNorm(w, ("conv_dw", "bn2"), (expanded, 1, 3), "swish", groups=expanded)
        # As convolutions, these two let ONNX Runtime keep its blocked layout.
        self.gate = ModuleList(
            [Linear(w, "squeeze", squeezed, expanded), Linear(w, "excite", expanded, squeezed)]
        )
        self.project = ConvNorm(w, ("conv_pwl", "bn3"), (channels, expanded, 1))

    def forward(self, x: Tensor) -> tuple[Tensor]:
        y = self.depthwise(self.expand(x))
        scale = functional.adaptive_avg_pool2d(y, 1)
        for layer, then in zip(self.gate, (functional.silu, torch.sigmoid), strict=True):
            scale = then(functional.conv2d(scale, layer.weight[..., None, None], layer.bias))
        return (self.project(y.mul_(scale), x),)


class SwinBlock(Layer):
    """The bias and the mask are computed ahead, for images of `size` x `size`."""

    def __init__(self, w: Weights, size: int = 56, channels: int = 96, heads: int = 3, side: int = 7) -> None:
        super().__init__()
        self.heads, self.side, self.count = heads, side, size // side
        self.norm, self.second_norm = LayerNorm(w, "norm1", channels), LayerNorm(w, "norm2", channels)
        self.qkv = Linear(w, "attn.qkv", 3 * channels, channels)
        self.output = Linear(w, "attn.proj", channels, channels)
        self.up = Linear(w, "mlp.fc1", 4 * channels, channels, "gelu")
        self.down = Linear(w, "mlp.fc2", channels, 4 * channels)

        table = w("attn.relative_position_bias_table", (2 * side - 1) ** 2, heads)
        place = torch.arange(side * side) // side * (2 * side - 1) + torch.arange(side * side) % side
        bias = table[place[:, None] - place + len(table) // 2].permute(2, 0, 1)
        wraps = (torch.arange(size) >= size - side // 2).long()
        region = self.windows((2 * wraps[:, None] + wraps)[None, :, :, None])
        self.bias = constant((bias - 100 * (region != region.mT)[:, None]).contiguous())

    def windows(self, x: Tensor) -> Tensor:
        split = x.view(-1, self.count, self.side, self.count, self.side, x.shape[-1])
        return split.transpose(2, 3).reshape(-1, self.side * self.side, x.shape[-1])

    def forward(self, x: Tensor) -> tuple[Tensor]:
        shift = self.side // 2
        windows = self.windows(self.norm(x).roll((-shift, -shift), (1, 2)))
        q, k, v = (
            self.qkv(windows).view(*windows.shape[:2], 3, self.heads, -1).permute(2, 0, 3, 1, 4).unbind()
        )
        mixed = functional.scaled_dot_product_attention(q, k, v, self.bias).transpose(1, 2)
        joined = self.output(mixed.reshape(-1, self.count, self.count, self.side, self.side, x.shape[-1]))
        y = joined.transpose(2, 3).reshape(x.shape).roll((shift, shift), (1, 2)).add_(x)
        return (self.down(self.up(self.second_norm(y))).add_(y),)
