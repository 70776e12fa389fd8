"""Races the two training steps against their peers, in processor time on one core.

Ours is timed as a whole process: reading, training, scoring and saving. Timings drift, so ours and
JAX's alternate, and the ratio given is the median over the rounds.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from harness import EXAMPLES, LORENZ_STARTS, ODEFIT, ROOT, odefit, simulate


@dataclass(frozen=True)
class Race:
    title: str
    script: str
    peers: list[str]
    arguments: list[str]
    steps: float  # of all members
    operations: float  # in one step


@dataclass(frozen=True)
class Cost:
    seconds: float
    processor_seconds: float
    megabytes: float


def training_operations(widths: list[int], evaluations: int, extra_weights: int = 0) -> float:
    """A multiply and an add for each weight, forward and for both gradients."""
    weights = sum(i * o for i, o in pairwise(widths)) + extra_weights
    return 6.0 * weights * evaluations


def derivative_race(folder: Path) -> Race:
    runs = simulate(EXAMPLES / "lorenz.ode", "xyz", LORENZ_STARTS, 25, 0.005)
    arguments = f"{runs.save(folder / 'lorenz.csv')} --recipe pgnn --inject x*y@2"
    training_batches, validation_batches = 24_000 / 32, 6_000 / 32
    return Race(
        "Training on derivatives (3-32-64-32-3, ReLU, batches of 32)",
        "pgnn_step.py",
        ["jax", "torch", "keras"],
        arguments.split(),
        10 * 100 * (training_batches + validation_batches / 3),
        training_operations([3, 32, 64, 32, 3], 32, extra_weights=32),
    )


def trajectory_race(folder: Path) -> Race:
    starts = np.random.default_rng(0).uniform(1, 5, (160, 3))
    runs = simulate(EXAMPLES / "cyclic.ode", "xyz", starts, 5, 0.1).columns(2)
    steps = 4000
    arguments = (
        f"{runs.save(folder / 'cyclic.csv')} --method trajectory --optimizer adam --hidden 1"
        " --layers 32,32,32 --activation swish --warmup 10 --window 32 --batch 32 --substeps 1"
        f" --steps {steps} --members 1"
    )
    return Race(
        "Training through the solver (3-32-32-32-3, swish, 32 windows of 32 RK4 steps)",
        "trajectory_step.py",
        ["jax", "diffrax", "torchdiffeq"],
        arguments.split(),
        steps,
        training_operations([3, 32, 32, 32, 3], 32 * 32 * 4)
        + training_operations([20, 32, 32, 32, 1], 32),
    )


def cores(count: int) -> list[str]:
    return ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:count]))]


def run_ours(race: Race, folder: Path, threads: int) -> Cost:
    memory, model = folder / "memory", folder / "model.json"
    measured = ["time", "-f", "%U %S %M", "-o", str(memory), str(ODEFIT), "fit", "-o", str(model)]
    start = time.perf_counter()
    subprocess.run(cores(threads) + measured + race.arguments, check=True, capture_output=True)
    user, system, kilobytes = map(float, memory.read_text().split())
    return Cost(time.perf_counter() - start, user + system, kilobytes / 1024)


def run_peer(race: Race, peer: str) -> tuple[str, float]:
    """Its fastest form, and that form's microseconds per step."""
    script = str(ROOT / "bench" / "peers" / race.script)
    output = subprocess.check_output(
        [*cores(1), sys.executable, script, peer],
        text=True,
        env=os.environ | {"KERAS_BACKEND": "jax"},
    )
    form, _, microseconds = output.splitlines()[-1].rpartition(": ")
    return form, float(microseconds)


def peak_gigaflops() -> float:
    return float(odefit("--peak").splitlines()[1].split()[0])


def report(race: Race, folder: Path, rounds: int, all_peers: bool) -> None:
    print(f"\n{race.title}\n{'':44}{'us/step':>10}{'x ours':>9}")
    ours, shares, peers = [], [], []
    for _ in range(rounds):
        ours.append(run_ours(race, folder, 1).processor_seconds / race.steps * 1e6)
        peers.append(run_peer(race, race.peers[0]))
        shares.append(race.operations / ours[-1] / 1e3 / peak_gigaflops())
    typical = statistics.median(ours)
    ratio = statistics.median(peer[1] / own for peer, own in zip(peers, ours, strict=True))
    print(f"{'odefit':44}{typical:10.1f}{1:9.2f}   {statistics.median(shares):.0%} of the peak")
    print(f"{peers[-1][0]:44}{statistics.median(p[1] for p in peers):10.1f}{ratio:9.2f}")
    for peer in race.peers[1:] if all_peers else []:
        form, microseconds = run_peer(race, peer)
        print(f"{form:44}{microseconds:10.1f}{microseconds / typical:9.2f}")


def report_threads(race: Race, folder: Path, rounds: int) -> None:
    pairs = [(run_ours(race, folder, 1), run_ours(race, folder, 2)) for _ in range(rounds)]
    gain = statistics.median(one.seconds / two.seconds for one, two in pairs)
    print(f"Two threads: {gain:.2f} times as fast as one, in {pairs[-1][1].megabytes:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--jax-only", action="store_true", help="skip the slower peers, and two threads"
    )
    options = parser.parse_args()
    print(odefit("--peak"), end="")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        derivative = derivative_race(folder)
        report(derivative, folder, options.rounds, not options.jax_only)
        if not options.jax_only:
            report_threads(derivative, folder, options.rounds)
        report(trajectory_race(folder), folder, options.rounds, not options.jax_only)


if __name__ == "__main__":
    main()
