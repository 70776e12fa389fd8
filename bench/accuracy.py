"""Measures default fits on unseen starts: the papers' systems, and a suite beside PySINDy."""

import argparse
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, mean

import numpy as np
from harness import (
    EXAMPLES,
    LORENZ_STARTS,
    Runs,
    forecast,
    median_nrmse,
    pooled_nrmse,
    shown,
    simulate,
    timed_fit,
)
from systems import HELD_BACK, TUNED_ON, System

NOISE, WARMUP = 0.02, 10
TRAINING_RUNS, TEST_RUNS, INTERVALS = 8, 12, 200

# For each: the step, the span, the horizon, the training starts and the test start.
Start = Sequence[float]
# fmt: off
FIRST_PAPER: dict[str, tuple[float, float, float, Sequence[Start], Start]] = {
    "lotka-volterra": (0.05, 200, 25, [(x, 1) for x in (2, 10, 12, 15, 20, 22, 25)], (5, 1)),
    "duffing": (0.05, 200, 70, [(x, y) for y in (1, -1) for x in (1, 0, -1)], (1, 0.5)),
    "van-der-pol": (0.005, 20, 2.5,
                    [(0, 6), (0, -2), (-1, 2), (1, -4), (0, 0.1), (1, 3), (-2, 5)], (2, -5)),
    "lorenz": (0.005, 25, 2.5, LORENZ_STARTS, (1, 1, -5)),
    "henon-heiles": (0.05, 100, 15,
                     [(0.1, 0.5), (0.3, 0.4), (-0.35, 0.4), (0.3, -0.1)], (-0.325, 0.4)),
}
# fmt: on
CORNERS: dict[str, tuple[Start, Start]] = {
    "cyclic": ([1, 1, 1], [5, 5, 5]),
    "chain": ([1, 0.5, 1], [6, 2.5, 16]),
}


@dataclass(frozen=True)
class Fit:
    model: Path
    seconds: float

    def summary(self) -> str:
        facts = shown(self.model)
        chosen = next(row["name"] for row in facts["candidates"] if row["chosen"])
        size = next(row["size"] for row in facts["candidates"] if row["chosen"])
        return f"{self.seconds:5.1f} s  {chosen} ({size})"


def fit(data: Path, seed: int) -> Fit:
    model = data.with_suffix(".json")
    return Fit(model, timed_fit(data, "--seed", seed, "-o", model))


def first_paper(folder: Path, options: argparse.Namespace) -> None:
    print(f"\n{'The first paper':28}{'RFMSE':>10}")
    for name, (step, span, horizon, starts, unseen) in FIRST_PAPER.items():
        equations, names = EXAMPLES / f"{name}.ode", "xyz"[: len(unseen)]
        train = simulate(equations, names, starts, span, step)
        test = simulate(equations, names, [unseen], horizon, step)
        done = fit(train.save(folder / f"{name}.csv"), options.seed)
        error = np.mean((forecast(done.model, test, 1)[0] - test.values) ** 2)
        print(f"{name:28}{error:10.1e}  {done.summary()}", flush=True)


def second_paper(folder: Path, options: argparse.Namespace) -> None:
    print(f"\n{'The third species withheld':28}{'NRMSE':>10}")
    for name, noise in [("cyclic", 0), ("cyclic", NOISE), ("chain", 0)]:
        rng = np.random.default_rng(options.seed)
        train, test = (
            simulate(
                EXAMPLES / f"{name}.ode", "xyz", rng.uniform(*CORNERS[name], (runs, 3)), span, 0.1
            ).columns(2)
            for runs, span in [(160, 5), (20, 25)]
        )
        deviation = noise * train.deviation()
        data = train.with_noise(deviation, rng).save(folder / f"{name}-{noise}.csv")
        done = fit(data, options.seed)
        predicted = forecast(done.model, test.with_noise(deviation, rng), WARMUP)[0]
        error = median_nrmse(predicted, test.values, WARMUP)
        print(f"{f'{name}, {noise:.0%} noise':28}{error:10.1e}  {done.summary()}", flush=True)


@dataclass(frozen=True)
class Row:
    ours: float
    peer: float
    coverage: float


def suite_runs(system: System, noise: float, folder: Path, seed: int) -> tuple[Runs, Runs, Runs]:
    """The noisy training runs, and the test runs without and with noise."""
    rng = np.random.default_rng(seed)
    equations = folder / f"{system.name}.ode"
    equations.write_text(system.equations())
    names, step = "xyz"[: len(system.rates)], system.span / INTERVALS
    train, test = (
        simulate(
            equations, names, rng.uniform(system.low, system.high, (runs, len(names))), span, step
        )
        for runs, span in [(TRAINING_RUNS, system.span), (TEST_RUNS, system.horizon)]
    )
    deviation = noise * train.deviation()
    return train.with_noise(deviation, rng), test, test.with_noise(deviation, rng)


def run_system(system: System, noise: float, folder: Path, options: argparse.Namespace) -> Row:
    """Errors are from the true start, as PySINDy estimates none. Coverage is from noisy rows."""
    train, test, measured = suite_runs(system, noise, folder, options.seed)
    done = fit(train.save(folder / f"{system.name}-{noise}.csv"), options.seed)
    _, low, high = forecast(done.model, measured, WARMUP)
    peer = float("nan")
    if not options.no_peer:
        from sindy import best_error

        peer = best_error(train, test)
    row = Row(
        pooled_nrmse(forecast(done.model, test, 1)[0], test),
        peer,
        float(((low <= measured.values) & (measured.values <= high))[:, WARMUP:].mean()),
    )
    print(
        f"{system.name:28}{row.ours:10.1e}{row.peer:10.1e}{row.coverage:10.1%}  {done.summary()}",
        flush=True,
    )
    return row


def suite(folder: Path, options: argparse.Namespace) -> None:
    for noise in options.noise:
        for title, systems in [("Tuned on", TUNED_ON), ("Held back", HELD_BACK)]:
            systems = [system for system in systems if options.system in system.name]
            if not systems:
                continue
            print(
                f"\n{f'{title}, {noise:.0%} noise':28}{'odefit':>10}{'PySINDy':>10}{'covered':>10}"
            )
            rows = [run_system(system, noise, folder, options) for system in systems]
            ours, peer = geometric_mean(r.ours for r in rows), geometric_mean(r.peer for r in rows)
            print(f"{'All':28}{ours:10.1e}{peer:10.1e}{mean(r.coverage for r in rows):10.1%}")


PARTS: dict[str, Callable[[Path, argparse.Namespace], None]] = {
    "first-paper": first_paper,
    "second-paper": second_paper,
    "suite": suite,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=PARTS, nargs="+", default=list(PARTS))
    parser.add_argument("--seed", type=int, default=0, help="of the starts, the noise and the fits")
    parser.add_argument(
        "--system", default="", help="only the suite's systems with this in the name"
    )
    parser.add_argument("--noise", type=float, nargs="+", default=[0, NOISE])
    parser.add_argument("--no-peer", action="store_true", help="skip PySINDy")
    parser.add_argument("--keep", type=Path, help="a directory to leave the data and models in")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for part in options.part:
            PARTS[part](options.keep or Path(scratch), options)


if __name__ == "__main__":
    main()
