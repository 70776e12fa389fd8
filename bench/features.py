"""Each feature through each interface, and how costs grow. These use every core."""

import ctypes
import os
import subprocess
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import odefit
import pandas as pd
from harness import ODEFIT, fastest
from harness import odefit as command
from odefit import _native, _tables
from races import heading, row
from workloads import network, ring, saved


def read_natively(path: Path) -> _native.Handle:
    return _tables.read(path, _native.Options(_native.FIT, {}))


def reading(folder: Path) -> None:
    heading("Reading a table: rows, columns", "pandas")
    for rows, states in [(20, 1), (100_000, 32), (1_000_000, 3), (10_000_000, 1)]:
        path = saved(ring(states, 1, rows), folder / "table.csv")
        peer = fastest(partial(pd.read_csv, path))
        row(f"{rows:,}, {states + 2}", fastest(partial(read_natively, path)), peer)


def peak_cost(folder: Path, *arguments: object) -> tuple[float, float]:
    """The command's processor seconds and megabytes."""
    words = ["time", "-f", "%U %S %M", "-o", folder / "cost", ODEFIT, *arguments]
    subprocess.run(list(map(str, words)), check=True, capture_output=True)
    user, system, kilobytes = map(float, (folder / "cost").read_text().split())
    return user + system, kilobytes / 1024


def growth(folder: Path) -> None:
    print(f"\n{'States, runs, rows of each':28}{'fit, s':>9}{'MB':>7}{'forecast, s':>13}{'MB':>7}")
    model = folder / "model.json"
    long = [(3, 1, rows) for rows in (20, 1000, 20_000, 100_000, 1_000_000, 10_000_000)]
    wide = [(states, 4, 250) for states in (1, 8, 12, 32)]
    rings = [(ring, size) for size in [*long, (3, 10_000, 20), (3, 100_000, 20), *wide]]
    for system, size in [*rings, (network, (10, 4, 250))]:
        data = saved(system(*size), folder / "data.csv")
        fit = peak_cost(folder, "fit", data, "-o", model)
        cast = peak_cost(folder, "forecast", model, data, "--warmup", 10, "-o", folder / "out.csv")
        name = "{} {}, {:,}, {:,}".format(system.__name__, *size)
        print(f"{name:28}{fit[0]:9.2f}{fit[1]:7.0f}{cast[0]:13.2f}{cast[1]:7.0f}", flush=True)


def native_call(name: str, kind: str, *arguments: object) -> Callable[[], None]:
    """The C function alone, on objects that are already loaded; it makes one of this kind."""
    return lambda: _native.call(name, *arguments, ctypes.byref((_ := _native.Handle(kind)).pointer))


