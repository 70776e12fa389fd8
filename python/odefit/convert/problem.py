"""Reads a PEtab problem, of format 1 or 2, into one form."""

import csv
import math
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import sympy
import yaml
from petab.v1.math import sympify_petab

from ..errors import DataError
from .equations import Param
from .formulas import (
    TIME,
    Formula,
    add,
    call,
    divide,
    multiply,
    names_in,
    negate,
    piecewise,
    unary,
)

IDENTIFIER = re.compile(r"[A-Za-z_]\w*", re.ASCII)
LN10 = call("log", 10.0)
PLAIN_PRIORS = {"normal", "lognormal", "laplace", "loglaplace", "cauchy", "gamma", "rayleigh"}


class Row(dict[str, str]):
    """The filled cells of one line of a table."""

    place: str

    def __missing__(self, column: str) -> str:
        raise DataError(f"there is no {column}")

    def identifier(self, column: str) -> str:
        if not IDENTIFIER.fullmatch(self[column]):
            raise DataError(f"{self[column]!r} is not a valid {column}")
        return self[column]

    def items_of(self, column: str) -> list[str]:
        return [item.strip() for item in self[column].split(";")] if column in self else []


@dataclass
class Observable:
    value: Formula
    law: str
    spread: Formula
    placeholders: dict[str, list[str]]  # by the measurements' column that fills them


@dataclass
class Period:
    time: float  # minus infinity if it goes on until all is steady
    conditions: tuple[str, ...]


@dataclass
class Measurement:
    experiment: str
    observable: str
    time: float
    value: float
    overrides: dict[str, Formula]  # by placeholder


@dataclass
class Problem:
    version: int
    model: Path
    fixed: dict[str, float] = field(default_factory=dict)
    estimated: dict[str, Param] = field(default_factory=dict)
    aliases: dict[str, str] = field(default_factory=dict)  # of the model's ids
    observables: dict[str, Observable] = field(default_factory=dict)
    conditions: dict[str, dict[str, Formula]] = field(default_factory=dict)
    experiments: dict[str, list[Period]] = field(default_factory=dict)
    measurements: list[Measurement] = field(default_factory=list)
    places: dict[str, str] = field(default_factory=dict)  # where each name is first used


@contextmanager
def at(place: object) -> Iterator[None]:
    try:
        yield
    except (ValueError, csv.Error, yaml.YAMLError) as error:
        raise DataError(f"{place}: {error}") from None


def read_rows(path: Path) -> Iterator[Row]:
    with path.open(newline="", encoding="utf-8-sig") as file, at(path):
        reader = csv.DictReader(file, delimiter="\t", restval="")
        for cells in reader:
            filled = ((k.strip(), v.strip()) for k, v in cells.items() if k is not None)
            row = Row((k, v) for k, v in filled if v.lower() not in ("", "nan"))
            row.place = f"{path}:{reader.line_num}"
            if row:
                yield row


def from_sympy(node: Any) -> Formula:
    if node is sympy.true or node is sympy.false:
        return float(bool(node))
    if node.is_Symbol:
        return TIME if node.name == "time" else str(node.name)
    if node.is_Number:
        return float(node)
    if node is sympy.pi or node is sympy.E:
        return math.pi if node is sympy.pi else call("exp", 1.0)
    if node.is_Piecewise:
        return piecewise(((from_sympy(v), from_sympy(c)) for v, c in node.args), math.nan)
    if node.is_Add:
        return add(*map(from_sympy, node.as_ordered_terms()))
    if node.is_Mul and node.could_extract_minus_sign():
        return negate(from_sympy(-node))
    if (node.is_Mul or node.is_Pow) and (ratio := sympy.fraction(node, exact=True))[1] != 1:
        return divide(*map(from_sympy, ratio))
    name, arguments = type(node).__name__.lower(), [from_sympy(a) for a in node.args]
    if node.is_Mul:
        return multiply(*arguments)
    if node.is_Relational or name in ("pow", "and", "or", "min", "max"):
        return call(node.rel_op if node.is_Relational else name.replace("pow", "^"), *arguments)
    if name == "ite":
        return call("if", *arguments)
    if len(arguments) != 1 or (formula := unary(name, arguments[0])) is None:
        raise DataError(f"'{node}' is not supported")
    return formula


