"""SBML and PEtab, on small models with closed forms."""

import math
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import libsbml
import numpy as np
import odefit
from odefit.convert import convert

COMMAND = os.environ.get("ODEFIT") or Path(sys.executable).with_name("odefit")


class Sbml:
    """A + cell: A turns into B at the rate k*[A]*cell, from [A] = 3 in a volume of 2."""

    def __init__(self):
        self.document = libsbml.SBMLDocument(3, 2)
        self.model = self.document.createModel()
        self.add("Compartment", Id="cell", Size=2, Constant=True, SpatialDimensions=3)
        for name, start in ("A", 3), ("B", 0):
            flags = {"HasOnlySubstanceUnits": False, "BoundaryCondition": False, "Constant": False}
            self.add("Species", Id=name, Compartment="cell", InitialConcentration=start, **flags)
        self.parameter("k", 0.5)
        self.reaction = self.add("Reaction", Id="turn", Reversible=False)
        for side, name in ("Reactant", "A"), ("Product", "B"):
            self.add(side, self.reaction, Species=name, Stoichiometry=1, Constant=True)
        self.add("KineticLaw", self.reaction, Math="k*A*cell")

    def add(self, kind, parent=None, **settings):
        element = getattr(parent or self.model, "create" + kind)()
        for name, value in settings.items():
            value = libsbml.parseL3Formula(value) if name == "Math" else value
            getattr(element, "set" + name)(value)
        return element

    def parameter(self, name, value=0, constant=True):
        self.add("Parameter", Id=name, Value=value, Constant=constant)

    def rule(self, name, formula, kind="AssignmentRule"):
        self.parameter(name, constant=False)
        self.add(kind, Variable=name, Math=formula)

    def event(self, condition, initially=True, persistent=True, **resets):
        event = self.add("Event", UseValuesFromTriggerTime=True)
        self.add("Trigger", event, Math=condition, InitialValue=initially, Persistent=persistent)
        for name, formula in resets.items():
            self.model.getElementBySId(name).setConstant(False)
            self.add("EventAssignment", event, Variable=name, Math=formula)
        return event


