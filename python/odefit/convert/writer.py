"""Equations as text."""

import math
import textwrap
from collections.abc import Iterable
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from ..errors import DataError
from .equations import Equations, Event, Param, Quantity
from .formulas import TIME, Call, Formula, names_in, number_text, parts, rewrite, text

WIDTH = 100
LARGEST_FACTORIAL = 170  # that a float holds


def comment(note: str) -> str:
    return "# " + textwrap.shorten(note, 200, placeholder=" ...")


def line(statement: str, note: str = "") -> str:
    """A long statement runs on after a sign or a comma."""
    glued = statement.replace(" ", "\0")
    for mark in "\0+", "\0-", ",":
        glued = glued.replace(mark + "\0", mark + " ")
    lines = textwrap.wrap(
        glued, WIDTH, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
    )
    written = "\n".join(lines).replace("\0", " ")
    if not note:
        return written
    beside = f"{written}  {comment(note)}"
    return beside if len(beside) <= WIDTH else f"{comment(note)}\n{written}"


def listed(keyword: str, names: Iterable[str]) -> list[str]:
    written = ", ".join(map(text, names))
    return [line(f"{keyword} {written}")] if written else []


def param_line(name: str, param: Param) -> str:
    words = [f"param {text(name)}"]
    for mark, value in ("=", param.value), (">", param.low), ("<", param.high):
        words += [mark, number_text(value)] if math.isfinite(value) else []
    words += [] if param.prior is None else ["prior", text(param.prior)]
    return line(" ".join(words), param.note)


def event_line(event: Event) -> str:
    head = "also " * event.joins + f"when {text(event.condition)}"
    head += " from start" * event.from_start + " unless undone" * event.undoable
    resets = ", ".join(f"{text(name)} = {text(value)}" for name, value in event.resets.items())
    return line(f"{head}: {resets}", event.note)


