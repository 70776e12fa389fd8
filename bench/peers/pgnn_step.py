"""Time the injection study's training step in JAX, PyTorch or Keras.

The work: a float32 3-32-64-32-3 ReLU network with one term injected at hidden
layer 2, Adam, batches of 32, reshuffled every epoch. Compilation is not timed.
Prints microseconds per member per step for each form of the peer, fastest last.

    taskset -c 0 python pgnn_step.py jax|torch|keras
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from timing import Array, Layers, Timing, glorot, median_microseconds, report

ROWS, BATCH, MEMBERS = 24_000, 32, 10
STEPS = ROWS // BATCH
SHAPES = [(3, 32), (32, 64), (65, 32), (32, 3)]
INJECT_BEFORE = 2

rng = np.random.default_rng(0)
X = rng.normal(size=(ROWS, 3)).astype("f4")
TERM = X[:, :1] * X[:, 1:2]
Y = np.c_[X[:, 1] - X[:, 0], X[:, 0] * X[:, 2], TERM]


def batches(members: int) -> Array:
    order = np.stack([rng.permutation(ROWS) for _ in range(members)])
    return order.reshape(members, STEPS, BATCH)


def time_jax() -> Iterator[Timing]:
    import jax
    import jax.numpy as jnp
    import optax

    adam = optax.adam(1e-3, eps=1e-7)

    def loss(layers: Layers, x: Any, term: Any, y: Any) -> Any:
        for i, (w, b) in enumerate(layers):
            x = (jnp.concatenate([x, term], -1) if i == INJECT_BEFORE else x) @ w + b
            x = jax.nn.relu(x) if i < len(layers) - 1 else x
        return jnp.mean((x - y) ** 2)

    def step(carry: Any, batch: Any) -> tuple[Any, None]:
        layers, state = carry
        update, state = adam.update(jax.grad(loss)(layers, *batch), state)
        return (optax.apply_updates(layers, update), state), None

    def member_epoch(carry: Any, rows: Any) -> Any:
        return jax.lax.scan(step, carry, [jnp.asarray(a)[rows] for a in (X, TERM, Y)])[0]

    forms = {
        "scan, members vmapped": jax.jit(jax.vmap(member_epoch)),
        "scan, members in turn": jax.jit(
            lambda c, r: jax.lax.map(lambda a: member_epoch(*a), (c, r))
        ),
    }
    for name, run in forms.items():
        layers = glorot(rng, SHAPES, MEMBERS)
        carry, rows = [(layers, jax.vmap(adam.init)(layers))], batches(MEMBERS)

        def epoch(run: Any = run, carry: Any = carry, rows: Array = rows) -> None:
            carry[0] = jax.block_until_ready(run(carry[0], rows))

        yield name, median_microseconds(epoch, STEPS * MEMBERS)


def time_torch() -> Iterator[Timing]:
    import torch

    torch.set_flush_denormal(True)
    layers = [
        [torch.tensor(a, requires_grad=True) for a in pair] for pair in glorot(rng, SHAPES, MEMBERS)
    ]
    adam = torch.optim.Adam([a for pair in layers for a in pair], eps=1e-7, fused=True)
    rows = batches(MEMBERS).transpose(1, 0, 2)
    data = [torch.tensor(a[rows]) for a in (X, TERM, Y)]

    def epoch() -> None:
        for x, term, y in zip(*data, strict=True):
            for i, (w, b) in enumerate(layers):
                x = torch.baddbmm(b, torch.cat([x, term], -1) if i == INJECT_BEFORE else x, w)
                x = x.relu() if i < len(layers) - 1 else x
            adam.zero_grad()
            ((x - y) ** 2).mean((1, 2)).sum().backward()
            adam.step()

    yield "members batched, fused Adam", median_microseconds(epoch, STEPS * MEMBERS, repeats=3)


def time_keras() -> Iterator[Timing]:
    import keras

    forms: dict[str, dict[str, Any]] = {
        "fit as the paper ran it": {},
        "fit with XLA, an epoch a call": {"jit_compile": True, "steps_per_execution": STEPS},
    }
    for name, options in forms.items():
        inputs = [keras.Input((3,)), keras.Input((1,))]
        x = inputs[0]
        for i, (_, width) in enumerate(SHAPES):
            x = keras.layers.Concatenate()([x, inputs[1]]) if i == INJECT_BEFORE else x
            x = keras.layers.Dense(width, "relu" if i < len(SHAPES) - 1 else None)(x)
        model = keras.Model(inputs, x)
        model.compile("adam", "mse", **options)
        epoch = partial(model.fit, [X, TERM], Y, batch_size=BATCH, verbose=0)
        yield name, median_microseconds(epoch, STEPS, repeats=3)


if __name__ == "__main__":
    report({"jax": time_jax, "torch": time_torch, "keras": time_keras}, __doc__)
