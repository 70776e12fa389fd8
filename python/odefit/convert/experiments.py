"""Adds a PEtab problem to its model's equations, and lays its experiments out as runs of rows."""

import math
import warnings
from collections import defaultdict
from dataclasses import astuple, dataclass, field
from itertools import pairwise, zip_longest

from ..errors import DataError
from .equations import Equations, Event, Observation, Param, Quantity
from .formulas import (
    TIME,
    Formula,
    add,
    call,
    multiply,
    number_text,
    rewrite,
)
from .problem import Measurement, Period, Problem, start_time

# A param lies strictly inside its bounds, by this share of its size or of their distance.
MARGIN = 1e-10


@dataclass
class Row:
    run: str
    time: float
    period: int
    steady: bool = False
    measurements: list[Measurement] = field(default_factory=list)


def rows_of(run: str, periods: list[Period], measurements: list[Measurement]) -> list[Row]:
    """Each period has a row where it begins. Replicates go on rows of their own."""
    by_time: dict[float, dict[str, list[Measurement]]] = defaultdict(lambda: defaultdict(list))
    for measurement in measurements:
        by_time[measurement.time][measurement.observable].append(measurement)
    begins = [period.time for period in periods if period.time <= max(by_time)]
    rests_first = begins[0] == -math.inf
    rows = [Row(run, start_time(periods), 0, steady=True)] if rests_first else []
    for time in sorted({start_time(periods), *begins[rests_first:], *by_time}):
        period = sum(begin <= time for begin in begins) - 1
        steady = time == math.inf
        for group in list(zip_longest(*by_time[time].values())) or [()]:
            measured = [measurement for measurement in group if measurement]
            rows.append(Row(run, rows[-1].time if steady else time, period, steady, measured))
    return rows


def within_bounds(name: str, param: Param) -> Param:
    if param.value < param.low or param.value > param.high:
        bounds = f"{number_text(param.low)} to {number_text(param.high)}"
        param.note = f"its bounds, {bounds}, were widened to hold its nominal value"
        warnings.warn(f"'{name}': {param.note}", stacklevel=1)
        param.low, param.high = min(param.low, param.value), max(param.high, param.value)
    width = param.high - param.low
    margin = MARGIN * min(abs(param.value) or 1, width)
    if param.value in (param.low, param.high):
        param.value += margin if param.value == param.low else -margin
    return param


