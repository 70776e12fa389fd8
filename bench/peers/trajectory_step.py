"""Time one step of training through the solver in JAX, Diffrax or torchdiffeq.

The work: float32; a 3-32-32-32-3 swish field; a 20-32-32-32-1 swish encoder that
starts the hidden state; 32 windows of 32 RK4 steps; Adam. Compilation is not timed.
Prints microseconds per member per step for each form of the peer, fastest last.

    taskset -c 0 python trajectory_step.py jax|diffrax|torchdiffeq
"""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from timing import Array, Layers, Timing, glorot, median_microseconds, report

WINDOWS, LENGTH, DT = 32, 32, 0.05
FIELD, ENCODER = [3, 32, 32, 32, 3], [20, 32, 32, 32, 1]

Function = Callable[[Any], Any]

rng = np.random.default_rng(0)


def networks(members: int) -> list[Layers]:
    stacks = [glorot(rng, pairwise(widths), members) for widths in (FIELD, ENCODER)]
    return [[(w, b[:, 0]) for w, b in layers] for layers in stacks]


def windows(*lead: int) -> Array:
    return rng.normal(size=(*lead, LENGTH + 1, WINDOWS, 2)).astype("f4")


def mlp(layers: Any, x: Any, swish: Function) -> Any:
    for w, b in layers[:-1]:
        x = swish(x @ w + b)
    return x @ layers[-1][0] + layers[-1][1]


def time_in_jax(name: str, solve: Callable[[Function, Any], Any]) -> Iterator[Timing]:
    """`solve(field, start)` gives the two measured states after each step."""
    import jax
    import jax.numpy as jnp
    import optax

    adam, steps = optax.adam(1e-3), 40

    def loss(nets: Any, seen: Any) -> Any:
        hidden = mlp(nets[1], seen[:10].swapaxes(0, 1).reshape(WINDOWS, 20), jax.nn.silu)
        start = jnp.concatenate([seen[0], hidden], -1)
        return jnp.mean((solve(lambda x: mlp(nets[0], x, jax.nn.silu), start) - seen[1:]) ** 2)

    def step(carry: Any, seen: Any) -> tuple[Any, None]:
        update, state = adam.update(jax.grad(loss)(carry[0], seen), carry[1])
        return (optax.apply_updates(carry[0], update), state), None

    train = jax.jit(
        jax.vmap(lambda nets, data: jax.lax.scan(step, (nets, adam.init(nets)), data)[0])
    )
    for members in (1, 10):
        arguments = jax.tree.map(jnp.asarray, networks(members)), windows(members, steps)

        def run(arguments: Any = arguments) -> None:
            jax.block_until_ready(train(*arguments))

        yield f"{name}, {members} vmapped", median_microseconds(run, steps * members)


def time_jax() -> Iterator[Timing]:
    import jax

    def solve(field: Function, start: Any) -> Any:
        def rk4(x: Any, _: None) -> tuple[Any, Any]:
            a = field(x)
            b = field(x + DT / 2 * a)
            c = field(x + DT / 2 * b)
            x = x + DT / 6 * (a + 2 * b + 2 * c + field(x + DT * c))
            return x, x[:, :2]

        return jax.lax.scan(rk4, start, length=LENGTH)[1]

    return time_in_jax("scan", solve)


def time_diffrax() -> Iterator[Timing]:
    import diffrax

    class RK4(diffrax.AbstractERK):  # type: ignore[misc]
        tableau = diffrax.ButcherTableau(
            a_lower=(np.array([0.5]), np.array([0, 0.5]), np.array([0, 0, 1.0])),
            b_sol=np.array([1, 2, 2, 1]) / 6,
            b_error=np.zeros(4),
            c=np.array([0.5, 0.5, 1]),
        )
        interpolation_cls = diffrax.ThirdOrderHermitePolynomialInterpolation.from_k

        def order(self, _terms: Any) -> int:
            return 4

    def solve(field: Function, start: Any) -> Any:
        solution = diffrax.diffeqsolve(
            diffrax.ODETerm(lambda _t, x, _args: field(x)),
            RK4(),
            t0=0,
            t1=LENGTH * DT,
            dt0=None,
            y0=start,
            stepsize_controller=diffrax.StepTo(np.linspace(0, LENGTH * DT, LENGTH + 1)),
            saveat=diffrax.SaveAt(steps=True),
            adjoint=diffrax.RecursiveCheckpointAdjoint(checkpoints=LENGTH),
            max_steps=LENGTH,
        )
        return solution.ys[:, :, :2]

    return time_in_jax("rk4", solve)


def time_torchdiffeq() -> Iterator[Timing]:
    import torch
    from torchdiffeq import odeint

    field, encoder = (
        [[torch.tensor(a[0], requires_grad=True) for a in pair] for pair in layers]
        for layers in networks(1)
    )
    adam = torch.optim.Adam([a for pair in field + encoder for a in pair], fused=True)
    data, times = torch.tensor(windows(10)), torch.arange(LENGTH + 1) * DT
    swish = torch.nn.functional.silu

    def train() -> None:
        for seen in data:
            hidden = mlp(encoder, seen[:10].transpose(0, 1).reshape(WINDOWS, 20), swish)
            start = torch.cat([seen[0], hidden], -1)
            path = odeint(lambda _, x: mlp(field, x, swish), start, times, method="rk4")
            adam.zero_grad()
            ((path[1:, :, :2] - seen[1:]) ** 2).mean().backward()
            adam.step()

    yield "rk4", median_microseconds(train, len(data))


if __name__ == "__main__":
    report({"jax": time_jax, "diffrax": time_diffrax, "torchdiffeq": time_torchdiffeq}, __doc__)
