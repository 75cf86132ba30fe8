"""The training rows in JAX: each step is one jitted function, whose parameters and state are donated."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import numpy as np
from jax import Array, lax
from jax import numpy as jnp

from driver.training import rows
from driver.training.problem import FIRST_STEP, Problem, Step

VERSION = str(jax.__version__)
Loss = Callable[..., Array]

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_cpu_enable_async_dispatch", False)

# Weights are kept as Flax keeps them, with the outputs last. These orders of axes lead there, by rank.
TO_OWN = {1: (0,), 2: (1, 0), 4: (2, 3, 1, 0)}


def cross_entropy(logits: Array, labels: Array) -> Array:
    return -jnp.take_along_axis(jax.nn.log_softmax(logits), labels[:, None], 1).mean()


def perceptron(w: Sequence[Array], x: Array, labels: Array) -> Array:
    return cross_entropy(jax.nn.relu(x @ w[0] + w[1]) @ w[2] + w[3], labels)


def digits(w: Sequence[Array], x: Array, labels: Array, windows: bool) -> Array:
    x = x.transpose(0, 2, 3, 1)
    for k in (0, 2):
        x = lax.conv_general_dilated(x, w[k], (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC"))
        x = jax.nn.relu(x + w[k + 1])
    batch, height, width, channels = x.shape
    if windows:
        x = lax.reduce_window(x, -jnp.inf, lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")
    else:
        x = x.reshape(batch, height // 2, 2, width // 2, 2, channels).max((2, 4))
    return cross_entropy(x.transpose(0, 3, 1, 2).reshape(batch, -1) @ w[4] + w[5], labels)


def minilm_layer(w: Sequence[Array], x: Array, mask: Array, target: Array, heads_first: bool) -> Array:
    def linear(y: Array, layer: int) -> Array:
        return y @ w[2 * layer] + w[2 * layer + 1]

    def norm(y: Array, layer: int) -> Array:
        return jax.nn.standardize(y, epsilon=rows.NORM_EPSILON) * w[2 * layer] + w[2 * layer + 1]

    batch, length, width = x.shape
    x, seen = x.reshape(-1, width), mask[:, None, None]
    q, k, v = (linear(x, layer).reshape(batch, length, rows.HEADS, -1) for layer in range(3))
    if heads_first:
        q, k, v = (y.swapaxes(1, 2) for y in (q, k, v))
        scores = jnp.where(seen, q * q.shape[-1] ** -0.5 @ k.swapaxes(2, 3), -jnp.inf)
        mixed = (jax.nn.softmax(scores) @ v).swapaxes(1, 2)
    else:
        mixed = jax.nn.dot_product_attention(q, k, v, mask=seen)
    y = norm(x + linear(mixed.reshape(x.shape), 3), 4)
    y = norm(y + linear(jax.nn.gelu(linear(y, 5), approximate=False), 6), 7)
    return jnp.square(y - target.reshape(y.shape)).mean()


def heat(start: Array, target: Array, unroll: bool) -> Array:
    def diffuse(u: Array, _: None) -> tuple[Array, None]:
        p = jnp.pad(u, 1)
        return u + rows.HEAT_RATE * (p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] - 4 * u), None

    last, _ = lax.scan(diffuse, start, length=rows.HEAT_STEPS, unroll=unroll)
    return jnp.square(last - target).mean()


LOSSES: dict[str, list[Loss]] = {
    "perceptron": [perceptron],
    "digits": [partial(digits, windows=choice) for choice in (False, True)],
    "minilm_layer": [partial(minilm_layer, heads_first=choice) for choice in (False, True)],
    "heat": [partial(heat, unroll=choice) for choice in (False, True)],
}


def training_step(problem: Problem, loss: Loss) -> Step:
    def step(state: list[Any], *inputs: Array) -> list[Any]:
        parameters, means, squares, _, count = state
        value, gradients = jax.value_and_grad(loss)(parameters, *inputs)
        count += 1
        size, correction = rows.RATE / (1 - rows.BETA1**count), lax.rsqrt(1 - rows.BETA2**count)
        means = jax.tree.map(lambda m, g: rows.BETA1 * m + (1 - rows.BETA1) * g, means, gradients)
        squares = jax.tree.map(lambda s, g: rows.BETA2 * s + (1 - rows.BETA2) * g * g, squares, gradients)
        parameters = [
            p * (1 - rows.RATE * rows.DECAY) - size * m / (jnp.sqrt(s) * correction + rows.EPSILON)
            for p, m, s in zip(parameters, means, squares, strict=True)
        ]
        return [parameters, means, squares, value, count]

    compiled, inputs = jax.jit(step, donate_argnums=0), list(map(jnp.array, problem.inputs))
    groups = (problem.parameters, problem.means, problem.squares)
    state: list[Any] = [[jnp.array(x.transpose(TO_OWN[x.ndim])) for x in group] for group in groups]
    state += [jnp.zeros((), jnp.float32), jnp.array(FIRST_STEP, jnp.float32)]

    def run() -> None:
        state[:] = compiled(state, *inputs)
        state[0][0].block_until_ready()

    def results() -> list[Any]:
        updated = [np.array(x).transpose(np.argsort(TO_OWN[x.ndim])) for group in state[:3] for x in group]
        return [*updated, np.array(state[3])]

    return Step(run, results)


def gradient(problem: Problem, loss: Loss) -> Step:
    start, target = jnp.array(problem.parameters[0]), jnp.array(problem.inputs[0])
    compiled = jax.jit(lambda _, *operands: jax.grad(loss)(*operands), donate_argnums=0, keep_unused=True)
    result = [jnp.zeros_like(start)]

    def run() -> None:
        result[0] = compiled(result[0], start, target).block_until_ready()

    return Step(run, lambda: [np.array(result[0])])


def kernels(problem: Problem, threads: int) -> list[Step]:
    """The process has `threads` cores, by which JAX has sized its pool."""
    make = training_step if problem.row.layers else gradient
    return [make(problem, loss) for loss in LOSSES[problem.row.name]]
