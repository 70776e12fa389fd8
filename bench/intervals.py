"""Simulates from each noise law and refits: how often do the 95% intervals hold the truth?"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from harness import Array, odefit, shown

EQUATIONS = "param r, K; n' = r*n*(1 - n/K)"
TRUTH = {"r": 0.45, "K": 400.0}
TIMES = np.arange(40) * 0.6
PATH = TRUTH["K"] / (1 + 39 * np.exp(-TRUTH["r"] * TIMES))

Draw = Callable[[np.random.Generator], Array]
LAWS: dict[str, tuple[str, Draw]] = {
    "normal": ("normal(s)", lambda rng: rng.normal(PATH, 12)),
    "proportional": ("normal(s*n)", lambda rng: rng.normal(PATH, 0.1 * PATH)),
    "lognormal": ("lognormal(s)", lambda rng: PATH * rng.lognormal(0, 0.2, len(PATH))),
    "poisson": ("poisson", lambda rng: rng.poisson(PATH).astype(float)),
    "negbin": ("negbin(s)", lambda rng: rng.negative_binomial(20, 20 / (20 + PATH)).astype(float)),
    "laplace": ("laplace(s)", lambda rng: rng.laplace(PATH, 10)),
    "student": ("student(s, 3)", lambda rng: PATH + 8 * rng.standard_t(3, len(PATH))),
    "censored": ("normal(s)", lambda rng: rng.normal(PATH, 12)),
}
LIMIT = 40


def hits(folder: Path, equations: str) -> int:
    odefit("fit", folder / "data.csv", "--equations-text", equations, "-o", folder / "model.json")
    params = shown(folder / "model.json")["params"]
    ends = {name: np.array([params[name]["low"], params[name]["high"]], float) for name in TRUTH}
    return sum(
        not (ends[name][0] > value or ends[name][1] < value) for name, value in TRUTH.items()
    )


def coverage(folder: Path, name: str, fits: int) -> tuple[float, float]:
    """With the law stated, and with it left to the fit."""
    law, draw = LAWS[name]
    stated = f"{EQUATIONS}; {'param s > 0; ' if '(' in law else ''}noise n = {law}"
    rng, counts = np.random.default_rng(1), np.zeros(2)
    for _ in range(fits):
        cells = [f"<{LIMIT}" if name == "censored" and n < LIMIT else n for n in draw(rng)]
        rows = (f"{t:.1f},{cell}" for t, cell in zip(TIMES, cells, strict=True))
        (folder / "data.csv").write_text("\n".join(["t,n", *rows, ""]))
        counts += hits(folder, stated), hits(folder, EQUATIONS)
    return counts[0] / (fits * len(TRUTH)), counts[1] / (fits * len(TRUTH))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fits", type=int, default=200)
    parser.add_argument("--law", choices=LAWS, nargs="+", default=list(LAWS))
    options = parser.parse_args()
    print(f"{'Noise':14}{'stated':>8}{'chosen':>8}")
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.law:
            stated, chosen = coverage(Path(scratch), name, options.fits)
            print(f"{name:14}{stated:8.1%}{chosen:8.1%}", flush=True)


if __name__ == "__main__":
    main()
