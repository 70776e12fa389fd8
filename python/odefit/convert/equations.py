"""A model between its source and its text: named quantities, and events."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from .formulas import TIME, Formula, call, divide, multiply, parts, rewrite


@dataclass
class Quantity:
    """With a `rule` it is always that. Otherwise it keeps its `start`, unless it has a `rate` or
    events set it. A start's formula reads every name at the start too."""

    kind: Literal["compartment", "parameter", "species", "reaction", "override"]
    start: Formula | None = None
    rule: Formula | None = None
    rate: Formula | None = None
    reported: bool = True
    note: str = ""


@dataclass
class Param:
    value: float  # NaN if there is none
    low: float
    high: float
    prior: Formula | None = None
    note: str = ""


@dataclass
class Observation:
    value: Formula
    noise: Formula


@dataclass
class Species:
    amount: str
    concentration: str
    compartment: str


@dataclass
class Event:
    condition: Formula
    resets: dict[str, Formula]
    note: str = ""
    from_start: bool = False
    joins: bool = False  # it reads the states from before the events above it
    undoable: bool = False  # it is dropped if they have made its condition false


@dataclass
class Equations:
    title: str
    taken: set[str]
    quantities: dict[str, Quantity] = field(default_factory=dict)
    meanings: dict[str, str] = field(default_factory=dict)  # the quantity that an id stands for
    species: dict[str, Species] = field(default_factory=dict)  # by either of its names
    events: list[Event] = field(default_factory=list)

    # Of a fitting problem.
    params: dict[str, Param] = field(default_factory=dict)
    inputs: dict[str, bool] = field(default_factory=dict)  # whether it changes within a run
    observations: dict[str, Observation] = field(default_factory=dict)
    start_time: Formula | None = None  # if runs start at their first rows, and not at 0
    rests: str | None = None  # the input that marks the steady rows

    def fresh(self, name: str) -> str:
        """Takes a name that nothing has yet."""
        while name in self.taken:
            name += "_"
        self.taken.add(name)
        return name

    def states(self) -> list[str]:
        reset = {name for event in self.events for name in event.resets}
        return [n for n, q in self.quantities.items() if q.rate is not None or n in reset]

    def reads(self, formula: Formula) -> set[Formula]:
        """Its names and TIME, and those of the rules behind them."""
        found: set[Formula] = set()
        waiting = [formula]
        while waiting:
            for part in parts(waiting.pop()):
                if (isinstance(part, str) or part == TIME) and part not in found:
                    found.add(part)
                    quantity = self.quantities.get(part) if isinstance(part, str) else None
                    if quantity and quantity.rule is not None:
                        waiting.append(quantity.rule)
        return found

    def set_start(self, name: str, value: Formula) -> None:
        """A species starts by its amount or by its concentration, and the other follows."""
        self.quantities[name].start = value
        if species := self.species.get(name):
            if name == species.amount:
                other, start = species.concentration, call("/", name, species.compartment)
            else:
                other, start = species.amount, multiply(name, species.compartment)
            self.quantities[other].start = start

    def after(self, formula: Formula, resets: dict[str, Formula]) -> Formula:
        """Its value after these resets, from the values before."""

        def replace(part: Formula) -> Formula | None:
            if not isinstance(part, str) or not self.reads(part) & resets.keys():
                return None
            rule = self.quantities[part].rule
            return resets[part] if rule is None else self.after(rule, resets)

        return rewrite(formula, replace)

    def all_species(self) -> Iterable[Species]:
        return (species for name, species in self.species.items() if name == species.amount)

    def event_resets(self, values: dict[str, Formula]) -> dict[str, Formula]:
        """As in SBML: a concentration is that in the old volume, and amounts outlast a new one."""
        resets = dict(values)
        for species in self.all_species():
            amount, concentration, size = species.amount, species.concentration, species.compartment
            if self.quantities[amount].rule is None and concentration in resets:
                resets[amount] = multiply(resets.pop(concentration), size)
            elif self.quantities[concentration].rule is None and self.reads(size) & values.keys():
                kept = multiply(values.get(concentration, concentration), size)
                resets[concentration] = divide(kept, self.after(size, values))
        return resets

    def condition_resets(self, values: dict[str, Formula]) -> dict[str, Formula]:
        """As in PEtab: a species that stands for a concentration has it in the new volume."""
        resets = dict(values)
        meant = set(self.meanings.values())
        for species in self.all_species():
            amount, concentration, size = species.amount, species.concentration, species.compartment
            by_amount = concentration in meant and self.quantities[amount].rule is None
            if by_amount and (concentration in values or size in values):
                kept = resets.pop(concentration, concentration)
                resets[amount] = multiply(kept, values.get(size, size))
        return resets

    def is_ruled(self, name: str) -> bool:
        """Whether nothing may set it. A species' rule may only give one form from the other."""
        species = self.species.get(name)
        forms = (species.amount, species.concentration) if species else (name,)
        return all(self.quantities[form].rule is not None for form in forms)

    def needed(self) -> Iterable[Formula]:
        """The formulas of the rates, the events and the measurements."""
        yield from (q.rate for q in self.quantities.values() if q.rate is not None)
        for event in self.events:
            yield from (event.condition, *event.resets.values())
        for observation in self.observations.values():
            yield from (observation.value, observation.noise)