class Case(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder, self.sbml = Path(scratch.name), Sbml()

    def saved(self):
        libsbml.writeSBMLToFile(self.sbml.document, str(self.folder / "model.xml"))
        return self.folder / "model.xml"


class Models(Case):
    def check(self, **expected):
        """At t = 0, 1 and 2. A name that starts with `c` is of a concentration."""
        (path,) = convert(self.saved(), self.folder)
        table = odefit.load(path).simulate(until=2, step=1)
        for name, values in expected.items():
            column = table[f"[{name[1:]}]" if name[0] == "c" else name]
            np.testing.assert_allclose(column, values, 1e-7, 1e-9, err_msg=name)

    def refused(self, words):
        with self.assertRaisesRegex(odefit.DataError, "model.xml.*" + words):
            convert(self.saved(), self.folder / "out")
        self.assertFalse((self.folder / "out").exists())

    DECAY = np.exp(-0.5 * np.arange(3))

    def test_every_level_gives_amounts_concentrations_and_rates(self):
        for level in (3, 2), (3, 1), (2, 5), (2, 1), (1, 2):
            with self.subTest(level):
                self.sbml = Sbml()
                self.assertTrue(self.sbml.document.setLevelAndVersion(*level, False))
                self.check(cA=3 * self.DECAY, B=6 - 6 * self.DECAY, turn=3 * self.DECAY)

    def test_a_growing_compartment_dilutes(self):
        self.sbml.model.getCompartment("cell").setConstant(False)
        self.sbml.add("RateRule", Variable="cell", Math="cell")
        self.sbml.rule("slope", "rateOf(A)")
        diluted = 3 * self.DECAY**3
        self.check(A=6 * self.DECAY, cA=diluted, slope=-1.5 * diluted)

    def test_an_initial_assignment_keeps_the_value_at_the_start(self):
        self.sbml.add("InitialAssignment", Symbol="k", Math="A/6 + time")
        self.sbml.add("InitialAssignment", Symbol="B", Math="turn")
        self.check(cA=3 * self.DECAY, cB=6 - 3 * self.DECAY)

    def test_local_parameters_stoichiometry_and_conversion_factors(self):
        self.sbml.add("LocalParameter", self.sbml.reaction.getKineticLaw(), Id="k", Value=1)
        self.sbml.reaction.getProduct(0).setStoichiometry(4)
        self.sbml.model.getSpecies("A").setConversionFactor("k")
        self.check(cA=3 * self.DECAY, cB=24 - 24 * self.DECAY)

    def test_formulas_keep_their_meaning(self):
        self.sbml.add("FunctionDefinition", Id="less", Math="lambda(k, A, k - A)")
        for name, value in ("t", 7), ("dt", 2), ("dk", 6), ("not", 4):
            self.sbml.parameter(name, value)
        formulas = {
            "less(2, less(time, 1))": [3, 2, 1],
            "t + dk/dt + (-2)^2 - -(1 - 3)": 12,
            "8/(4/dt)/(dt*dt)": 1,
            "(dt^3)^2 - dt^(1 + 1)": 60,
            "piecewise(1, time < 1, 2, xor(time > 0, time > 1), 3)": [1, 2, 3],
            "rem(-t, 2) + 10*quotient(-t, 2)": -31,
            "root(3, -8) + log(2, 8) + factorial(dk)": 721,
            "arccoth(t) + sech(dt)": math.atanh(1 / 7) + 1 / math.cosh(2),
        }
        for i, formula in enumerate(formulas):
            self.sbml.rule(f"f{i}", formula)
        self.check(**{f"f{i}": values for i, values in enumerate(formulas.values())})

    def test_events_of_one_instant_read_the_old_values_and_keep_amounts(self):
        self.sbml.model.getParameter("k").setValue(0)
        self.sbml.event("time >= 1", A="B")
        self.sbml.event("time >= 1", B="A")
        self.sbml.event("time >= 2", cell="6")
        self.check(cA=[3, 0, 0], cB=[0, 3, 1], B=[0, 6, 6])

    def test_events_at_the_start_and_those_that_are_undone(self):
        self.sbml.event("A > 0", initially=False, k="0")
        self.sbml.event("time >= 1", A="1")
        self.sbml.event("time >= 1 && A > 2", persistent=False, B="9")
        self.check(cA=[3, 1, 1], B=0)

    def test_what_is_out_of_scope_is_refused_by_name(self):
        def package(sbml):
            uri = "http://www.sbml.org/sbml/level3/version1/comp/version1"
            sbml.document.enablePackage(uri, "comp", True)

        def fast(sbml):
            sbml.document.setLevelAndVersion(3, 1, False)
            sbml.document.getModel().getReaction(0).setFast(True)

        changes = {
            "algebraic": lambda s: s.add("AlgebraicRule", Math="A - B"),
            "delay": lambda s: s.add("Delay", s.event("time > 1", k="1"), Math="1"),
            "priority": lambda s: s.add("Priority", s.event("time > 1", k="1"), Math="1"),
            "'delay'": lambda s: s.rule("late", "delay(A, 1)"),
            "'q' is not defined": lambda s: s.rule("p", "q"),
            "'p' depends on itself": lambda s: s.rule("p", "p + 1"),
            "'k' has no value": lambda s: s.model.getParameter("k").unsetValue(),
            "'comp'": package,
            "fast": fast,
        }
        for words, change in changes.items():
            with self.subTest(words):
                self.sbml = Sbml()
                change(self.sbml)
                self.refused(words)

    def test_a_name_stays_a_comment(self):
        self.sbml.model.setName("one\nB' = 1; two")
        self.check(cB=3 - 3 * self.DECAY)

    def test_the_command_says_what_is_wrong(self):
        (self.folder / "bad.xml").write_text("<sbml>\n<model")
        command = [sys.executable, "-m", "odefit.convert", "bad.xml", "-o", "out"]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, r"^odefit.convert: bad.xml:\d+: ")


if __name__ == "__main__":
    unittest.main()
