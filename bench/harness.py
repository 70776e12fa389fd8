"""Runs the built command, and makes the data that the benchmarks need."""

import io
import json
import os
import resource
import subprocess
import time
import timeit
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
ODEFIT = Path(os.environ.get("ODEFIT", ROOT / "build" / "odefit"))
EXAMPLES = ROOT / "examples"

Array = np.typing.NDArray[np.float64]


def odefit(*arguments: object) -> str:
    """The command's output. A forecast that diverges is a result, and no error."""
    done = subprocess.run([ODEFIT, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode > 1 or (done.returncode and not done.stdout):
        raise RuntimeError(done.stderr)
    return done.stdout


def timed_fit(*arguments: object) -> float:
    start = time.perf_counter()
    odefit("fit", *arguments)
    return time.perf_counter() - start


def cpu_fit(*arguments: object) -> float:
    """The processor seconds of a fit on one thread."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    odefit("fit", *arguments, "--threads", 1)
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before


def fastest(work: Callable[[], object], repeats: int = 3) -> float:
    """In seconds."""
    return min(timeit.repeat(work, number=1, repeat=repeats))


def cheapest(work: Callable[[], object], repeats: int = 3) -> float:
    """In seconds of this process's processor time, which other processes hardly change."""
    return min(timeit.repeat(work, timer=time.process_time, number=1, repeat=repeats))


def shown(model: Path) -> Any:
    return json.loads(odefit("show", model, "--json"))


@dataclass(frozen=True)
class Runs:
    """Runs on one grid of times: `values` is (runs, rows, columns)."""

    names: list[str]
    times: Array
    values: Array

    def columns(self, count: int) -> "Runs":
        return Runs(self.names[:count], self.times, self.values[:, :, :count])

    def with_noise(self, deviation: Array, rng: np.random.Generator) -> "Runs":
        return Runs(self.names, self.times, rng.normal(self.values, deviation))

    def deviation(self) -> Array:
        return np.asarray(self.values.std(axis=(0, 1)))

    def save(self, path: Path) -> Path:
        rows = [
            np.column_stack([np.full(len(self.times), index), self.times, run])
            for index, run in enumerate(self.values)
        ]
        header = ",".join(["run", "t", *self.names])
        np.savetxt(path, np.vstack(rows), "%.17g", ",", header=header, comments="")
        return path


def simulate(
    equations: Path, names: str, starts: Iterable[Sequence[float]], until: float, step: float
) -> Runs:
    """`names` has a letter for each state that the starts give."""
    tables, header = [], ""
    for start in starts:
        given = ",".join(f"{name}={value}" for name, value in zip(names, start, strict=True))
        text = odefit("simulate", equations, "--from", given, "--until", until, "--step", step)
        header = text.partition("\n")[0]
        tables.append(np.loadtxt(io.StringIO(text), delimiter=",", skiprows=1))
    return Runs(header.split(",")[1:], tables[0][:, 0], np.stack(tables)[:, :, 1:])


def forecast(model: Path, seen: Runs, warmup: int) -> tuple[Array, Array, Array]:
    """The mean and the band's two edges, each shaped as `seen.values`; NaN after a divergence."""
    data = seen.save(model.with_suffix(".seen.csv"))
    text = odefit("forecast", model, data, "--warmup", warmup)
    cells = np.genfromtxt(io.StringIO(text), delimiter=",", skip_header=1)[:, 2:]
    mean, low, high = np.moveaxis(cells.reshape(*seen.values.shape, 3), -1, 0)
    return mean, low, high


def median_nrmse(predicted: Array, truth: Array, warmup: int) -> float:
    """The median over runs of the RMSE over the run's standard deviation, after the warm-up."""
    errors = (predicted - truth)[:, warmup:] / truth[:, warmup:].std(axis=1, keepdims=True)
    squares = np.nan_to_num(errors**2, nan=np.inf, posinf=np.inf)
    return float(np.median(np.sqrt(squares.mean(axis=(1, 2)))))


LORENZ_STARTS = [(1, 1, 1), (5, 1, 1), (1, 5, 1), (1, 1, 5), (-5, 1, 1), (1, -5, 1)]


def pooled_nrmse(predicted: Array, truth: Runs) -> float:
    """The median over runs of the RMSE over the standard deviation of all the runs together."""
    squares = np.nan_to_num(((predicted - truth.values) / truth.deviation()) ** 2, nan=np.inf)
    return float(np.median(np.sqrt(squares.mean(axis=(1, 2)))))
