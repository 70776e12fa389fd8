"""SBML and PEtab, on small models with closed forms."""

import json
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
from scipy import stats

COMMAND = os.environ.get("ODEFIT") or Path(sys.executable).with_name("odefit")


class Sbml:
    """A turns into B at the rate k*[A]*cell, from [A] = 3 in a volume of 2."""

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
                self.sbml.rule("f", "ln(2) + log10(100) + sqrt(9)")
                self.assertTrue(self.sbml.document.setLevelAndVersion(*level, False))
                self.check(cA=3 * self.DECAY, B=6 - 6 * self.DECAY, turn=3 * self.DECAY)
                self.check(f=5 + math.log(2))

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
        for name, value in ("t", 7), ("dt", 2), ("dk", 6), ("not", 4), ("pi", 3):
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

    def test_what_has_no_value_is_left_out_if_nothing_needs_it(self):
        self.sbml.add("Parameter", Id="unknown", Constant=True)
        self.sbml.rule("twice", "2*unknown")
        self.check(cA=3 * self.DECAY)

    def test_a_name_stays_a_comment(self):
        self.sbml.model.setName("one\nB' = 1; two")
        self.check(cB=3 - 3 * self.DECAY)

    def test_the_command_says_what_is_wrong(self):
        (self.folder / "bad.xml").write_text("<sbml>\n<model")
        command = [sys.executable, "-m", "odefit.convert", "bad.xml", "-o", "out"]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, r"^odefit.convert: bad.xml:\d+: ")


def normal(measured, predicted, sd):
    return stats.norm.logpdf(measured, predicted, sd).sum()


