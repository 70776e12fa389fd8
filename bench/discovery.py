"""Measures term discovery: on one run of each textbook system, and with more and more physics."""

import argparse
import resource
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
import systems
import textbook
from accuracy import NOISE, suite_runs
from harness import Runs, forecast, odefit, pooled_nrmse, shown, simulate

ROWS, PROPORTIONAL_NOISE, GOOD_R2 = 150, 0.05, 0.9


@dataclass(frozen=True)
class Fit:
    model: Path
    seconds: float  # of processor time

    def summary(self) -> str:
        chosen = next(row for row in shown(self.model)["candidates"] if row["chosen"])
        return f"{self.seconds:5.1f} s  {chosen['name']} ({chosen['size']})"


def fit(data: Path, model: Path, *flags: object) -> Fit:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    odefit("fit", data, "-o", model, "--threads", 1, *flags)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Fit(model, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def r_squared(model: Path, truth: Runs) -> float:
    """Of a free run from the true start, with the columns weighted by their variances."""
    misses = ((forecast(model, truth, 1)[0] - truth.values) ** 2).mean(axis=(0, 1))
    return float(np.nan_to_num(1 - misses.sum() / (truth.deviation() ** 2).sum(), nan=-np.inf))


def one_run(
    exercise: textbook.Exercise, noise: float, folder: Path, seed: int
) -> tuple[float, float]:
    equations = folder / f"{exercise.name}.ode"
    equations.write_text(exercise.equations())
    names, step = "xyzw"[: len(exercise.rates)], exercise.span / (ROWS - 1)
    train, test = (
        simulate(equations, names, [start], exercise.span, step)
        for start in (exercise.start, exercise.unseen)
    )
    rng = np.random.default_rng([seed, *exercise.name.encode()])
    data = train.with_noise(noise * abs(train.values), rng).save(
        folder / f"{exercise.name}-{noise}.csv"
    )
    done = fit(data, data.with_suffix(".json"), "--seed", seed)
    score = r_squared(done.model, test)
    print(f"{exercise.name:28}{score:10.4g}  {done.summary()}", flush=True)
    return score, done.seconds


def textbook_part(folder: Path, options: argparse.Namespace) -> None:
    half = textbook.TUNED_ON if options.half == "tuned" else textbook.HELD_BACK
    exercises = [exercise for exercise in half if options.system in exercise.name]
    for noise in options.noise or [0, PROPORTIONAL_NOISE]:
        print(f"\n{f'One run, {noise:.0%} noise':28}{'R²':>10}")
        rows = [one_run(exercise, noise, folder, options.seed) for exercise in exercises]
        good = sum(score > GOOD_R2 for score, _ in rows)
        seconds = median(seconds for _, seconds in rows)
        print(f"{good} of {len(rows)} pass {GOOD_R2}; the median fit takes {seconds:.2f} CPU s")


def with_physics(
    system: systems.System, noise: float, folder: Path, options: argparse.Namespace
) -> list[float]:
    train, test, _ = suite_runs(system, noise, folder, options.seed)
    data = train.save(folder / f"{system.name}-{noise}.csv")
    errors = []
    for level, text in enumerate(["", *systems.PHYSICS[system.name]]):
        flags = ["--equations-text", text] if text else []
        done = fit(data, data.with_suffix(f".{level}.json"), "--seed", options.seed, *flags)
        errors.append(pooled_nrmse(forecast(done.model, test, 1)[0], test))
    print(f"{system.name:28}" + "".join(f"{error:10.1e}" for error in errors), flush=True)
    return errors


def physics_part(folder: Path, options: argparse.Namespace) -> None:
    chosen = [s for s in systems.TUNED_ON + systems.HELD_BACK if options.system in s.name]
    for noise in options.noise or [NOISE]:
        print(f"\n{f'Physics, {noise:.0%} noise':28}{'none':>10}{'a part':>10}{'more':>10}")
        errors = np.array([with_physics(system, noise, folder, options) for system in chosen])
        ratios = errors / errors[:, :1]
        for title, row in [
            ("Geometric mean", [geometric_mean(column) for column in errors.T]),
            ("Over that with none", [geometric_mean(column) for column in ratios.T]),
            ("The worst such ratio", ratios.max(axis=0)),
        ]:
            print(f"{title:28}" + "".join(f"{value:10.2g}" for value in row))


PARTS: dict[str, Callable[[Path, argparse.Namespace], None]] = {
    "textbook": textbook_part,
    "physics": physics_part,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=PARTS, nargs="+", default=list(PARTS))
    parser.add_argument("--half", choices=["tuned", "held-back"], default="tuned")
    parser.add_argument("--seed", type=int, default=0, help="of the noise and the fits")
    parser.add_argument("--system", default="", help="only the systems with this in the name")
    parser.add_argument("--noise", type=float, nargs="+")
    parser.add_argument("--keep", type=Path, help="a directory to leave the data and models in")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for part in options.part:
            PARTS[part](options.keep or Path(scratch), options)


if __name__ == "__main__":
    main()
