"""Measures fits on public measured data, beside the published results."""

import argparse
import contextlib
import io
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median
from typing import Any

from harness import EXAMPLES, Array, cpu_fit, odefit, shown, timed_fit
from sysid import Record, arx, jax_sysid


@dataclass(frozen=True)
class Benchmark:
    folder: str
    warmup: int
    unit: str
    per_unit: float
    physics: str | None
    # For each test run, the published linear, neural state-space and best errors.
    published: dict[str, tuple[float, float, float]]
    thorough_too: bool = False


# From Champneys and others, 2024 (arXiv 2405.10779), and nonlinearbenchmark.org.
BENCHMARKS = [
    Benchmark("cascaded_tanks", 50, "V", 1, "cascaded-tanks", {"": (0.588, 0.306, 0.221)}, True),
    Benchmark(
        "silverbox",
        50,
        "mV",
        1000,
        "silverbox",
        {"multisine": (6.96, 0.36, 0.23), "arrow_full": (14.4, 1.4, 0.334)},
    ),
    Benchmark("emps", 20, "mm", 1000, "emps", {"": (5.53, 4.61, 2.64)}, True),
    Benchmark(
        "ced", 10, "", 1, None, {"low": (0.224, 0.115, 0.096), "high": (0.384, 0.074, 0.074)}
    ),
]

# For each, the warm-up and the options that say which columns are inputs.
DATA_SETS: dict[str, tuple[int, list[str]]] = {
    **{benchmark.folder: (benchmark.warmup, ["--input", "u"]) for benchmark in BENCHMARKS},
    "multiarm_single_pendulum": (1, []),
    "lipson_pendulum": (10, []),
    "lynx_hare": (1, []),
    "blasius_chemostat": (10, ["--input", "medium"]),
    "theophylline": (1, []),
}


def scores(model: Path, test: Path, *options: object) -> list[Any]:
    """A forecast that diverged has no finite error."""
    rows: list[Any] = json.loads(odefit("score", model, test, "--json", *options))
    for row in rows:
        row["rmse"] = float("inf") if row["rmse"] is None else row["rmse"]
        row["nrmse"] = float("inf") if row["nrmse"] is None else row["nrmse"]
    return rows


def coverage(rows: list[Any]) -> float:
    return float(sum(r["coverage"] * r["cells"] for r in rows) / sum(r["cells"] for r in rows))


def run_benchmark(
    benchmark: Benchmark, fit: str, flags: list[object], model: Path, options: argparse.Namespace
) -> list[Any]:
    folder = options.data / benchmark.folder
    seconds, rows = [], []
    for seed in range(options.seeds):
        seconds.append(
            timed_fit(folder / "train.csv", "--input", "u", *flags, "--seed", seed, "-o", model)
        )
        rows += scores(model, folder / "test.csv", "--warmup", benchmark.warmup)
    rows = [row for row in rows if row["run"] in benchmark.published]
    for run, published in benchmark.published.items():
        own = [row for row in rows if row["run"] == run]
        errors = [row["rmse"] * benchmark.per_unit for row in own]
        name = f"{benchmark.folder} {run} {benchmark.unit}".replace("  ", " ")
        print(
            f"{name:26}{fit:10}{median(errors):8.3g}"
            f"{f'{min(errors):.3g} to {max(errors):.3g}':>18}{median(seconds):8.1f}"
            f"{coverage(own):9.1%}" + "".join(f"{figure:8.3g}" for figure in published),
            flush=True,
        )
    return rows


def benchmarks(model: Path, options: argparse.Namespace) -> None:
    print(
        f"{'Test RMSE':36}{'median':>8}{'over the seeds':>18}{'seconds':>8}{'covered':>9}"
        f"{'linear':>8}{'neural':>8}{'best':>8}"
    )
    pooled = []
    for benchmark in (b for b in BENCHMARKS if options.only in b.folder):
        pooled += run_benchmark(benchmark, "black box", [], model, options)
        if benchmark.thorough_too:
            run_benchmark(benchmark, "thorough", ["--effort", "thorough"], model, options)
        if benchmark.physics:
            equations = EXAMPLES / f"{benchmark.physics}.ode"
            run_benchmark(benchmark, "physics", ["--equations", equations], model, options)
    if pooled:
        print(f"The black boxes' 95% bands cover {coverage(pooled):.1%} of all test samples.")


def mean_nrmse(model: Path, test: Path, warmup: int) -> float:
    return mean(float(row["nrmse"]) for row in scores(model, test, "--warmup", warmup))


