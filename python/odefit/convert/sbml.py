"""Reads an SBML model, of any level, as equations."""

import math
from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import libsbml

from ..errors import DataError
from .equations import Equations, Event, Quantity, Species
from .formulas import (
    Call,
    Formula,
    add,
    call,
    divide,
    multiply,
    negate,
    number_text,
    rewrite,
    subtract,
)
from .mathml import translate

# These only draw or annotate a model.
HARMLESS_PACKAGES = {"layout", "render", "groups"}


class Reader:
    def __init__(self, model: libsbml.Model, path: Path) -> None:
        self.model, self.path = model, path
        self.references = [
            reference
            for reaction in model.reactions
            for reference in (*reaction.reactants, *reaction.products)
            if reference.isSetId() and model.getLevel() > 2
        ]
        self.named = [
            *model.compartments,
            *model.parameters,
            *self.references,
            *model.species,
            *model.reactions,
        ]
        ids = [element.getId() for element in self.named]
        self.equations = Equations(model.getName() or model.getId(), {"t", *ids})
        self.names = {i: self.equations.fresh(i) if i == "t" else i for i in ids}
        self.quantities, self.meanings = self.equations.quantities, self.equations.meanings
        self.rules = {r.getVariable(): r for r in model.rules if r.isSetMath()}
        self.reset = {a.getVariable() for e in model.events for a in e.event_assignments}

    @contextmanager
    def at(self, element: Any) -> Iterator[None]:
        try:
            yield
        except DataError as error:
            raise DataError(f"{self.path}:{element.getLine()}: {error}") from None

    def refuse(self, element: Any, what: str) -> None:
        with self.at(element):
            raise DataError(what)

    def formula(self, element: Any, scope: Mapping[str, Formula] | None = None) -> Formula:
        with self.at(element):
            return translate(element.getMath(), self.model, scope or self.meanings)

    def target(self, element: Any, identifier: str) -> str:
        if identifier not in self.meanings:
            self.refuse(element, f"'{identifier}' is not defined")
        return self.meanings[identifier]

    def check_scope(self) -> None:
        seen = set()
        for element in self.named:
            if not libsbml.SyntaxChecker.isValidSBMLSId(element.getId()) or element.getId() in seen:
                self.refuse(element, f"the id {element.getId()!r} is not valid, or is used twice")
            seen.add(element.getId())
        for rule in self.model.rules:
            if rule.isAlgebraic() and rule.isSetMath():
                self.refuse(rule, "algebraic rules are not supported")
        for reaction in self.model.reactions:
            if reaction.isSetFast() and reaction.getFast():
                self.refuse(reaction, "fast reactions are not supported")
        for event in self.model.events:
            if event.isSetDelay() and event.getDelay().isSetMath():
                self.refuse(event, "events with a delay are not supported")
            if event.isSetPriority() and event.getPriority().isSetMath():
                self.refuse(event, "events with a priority are not supported")

    def declare(self, element: Any, quantity: Quantity, known: bool, value: float) -> None:
        name = self.meanings[element.getId()] = self.names[element.getId()]
        quantity.start = float(value) if known else None
        quantity.reported = self.model.getLevel() > 1 and not element.getConstant()
        self.quantities[name] = quantity

    def declare_species(self, species: libsbml.Species) -> None:
        """Its state is what its id stands for, unless only the amount follows the reactions."""
        identifier, amount = species.getId(), self.names[species.getId()]
        size = self.target(species, species.getCompartment())
        compartment = self.model.getCompartment(species.getCompartment())
        sized = (
            self.quantities[size].start is not None
            or compartment.getId() in self.rules
            or self.model.getInitialAssignmentBySymbol(compartment.getId())
        )
        point = compartment.getSpatialDimensionsAsDouble() == 0 and not sized
        counted = species.getHasOnlySubstanceUnits() or point
        self.quantities[amount] = Quantity("species")
        self.meanings[identifier] = amount
        concentration = f"[{identifier}]"
        if sized or not counted or species.isSetInitialConcentration():
            self.quantities[concentration] = Quantity("species")
            self.equations.species |= dict.fromkeys(
                (amount, concentration), Species(amount, concentration, size)
            )
            swells = compartment.getId() in self.rules or compartment.getId() in self.reset
            if counted or (swells and identifier not in self.rules):
                self.quantities[concentration].rule = call("/", amount, size)
            else:
                self.quantities[amount].rule = multiply(concentration, size)
            self.meanings[identifier] = amount if counted else concentration
        if species.isSetInitialAmount():
            self.equations.set_start(amount, species.getInitialAmount())
        elif species.isSetInitialConcentration():
            self.equations.set_start(concentration, species.getInitialConcentration())

    def declare_all(self) -> None:
        for compartment in self.model.compartments:
            known = compartment.isSetSize() or self.model.getLevel() == 1
            self.declare(compartment, Quantity("compartment"), known, compartment.getSize())
        for parameter in self.model.parameters:
            known = parameter.isSetValue()
            self.declare(parameter, Quantity("parameter"), known, parameter.getValue())
        for reference in self.references:
            known = reference.isSetStoichiometry()
            self.declare(reference, Quantity("parameter"), known, reference.getStoichiometry())
        for species in self.model.species:
            self.declare_species(species)
        for reaction in self.model.reactions:
            self.meanings[reaction.getId()] = self.names[reaction.getId()]
            self.quantities[self.names[reaction.getId()]] = Quantity("reaction")

    def read_rules(self) -> None:
        for assignment in self.model.initial_assignments:
            if assignment.isSetMath():
                name = self.target(assignment, assignment.getSymbol())
                self.equations.set_start(name, self.formula(assignment))
                self.quantities[name].reported = True
        for identifier, rule in self.rules.items():
            name = self.target(rule, identifier)
            self.quantities[name].reported = True
            if rule.isRate():
                self.quantities[name].rate = self.formula(rule)
            else:
                self.quantities[name].rule = self.formula(rule)
                self.equations.set_start(name, self.formula(rule))

    def stoichiometry(self, reference: libsbml.SpeciesReference) -> Formula:
        if self.model.getLevel() > 2 and reference.isSetId():
            return self.meanings[reference.getId()]
        if reference.isSetStoichiometryMath():
            return self.formula(reference.getStoichiometryMath())
        if math.isnan(reference.getStoichiometry()):
            self.refuse(reference, f"'{reference.getSpecies()}' has no stoichiometry")
        return float(reference.getStoichiometry() / reference.getDenominator())

    def read_law(self, reaction: libsbml.Reaction) -> None:
        def side(references: Any) -> str:
            counts = (r.getStoichiometry() for r in references)
            shown = ("" if c == 1 or math.isnan(c) else number_text(c) + " " for c in counts)
            return " + ".join(c + r.getSpecies() for c, r in zip(shown, references, strict=True))

        law, quantity = reaction.getKineticLaw(), self.quantities[self.names[reaction.getId()]]
        quantity.note = f"{side(reaction.reactants)} -> {side(reaction.products)}"
        if not law or not law.isSetMath():
            return
        own: dict[str, Formula] = {}
        for local in law.local_parameters if self.model.getLevel() > 2 else law.parameters:
            if not libsbml.SyntaxChecker.isValidSBMLSId(local.getId()):
                self.refuse(local, f"the id {local.getId()!r} is not valid")
            own[local.getId()] = name = self.equations.fresh(f"{reaction.getId()}_{local.getId()}")
            value = local.getValue() if local.isSetValue() else None
            self.quantities[name] = Quantity("parameter", value, reported=False)
        quantity.rule = self.formula(law, ChainMap(own, dict(self.meanings)) if own else None)

    def read_reactions(self) -> None:
        flows: dict[str, list[Formula]] = {}
        for reaction in self.model.reactions:
            self.read_law(reaction)
            for references, made in (reaction.reactants, False), (reaction.products, True):
                for reference in references:
                    self.target(reference, reference.getSpecies())
                    flow = multiply(self.stoichiometry(reference), self.names[reaction.getId()])
                    flows.setdefault(reference.getSpecies(), []).append(
                        flow if made else negate(flow)
                    )
        for species in self.model.species:
            identifier = species.getId()
            if identifier not in flows or species.getBoundaryCondition():
                continue
            if species.getConstant() or identifier in self.rules:
                self.refuse(species, f"reactions change '{identifier}', which is constant or ruled")
            factor = species.getConversionFactor() or self.model.getConversionFactor()
            rate = add(*flows[identifier])
            rate = multiply(self.target(species, factor), rate) if factor else rate
            name = self.names[identifier]
            if self.quantities[name].rule is not None:
                forms = self.equations.species[name]
                name, rate = forms.concentration, call("/", rate, forms.compartment)
            self.quantities[name].rate = rate

    def read_events(self) -> None:
        """SBML leaves their order open, so those that read the old states can come first."""
        events = [e for e in self.model.events if e.isSetTrigger() and e.getTrigger().isSetMath()]
        earlier: set[str] = set()
        for event in sorted(events, key=lambda event: not event.getUseValuesFromTriggerTime()):
            trigger, values = event.getTrigger(), {}
            for assignment in event.event_assignments:
                if assignment.isSetMath():
                    name = self.target(assignment, assignment.getVariable())
                    if self.equations.is_ruled(name):
                        self.refuse(assignment, f"both a rule and an event set '{name}'")
                    values[name] = self.formula(assignment)
            if not values:
                continue
            made = Event(self.formula(trigger), self.equations.event_resets(values), event.getId())
            if self.model.getLevel() > 2:
                made.from_start = not trigger.getInitialValue()
                made.undoable = not trigger.getPersistent() and bool(
                    self.equations.reads(made.condition) & earlier
                )
            made.joins = bool(earlier) and event.getUseValuesFromTriggerTime()
            earlier |= made.resets.keys()
            self.equations.events.append(made)

    def rate_of(self, name: Formula) -> Formula:
        if not isinstance(name, str) or self.equations.is_ruled(name):
            raise DataError(f"{self.path}: rateOf is not supported for what a rule assigns")
        quantity = self.quantities[name]
        if quantity.rule is None:
            return 0.0 if quantity.rate is None else self.without_rates(quantity.rate)
        species = self.equations.species[name]
        diluted = multiply(name, self.rate_of(species.compartment))
        return divide(subtract(self.rate_of(species.amount), diluted), species.compartment)

    def without_rates(self, formula: Formula) -> Formula:
        return rewrite(
            formula,
            lambda part: (
                self.rate_of(part.arguments[0])
                if isinstance(part, Call) and part.head == "rateOf"
                else None
            ),
        )

    def resolve_rates(self) -> None:
        for q in self.quantities.values():
            q.start, q.rule, q.rate = (
                None if f is None else self.without_rates(f) for f in (q.start, q.rule, q.rate)
            )
        for event in self.equations.events:
            event.condition = self.without_rates(event.condition)
            event.resets = {n: self.without_rates(value) for n, value in event.resets.items()}


def check_document(document: libsbml.SBMLDocument, path: Path) -> None:
    namespaces = document.getNamespaces()
    for i in range(namespaces.getLength() if namespaces else 0):
        words = namespaces.getURI(i).split("/")
        package = words[6] if words[2:5] == ["www.sbml.org", "sbml", "level3"] and words[6:] else ""
        if package and package not in {"core", *HARMLESS_PACKAGES}:
            raise DataError(f"{path}: the SBML package '{package}' is not supported")
    for i in range(document.getNumErrors()):
        error = document.getError(i)
        if (error.isError() or error.isFatal()) and error.getPackage() not in HARMLESS_PACKAGES:
            raise DataError(f"{path}:{error.getLine()}: {' '.join(error.getMessage().split())}")
    if not document.getModel():
        raise DataError(f"{path}: there is no model in it")


def read_sbml(path: Path) -> Equations:
    path.open("rb").close()  # libSBML does not say why it cannot
    document = libsbml.readSBMLFromFile(str(path))
    check_document(document, path)
    reader = Reader(document.getModel(), path)
    reader.check_scope()
    reader.declare_all()
    reader.read_rules()
    reader.read_reactions()
    reader.read_events()
    reader.resolve_rates()
    return reader.equations
