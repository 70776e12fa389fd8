"""What the peers' scripts share."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

Array = np.typing.NDArray[Any]
Layers = list[tuple[Any, Any]]
Timing = tuple[str, float]


def glorot(rng: np.random.Generator, shapes: Iterable[tuple[int, int]], members: int) -> Layers:
    """Weights of shape (members, inputs, outputs), with zero biases."""
    return [
        (
            (rng.uniform(-1, 1, (members, i, o)) * np.sqrt(6 / (i + o))).astype("f4"),
            np.zeros((members, 1, o), "f4"),
        )
        for i, o in shapes
    ]


def median_microseconds(run: Callable[[], object], steps: int, repeats: int = 5) -> float:
    """Of processor time, per step. A first call, which compiles, is not timed."""
    run()
    times = []
    for _ in range(repeats):
        start = time.process_time()
        run()
        times.append(time.process_time() - start)
    return float(np.median(times)) / steps * 1e6


def report(peers: dict[str, Callable[[], Iterator[Timing]]], usage: str) -> None:
    """Prints the forms of the peer that the command line names, fastest last."""
    if len(sys.argv) != 2 or sys.argv[1] not in peers:
        sys.exit(usage)
    for form, cost in sorted(peers[sys.argv[1]](), key=lambda row: -row[1]):
        print(f"{sys.argv[1]}, {form}: {cost:.1f}")