def read_prior(param: Param, law: str, numbers: list[float], scale: str) -> None:
    """A uniform prior narrows the bounds. One on a logarithm is the law's logarithmic twin."""
    law = law.lower().replace("-", "")
    if law.startswith("parameterscale"):
        law = law.removeprefix("parameterscale")
        if scale != "lin":
            numbers = [number * (math.log(10) if scale == "log10" else 1) for number in numbers]
            law = "" if law == "uniform" else "log" + law
            numbers = numbers if law else [math.exp(number) for number in numbers]
    match law, numbers:
        case "" | "uniform" | "loguniform", [low, high]:
            param.low, param.high = max(param.low, low), min(param.high, high)
            param.prior = call(law) if law == "loguniform" else None
        case "chisquare", [dof]:
            param.prior = call("gamma", dof / 2, 2.0)
        case "exponential", [mean]:
            param.prior = call("gamma", 1.0, mean)
        case _ if law in PLAIN_PRIORS and len(numbers) == (1 if law == "rayleigh" else 2):
            param.prior = call(law, *numbers)
        case _:
            raise DataError(f"the prior '{law}' with {len(numbers)} parameters is not supported")
    if law.startswith("log") or law in ("gamma", "rayleigh", "chisquare", "exponential"):
        param.low = max(param.low, 0.0)


class Reader:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.old = problem, problem.version == 1
        self.pairs: dict[tuple[str, ...], str] = {}

    def formula(self, row: Row, written: str) -> Formula:
        if IDENTIFIER.fullmatch(written) and written not in ("time", "inf", "true", "false"):
            formula: Formula = written
        else:
            try:
                formula = float(written)
            except ValueError:
                formula = from_sympy(sympify_petab(written.replace("**", "^")))
        for name in names_in(formula):
            self.problem.places.setdefault(name, row.place)
        return formula

    def parameter(self, row: Row) -> None:
        name, value = row.identifier("parameterId"), float(row.get("nominalValue", "nan"))
        self.problem.places[name] = row.place
        if name in self.problem.fixed or name in self.problem.estimated:
            raise DataError(f"'{name}' is listed twice")
        estimate = row["estimate"].lower()
        if estimate == "false" or (estimate != "true" and float(estimate) == 0):
            self.problem.fixed[name] = float(row["nominalValue"])
            return
        param = Param(
            value, float(row.get("lowerBound", "-inf")), float(row.get("upperBound", "inf"))
        )
        prefix = "objectivePrior" if self.old else "prior"
        law = row.get(prefix + ("Type" if self.old else "Distribution"), "parameterScaleUniform")
        numbers = [float(number) for number in row.items_of(prefix + "Parameters")]
        if numbers or not law.lower().endswith("uniform"):
            read_prior(param, law, numbers, row.get("parameterScale", "lin") if self.old else "lin")
        if not param.low < param.high:
            raise DataError(f"the bounds of '{name}' leave no room")
        self.problem.estimated[name] = param

    def mapping(self, row: Row) -> None:
        if "modelEntityId" in row:
            self.problem.aliases[row.identifier("petabEntityId")] = row["modelEntityId"]

    def placeholders(self, row: Row, kind: str, formulas: list[Formula]) -> list[str]:
        if not self.old:
            return row.items_of(kind + "Placeholders")
        pattern = re.compile(rf"{kind}Parameter(\d+)_{row['observableId']}")
        found = (pattern.fullmatch(name) for formula in formulas for name in names_in(formula))
        count = max((int(match[1]) for match in found if match), default=0)
        return [f"{kind}Parameter{i + 1}_{row['observableId']}" for i in range(min(count, 1000))]

    def observable(self, row: Row) -> None:
        name = row.identifier("observableId")
        value, spread = (self.formula(row, row[k + "Formula"]) for k in ("observable", "noise"))
        scale, _, law = row.get("noiseDistribution", "normal").rpartition("-")
        scale = scale or row.get("observableTransformation", "lin")
        if law not in ("normal", "laplace") or scale not in ("lin", "log", "log10"):
            raise DataError(f"the noise '{law}' on the scale '{scale}' is not supported")
        if name in self.problem.observables:
            raise DataError(f"'{name}' is listed twice")
        self.problem.observables[name] = Observable(
            value,
            law if scale == "lin" else "log" + law,
            multiply(spread, LN10) if scale == "log10" else spread,
            {
                kind + "Parameters": self.placeholders(row, kind, [value, spread])
                for kind in ("observable", "noise")
            },
        )

    def condition(self, row: Row) -> None:
        changes = self.problem.conditions.setdefault(row["conditionId"], {})
        cells = row.items() if self.old else [(row["targetId"], row["targetValue"])]
        for target, value in cells:
            if target in changes:
                raise DataError(f"this condition sets '{target}' twice")
            if target not in ("conditionId", "conditionName"):
                if not IDENTIFIER.fullmatch(target):
                    raise DataError(f"{target!r} is not a valid id")
                self.problem.places.setdefault(target, row.place)
                changes[target] = self.formula(row, value)

    def known_conditions(self, row: Row, *columns: str) -> tuple[str, ...]:
        names = tuple(row[column] for column in columns if column in row)
        for name in set(names) - self.problem.conditions.keys():
            raise DataError(f"there is no condition '{name}'")
        return names

    def period(self, row: Row) -> None:
        periods = self.problem.experiments.setdefault(row.identifier("experimentId"), [])
        time = float(row["time"])
        if time == math.inf:
            raise DataError("a period cannot begin at an infinite time")
        if not any(period.time == time for period in periods):
            periods.append(Period(time, ()))
            periods.sort(key=lambda period: period.time)
        period = next(period for period in periods if period.time == time)
        period.conditions += self.known_conditions(row, "conditionId")
        targets = [t for name in period.conditions for t in self.problem.conditions[name]]
        if len(set(targets)) < len(targets):
            raise DataError("two conditions of this period set the same thing")

    def experiment_of(self, row: Row) -> str:
        """In format 1, an experiment is a pair of conditions."""
        experiments = self.problem.experiments
        if not self.old:
            if "experimentId" not in row:
                experiments.setdefault("", [Period(0.0, ())])
            elif row["experimentId"] not in experiments:
                raise DataError(f"there is no experiment '{row['experimentId']}'")
            return row.get("experimentId", "")
        last = row["simulationConditionId"]
        pair = self.known_conditions(row, "preequilibrationConditionId", "simulationConditionId")
        if pair not in self.pairs:
            name = re.sub(r"\W", "_", "_then_".join(pair))
            while name in experiments:
                name += "_"
            self.pairs[pair] = name
            experiments[name] = [
                *(Period(-math.inf, (c,)) for c in pair[:-1]),
                Period(0.0, (last,)),
            ]
        return self.pairs[pair]

    def measurement(self, row: Row) -> None:
        name, experiment = row["observableId"], self.experiment_of(row)
        time, value = float(row["time"]), float(row["measurement"])
        if name not in self.problem.observables:
            raise DataError(f"there is no observable '{name}'")
        if time < start_time(self.problem.experiments[experiment]) or not math.isfinite(value):
            raise DataError("this measurement is not finite, or is before its experiment starts")
        overrides: dict[str, Formula] = {}
        for column, placeholders in self.problem.observables[name].placeholders.items():
            values = row.items_of(column)
            if len(values) != len(placeholders):
                raise DataError(f"'{name}' takes {len(placeholders)} {column}, not {len(values)}")
            overrides |= {
                p: self.formula(row, v) for p, v in zip(placeholders, values, strict=True)
            }
        self.problem.measurements.append(Measurement(experiment, name, time, value, overrides))