def interfaces(folder: Path) -> None:
    print(f"\n{'1,000 rows of 3 states, in ms':32}{'command':>10}{'C':>10}{'Python':>10}")
    table, path, out = ring(3, 1, 1000), folder / "model.json", folder / "out"
    csv, model = saved(table, folder / "data.csv"), odefit.fit(table, quiet=True)
    model.save(path)
    data, handle, start = read_natively(csv), model._handle, {"x0": 1, "x1": 0, "x2": 0}
    plain = _native.Options(_native.FIT, {})
    span = _native.Options(_native.SIMULATE, {"from": start, "until": 100, "step": 0.1})
    to_c, name = _native.Options(_native.EXPORT, {"to": "c"}), os.fsencode(out)

    def printed(function: str) -> Callable[[], object]:
        return partial(
            _native.written, lambda stream: _native.call(function, handle, plain, stream)
        )

    # fmt: off
    features: list[tuple[str, str | None, Callable[[], object], Callable[[], object]]] = [
        ("fit, with term discovery", f"fit {csv} -o {path}",
         native_call("fit", "model", data, plain), partial(odefit.fit, table, quiet=True)),
        ("forecast", f"forecast {path} {csv}",
         native_call("forecast", "result", handle, data, plain), partial(model.forecast, table)),
        ("score", f"score {path} {csv}",
         native_call("score", "result", handle, data, plain), partial(model.score, table)),
        ("simulate", f"simulate {path} --from x0=1,x1=0,x2=0 --until 100 --step 0.1",
         native_call("simulate", "result", handle, span), partial(model.simulate, start, 100, 0.1)),
        ("analyze", f"analyze {path}", printed("analyze"), model.analyze),
        ("show", f"show {path}", printed("model_show"), model.show),
        ("export to C", f"export {path} --to c -o {out}",
         partial(_native.call, "export", handle, to_c, name), partial(model.export, out)),
        ("report", None,
         partial(_native.call, "report", handle, data, plain, name), partial(model.report, out)),
        ("save", None, partial(_native.call, "model_save", handle, name), partial(model.save, out)),
        ("load", None,
         native_call("model_load", "model", os.fsencode(path)), partial(odefit.load, path)),
    ]
    # fmt: on
    for feature, words, in_c, in_python in features:
        whole = fastest(partial(command, *words.split())) if words else np.nan
        times = "".join(f"{1e3 * t:10.4g}" for t in (whole, fastest(in_c), fastest(in_python)))
        print(f"{feature:32}{times.replace('nan', '  -')}", flush=True)
    call = min(timeit.repeat(partial(model.rhs, 0, np.ones(3)), number=10_000)) / 10_000
    print(f"One call of rhs from Python takes {call * 1e6:.2f} us.")


EXPORT_DRIVER = """#include "model.c"
double run(int calls) {
    double x[MODEL_STATES] = {0}, dx[MODEL_STATES];
    for (int i = 0; i < calls; i++) {
        model_derivative(0, x, 0, dx);
        x[0] += 1e-9 * dx[0];
    }
    return x[0];
}"""


def exported(folder: Path) -> None:
    print("\nOne derivative in exported C, built with cc -O3:")
    (folder / "driver.c").write_text(EXPORT_DRIVER)
    for states, width in [(3, 7), (3, 50), (32, 256)]:
        how: Any = {"recipe": "anode", "steps": 1, "layers": [width, width], "quiet": True}
        odefit.fit(ring(states, 1, 20), **how).export(folder / "model.c")
        binary = folder / f"driver{width}.so"
        subprocess.run(["cc", "-O3", "-shared", "-fPIC", folder / "driver.c", "-o", binary, "-lm"])
        call = fastest(partial(ctypes.CDLL(str(binary)).run, 5000)) / 5000
        rate = 2e-9 * width * (width + 2 * states) / call
        print(f"  {states} states, width {width}: {call * 1e6:.3g} us, {rate:.1f} GFLOP/s")


def threads(_folder: Path) -> None:
    print("\nOne LM fit on two threads over one:")
    how: Any = {"method": "trajectory", "optimizer": "lm", "window": 39, "members": 1, "steps": 10}
    for states, width, windows in [(2, 7, 1000), (3, 16, 100), (8, 24, 50)]:
        fit = partial(odefit.fit, ring(states, windows, 40), layers=[width] * 2, quiet=True, **how)
        one, two = (fastest(partial(fit, threads=count), 2) for count in (1, 2))
        size = f"{states} states, width {width}, {windows} windows"
        print(f"  {size}: {one:.2f} s and {two:.2f} s, {one / two:.2f} times as fast", flush=True)


def ranks(folder: Path) -> None:
    print("\nTwo MPI ranks over one, each with one thread:")
    data = saved(ring(3, 8, 400), folder / "data.csv")
    os.environ |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    for name, words in [
        ("fit", f"fit {data} --measured x0 -o {folder}/m.json"),
        ("study", f"study injection --system duffing -o {folder}"),
    ]:
        line = [f"{ODEFIT}-mpi", *words.split(), "--threads", "1"]
        run = partial(subprocess.run, check=True, capture_output=True)
        one, two = (fastest(partial(run, ["mpirun", "-n", n, *line]), 1) for n in "12")
        print(f"  {name}: {one:.1f} s and {two:.1f} s, {one / two:.2f} times as fast", flush=True)
