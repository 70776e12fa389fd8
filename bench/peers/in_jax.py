"""The work of `commands.py` in JAX. Each function gives seconds, in the fastest form that we found.

Compilation is not timed, except where a whole recipe is.
"""

import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
import scipy.linalg
from jax.flatten_util import ravel_pytree
from timing import Array, glorot, median_microseconds

jax.config.update("jax_enable_x64", True)
rng = np.random.default_rng(0)
Function = Callable[[Any], Any]


def seconds(function: Callable[..., Any], *arguments: Any) -> float:
    return median_microseconds(lambda: jax.block_until_ready(function(*arguments)), 1, 3) / 1e6


def networks(widths: Sequence[int], members: int, precision: str = "f4") -> Any:
    layers = glorot(rng, pairwise(widths), members)
    return [(jnp.asarray(w, precision), jnp.asarray(b[:, 0], precision)) for w, b in layers]


def mlp(layers: Any, x: Any, activation: Function = jax.nn.silu) -> Any:
    for w, b in layers[:-1]:
        x = activation(x @ w + b)
    return x @ layers[-1][0] + layers[-1][1]


def rk4(field: Function, h: float, x: Any) -> Any:
    a = field(x)
    b = field(x + h / 2 * a)
    c = field(x + h / 2 * b)
    return x + h / 6 * (a + 2 * b + 2 * c + field(x + h * c))


def path(step: Function, start: Any, steps: int) -> Any:
    """The states after each step."""
    return jax.lax.scan(lambda x, _: (step(x),) * 2, start, length=steps)[1]


