"""Normalisations."""

from collections.abc import Sequence

from ..errors import Unsupported
from ..node import Node, operator
from ..program import layers
from ..program.arithmetic import apply, cast, reduce, where
from ..program.elements import FLOAT, element_type, working
from ..program.graph import Tensor, listed
from ..program.movement import along, broadcast_to, expand_dims, ravel, reshape, squeeze
from .pooling import over_taps
from .windows import Window


def moments(x: Tensor, axes: Sequence[int]) -> tuple[Tensor, Tensor]:
    mean = reduce("mean", x, axes, keep=True)
    return mean, reduce("mean", apply("square", x - mean), axes, keep=True)


def last_axes(n: Node) -> range:
    return range(n[0].axis(n.get("axis")), n[0].rank)


@operator("LayerNormalization")
def layer_norm(n: Node) -> list[Tensor]:
    x, gamma, beta, axes, epsilon = n[0], n[1], n.optional(2), last_axes(n), n.get("epsilon")
    mean, variance = moments(cast(x, working(x.type)), axes)
    scale = apply("rsqrt", variance + epsilon)
    if gamma.rank == len(axes):
        y = layers.layer_norm(x, gamma, beta, epsilon)
    else:
        y = cast((cast(x, mean.type) - mean) * scale, x.type) * gamma
        y = y + beta if beta else y
    stash = element_type(n.get("stash_type"))
    return [y, cast(mean, stash), cast(scale, stash)]


@operator("RMSNormalization")
def rms_norm(n: Node) -> Tensor:
    n.ignore("stash_type")
    x, gamma, axes = n[0], n[1], last_axes(n)
    if gamma.rank == len(axes) and gamma.type == x.type:
        return layers.rms_norm(x, gamma, n.get("epsilon"))
    x = cast(x, working(x.type))
    scale = apply("rsqrt", reduce("mean", apply("square", x), axes, keep=True) + n.get("epsilon"))
    return cast(x * scale, gamma.type) * gamma


@operator("BatchNormalization", spatial=(1,))
def batch_norm(n: Node) -> list[Tensor]:
    n.ignore("is_test", "momentum", "spatial")
    x = n[0] if n[0].rank > 1 else expand_dims(n[0], [1])
    gamma, beta, mean, variance = (cast(n[k], working(x.type)) for k in range(1, 5))
    running = []
    if n.get("training_mode"):
        axes, momentum = [0, *range(2, x.rank)], n.get("momentum")
        current = [squeeze(each, axes) for each in moments(cast(x, mean.type), axes)]
        pairs = zip((mean, variance), current, strict=True)
        running = [cast(old * momentum + new * (1 - momentum), n[3].type) for old, new in pairs]
        mean, variance = current
    elif any(map(n.wants, range(1, 5))):
        raise Unsupported("training before operator set 14 is not supported")
    code = (
        f"el::nn::batch_norm({listed((x, mean, variance, gamma, beta))}, {FLOAT.literal(n.get('epsilon'))})"
    )
    y = n.graph.emit("batch_norm", code, mean.type, x.shape, 14)
    return [reshape(cast(y, x.type), n[0].shape), *running]


def in_groups(n: Node, groups: object, gamma: Tensor, beta: Tensor) -> Tensor:
    code = f"el::nn::group_norm({listed((n[0], groups, gamma, beta))}, {FLOAT.literal(n.get('epsilon'))})"
    return n.graph.emit("group_norm", code, n[0].type, n[0].shape, 44)


@operator("GroupNormalization")
def group_norm(n: Node) -> Tensor:
    n.ignore("stash_type")
    groups, gamma, beta = n.get("num_groups"), n[1], n[2]
    if n.version < 21:  # It had a scale and a shift for each group.
        shape = (groups, n[0].shape[1] // groups)
        gamma, beta = (ravel(broadcast_to(expand_dims(each, [1]), shape)) for each in (gamma, beta))
    return in_groups(n, groups, gamma, beta)


@operator("InstanceNormalization")
def instance_norm(n: Node) -> Tensor:
    x = cast(n[0], working(n[0].type))
    gamma, beta = (along(cast(n[k], x.type), 1, x.rank) for k in (1, 2))
    mean, variance = moments(x, range(2, x.rank))
    return cast((x - mean) * apply("rsqrt", variance + n.get("epsilon")) * gamma + beta, n[0].type)


@operator("LpNormalization", p=(1, 2))
def unit_norm(n: Node) -> Tensor:
    x, squares = cast(n[0], working(n[0].type)), n.get("p") == 2
    total = reduce("sum", apply("square" if squares else "abs", x), [n.get("axis")], keep=True)
    norm = apply("sqrt", total) if squares else total
    return cast(x / where(apply("equal", norm, 0), 1, norm), n[0].type)


@operator("LRN")
def local_response_norm(n: Node) -> Tensor:
    x, size = cast(n[0], working(n[0].type)), n.get("size")
    ones, zeros = [1] * (x.rank - 2), [0] * (x.rank - 2)
    window = Window([size, *ones], [1, *ones], [1, *ones], [(size - 1) // 2, *zeros], [size // 2, *zeros])
    totals = squeeze(over_taps("sum", expand_dims(apply("square", x), [1]), window), [1])
    return cast(x / apply("pow", totals * (n.get("alpha") / size) + n.get("bias"), n.get("beta")), n[0].type)