class Builder:
    def __init__(self, equations: Equations, problem: Problem) -> None:
        self.equations, self.problem, self.quantities = equations, problem, equations.quantities
        equations.taken.add("run")
        by_run = defaultdict(list)
        for measurement in problem.measurements:
            by_run[measurement.experiment].append(measurement)
        self.rows = [
            row
            for run, measurements in by_run.items()
            for row in rows_of(run, problem.experiments[run], measurements)
        ]
        self.columns: dict[str, list[float]] = {}
        self.measured: dict[str, list[float]] = {}
        self.defaults: dict[str, str] = {}
        self.meanings = dict(equations.meanings)
        self.changes: dict[str, list[dict[str, Formula]]] = {}  # by run, and then by period

    def meaning(self, identifier: str) -> str:
        name = self.meanings.get(self.problem.aliases.get(identifier, identifier))
        if name is None:
            raise DataError(f"{self.problem.places[identifier]}: '{identifier}' is not defined")
        return name

    def resolve(self, formula: Formula, own: dict[str, Formula] | None = None) -> Formula:
        def replace(part: Formula) -> Formula | None:
            if not isinstance(part, str):
                return None
            return own[part] if own and part in own else self.meaning(part)

        return rewrite(formula, replace)

    def target(self, identifier: str) -> str:
        """What the model lacks becomes a parameter."""
        if self.problem.aliases.get(identifier, identifier) not in self.meanings:
            name = self.meanings[identifier] = self.equations.fresh(identifier)
            self.quantities[name] = Quantity("parameter", reported=False)
        name = self.meaning(identifier)
        if name not in self.quantities or self.equations.is_ruled(name):
            place = self.problem.places[identifier]
            raise DataError(f"{place}: '{identifier}' is set by a rule, or estimated, already")
        return name

    def add_parameters(self) -> None:
        states = self.equations.states()
        for identifier, value in self.problem.fixed.items():
            self.equations.set_start(self.target(identifier), value)
        for identifier, param in self.problem.estimated.items():
            name = self.target(identifier)
            if name in states or name in self.equations.species:
                state, name = name, self.equations.fresh(identifier + "_0")
                self.equations.set_start(state, name)
            else:
                del self.quantities[name]
            self.equations.params[name] = within_bounds(identifier, param)

    def column(self, name: str, values: list[float]) -> str:
        name = self.equations.fresh(name)
        self.columns[name] = values
        steps = pairwise(zip(self.rows, values, strict=True))
        self.equations.inputs[name] = any(r.run == s.run and a != b for (r, a), (s, b) in steps)
        return name

    def by_row(self, name: str, values: list[Formula]) -> Formula:
        """Numbers make a column. Among formulas, a column of their numbers chooses."""
        choices = {value: float(i + 1) for i, value in enumerate(dict.fromkeys(values))}
        if len(choices) == 1:
            return values[0]
        numbers = [value for value in values if isinstance(value, float)]
        if len(numbers) == len(values):
            return self.column(name, numbers)
        picks = [choices[value] for value in values]
        alike = (other for other, cells in self.columns.items() if cells == picks)
        choice = next(alike, None) or self.column(name + "_choice", picks)
        return add(*(multiply(call("==", choice, i), v) for v, i in choices.items() if v != 0.0))

    def named_by_row(self, name: str, values: list[Formula]) -> Formula:
        formula = self.by_row(name, values)
        if isinstance(formula, float | str):
            return formula
        name = self.equations.fresh(name)
        self.quantities[name] = Quantity("override", rule=formula, reported=False)
        return name

    def default(self, name: str) -> Formula:
        """The model's own start of a quantity that some condition sets."""
        start, species = self.quantities[name].start, self.equations.species.get(name)
        if start is None:
            raise DataError(f"'{name}' has no value in one of the experiments")
        if species:  # the other form may have stated it, and is about to follow this one
            forms = {form: self.quantities[form].start for form in astuple(species)[:2]}
            start = rewrite(start, lambda part: forms.get(part) if isinstance(part, str) else None)
        if isinstance(start, float):
            return start
        if name not in self.defaults:
            self.defaults[name] = self.equations.fresh(name.strip("[]") + "_default")
            self.quantities[self.defaults[name]] = Quantity("parameter", start, reported=False)
        return self.defaults[name]

    def set_starts(self, name: str) -> None:
        """The first period's changes replace the model's own starts."""
        firsts = [self.changes[row.run][0].get(name) for row in self.rows]
        if any(first is not None for first in firsts):
            values = [self.default(name) if first is None else first for first in firsts]
            self.equations.set_start(name, self.by_row(name.strip("[]") + "_0", values))

    def value_in(self, name: str, run: str, period: int) -> Formula:
        """In format 1 each condition starts from the model's values; in 2 a change lasts."""
        periods = self.changes[run][period if self.problem.version == 1 else 0 : period + 1]
        values = [changes[name] for changes in periods if name in changes]
        return values[-1] if values else self.default(name)

    def set_by_row(self, name: str) -> None:
        values = [self.value_in(name, row.run, row.period) for row in self.rows]
        starts = [self.value_in(name, row.run, 0) for row in self.rows]
        self.equations.taken -= {name} - {"run"}  # for its column
        rule = self.by_row(name, values)
        self.equations.taken.add(name)
        quantity = self.quantities[name]
        quantity.rule = None if rule == name else rule
        quantity.start = None if starts == values else self.by_row(name + "_0", starts)

    def add_events(self, names: set[str]) -> None:
        """They come before the model's own, whose conditions are judged after them."""
        numbers: dict[tuple[int, tuple[str, ...]], float] = {}
        events, cells = [], []
        for row in self.rows:
            conditions = self.problem.experiments[row.run][row.period].conditions
            values = {n: v for n, v in self.changes[row.run][row.period].items() if n in names}
            if row.period and values and (row.period, conditions) not in numbers:
                number = numbers[row.period, conditions] = len(numbers) + 1.0
                events.append((number, self.equations.condition_resets(values), conditions))
            cells.append(numbers.get((row.period, conditions), 0.0))
        if not events:
            return
        change = self.column("change", cells)
        made = [Event(call("==", change, n), resets, ", ".join(c)) for n, resets, c in events]
        reset = {name for event in made for name in event.resets}
        for event in self.equations.events:
            event.undoable |= bool(self.equations.reads(event.condition) & reset)
        self.equations.events[:0] = made

    def add_conditions(self) -> None:
        """A parameter that takes fixed values is a column. All else is set by events."""
        for run in dict.fromkeys(row.run for row in self.rows):
            self.changes[run] = [
                {
                    self.target(target): value
                    for name in period.conditions
                    for target, value in self.problem.conditions[name].items()
                }
                for period in self.problem.experiments[run]
            ]
        periods = [changes for run in self.changes.values() for changes in run]
        for changes in periods:
            changes.update({name: self.resolve(value) for name, value in changes.items()})
        targets = dict.fromkeys(name for changes in periods for name in changes)
        states = self.equations.states()
        read = set().union(*(self.equations.reads(v) for c in periods for v in c.values()))
        fixed = self.problem.version == 1 or not read & {TIME, *states, *targets}
        columns = [n for n in targets if self.quantities[n].kind == "parameter" and n not in states]
        for name in targets:
            (self.set_by_row if fixed and name in columns else self.set_starts)(name)
        self.add_events(targets.keys() - (columns if fixed else []))

    def refresh_constants(self) -> None:
        """In format 1, what is assigned from parameters follows them after pre-equilibration."""
        states = self.equations.states()
        moving = {TIME, *states, *self.equations.species}
        for name, quantity in self.quantities.items():
            constant = quantity.rule is None and name not in (*moving, *self.columns)
            if constant and quantity.start and not self.equations.reads(quantity.start) & moving:
                quantity.start, quantity.rule = None, quantity.start

    def add_observable(self, identifier: str) -> None:
        observable = self.problem.observables[identifier]
        cells = [
            next((m for m in row.measurements if m.observable == identifier), None)
            for row in self.rows
        ]
        first = held = next(cell for cell in cells if cell)
        nearest = [held := cell or held for cell in cells]
        own = {
            placeholder: self.named_by_row(
                placeholder, [self.resolve(m.overrides[placeholder]) for m in nearest]
            )
            for placeholder in first.overrides
        }
        value = self.resolve(observable.value, own)
        name = self.equations.fresh(identifier)
        spread = self.resolve(observable.spread, {identifier: name} | own)
        self.equations.observations[name] = Observation(value, call(observable.law, spread))
        self.measured[name] = [cell.value if cell else math.nan for cell in cells]

    def build(self) -> None:
        self.add_parameters()
        self.add_conditions()
        if self.problem.version == 1:
            self.refresh_constants()
        starts = [start_time(self.problem.experiments[row.run]) for row in self.rows]
        self.equations.start_time = self.by_row("start_time", list(starts))
        if any(row.steady for row in self.rows):
            self.equations.rests = self.column("at_rest", [float(r.steady) for r in self.rows])
        measured = {measurement.observable for measurement in self.problem.measurements}
        for identifier in self.problem.observables:
            if identifier in measured:
                self.add_observable(identifier)

    def table(self) -> list[list[str]]:
        """With the inputs that the equations have by now."""
        columns = {"t": [row.time for row in self.rows]} | self.measured
        columns |= {name: self.columns[name] for name in self.equations.inputs}
        lines = (
            [row.run or "1", *("" if math.isnan(cell) else number_text(cell) for cell in cells)]
            for row, *cells in zip(self.rows, *columns.values(), strict=True)
        )
        return [["run", *columns], *lines]
