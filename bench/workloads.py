"""Data for the timings, from systems that nothing was tuned on."""

from pathlib import Path
from typing import Any

import numpy as np
import odefit
import pandas as pd

STEP = 0.1


def ring(states: int, runs: int, rows: int, noise: float = 0.01) -> dict[str, Any]:
    """A ring of units that inhibit their neighbours. From three units on it never settles."""
    names, rng = [f"x{i}" for i in range(states)], np.random.default_rng(states)
    rates = [f"{x}' = 0.3*{x} - {x}^3 - {names[i - 1]}" for i, x in enumerate(names)]
    if states == 2:
        rates[1] = rates[1].replace("- x0", "+ x0")
    return sampled(rates, (runs, rows), noise, rng)


def sampled(
    rates: list[str], shape: tuple[int, int], noise: float, rng: np.random.Generator
) -> dict[str, Any]:
    (runs, rows), states = shape, len(rates)
    names, model = [f"x{i}" for i in range(states)], odefit.parse("\n".join(rates))
    paths = [
        model.simulate(
            dict(zip(names, start, strict=True)), (rows - 1) * STEP, STEP, tolerance=1e-7
        )
        for start in rng.uniform(-1.5, 1.5, (min(runs, 200), states))
    ]
    data = {name: np.resize([p[name] for p in paths], runs * rows) for name in ["t", *names]}
    for name in names:
        data[name] = (data[name] + rng.normal(0, noise, runs * rows)).round(6)
    return {"run": np.repeat(np.arange(runs), rows), **data}


def network(states: int, runs: int, rows: int, noise: float = 0.01) -> dict[str, Any]:
    """Units that saturate in a random mix of all the others, which no library of terms holds."""
    names, rng = [f"x{i}" for i in range(states)], np.random.default_rng(states)
    weights = rng.normal(0, 2.5 / np.sqrt(states), (states, states))
    mixes = [" + ".join(f"({w:.3f})*{x}" for w, x in zip(r, names, strict=True)) for r in weights]
    rates = [f"{x}' = tanh({mix}) - 0.5*{x}" for x, mix in zip(names, mixes, strict=True)]
    return sampled(rates, (runs, rows), noise, rng)


def saved(data: dict[str, Any], path: Path) -> Path:
    pd.DataFrame(data).to_csv(path, index=False)
    return path
