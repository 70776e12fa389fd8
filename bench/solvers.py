"""Single solves from Python beside two compiled peers: the time to reach each error."""

import argparse
import timeit
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numba
import numbalsoda
import numpy as np
import odefit
import pydiffsol
from harness import Array
from matplotlib import pyplot, ticker
from scipy.integrate import solve_ivp

TOLERANCES = 10 ** -np.arange(4, 12.1, 0.25)
ERRORS = (1e-4, 1e-6, 1e-8)
Solver = Callable[[float], Array]


@dataclass(frozen=True)
class Problem:
    """The peers' absolute tolerance is `floor` times their relative one."""

    name: str
    start: dict[str, float]
    rates: list[str]
    until: float
    rows: int
    stiff: bool
    floor: float = 1


def pull(mass: float, place: float, along: str) -> str:
    """Of a body on the x axis, along "x" or "y"."""
    apart = f"(x - {place})" if place > 0 else f"(x + {-place})"
    square = f"({apart}*{apart} + y*y)"
    return f"{mass}*{apart if along == 'x' else 'y'}/({square}*sqrt{square})"


EARTH, MOON = (0.987722529, -0.012277471), (0.012277471, 0.987722529)
PROBLEMS = [
    Problem(
        "Lorenz",
        {"x": 1, "y": 0, "z": 0},
        ["10*(y - x)", "x*(28 - z) - y", "x*y - 2.6666666666666665*z"],
        15,
        151,
        stiff=False,
    ),
    Problem(
        "Arenstorf's orbit",
        {"x": 0.994, "y": 0, "v": 0, "w": -2.00158510637908},
        [
            "v",
            "w",
            f"x + 2*w - {pull(*EARTH, 'x')} - {pull(*MOON, 'x')}",
            f"y - 2*v - {pull(*EARTH, 'y')} - {pull(*MOON, 'y')}",
        ],
        17,
        171,
        stiff=False,
    ),
    Problem(
        "Robertson",
        {"x": 1, "y": 0, "z": 0},
        ["-0.04*x + 10000*y*z", "0.04*x - 10000*y*z - 30000000*y*y", "30000000*y*y"],
        1e5,
        101,
        stiff=True,
        floor=1e-4,
    ),
    Problem(
        "Van der Pol, 1,000",
        {"x": 2, "v": 0},
        ["v", "1000*(1 - x*x)*v - x"],
        3000,
        101,
        stiff=True,
        floor=1e-3,
    ),
    Problem(
        "HIRES",
        dict(zip("abcdefgh", [1, 0, 0, 0, 0, 0, 0, 0.0057], strict=True)),
        [
            "-1.71*a + 0.43*b + 8.32*c + 0.0007",
            "1.71*a - 8.75*b",
            "-10.03*c + 0.43*d + 0.035*e",
            "8.32*b + 1.71*c - 1.12*d",
            "-1.745*e + 0.43*f + 0.43*g",
            "-280*f*h + 0.69*d + 1.71*e - 0.43*f + 0.69*g",
            "280*f*h - 1.81*g",
            "-280*f*h + 1.81*g",
        ],
        320,
        101,
        stiff=True,
        floor=1e-3,
    ),
]


def python_rates(problem: Problem) -> Any:
    """A function of (t, states, rates, params), as numbalsoda wants it."""
    lines = [f"{name} = states[{i}]" for i, name in enumerate(problem.start)]
    lines += [f"rates[{i}] = {rate}" for i, rate in enumerate(problem.rates)]
    scope: dict[str, Any] = {"sqrt": np.sqrt}
    exec("\n    ".join(["def field(t, states, rates, params):", *lines]), scope)
    return scope["field"]


def true_path(problem: Problem, times: Array) -> Array:
    field = python_rates(problem)

    def rates(t: float, states: Array) -> Array:
        field(t, states, found := np.empty_like(states), None)
        return found

    method, start = "LSODA" if problem.stiff else "DOP853", [*problem.start.values()]
    path = solve_ivp(rates, (0, problem.until), start, method, times, rtol=3e-14, atol=1e-18)
    return np.asarray(path.y.T)