def trainer(loss: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Gives the weights after an Adam step for each batch."""
    adam = optax.adam(1e-3, eps=1e-7)

    def step(carry: Any, batch: Any) -> tuple[Any, None]:
        update, state = adam.update(jax.grad(loss)(carry[0], batch), carry[1])
        return (optax.apply_updates(carry[0], update), state), None

    return lambda net, batches: jax.lax.scan(step, (net, adam.init(net)), batches)[0][0]


def over_members(function: Callable[..., Any], members: int, *arguments: Any) -> float:
    """For one member: with all of them vmapped, or in turn."""
    forms = [jax.vmap(function), lambda *all_: jax.lax.map(lambda own: function(*own), all_)]
    return min(seconds(jax.jit(form), *arguments) for form in forms) / members


def derivative_step(states: int, width: int, batch: int, steps: int, members: int = 4) -> float:
    batches = jnp.asarray(rng.normal(size=(members, steps, 2, batch, states)), "f4")
    train = trainer(lambda net, pair: jnp.mean((mlp(net, pair[0], jax.nn.relu) - pair[1]) ** 2))
    nets = networks([states, width, width, states], members)
    return over_members(train, members, nets, batches) / steps


def trajectory_step(states: int, width: int, batch: int, window: int, steps: int) -> float:
    def loss(net: Any, seen: Any) -> Any:
        step = partial(rk4, partial(mlp, net), 0.05)
        return jnp.mean((path(step, seen[0], window) - seen[1:]) ** 2)

    members = 4 if width * batch < 2000 else 1
    batches = jnp.asarray(rng.normal(size=(members, steps, window + 1, batch, states)), "f4")
    nets = networks([states, width, width, states], members)
    return over_members(trainer(loss), members, nets, batches) / steps


def lm_iteration(states: int, width: int, windows: int, rows: int) -> float:
    """The Jacobian, the starts' elimination, the solve and one trial; no geodesic correction."""
    first = jax.tree.map(lambda a: a[0] / 3, networks([states, width, width, states], 1, "f8"))
    theta, unravel = ravel_pytree(first)
    seen = jnp.asarray(rng.normal(size=(windows, rows, states)))

    def step(theta: Any, x: Any) -> Any:
        return rk4(partial(mlp, unravel(theta)), 0.05, x)

    def residuals(theta: Any, start: Any, window: Any) -> Any:
        return (path(partial(step, theta), start, rows - 1) - window[1:]).ravel()

    def by_steps(theta: Any, start: Any, _window: Any) -> Any:
        def follow(carry: Any, _: None) -> tuple[Any, Any]:
            x, by_theta, by_start = carry
            b, a = jax.jacrev(step, (0, 1))(theta, x)
            carry = step(theta, x), a @ by_theta + b, a @ by_start
            return carry, carry[1:]

        begin = start, jnp.zeros((states, theta.size)), jnp.eye(states)
        rows_of = jax.lax.scan(follow, begin, length=rows - 1)[1]
        return [block.reshape(-1, block.shape[-1]) for block in rows_of]

    all_residuals = jax.jit(jax.vmap(residuals, (None, 0, 0)))

    def iteration(jacobians: Callable[..., Any]) -> Any:
        j, local = map(np.asarray, jacobians(theta, seen[:, 0], seen))
        r, flat = np.asarray(all_residuals(theta, seen[:, 0], seen)), j.reshape(-1, theta.size)
        across = local.transpose(0, 2, 1)
        factors = np.linalg.cholesky(across @ local + np.eye(states))
        z = np.linalg.solve(factors, across @ j).reshape(-1, theta.size)
        reduced = flat.T @ flat - z.T @ z + np.eye(theta.size)
        side = flat.T @ r.ravel() - z.T @ np.linalg.solve(factors, across @ r[..., None]).ravel()
        move = scipy.linalg.cho_solve(scipy.linalg.cho_factor(reduced), side)
        return all_residuals(theta - move, seen[:, 0], seen)

    forms = [by_steps, jax.jacrev(residuals, (0, 1))]
    return min(seconds(iteration, jax.jit(jax.vmap(form, (None, 0, 0)))) for form in forms)


def forecast(states: int, width: int, members: int, runs: int, rows: int) -> float:
    """The members' paths in float64, from given starts; no bands."""
    nets = jax.tree.map(lambda a: a / 3, networks([states, width, width, states], members, "f8"))
    starts = jnp.asarray(rng.normal(size=(members, runs, states)))

    def run(net: Any, start: Any) -> Any:
        return path(partial(rk4, partial(mlp, net), 0.05), start, rows - 1)

    return over_members(run, members, nets, starts) * members


def first_recipe(train: Array, test: Array, h: float, members: int = 10) -> tuple[float, float]:
    """From (runs, rows, states) to the median member's RFMSE, and the seconds that took."""
    began, states = time.process_time(), train.shape[-1]
    pairs = np.stack([train[:, :-1], np.diff(train, axis=1) / h], -2).reshape(-1, 2, states)
    kept = jnp.asarray(rng.permutation(pairs)[: len(pairs) * 4 // 5 // 32 * 32], "f4")
    epochs = np.stack([rng.permutation(len(kept)) for _ in range(100)]).reshape(-1, 32)
    field = partial(mlp, activation=jax.nn.relu)
    fit = trainer(lambda net, rows: jnp.mean((field(net, kept[rows, 0]) - kept[rows, 1]) ** 2))

    def error(net: Any) -> Any:
        net = fit(net, jnp.asarray(epochs, "i4"))
        run = path(lambda x: x + h * field(net, x), jnp.asarray(test[0]), len(test) - 1)
        return jnp.mean((run - test[1:]) ** 2)

    errors = jax.lax.map(error, networks([states, 32, 64, 32, states], members))
    return float(np.nanmedian(errors)), time.process_time() - began


def second_recipe(train: Array, test: Array, h: float, seen: int = 10) -> tuple[Array, float]:
    """From (runs, rows, 2) to forecasts of `test`, and the seconds that took."""
    began, runs = time.process_time(), jnp.asarray(train, "f4")

    def predict(nets: Any, data: Any) -> Any:
        hidden = mlp(nets[1], data[:, :seen].reshape(len(data), -1))
        start = jnp.concatenate([data[:, 0], hidden], -1)
        rest = path(partial(rk4, partial(mlp, nets[0]), h), start, data.shape[1] - 1)
        return jnp.concatenate([start[None], rest]).swapaxes(0, 1)[..., :2]

    nets = [networks([3, 32, 32, 32, 3], 1), networks([2 * seen, 32, 32, 32, 1], 1)]
    fit = trainer(lambda nets, which: jnp.mean((predict(nets, runs[which]) - runs[which]) ** 2))
    nets = jax.jit(fit)(
        jax.tree.map(lambda a: a[0], nets), rng.integers(len(train), size=(10000, 8))
    )
    return np.asarray(predict(nets, jnp.asarray(test, "f4"))), time.process_time() - began