def beside_linear(model: Path, options: argparse.Namespace) -> None:
    print(f"\n{'Test NRMSE, seed 0':26}{'default':>9}{'linear':>9}{'covered':>9}{'seconds':>8}")
    for name, (warmup, flags) in DATA_SETS.items():
        if options.only not in name:
            continue
        train, test = options.data / name / "train.csv", options.data / name / "test.csv"
        odefit("fit", train, *flags, "--form", "linear", "-o", model)
        linear = mean_nrmse(model, test, warmup)
        seconds = timed_fit(train, *flags, "-o", model)
        chosen = next(row["name"] for row in shown(model)["candidates"] if row["chosen"])
        print(
            f"{name:26}{mean_nrmse(model, test, warmup):9.3g}{linear:9.3g}"
            f"{coverage(scores(model, test, '--warmup', warmup)):9.1%}{seconds:8.1f}  {chosen}",
            flush=True,
        )


@dataclass(frozen=True)
class Plant:
    folder: str
    inputs: str
    warmup: int
    states: int  # for jax-sysid
    per_unit: float = 0  # if not 0, the error is an RMSE times this, and no NRMSE


PLANTS = [
    Plant("tclab", "q1,q2", 10, 4),
    Plant("house", "T_ext,P_hea,I_sol", 24, 3),
    Plant("winding", "u1,u2,u3,u4,u5", 30, 4),
    Plant("heat_exchanger", "flow", 30, 4),
    Plant("cascaded_tanks", "u", 50, 3, 1),
    Plant("emps", "u", 20, 3, 1000),
    Plant("wiener_hammerstein", "u", 50, 6, 1000),
]
PEERS_ROWS = 20000


def race(plant: Plant, model: Path, options: argparse.Namespace) -> None:
    paths = [options.data / plant.folder / f"{part}.csv" for part in ("train", "test")]
    train, test = (Record.read(path, plant.inputs.split(",")) for path in paths)
    train = Record(train.step, train.u[:PEERS_ROWS], train.y[:PEERS_ROWS])

    def error(run: Array) -> float:
        rmse = float(test.rmse(run, plant.warmup).mean())
        return plant.per_unit * rmse if plant.per_unit else test.nrmse(run, plant.warmup)

    errors, seconds = [], []
    for seed in range(options.seeds):
        seconds.append(cpu_fit(paths[0], "--input", plant.inputs, "--seed", seed, "-o", model))
        rows = scores(model, paths[1], "--warmup", plant.warmup)
        errors.append(
            mean(plant.per_unit * r["rmse"] if plant.per_unit else r["nrmse"] for r in rows)
        )
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        theirs = [
            jax_sysid(train, test, plant.warmup, plant.states, seed)
            for seed in range(options.peer_seeds)
        ]
    peer = (
        f"{median(error(run) for run, _ in theirs):10.3g}{median(s for _, s in theirs):8.1f}"
        if theirs
        else ""
    )
    print(
        f"{plant.folder:20}{median(errors):8.3g}{f'{min(errors):.3g} to {max(errors):.3g}':>18}"
        f"{median(seconds):8.1f}{error(arx(train, test, plant.warmup)):8.3g}{peer}",
        flush=True,
    )


def beside_peers(model: Path, options: argparse.Namespace) -> None:
    print(
        f"\n{'Free-run error':20}{'median':>8}{'over the seeds':>18}{'CPU s':>8}"
        f"{'ARX':>8}{'jax-sysid':>10}{'CPU s':>8}"
    )
    for plant in (p for p in PLANTS if options.only in p.folder):
        race(plant, model, options)


def laser(model: Path, options: argparse.Namespace) -> None:
    errors = []
    for seed in range(options.seeds * (options.only in "laser")):
        odefit("fit", options.data / "laser" / "train.csv", "--seed", seed, "-o", model)
        rows = scores(model, options.data / "laser" / "test.csv", "--warmup", 100)
        errors.append(median(row["nrmse"] ** 2 for row in rows if row["run"] != "all"))
    if errors:
        print(f"\nLaser NMSE: {median(errors):.3g} ({min(errors):.3g} to {max(errors):.3g})")


PARTS = {"published": benchmarks, "linear": beside_linear, "peers": beside_peers, "laser": laser}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, help="holds a folder with train.csv and test.csv for each"
    )
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--peer-seeds", type=int, default=3, help="for jax-sysid")
    parser.add_argument("--only", default="", help="only the data sets with this in the name")
    parser.add_argument("--part", choices=PARTS, nargs="+", default=list(PARTS))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for part in options.part:
            PARTS[part](Path(scratch) / "model.json", options)


if __name__ == "__main__":
    main()
