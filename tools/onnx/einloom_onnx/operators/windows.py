"""The geometry that convolution and pooling share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..node import Node
from ..program import extents
from ..program.extents import Extent
from ..program.graph import Graph, Tensor, listed
from ..program.movement import arange, compute, expand_dims, pad

PADDINGS = ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")


def option(values: Sequence[Extent]) -> str:
    return f"{values[0]}" if len(set(values)) == 1 else f"{{{listed(values)}}}"


@dataclass
class Window:
    kernel: list[Extent]
    stride: list[int]
    dilation: list[int]
    before: list[Extent]
    after: list[Extent]
    rounds_up: bool = False

    @staticmethod
    def stated(n: Node, kernel: Sequence[Extent]) -> "Window":
        count = len(kernel)
        pads: list[Extent] = list(n.get("pads", [0] * 2 * count))
        stride, dilation = (n.get(name) or [1] * count for name in ("strides", "dilations"))
        if not count or len(pads) != 2 * count or len(stride) != count or len(dilation) != count:
            raise ValueError("its attributes do not have a value for each axis of the image")
        if min(*stride, *dilation) < 1 or any(isinstance(k, int) and k < 1 for k in kernel):
            raise ValueError("a stride, a dilation or a side of the kernel is less than 1")
        return Window(list(kernel), stride, dilation, pads[:count], pads[count:], bool(n.get("ceil_mode")))

    @staticmethod
    def over(n: Node, x: Tensor, kernel: Sequence[Extent]) -> "Window":
        window, rule = Window.stated(n, kernel), n.get("auto_pad", "NOTSET")
        if x.rank != len(kernel) + 2:
            raise ValueError("its kernel and its image differ in rank")
        window.rounds_up &= rule == "NOTSET"
        for k, size in enumerate(x.shape[2:] if rule.startswith("SAME") else ()):
            last = (extents.ceiling_quotient(size, window.stride[k]) - 1) * window.stride[k]
            window.share(k, extents.maximum(last + window.reach(k) - size, 0), rule == "SAME_UPPER")
        return window

    def share(self, k: int, padding: Extent, more_after: bool) -> None:
        self.before[k] = padding // 2 if more_after else padding - padding // 2
        self.after[k] = padding - self.before[k]

    @property
    def axes(self) -> range:
        return range(len(self.kernel))

    @property
    def symmetric(self) -> bool:
        return self.before == self.after and all(isinstance(k, int) and k >= 0 for k in self.before)

    def reach(self, k: int) -> Extent:
        return (self.kernel[k] - 1) * self.dilation[k] + 1

    def places(self, image: Sequence[Extent]) -> list[Extent]:
        counts: list[Extent] = []
        for k, size in enumerate(image):
            room, step = size + self.before[k] + self.after[k] - self.reach(k), self.stride[k]
            last = room // step
            if self.rounds_up:  # The last window must still start before the padding at the end.
                last = extents.minimum(
                    extents.ceiling_quotient(room, step), (size + self.before[k] - 1) // step
                )
            if isinstance(last, int) and last < 0:
                raise ValueError("its kernel is larger than the padded image")
            counts.append(extents.maximum(last + 1, 0))
        return counts

    def options(self, usual_stride: Sequence[Extent] = (), **more: str) -> str:
        """As the last argument of a layer of `el::nn`."""
        ones = [1] * len(self.kernel)
        fields = {
            "stride": option(self.stride) * (self.stride != list(usual_stride or ones)),
            "padding": option(self.before) * any(self.before),
            "dilation": option(self.dilation) * (self.dilation != ones),
            **more,
        }
        text = listed(f".{name} = {value}" for name, value in fields.items() if value)
        return f", {{{text}}}" if text else ""

    def taps(self, graph: Graph, k: int, places: Extent) -> Tensor:
        """Along axis `k` of the image, where each place has each of its taps."""
        starts = expand_dims(arange(graph, places), [1]) * self.stride[k] - self.before[k]
        return starts + arange(graph, self.kernel[k]) * self.dilation[k]

    def patches(self, x: Tensor, fill: Any) -> Tensor:
        """(batch, channels, places..., taps...), which is never stored."""
        places, count = self.places(x.shape[2:]), len(self.kernel)
        spare = [(self.stride[k] - 1) * self.rounds_up for k in self.axes]
        padded = pad(x, self.before, [a + b for a, b in zip(self.after, spare, strict=True)], fill)
        bounds = f"{{{listed([padded.extent(0), padded.extent(1), *places, *self.kernel])}}}"
        at = [
            f"i{2 + k}{f' * {self.stride[k]}' * (self.stride[k] != 1)}"
            f" + i{2 + count + k}{f' * {self.dilation[k]}' * (self.dilation[k] != 1)}"
            for k in self.axes
        ]
        shape = (*x.shape[:2], *places, *self.kernel)
        return compute(x.type, x.graph, shape, bounds, f"{padded}(i0, i1, {listed(at)})")
