"""Measures fits on public measured data, beside the published results."""

import argparse
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median
from typing import Any

from harness import EXAMPLES, odefit, shown, timed_fit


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


PARTS = {"published": benchmarks, "linear": beside_linear}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, help="holds a folder with train.csv and test.csv for each"
    )
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--only", default="", help="only the data sets with this in the name")
    parser.add_argument("--part", choices=PARTS, nargs="+", default=list(PARTS))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for part in options.part:
            PARTS[part](Path(scratch) / "model.json", options)


if __name__ == "__main__":
    main()