class Problems(Case):
    """With the reverse reaction at the rate 1, [A] moves toward total/(1 + k) at the rate 1 + k."""

    def setUp(self):
        super().setUp()
        self.sbml.reaction.getKineticLaw().setMath(libsbml.parseL3Formula("(k*A - B)*cell"))

    def convert(self, version, **tables):
        """Each table's rows are parted by `|`, and its cells by commas."""
        files = {f"{kind}_files": [f"{kind}.tsv"] for kind in tables}
        for kind, text in tables.items():
            lines = (line.strip().replace(",", "\t") for line in text.split("|"))
            (self.folder / f"{kind}.tsv").write_text("\n".join(lines))
        if version == 1:
            config = {"parameter_file": files.pop("parameter_files")[0]}
            config["problems"] = [files | {"sbml_files": [self.saved().name]}]
        else:
            model = {"language": "sbml", "location": self.saved().name}
            config = files | {"model_files": {"only": model}}
        (self.folder / "p.yaml").write_text(json.dumps(config | {"format_version": version}))
        return convert(self.folder / "p.yaml", self.folder)

    def command(self, *words):
        return json.loads(subprocess.check_output([COMMAND, *words, "--json"]))

    def check(self, expected, version, **tables):
        found = self.command("score", *self.convert(version, **tables), "--likelihood")
        self.assertAlmostEqual(found["log_likelihood"], expected, 6)

    PARAMETERS = "parameterId,lowerBound,upperBound,nominalValue,estimate|"
    OBSERVABLES = "observableId,observableFormula,noiseFormula"

    def test_conditions_replicates_and_overrides(self):
        slow, fast = 1.5 + 1.5 * math.exp(-2), 2 + 6 * math.exp(-4)
        self.check(
            normal([4, 5, 1], [2 * slow, 3 * slow, 2 * fast], [0.5, 0.25, 0.5])
            + stats.lognorm.logpdf(2, 0.3 * math.log(10), scale=8 - fast),
            1,
            parameter=self.PARAMETERS + "gain,0.1,10,2,1|high,0.1,10,3,1|sd,,,0.5,0",
            condition="conditionId,k,A|slow,1,|fast,high,8",
            observable=self.OBSERVABLES + ",observableTransformation|"
            "a,observableParameter1_a*A,noiseParameter1_a|b,B,0.3,log10",
            measurement="observableId,simulationConditionId,time,measurement,"
            "observableParameters,noiseParameters|"
            "a,slow,1,4,gain,sd|a,slow,1,5,3,0.25|a,fast,1,1,gain,sd|b,fast,1,2",
        )

    def test_preequilibration_and_a_measurement_at_rest(self):
        self.check(
            normal(1, [0.75, 2.375 - 1.625 * math.exp(-2), 2.375], 1),
            1,
            parameter=self.PARAMETERS + "high,0.1,10,3,1",
            condition="conditionId,k,B|before,high,|after,1,4",
            observable=self.OBSERVABLES + "|a,A,1",
            measurement="observableId,preequilibrationConditionId,simulationConditionId,time,"
            "measurement|a,before,after,inf,1|a,before,after,1,1|a,before,after,0,1",
        )

    def test_periods_change_what_they_name_and_keep_concentrations(self):
        self.sbml.add("InitialAssignment", Symbol="B", Math="3*k")
        predicted = np.array([6, 16, 4 * (3.5 + 0.5 * math.exp(-2))])
        self.check(
            stats.loglaplace.logpdf(7, 1 / (0.1 * predicted), scale=predicted).sum(),
            2,
            parameter=self.PARAMETERS + "one,0,10,1,true",
            condition="conditionId,targetId,targetValue|c,k,one|more,A,A + k|more,cell,4",
            experiment="experimentId,time,conditionId|e,5,c|e,7,more",
            observable=self.OBSERVABLES + ",noiseDistribution|a,A*cell,0.1*a,log-laplace",
            measurement="observableId,experimentId,time,measurement|a,e,6,7|a,e,7,7|a,e,8,7",
        )

    def test_a_fit_ends_at_the_mode_under_each_prior(self):
        priors = {
            "normal,1;0.5": stats.norm(1, 0.5),
            "laplace,1;2": stats.laplace(1, 2),
            "cauchy,1;2": stats.cauchy(1, 2),
            "log-normal,1;0.5": stats.lognorm(0.5, scale=math.e),
            "log-laplace,0;0.5": stats.loglaplace(2),
            "log-uniform,1;9": stats.loguniform(1, 9),
            "uniform,1;9": stats.uniform(1, 8),
            "gamma,3;0.5": stats.gamma(3, scale=0.5),
            "chisquare,3": stats.chi2(3),
            "exponential,2": stats.expon(scale=2),
            "rayleigh,2": stats.rayleigh(scale=2),
        }
        names = [f"p{i}" for i in range(len(priors))]
        model, data = self.convert(
            2,
            parameter=self.PARAMETERS.replace("|", ",priorDistribution,priorParameters|")
            + "|".join(f"{p},0,10,2,true,{prior}" for p, prior in zip(names, priors, strict=True)),
            observable=self.OBSERVABLES + "".join(f"|y{p},{p},1" for p in names),
            measurement="observableId,time,measurement"
            + "".join(f"|y{p},1,3.5|y{p},2,4.5" for p in names),
        )
        fitted = self.folder / "fitted.json"
        subprocess.run(
            [COMMAND, "fit", data, "--equations", model, "-o", fitted],
            check=True,
            capture_output=True,
        )
        params, grid = self.command("show", fitted)["params"], np.linspace(1, 9, 8001)
        for name, (prior, law) in zip(names, priors.items(), strict=True):
            mode = grid[np.argmax(law.logpdf(grid) - (grid - 4) ** 2)]
            self.assertAlmostEqual(params[name]["value"], mode, delta=0.005, msg=prior)

    def test_a_mistake_is_named_with_its_line(self):
        tables = {
            "parameter": self.PARAMETERS + "k,0,1,0.5,true",
            "observable": self.OBSERVABLES + "|a,A,1",
            "measurement": "observableId,time,measurement|a,1,1",
        }
        for kind, row, words in [
            ("observable", "b,A +,1", ""),
            ("observable", "a,B,1", "listed twice"),
            ("measurement", "b,1,1", "no observable 'b'"),
            ("measurement", "a,-1,1", "before its experiment"),
            ("parameter", "q,2,1,1,true", "no room"),
        ]:
            with self.assertRaisesRegex(odefit.DataError, f"{kind}.tsv:3: .*{words}"):
                self.convert(2, **tables | {kind: f"{tables[kind]}|{row}"})


if __name__ == "__main__":
    unittest.main()
