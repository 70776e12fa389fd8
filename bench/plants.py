"""Ten simulated plants beside ARX. Each is logged once to fit, and once more to score."""

import argparse
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, mean

import numpy as np
from harness import Array, cpu_fit, shown
from measured import scores
from sysid import Record, arx

WARMUP, SUBSTEPS = 40, 10


@dataclass(frozen=True)
class Plant:
    name: str
    states: int
    rates: Callable[[Array, Array], list[float]]  # of the states, given the inputs
    sensor: Callable[[Array], list[float]] = lambda x: [x[0]]
    inputs: int = 1
    hold: int = 20  # the mean rows between changes of an input or a set point
    noise: float = 0.01
    lag: int = 0  # rows
    load: float = 0  # the standard deviation of a drift on the first input, in training
    gains: tuple[float, float] | None = None  # of a PI controller, in training


PLANTS = [
    Plant("dead time, two lags", 2, lambda x, u: [(x[1] - x[0]) / 7, (u[0] - x[1]) / 18], lag=17),
    Plant(
        "inverse response",
        2,
        lambda x, u: [(u[0] - x[0]) / 25, (u[0] - x[1]) / 4],
        lambda x: [2 * x[0] - x[1]],
        hold=30,
    ),
    Plant(
        "resonance, saturating drive",
        2,
        lambda x, u: [x[1], 0.09 * (np.clip(u[0], -0.6, 0.4) - x[0]) - 0.09 * x[1]],
        hold=8,
    ),
    Plant(
        "rate-limited valve",
        2,
        lambda x, u: [(x[1] - x[0]) / 10, np.clip(u[0] - x[1], -0.06, 0.06)],
        hold=25,
    ),
    Plant(
        "pH sensor",
        2,
        lambda x, u: [(x[1] - x[0]) / 5, (u[0] - x[1]) / 12],
        lambda x: [np.arcsinh(8 * x[0]) / 3],
    ),
    Plant(
        "two coupled tanks",
        2,
        lambda x, u: [
            (u[0] + 1.2 - np.sqrt(max(x[0] + 1.5, 0)) + 0.3 * (x[1] - x[0])) / 12,
            (u[1] + 1.2 - np.sqrt(max(x[1] + 1.5, 0)) + 0.3 * (x[0] - x[1])) / 20,
        ],
        lambda x: [x[0], x[1]],
        inputs=2,
        hold=40,
    ),
    Plant(
        "drifting load", 2, lambda x, u: [(x[1] - x[0]) / 4, (1.5 * u[0] - x[1]) / 15], load=0.12
    ),
    Plant(
        "feedback, drift",
        2,
        lambda x, u: [(x[1] - x[0]) / 3, (u[0] - x[1]) / 14],
        hold=70,
        load=0.2,
        gains=(1.5, 0.1),
    ),
    Plant(
        "feedback, dead time, drift",
        1,
        lambda x, u: [(1.4 * u[0] - x[0]) / 16],
        hold=80,
        lag=8,
        load=0.12,
        gains=(0.6, 0.035),
    ),
    Plant(
        "feedback, dead zone",
        1,
        lambda x, u: [(2 * (u[0] - np.clip(u[0], -0.15, 0.15)) - x[0]) / 12],
        hold=50,
        load=0.04,
        gains=(1, 0.08),
    ),
]


def log(plant: Plant, rows: int, training: bool, rng: np.random.Generator) -> Record:
    """The test is in open loop and undisturbed, so that only the plant's own model scores well."""
    x, target, load, integral = np.zeros(plant.states), np.zeros(plant.inputs), 0.0, 0.0
    us, ys = [], []
    for row in range(rows):
        y = rng.normal(plant.sensor(x), plant.noise)
        target = np.where(
            rng.random(plant.inputs) < 1 / plant.hold, rng.uniform(-1, 1, plant.inputs), target
        )
        u = target.copy()
        if training and plant.gains:
            integral += plant.gains[1] * (target[0] - y[0])
            u[0] = plant.gains[0] * (target[0] - y[0]) + integral
        us.append(u)
        ys.append(y)
        load = 0.99 * load + training * plant.load * np.sqrt(1 - 0.99**2) * rng.normal()
        acting = us[max(row - plant.lag, 0)] + load * np.eye(plant.inputs)[0]
        for _ in range(SUBSTEPS):
            x = (
                x
                + np.array(
                    plant.rates(x + np.array(plant.rates(x, acting)) / (2 * SUBSTEPS), acting)
                )
                / SUBSTEPS
            )
    return Record(1, np.array(us), np.array(ys))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    rng, ratios = np.random.default_rng(parser.parse_args().seed), []
    print(f"{'Free-run NRMSE':30}{'odefit':>8}{'ARX':>8}{'noise':>8}{'CPU s':>7}")
    with tempfile.TemporaryDirectory() as scratch:
        train_file, test_file, model = (
            Path(scratch) / name for name in ("train.csv", "test.csv", "model.json")
        )
        for plant in PLANTS:
            train, test = log(plant, 1200, True, rng), log(plant, 800, False, rng)
            test.save(test_file)
            seconds = cpu_fit(train_file, "--input", train.save(train_file), "-o", model)
            ours = mean(row["nrmse"] for row in scores(model, test_file, "--warmup", WARMUP))
            theirs = test.nrmse(arx(train, test, WARMUP), WARMUP)
            chosen = next(row["name"] for row in shown(model)["candidates"] if row["chosen"])
            floor = np.mean(plant.noise / test.y[WARMUP:].std(axis=0))
            print(
                f"{plant.name:30}{ours:8.3f}{theirs:8.3f}{floor:8.3f}{seconds:7.1f}  {chosen}",
                flush=True,
            )
            ratios.append(ours / theirs)
    print(f"Our error is {geometric_mean(ratios):.2f} of ARX's, as a geometric mean.")


if __name__ == "__main__":
    main()
