"""Work that a peer does too, in processor time on one core. Over 1, odefit is the faster."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import odefit
from accuracy import CORNERS, FIRST_PAPER, WARMUP
from harness import EXAMPLES, cheapest, forecast, median_nrmse, simulate
from harness import odefit as command
from workloads import ring

ADAM = {"method": "trajectory", "optimizer": "adam", "substeps": 1}
ALONE: dict[str, Any] = {"threads": 1, "quiet": True}


@contextmanager
def one_core() -> Iterator[Any]:
    """Gives the JAX peer, whose threads keep the core that they are born on."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        import in_jax
        from threadpoolctl import threadpool_limits

        with threadpool_limits(1, "blas"):
            yield in_jax
    finally:
        os.sched_setaffinity(0, cores)


def row(work: str, ours: float, peer: float) -> None:
    print(f"{work:58}{ours * 1e3:12.4g}{peer * 1e3:12.4g}{peer / ours:8.2f}", flush=True)


def heading(work: str, peer: str) -> None:
    print(f"\n{work:58}{'ms':>12}{peer:>12}{'ratio':>8}")


def step_seconds(data: Any, steps: int, **options: Any) -> float:
    """The difference between two fits, which leaves out what a fit does once."""
    fit = partial(odefit.fit, data, members=1, **ALONE, **options)
    few = steps // 5 + 1
    return (
        cheapest(lambda: fit(steps=few + steps), 2) - cheapest(lambda: fit(steps=few), 2)
    ) / steps


def training_steps(_folder: Path) -> None:
    heading("An Adam step: states, width, batch", "JAX")
    sizes = [(3, w, b) for w in (7, 50, 256) for b in (8, 100, 1024)] + [(1, 20, 64), (32, 50, 64)]
    with one_core() as jax:
        for states, width, batch in sizes:
            data, work = ring(states, 1, 4000), (width**2 + 1000) * (batch + 16)
            shape = {"layers": [width, width], "batch": batch}
            steps = int(np.clip(1.5e9 / work, 10, 100_000))
            ours = step_seconds(data, steps, recipe="pgnn", **shape)
            peer = jax.derivative_step(states, width, batch, min(steps // 10 + 5, 500))
            row(f"On derivatives: {states}, {width}, {batch}", ours, peer)
            steps = steps // 60 + 2
            ours = step_seconds(data, steps, window=16, **ADAM, **shape)
            peer = jax.trajectory_step(states, width, batch, 16, min(steps // 8 + 1, 50))
            row(f"Through 16 RK4 steps: {states}, {width}, {batch}", ours, peer)


def lm_iterations(_folder: Path) -> None:
    heading("An LM iteration: states, width, windows of 40 rows", "JAX, SciPy")
    with one_core() as jax:
        for states, width, windows in [(2, 7, 16), (3, 16, 100), (8, 24, 50)]:
            how = {"method": "trajectory", "optimizer": "lm", "window": 39, "substeps": 1}
            ours = step_seconds(ring(states, windows, 40), 10, layers=[width, width], **how)
            row(f"{states}, {width}, {windows}", ours, jax.lm_iteration(states, width, windows, 40))


def forecasts(_folder: Path) -> None:
    heading("A forecast by 5 members: width, runs, rows", "JAX")
    how: Any = {"steps": 200, "members": 5, **ADAM}
    with one_core() as jax:
        for width in (14, 50):
            model = odefit.fit(ring(3, 8, 100), layers=[width, width], **how, **ALONE)
            for runs, rows in [(1, 2000), (1000, 100)]:
                ours = cheapest(partial(model.forecast, ring(3, runs, rows), 1, **ALONE))
                row(f"{width}, {runs}, {rows}", ours, jax.forecast(3, width, 5, runs, rows))


def fit_cost(*arguments: object) -> float:
    """The command's processor seconds."""
    before = os.times()
    command("fit", *arguments, "--threads", 1)
    after = os.times()
    return sum(after[2:4]) - sum(before[2:4])


def recipes(folder: Path) -> None:
    """Ours is the command with --effort quick, and must reach the recipe's error."""
    heading("From a CSV file to a recipe's held-out error", "JAX")
    model, rng = folder / "model.json", np.random.default_rng(0)
    with one_core() as jax:
        for name in ("lotka-volterra", "lorenz"):
            step, span, horizon, starts, unseen = FIRST_PAPER[name]
            run = partial(simulate, EXAMPLES / f"{name}.ode", "xyz"[: len(unseen)])
            train, test = run(starts, span, step), run([unseen], horizon, step)
            theirs, peer = jax.first_recipe(train.values, test.values[0], step)
            ours = fit_cost(train.save(folder / "data.csv"), "--effort", "quick", "-o", model)
            error = float(np.mean((forecast(model, test, 1)[0] - test.values) ** 2))
            row(f"{name}: RFMSE {error:.1e} against {theirs:.1e}", ours, peer)
        train, test = (
            simulate(
                EXAMPLES / "cyclic.ode",
                "xyz",
                rng.uniform(*CORNERS["cyclic"], (runs, 3)),
                span,
                0.1,
            ).columns(2)
            for runs, span in [(160, 5), (20, 25)]
        )
        predicted, peer = jax.second_recipe(train.values, test.values, 0.1)
        data = train.save(folder / "data.csv")
        ours = fit_cost(data, "--effort", "quick", "--hidden", 1, "-o", model)
        error = median_nrmse(forecast(model, test, WARMUP)[0], test.values, WARMUP)
        theirs = median_nrmse(predicted, test.values, WARMUP)
        row(f"cyclic: NRMSE {error:.1e} against {theirs:.1e}", ours, peer)
