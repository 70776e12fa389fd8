"""Measures the Kalman filter: predictions a few rows ahead, and chaos under heavy noise."""

import argparse
import io
import json
import tempfile
from pathlib import Path

import numpy as np
from harness import EXAMPLES, Array, Runs, odefit, shown, simulate

# Each data set's inputs.
INPUTS = {
    "cascaded_tanks": "u",
    "silverbox": "u",
    "emps": "u",
    "wiener_hammerstein": "u",
    "ced": "u",
    "tclab": "q1,q2",
    "house": "T_ext,P_hea,I_sol",
    "heat_exchanger": "flow",
    "winding": "u1,u2,u3,u4,u5",
    "battery": "current",
    "blasius_chemostat": "medium",
    "theophylline": "dose,weight",
    "multiarm_single_pendulum": "",
    "lipson_pendulum": "",
    "laser": "",
    "lynx_hare": "",
}
HORIZONS = (1, 10, 100)

LORENZ = "param sigma, rho, beta; x' = sigma*(y - x); y' = x*(rho - z) - y; z' = x*y - beta*z"
TRUTH = {"sigma": 10, "rho": 28, "beta": 8 / 3}
STEP, ROWS, NOISE = 0.05, 2000, 2.0
SUBSTEPS = 20


def ahead_scores(model: Path, test: Path, ahead: int) -> str:
    """The worst column's error over the last value's, and the coverage of all cells."""
    try:
        rows = json.loads(odefit("score", model, test, "--json", "--ahead", ahead))
    except RuntimeError as refusal:
        if "nothing to score" not in str(refusal):
            raise
        return f"{'-':>22}"
    keys = ("cells", "coverage", "rmse", "last_value_rmse")
    cells, covered, errors, repeats = np.array(
        [[row[key] for key in keys] for row in rows], float
    ).T
    columns = np.array([row["column"] for row in rows])
    weights = cells * (columns == np.unique(columns)[:, None])
    ratio = np.sqrt(np.max((weights @ errors**2) / (weights @ repeats**2)))
    return f"{ratio:8.3f}{cells @ covered / cells.sum():7.1%}{cells.sum():7.0f}"


def measured(folder: Path, options: argparse.Namespace) -> None:
    print(f"{'':26}" + "".join(f"{f'{k} ahead':>8}{'band':>7}{'cells':>7}" for k in HORIZONS))
    for name in (name for name in INPUTS if options.only in name):
        model, data = folder / f"{name}.json", options.data / name
        flags = ["--input", INPUTS[name]] if INPUTS[name] else []
        if not model.exists():
            odefit("fit", data / "train.csv", *flags, "--effort", options.effort, "-o", model)
        scores = (ahead_scores(model, data / "test.csv", ahead) for ahead in HORIZONS)
        print(f"{name:26}{''.join(scores)}", flush=True)


def lorenz_rates(wide: Array) -> Array:
    """Of (rows, 3, 7): each state, and its slopes by the start and by the constants."""
    (x, y, z), (sigma, rho, beta) = wide[:, :, 0].T, TRUTH.values()
    one, zero = np.ones_like(x), np.zeros_like(x)
    jacobian = np.array(
        [[-sigma * one, sigma * one, zero], [rho - z, -one, -x], [y, x, -beta * one]]
    )
    rates: Array = np.einsum("ikr,rkd->rid", jacobian, wide)
    rates[:, :, 0] = np.column_stack([sigma * (y - x), x * (rho - z) - y, x * y - beta * z])
    rates[:, [0, 1, 2], [4, 5, 6]] += np.column_stack([y - x, x, -z])
    return rates


def cramer_rao(path: Array, seen: int) -> Array:
    """The least standard errors of the constants: a filter's, linearised about the true path."""
    wide = np.concatenate([path[:, :, None], np.tile(np.eye(3, 6), (len(path), 1, 1))], axis=2)
    for _ in range(SUBSTEPS):
        middle = wide + STEP / SUBSTEPS / 2 * lorenz_rates(wide)
        wide += STEP / SUBSTEPS * lorenz_rates(middle)
    covariance, sensor = 1e4 * np.eye(6), np.eye(seen, 6)
    for slopes in wide[:, :, 1:]:
        gain = covariance[:, :seen] @ np.linalg.inv(
            covariance[:seen, :seen] + NOISE**2 * np.eye(seen)
        )
        kept, move = np.eye(6) - gain @ sensor, np.vstack([slopes, np.eye(3, 6, 3)])
        covariance = move @ (kept @ covariance @ kept.T + NOISE**2 * gain @ gain.T) @ move.T
    return np.sqrt(np.diag(covariance)[3:])


def chaos(folder: Path, options: argparse.Namespace) -> None:
    print("\nLorenz: each constant's error (standard error, bound) in %, and the smoothed path's")
    truth, model = np.array(list(TRUTH.values())), folder / "lorenz.json"
    for seen, hidden in ((3, ""), (1, "hidden y, z; ")):
        for seed in range(options.seeds):
            rng = np.random.default_rng(seed)
            start = rng.normal([0, 0, 25], 5).tolist()
            run = simulate(EXAMPLES / "lorenz.ode", "xyz", [start], STEP * (ROWS + 200), STEP)
            path = Runs(run.names, run.times[-ROWS:], run.values[:, -ROWS:])
            data = path.columns(seen).with_noise(np.array(NOISE), rng).save(folder / "lorenz.csv")
            odefit("fit", data, "--equations-text", hidden + LORENZ, "-o", model)
            params = shown(model)["params"]
            ends = ("value", "low", "high")
            value, low, high = np.array([[params[k][end] for k in TRUTH] for end in ends], float)
            figures = [
                value - truth,
                (high - low) / 3.92,
                cramer_rao(path.values[0], seen),
            ]
            text = io.StringIO(odefit("forecast", model, data, "--states"))
            smoothed = np.genfromtxt(text, delimiter=",", names=True)
            misses = np.column_stack([smoothed[name] for name in "xyz"]) - path.values[0]
            print(
                f"{'xyz'[:seen]:4}",
                *(
                    "{:+6.2f} ({:.2f}, {:.2f})".format(*row)
                    for row in (100 * np.array(figures) / truth).T
                ),
                np.sqrt(np.mean(misses**2, axis=0)).round(2),
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, help="holds a folder with train.csv and test.csv for each"
    )
    parser.add_argument(
        "--models", type=Path, help="keeps the fits, and reuses those that are there"
    )
    parser.add_argument("--only", default="", help="only the data sets with this in the name")
    parser.add_argument("--effort", default="normal")
    parser.add_argument("--seeds", type=int, default=6, help="of Lorenz's records")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.data:
            measured(options.models or Path(scratch), options)
        if options.seeds:
            chaos(Path(scratch), options)


if __name__ == "__main__":
    main()
