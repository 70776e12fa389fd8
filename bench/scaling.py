"""Each feature on a job, and on ten times its rows, runs, states, params or events."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import odefit

ALONE: dict[str, Any] = {"threads": 1, "quiet": True}
BASE = {"rows": 200, "runs": 2, "states": 2, "params": 2, "events": 1}
Work = Callable[[], object]


def equations(size: dict[str, int], fitted: bool) -> str:
    """A chain of lags behind a polynomial of the input. Each event damps the first state."""
    kind, last = "param" if fitted else "const", size["states"] - 1
    gains = [f"g{k}" for k in range(size["params"])]
    drive = " + ".join(f"{gain}*cos({k}*u + 1)" for k, gain in enumerate(gains))
    lines = ["input u", *(f"{kind} {gain} = {0.9 if fitted else 1}" for gain in gains)]
    lines += [f"x0' = {drive} - x0"]
    lines += [f"x{i}' = {last}*(x{i - 1} - x{i})" for i in range(1, last + 1)]
    lines += [f"x{i}(0) = 0" for i in range(last + 1)]
    levels = np.linspace(-0.2, 0.6, size["events"])
    lines += [f"when x{last} > {level:.3f}: x0 = 0.99*x0" for level in levels]
    return "\n".join(lines)


def inputs_of(size: dict[str, int], run: int) -> dict[str, Any]:
    rng, rows = np.random.default_rng(run), size["rows"]
    return {"t": 0.25 * np.arange(rows), "u": np.repeat(rng.uniform(-3, 3, rows // 10), 10)}


def simulated(size: dict[str, int]) -> dict[str, Any]:
    model, until = odefit.parse(equations(size, fitted=False)), 0.25 * (size["rows"] - 1)
    runs = [model.simulate(None, until, 0.25, inputs_of(size, run)) for run in range(size["runs"])]
    names = ("t", "u", "x0", f"x{size['states'] - 1}")
    data = {name: np.concatenate([run[name] for run in runs]) for name in names}
    for name in names[2:]:
        data[name] += np.random.default_rng(len(name)).normal(0, 0.01, len(data[name]))
    return data | {"run": np.repeat(np.arange(size["runs"]), size["rows"])}


def filter_rows(model: odefit.Model, data: dict[str, Any]) -> None:
    live, measured = model.filter(), np.column_stack([data[n] for n in data if n[0] == "x"])
    for row, cells in enumerate(measured):
        live.step(0.25 * row, cells, data["u"][row : row + 1])


def features(size: dict[str, int], folder: Path) -> Iterator[tuple[str, Work]]:
    data, fits = simulated(size), list[odefit.Model]()
    hidden = ", ".join(f"x{i}" for i in range(1, size["states"] - 1))
    text = equations(size, fitted=True) + (f"\nhidden {hidden}" if hidden else "")
    yield "simulate", partial(simulated, size)
    yield "fit", lambda: fits.append(odefit.fit(data, equations_text=text, **ALONE))
    model = fits[0]
    yield "forecast", partial(model.forecast, data, 10, **ALONE)
    yield "--states", partial(model.forecast, data, 10, states=True, **ALONE)
    yield "--ahead 5", partial(model.score, data, ahead=5, **ALONE)
    yield "--likelihood", partial(model.score, data, likelihood=True, **ALONE)
    yield "live filter", partial(filter_rows, model, data)
    yield "analyze", partial(model.analyze, **ALONE)
    yield "report", partial(model.report, folder / "report.html")
    yield "export", partial(model.export, folder / "model.c")
    yield "save", partial(model.save, folder / "model.json")
    yield "load", partial(odefit.load, folder / "model.json")


def costs(size: dict[str, int], folder: Path) -> dict[str, float]:
    seconds = {}
    for name, work in features(size, folder):
        start = time.process_time()
        work()
        seconds[name] = time.process_time() - start
    return seconds


def sweep(folder: Path) -> None:
    base = costs(BASE, folder)
    larger = [costs(BASE | {part: 10 * count}, folder) for part, count in BASE.items()]
    print(f"\n{'Times as long, for ten times the':34}{'ms':>8}", *(f"{part:>8}" for part in BASE))
    for name, seconds in base.items():
        print(f"{name:34}{1e3 * seconds:8.1f}", *(f"{own[name] / seconds:8.1f}" for own in larger))