class Writer:
    def __init__(self, equations: Equations) -> None:
        self.equations, self.quantities = equations, equations.quantities
        if not equations.states():
            self.quantities[equations.fresh("clock")] = Quantity("parameter", 0.0, rate=1.0)
        self.states = equations.states()
        self.moving: set[Formula] = {
            TIME,
            *self.states,
            *(n for n, v in equations.inputs.items() if v),
        }
        self.first: dict[str, Formula] = {}  # what stands for a quantity's start
        self.helpers: dict[str, Formula] = {}  # the starts that have names of their own
        self.definitions: dict[str, Formula] = {}

    def check_order(self) -> None:
        rules = {name: q.rule for name, q in self.quantities.items() if q.rule is not None}
        starts = {name: q.start for name, q in self.quantities.items() if q.start is not None}
        for formulas in rules, rules | starts:
            try:
                TopologicalSorter({name: names_in(f) for name, f in formulas.items()}).prepare()
            except CycleError as cycle:
                raise DataError(f"'{cycle.args[1][0]}' depends on itself") from None

    def own_start(self, name: str) -> Formula:
        quantity = self.quantities[name]
        formula = quantity.rule if quantity.start is None else quantity.start
        if formula is None:
            raise DataError(f"the {quantity.kind} '{name}' has no value")
        return rewrite(formula, self.start_of)

    def start_of(self, part: Formula) -> Formula | None:
        if part == TIME:
            return self.equations.start_time or 0.0
        if not isinstance(part, str):
            return None
        quantity = self.quantities.get(part)
        still = not self.equations.reads(part) & self.moving
        if not quantity or (still and None in (quantity.rule, quantity.start)):
            return part
        if part not in self.first:
            value = self.first[part] = self.own_start(part)
            if isinstance(value, Call):
                name = self.first[part] = self.equations.fresh(part.strip("[]") + "_0")
                self.helpers[name] = value
        return self.first[part]

    def define(self, name: str) -> None:
        """And all that it reads. Nothing is kept if any of that has no value."""
        found: dict[str, Formula] = {}
        waiting = [name]
        while waiting:
            name = waiting.pop()
            if name in found or name in self.definitions or name in self.states:
                continue
            if name in self.equations.inputs:
                found[name] = name
            elif name in self.helpers:
                found[name] = self.helpers[name]
            elif name in self.quantities:
                rule = self.quantities[name].rule
                found[name] = self.own_start(name) if rule is None else rule
            waiting += names_in(found.get(name, 0.0))
        self.definitions |= found

    def define_all(self, starts: Iterable[Formula]) -> None:
        """What has no value is left out, unless the model needs it; and so are unread inputs."""
        equations = self.equations
        for formula in *starts, *equations.needed(), equations.rests or 0.0:
            for name in names_in(formula):
                self.define(name)
        for name in self.quantities:
            with suppress(DataError):
                self.define(name)
        equations.inputs = {n: v for n, v in equations.inputs.items() if self.definitions.pop(n, 0)}

    def definitions_of(self, kind: str) -> list[str]:
        lines = []
        for name, quantity in self.quantities.items():
            value = self.definitions.get(name)
            if quantity.kind == kind and value is not None:
                word = "const" if isinstance(value, float) and math.isfinite(value) else "let"
                lines.append(line(f"{word} {text(name)} = {text(value)}", quantity.note))
        return lines

    def factorials(self, formulas: Iterable[Formula]) -> list[str]:
        if not any(
            isinstance(p, Call) and p.head == "factorial" for f in formulas for p in parts(f)
        ):
            return []
        points = (f"({n}, {text(float(math.factorial(n)))})" for n in range(LARGEST_FACTORIAL + 1))
        return [line("table factorial = " + ", ".join(points))]

    def start_line(self, name: str, value: Formula) -> str:
        named = self.first.get(name)
        value = named if named in self.helpers.keys() & self.definitions.keys() else value
        stated = self.equations.start_time is None
        return line((f"{text(name)}(0)" if stated else f"start {text(name)}") + f" = {text(value)}")

    def sections(self) -> dict[str, list[str]]:
        equations, quantities = self.equations, self.quantities
        self.check_order()
        starts = {name: self.own_start(name) for name in self.states}
        self.define_all(starts.values())
        values = (*starts.values(), *self.definitions.values(), *equations.needed())
        rates = {name: quantities[name].rate for name in self.states}
        observations = equations.observations
        return {
            "States": listed("hidden", self.states),
            "Columns of the data": listed("input", equations.inputs),
            "To be estimated": [param_line(*item) for item in equations.params.items()],
            "Compartments": self.definitions_of("compartment"),
            "Parameters": self.definitions_of("parameter"),
            "What differs between rows": self.definitions_of("override"),
            "Species: S is an amount, and [S] a concentration": self.definitions_of("species"),
            "Reactions, in amount per time": self.definitions_of("reaction"),
            "Rates": [line(f"{text(n)}' = {text(r)}") for n, r in rates.items() if r is not None],
            "Starts": [
                line(f"let {text(n)} = {text(value)}")
                for n, value in self.helpers.items()
                if n in self.definitions
            ]
            + [self.start_line(*item) for item in starts.items()]
            + ([f"steady where {equations.rests}"] if equations.rests else []),
            "Events": [event_line(event) for event in equations.events],
            "Measurements": [
                line(f"{word} {text(name)} = {text(formula)}")
                for name, own in observations.items()
                for word, formula in (("observe", own.value), ("noise", own.noise))
            ],
            "Written by simulate, beside the states": listed(
                "report", (n for n, q in quantities.items() if q.reported and n in self.definitions)
            ),
            "Functions": self.factorials(values),
        }


def write(equations: Equations, source: Path) -> str:
    try:
        sections = Writer(equations).sections()
    except DataError as error:
        raise DataError(f"{source}: {error}") from None
    blocks = ["\n".join([comment(title), *lines]) for title, lines in sections.items() if lines]
    return "\n\n".join([comment(equations.title)] * bool(equations.title) + blocks) + "\n"