def solvers(problem: Problem, times: Array) -> Iterator[tuple[str, Solver]]:
    """Each is ready to run: nobody's parsing or compiling is timed."""
    pairs = zip(problem.start, problem.rates, strict=True)
    model = odefit.parse("\n".join(f"{name}' = {rate}" for name, rate in pairs))
    field = numba.cfunc(numbalsoda.lsoda_sig)(python_rates(problem))
    start = np.array([*problem.start.values()], float)
    states = ", ".join(f"{name} = {value}" for name, value in problem.start.items())
    code = f"u_i {{ {states} }} F_i {{ {', '.join(problem.rates)} }}"
    ode = pydiffsol.Ode(code, ode_solver=pydiffsol.bdf if problem.stiff else pydiffsol.tsit45)

    def ours(tolerance: float) -> Array:
        path = model.simulate(problem.start, problem.until, times[1], tolerance=tolerance)
        return np.array([path[name] for name in problem.start]).T

    def by_numbalsoda(tolerance: float) -> Array:
        solve = numbalsoda.lsoda if problem.stiff else numbalsoda.dop853
        path = solve(field.address, start, times, rtol=tolerance, atol=tolerance * problem.floor)
        return np.asarray(path[0])

    def by_diffsol(tolerance: float) -> Array:
        ode.rtol, ode.atol = tolerance, tolerance * problem.floor
        return np.asarray(ode.solve_dense(np.array([]), times).ys.T)

    yield from [("odefit", ours), ("numbalsoda", by_numbalsoda), ("diffsol", by_diffsol)]


def race(problem: Problem, repeats: int) -> dict[str, Array]:
    """For each solver, rows of (error, seconds). Errors are over each state's largest size."""
    times = np.linspace(0, problem.until, problem.rows, dtype=np.float64)
    truth, entrants = true_path(problem, times), dict(solvers(problem, times))
    points: dict[str, list[tuple[float, float]]] = {name: [] for name in entrants}
    for tolerance in TOLERANCES.tolist():
        for name, solve in entrants.items():
            try:
                error = abs((solve(tolerance) - truth) / abs(truth).max(0)).max()
            except RuntimeError:  # diffsol gives up at some tolerances
                continue
            seconds = min(timeit.repeat(partial(solve, tolerance), number=1, repeat=repeats))
            points[name].append((error, seconds))
    return {name: np.array(own) for name, own in points.items()}


def seconds_to_reach(points: Array, error: float) -> float:
    return float(points[points[:, 0] <= error, 1].min(initial=np.inf))


def draw(results: dict[str, dict[str, Array]], path: Path) -> None:
    pyplot.rcParams.update({"svg.fonttype": "none", "font.size": 9})
    figure, panels = pyplot.subplots(2, 3, figsize=(9, 5.4), layout="constrained")
    for panel, (problem, curves) in zip(panels.flat, results.items(), strict=False):
        for name, points in curves.items():
            panel.loglog(points[:, 0], 1e3 * points[:, 1], ".", markersize=4, label=name)
        panel.set(title=problem, xlabel="largest error", ylabel="ms", xlim=(1e-2, 1e-11))
        panel.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
        panel.yaxis.set_major_formatter("{x:g}")
        panel.minorticks_off()
    panels.flat[-1].axis("off")
    panels.flat[-1].legend(*panels.flat[0].get_legend_handles_labels(), loc="center")
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, help="draws work against precision")
    parser.add_argument("--repeats", type=int, default=20)
    arguments = parser.parse_args()
    results = {}
    print(f"{'ms, to an error of':28}{'odefit':>12}{'numbalsoda':>12}{'diffsol':>12}{'ratio':>8}")
    for problem in PROBLEMS:
        curves = results[problem.name] = race(problem, arguments.repeats)
        for error in ERRORS:
            ours, *peers = (1e3 * seconds_to_reach(own, error) for own in curves.values())
            cells = "".join(f"{ms:12.3f}" for ms in (ours, *peers))
            print(f"{problem.name:20}{error:8.0e}{cells}{min(peers) / ours:8.2f}", flush=True)
    if arguments.plot:
        draw(results, arguments.plot)


if __name__ == "__main__":
    main()
