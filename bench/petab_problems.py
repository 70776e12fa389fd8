"""Races odefit with AMICI and pyPESTO on problems of the PEtab benchmark collection.

Both get one thread, and are timed in processor seconds.
"""

import argparse
import math
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import ODEFIT, ROOT, odefit, shown
from odefit.convert import convert

# The best known negative log-likelihoods, and how near solves a problem (Grein and others, 2026).
BEST = {
    "Blasi": -1090.562,
    "Boehm": 138.222,
    "Brannmark": 141.825,
    "Bruno": -46.688,
    "Crauste": 190.457,
    "Elowitz": -65.635,
    "Fiedler": -58.584,
    "Laske": 276.054,
    "Okuonghae": 373.548,
    "Perelson": 222.281,
    "SalazarCavazos": 366.862,
    "Sneyd": -319.792,
    "Weber": 296.202,
}
NEAR = 1.92
FIRST_LIMIT, LIMIT_GROWTH = 0.1, 3


def with_random_guesses(equations: str, seed: int) -> str:
    """The nominal values are the published optimum, so each is drawn anew between its bounds."""
    draws = random.Random(seed)

    def redrawn(match: re.Match[str]) -> str:
        low, high = float(match[3]), float(match[4])
        share = draws.random()
        value = low * (high / low) ** share if low > 0 else low + share * (high - low)
        return f"{match[1]} = {value!r}{match[2]}"

    pattern = r"(?m)^(param \S+) = \S+( > (\S+) < (\S+))"
    drawn, count = re.subn(pattern, redrawn, equations)
    if count != equations.count("\nparam "):
        raise ValueError("every param needs two bounds")
    return drawn


def search(model: Path, data: Path, target: float, limit: float, seed: int) -> tuple[float, float]:
    """The seconds and the cost of the first whole `fit` to reach the target, as its limit grows."""
    drawn, fitted = model.with_name("drawn.ode"), model.with_name("fitted.json")
    drawn.write_text(with_random_guesses(model.read_text(), seed))
    allowed = FIRST_LIMIT
    while True:
        before = os.times()
        options = "--time-limit", min(allowed, limit), "--seed", seed, "--threads", 1
        try:
            odefit("fit", data, "--equations", drawn, *options, "-o", fitted)
            cost = -shown(fitted)["log_likelihood"]
        except RuntimeError:
            cost = math.inf
        after = os.times()
        seconds = sum(after[2:4]) - sum(before[2:4])
        if cost <= target or allowed >= limit:
            return seconds, cost
        allowed *= LIMIT_GROWTH


def gradient(model: Path, data: Path) -> tuple[float, float]:
    cost, seconds = subprocess.check_output([ODEFIT.with_name("gradient"), model, data]).split()
    return float(cost), float(seconds)


def report(searches: list[tuple[float, float]], target: float, limit: float) -> float:
    """Returns the median time, in which a search that failed counts as the limit."""
    times = [max(seconds, 0.01) if cost <= target else limit for seconds, cost in searches]
    solved, least = sum(cost <= target for _, cost in searches), min(cost for _, cost in searches)
    print(f" {solved}/{len(times)} in {statistics.median(times):.2f} s, to {least:.2f} |", end="")
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the collection")
    parser.add_argument("--only", nargs="+", choices=BEST, default=list(BEST))
    parser.add_argument("--limit", type=float, default=300, help="seconds for one search")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--alone", action="store_true", help="without the peers")
    parser.add_argument("--cache", type=Path, default=ROOT / "build" / "amici")
    options = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    ratios, limit, seeds = [], options.limit, range(1, options.seeds + 1)
    for name in options.only:
        problem, target = next(options.folder.rglob(f"{name}_*.yaml")), BEST[name] + NEAR
        with tempfile.TemporaryDirectory() as scratch:
            model, data = convert(problem, scratch)
            cost, ours = gradient(model, data)
            print(f"| {name} | {cost:.3f} | {1e3 * ours:.2f} ms |", end="")
            sooner = report([search(model, data, target, limit, s) for s in seeds], target, limit)
        if not options.alone:
            sys.path.append(str(ROOT / "bench" / "peers"))
            from with_pypesto import Peer

            peer = Peer(problem, options.cache)
            cost, theirs = peer.gradient()
            print(f" {cost:.3f} | {1e3 * theirs:.2f} ms |", end="")
            later = report([peer.search(target, limit, seed) for seed in seeds], target, limit)
            print(f" compiled in {peer.compile_seconds:.0f} s |", end="")
            ratios.append((theirs / ours, later / sooner))
        print(flush=True)
    if ratios:
        means = [statistics.geometric_mean(column) for column in zip(*ratios, strict=True)]
        print(f"A gradient is {means[0]:.1f} times as fast, and a search {means[1]:.1f} times.")


if __name__ == "__main__":
    main()