def start_time(periods: list[Period]) -> float:
    return next((period.time for period in periods if math.isfinite(period.time)), 0.0)


def list_files(config: Mapping[str, Any], version: int) -> dict[str, list[str]]:
    """By the kind of table, with the models under `sbml`."""
    if version not in (1, 2):
        raise DataError(f"PEtab format {version} is not supported")
    for name, extension in dict(config.get("extensions") or {}).items():
        if extension.get("required", True):
            raise DataError(f"the PEtab extension '{name}' is not supported")
    files: dict[str, list[str]] = {"sbml": []}
    for part in config, *config.get("problems", []):
        for key, names in part.items():
            if key == "model_files":
                for model in names.values():
                    if model["language"] != "sbml":
                        raise DataError(f"models in '{model['language']}' are not supported")
                    files["sbml"].append(model["location"])
            elif match := re.fullmatch(r"(\w+)_files?", key):
                listed = [names] if isinstance(names, str) else names or []
                files.setdefault(match[1], []).extend(map(str, listed))
    if len(files["sbml"]) != 1:
        raise DataError(f"a problem with {len(files['sbml'])} models is not supported")
    return files


def read_problem(path: Path) -> Problem:
    with at(path):
        config = yaml.safe_load(path.read_text(encoding="utf-8-sig"))
        try:
            version = int(str(config["format_version"]).partition(".")[0])
            files = list_files(config, version)
        except (KeyError, TypeError, AttributeError):
            raise DataError("this does not describe a PEtab problem") from None
    reader = Reader(Problem(version, path.parent / files["sbml"][0]))
    tables: dict[str, Callable[[Row], None]] = {
        "mapping": reader.mapping,
        "parameter": reader.parameter,
        "observable": reader.observable,
        "condition": reader.condition,
        "experiment": reader.period,
        "measurement": reader.measurement,
    }
    for kind, read in tables.items():
        for name in files.get(kind, []):
            for row in list(read_rows(path.parent / name)):
                with at(row.place):
                    read(row)
    if not reader.problem.measurements:
        raise DataError(f"{path}: there are no measurements")
    return reader.problem
