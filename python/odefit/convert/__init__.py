"""Converts an SBML model to equations, and a PEtab problem to equations and their data."""

import csv
import os
from pathlib import Path

from ..errors import DataError
from .writer import write

__all__ = ["convert"]


def _translate(source: Path) -> tuple[str, list[list[str]]]:
    # The extra's libraries are loaded when needed, as PEtab's take seconds.
    from .sbml import read_sbml

    if source.suffix.lower() not in (".yaml", ".yml"):
        return write(read_sbml(source), source), []
    from .experiments import Builder
    from .problem import read_problem

    problem = read_problem(source)
    builder = Builder(read_sbml(problem.model), problem)
    builder.build()
    return write(builder.equations, problem.model), builder.table()


def convert(source: str | os.PathLike[str], folder: str | os.PathLike[str]) -> list[Path]:
    """Writes `model.ode` in the folder, and for a PEtab YAML file `data.csv`. Returns their paths.

    What the equations cannot express raises DataError, and then nothing is written.
    """
    try:
        equations, table = _translate(Path(source))
    except RecursionError:
        raise DataError(f"{source}: a formula refers to itself, or is nested too deep") from None
    Path(folder).mkdir(parents=True, exist_ok=True)
    model, data = Path(folder, "model.ode"), Path(folder, "data.csv")
    model.write_text(equations, encoding="utf-8")
    if not table:
        return [model]
    with data.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows(table)
    return [model, data]
