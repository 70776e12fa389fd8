"""Checks the converter and the solver against the SBML Test Suite and PEtab's test cases.

bench/run suites FOLDER, where FOLDER holds either suite's cases at any depth.
"""

import argparse
import csv
import io
import json
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import libsbml
import numpy as np
import yaml
from harness import ODEFIT
from odefit import DataError
from odefit.convert import convert

LIKELIHOOD_TOLERANCE = 1e-3


class Wrong(Exception):
    pass


def odefit(*arguments: object) -> str:
    done = subprocess.run([ODEFIT, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        raise Wrong(done.stderr.strip())
    return done.stdout


def read_columns(text: str) -> list[tuple[str, np.ndarray]]:
    header, *rows = (row for row in csv.reader(io.StringIO(text)) if row)
    cells = np.array([[float(cell.strip() or "nan") for cell in row] for row in rows])
    return list(zip((name.strip() for name in header), cells.T, strict=True))


def stated_constant(source: Path, name: str) -> float:
    """`simulate` leaves out what the model states as a number."""
    document = libsbml.readSBMLFromFile(str(source))
    element = document.getModel().getElementBySId(name)
    for getter in "getValue", "getSize", "getStoichiometry":
        if hasattr(element, getter) and (document.getLevel() == 1 or element.getConstant()):
            return float(getattr(element, getter)())
    raise Wrong(f"no column {name}")


def check_sbml(source: Path, folder: Path) -> None:
    case = source.name.partition("-")[0]
    lines = source.with_name(f"{case}-settings.txt").read_text().splitlines()
    settings = {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}
    (model,) = convert(source, folder)
    span = float(settings["duration"])
    step = span / int(settings["steps"])
    found = dict(read_columns(odefit("simulate", model, "--until", span, "--step", step))[1:])
    concentrations = {name.strip() for name in settings["concentration"].split(",")}
    for name, expected in read_columns(source.with_name(f"{case}-results.csv").read_text())[1:]:
        keys = [f"[{name}]"] * (name in concentrations) + [name, name + "_"]
        key = next((key for key in keys if key in found), None)
        values = found[key] if key else stated_constant(source, name)
        relative, absolute = float(settings["relative"]), float(settings["absolute"])
        close = np.isclose(values, expected, relative, absolute, equal_nan=True)
        if not close.all():
            raise Wrong(f"{name} is off from row {close.argmin()}")


def check_petab(solution: Path, folder: Path) -> None:
    model, data = convert(solution.with_name(solution.name.replace("_solution", "")), folder)
    found = json.loads(odefit("score", model, data, "--likelihood", "--json"))["log_likelihood"]
    expected = yaml.safe_load(solution.read_text())["llh"]
    if found is None or not abs(found - expected) <= LIKELIHOOD_TOLERANCE:
        raise Wrong(f"the log-likelihood is {found}, not {expected}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    folders = parser.parse_args().folders
    warnings.simplefilter("ignore")
    counts: Counter[str] = Counter()
    for pattern, check in ("*-sbml-l?v?.xml", check_sbml), ("*_solution.yaml", check_petab):
        for case in sorted(case for folder in folders for case in folder.rglob(pattern)):
            try:
                with tempfile.TemporaryDirectory() as scratch:
                    check(case, Path(scratch))
                counts["match"] += 1
            except (DataError, Wrong) as error:
                verdict = "wrong" if isinstance(error, Wrong) else "refused"
                counts[verdict] += 1
                print(f"{verdict}: {case}: {error}", flush=True)
    print(", ".join(f"{counts[verdict]} {verdict}" for verdict in ("match", "refused", "wrong")))
    return int(counts["wrong"] > 0 or not counts)


if __name__ == "__main__":
    sys.exit(main())
