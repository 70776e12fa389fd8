"""Exported C and FMUs, beside the library's own simulation."""

import ctypes
import re
import subprocess
import tempfile
import unittest
import zipfile
from pathlib import Path

import fmpy
import numpy as np
import odefit
from fmpy.validation import validate_fmu

ROOT = Path(__file__).resolve().parents[2]
STRICT = "-std=c99 -O2 -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -pedantic -Werror"
NASTY = '=x*/ "<script>??/\\'
MODES = ["ModelExchange", "CoSimulation"]
TIMES = np.arange(81) * 0.1
DRIVE = {"t": TIMES, "u": np.repeat(np.random.default_rng(0).uniform(-1, 1, 9), 10)[:81]}
PLANT = odefit.parse("input u; x'' = u - 0.5*x' - x - x^3").simulate(
    {"x": 0.5, "x'": 0}, 8, 0.1, DRIVE
)
BALL = "h' = v; v' = -9.81; when h < 0: v = -0.8*v"
# Every operator, a bound, a start line and a constant for each run.
EVERYTHING = """
input u; hidden z > 0; param k = 0.7 > 0, g = 2 per run; start z = k + u^2
x' = sin(z) - tan(x/9) + asin(x/9)*acos(x/9) - atan(x)*cosh(x/5) + sinh(z/4) - tanh(g*x) + cos(t)
z' = sqrt(1 + x^2) - exp(z/3)*log(2 + z) + min(x, z) - max(x, u) + atan2(x, 1 + z) - (1 + z)^(x/7)
observe y = abs(x - 3)/(1 + z) + sign(z + 1) + floor(u/50 + 0.5)
"""


# Equations, a start and an end. They switch between the rows, which are 0.1 or 2 apart.
SWITCHED = {
    "pulse": ("x' = -0.1*x + 100*step(t - 5.03)*step(5.06 - t)", {"x": 0}, 10),
    "train": ("x' = -0.1*x + (sin(40*t) > 0.99) + (mod(t, 0.7) < 0.01)", {"x": 0}, 10),
    "corner": ("x' = 10*(abs(t - 5.25) < 0.02) + max(0, 1 - 40*abs(t - 7.33))", {"x": 0}, 10),
    "ramp": ("x' = max(0, t - 3.03)^5; y' = x", {"x": 0, "y": 0}, 4),
    "ball": (BALL + ", n = n + 1; n' = 0", {"h": 1, "v": 0, "n": 0}, 4),
    "elastic": ("h' = v; v' = -2; when h < 0: v = -v", {"h": 0.013, "v": 0}, 30),
    "thermostat": (
        "T' = 0.5*(15 - T) + 5*on; on' = 0; when T < 19: on = 1; when T > 21: on = 0",
        {"T": 20, "on": 0},
        20,
    ),
    "friction": ("x' = v; v' = -x - 0.3*sign(v)", {"x": 2, "v": 0}, 20),
    "stick_slip": ("x' = v; v' = 1.5*sin(t) - sign(v)", {"x": 0, "v": 0}, 20),
    "two_slides": ("v' = 0.5*w - sign(v); w' = 0.1*t - sign(w)", {"v": 1, "w": -2}, 20),
    "drain": ("x' = if(x > 0, -sqrt(x), 0)", {"x": 1.1}, 4),
    "settling": ("x' = 9*(1 - x); y' = abs(x - 1)", {"x": 0, "y": 0}, 20),
    "relay": ("x' = if(x < sin(t), 0.8, -0.8)", {"x": 1}, 10),
    "tank": ("hidden x in [0, 1]; x' = sin(t); observe y = x", {"x": 0}, 12),
    "table": ("table f = (0, 1), (1, 3), (4, -1); x' = f(x) - 0.2*x", {"x": -1}, 6),
    "schedule": ("table f = (5.02, 0), (5.05, 9), (5.08, 0); x' = f(t)", {"x": 0}, 10),
}


def array(values):
    return np.ascontiguousarray(values, float).ctypes


class Export(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.folder = Path(scratch.name)
        cls.data = {"t": TIMES, NASTY: PLANT["x"], "u": PLANT["u"]}
        cls.model = odefit.fit(
            cls.data,
            input="u",
            hidden=1,
            inject=["h1*u@1", "h1^3@2"],
            **{"method": "trajectory", "optimizer": "adam", "steps": 600, "layers": [7, 5]},
            **{"members": 2, "quiet": True},
        )
        cls.start = {NASTY: 0.5, "h1": 0.1}
        cls.truth = cls.model.simulate(cls.start, 8, 0.1, DRIVE)

    def compiled(self, model, name, member=None):
        source, binary = self.folder / f"{name}.c", self.folder / f"{name}.so"
        model.export(source, "c", member)
        for compiler in ["clang-22", "gcc"]:
            words = [compiler, *STRICT.split(), "-shared", "-fPIC", source, "-o", binary, "-lm"]
            subprocess.run(words, check=True)
        self.assertNotIn("alloc", subprocess.check_output(["nm", "-u", binary], text=True))
        library = ctypes.CDLL(binary)

        def call(function, *arguments):
            real = [ctypes.c_double(a) if isinstance(a, float) else a for a in arguments]
            return getattr(library, f"{name}_{function}")(*real)

        return call

    def test_steps_match_the_simulation(self):
        call, x = self.compiled(self.model, "plant"), np.array([0.5, 0.1])
        for row in range(80):
            self.assertEqual(call("step", TIMES[row], 0.1, x.ctypes, array(DRIVE["u"][[row]])), 0)
            np.testing.assert_allclose(x, [self.truth[n][row + 1] for n in self.start], atol=1e-7)

    def test_derivatives_and_jacobians_match_the_librarys(self):
        for name, model in [("net", self.model), ("formulas", odefit.parse(EVERYTHING))]:
            call, size = self.compiled(model, name), 2 + (name == "formulas")
            for point in np.random.default_rng(1).uniform(0.1, 2, (5, 3)):
                x, u = np.append(point[:2], 0), point[2:]
                rates, jacobian = np.zeros(size), np.zeros((size, size))
                call("derivative", 0.3, x.ctypes, array(u), rates.ctypes)
                call("jacobian", 0.3, x.ctypes, array(u), jacobian.ctypes)
                np.testing.assert_allclose(rates[:2], model.rhs(0.3, x[:2], u), atol=1e-12)
                np.testing.assert_allclose(
                    jacobian[:2, :2], model.jacobian(0.3, x[:2], u), atol=1e-12
                )

    def test_the_ensemble_starts_and_forecasts_as_the_library_does(self):
        blend = odefit.load(ROOT / "tests" / "model" / "version-2.json")
        blended = {"t": TIMES * 5, "x": 0.5 + 0.3 * np.sin(TIMES * 2), "u": DRIVE["u"] / 2 + 0.5}
        for name, model, data in [("all", self.model, self.data), ("blend", blend, blended)]:
            call, (t, y, u) = self.compiled(model, name, "all"), data.values()
            x, output = np.zeros(100), np.zeros(1)
            expected = list(model.forecast(data, warmup=20, quiet=True).values())[1]
            self.assertEqual(call("start", 20, array(t), array(y), array(u), 1, x.ctypes), 0)
            for row in range(19, 60):
                call("outputs", t[row], x.ctypes, array(u[[row]]), output.ctypes)
                self.assertAlmostEqual(output[0], expected[row], delta=0.01 * y.std())
                call("step", t[row], t[1], x.ctypes, array(u[[row]]))

    def stepped(self, call, start, times):
        x = np.array(start, float)
        path = [x.copy()]
        for t, h in zip(times, np.diff(times), strict=False):
            self.assertEqual(call("step", t, h, x.ctypes, None), 0, f"at t = {t}")
            path.append(x.copy())
        return np.array(path)

    def test_switches_are_located_whatever_the_step(self):
        for name, (text, start, until) in SWITCHED.items():
            model = odefit.parse(text)
            call, truth = self.compiled(model, name), model.simulate(start, until, 0.01)
            states = [column for column in truth if column in start]
            expected = np.array([truth[state] for state in states]).T
            for every in [10, 200]:
                with self.subTest(name, every=every):
                    found = self.stepped(call, expected[0], truth["t"][::every])
                    np.testing.assert_allclose(found, expected[::every], atol=1e-6)

    def test_dry_friction_comes_to_rest_where_it_should(self):
        call = self.compiled(odefit.parse(SWITCHED["friction"][0]), "friction_at_rest")
        # Each half swing loses 0.6: 2, -1.4, 0.8, -0.2.
        np.testing.assert_allclose(self.stepped(call, [2, 0], [0.0, 1e4])[1], [-0.2, 0], atol=1e-8)

    def test_bounces_that_pile_up_fail(self):
        call = self.compiled(odefit.parse(BALL), "zeno")
        self.assertEqual(call("step", 0.0, 10.0, array([1, 0]), None), -1)

    def test_an_event_at_the_end_of_a_step_fires_once(self):
        for name, comparison in [("after", ">"), ("from", ">=")]:
            text = "n' = 0\n" + "".join(f"when t {comparison} {k / 10}: n = n + 1\n" for k in range(1, 30))
            call, n = self.compiled(odefit.parse(text), name), np.zeros(1)
            for k in range(30):
                self.assertEqual(call("step", k / 10, 0.1, n.ctypes, None), 0)
            self.assertEqual(n[0], 29)

    def test_inputs_set_off_events(self):
        model = odefit.parse("input u; n' = 0; when u > 1: n = n + 1")
        call, n = self.compiled(model, "counter"), np.zeros(1)
        for before, after in [(0, 2), (2, 3), (3, 0)]:
            call("change_inputs", 0.0, n.ctypes, array([before]), array([after]))
        call("step_along", 0.0, 1.0, n.ctypes, array([0]), array([2, 0, 0]))
        self.assertEqual(n[0], 2)
        signals = np.rec.fromarrays([[0, 1, 1, 2, 2, 3, 3, 4], [0, 0, 2, 2, 0, 0, 2, 2]], names="time,u")
        for mode in MODES:
            options = {"fmi_type": mode, "stop_time": 4, "output_interval": 0.5, "input": signals}
            self.assertEqual(fmpy.simulate_fmu(self.fmu(model, "counter"), **options)["n"][-1], 2)

    def test_a_stated_start_is_brought_to_the_first_time(self):
        model = odefit.parse("x(-1) = 2; x' = -x")
        call, x = self.compiled(model, "stated"), np.zeros(1)
        self.assertEqual(call("initial", 1.0, None, x.ctypes), 0)
        self.assertAlmostEqual(x[0], 2 * np.exp(-2), 8)
        self.assertEqual(call("initial", -2.0, None, x.ctypes), -1)
        result = fmpy.simulate_fmu(self.fmu(model, "stated"), start_time=1, stop_time=2)
        np.testing.assert_allclose(result["x"], 2 * np.exp(-1 - result["time"]), atol=1e-8)

    def test_what_cannot_be_exported_is_named(self):
        for line, word in [("dose amount into x", "'dose'"), ("start steady", "'start steady'")]:
            with self.assertRaisesRegex(odefit.UsageError, word):
                odefit.parse(f"x' = 1 - x; {line}").export(self.folder / "refused.c")
        self.assertEqual(list(self.folder.glob("refused*")), [])

    def test_a_rod_of_300_states_has_its_jacobian(self):
        ends = ["0", *(f"x{i}" for i in range(300)), "0"]
        lines = [f"{b}' = {a} - 2*{b} + {c}" for a, b, c in zip(ends, ends[1:], ends[2:], strict=False)]
        call, jacobian = self.compiled(odefit.parse("\n".join(lines)), "rod"), np.ones((300, 300))
        call("jacobian", 0.0, array(np.ones(300)), None, jacobian.ctypes)
        np.testing.assert_array_equal(jacobian, np.eye(300, k=1) - 2 * np.eye(300) + np.eye(300, k=-1))

    def test_the_fmu_switches_in_both_modes(self):
        for name in ["pulse", "ball", "thermostat", "friction", "stick_slip", "tank", "schedule"]:
            text, start, until = SWITCHED[name]
            model = odefit.parse(text)
            path, truth = self.fmu(model, name), model.simulate(start, until, until)
            for mode in MODES:
                result = fmpy.simulate_fmu(
                    path, fmi_type=mode, stop_time=until, output_interval=0.5, relative_tolerance=1e-10,
                    start_values=start, output=list(start),
                )
                for state in start:
                    self.assertAlmostEqual(result[state][-1], truth[state][-1], delta=1e-5, msg=(name, mode))

    def fmu(self, model, name, member=None):
        path = self.folder / f"{name}.fmu"
        model.export(path, "fmu", member)
        self.assertEqual(validate_fmu(str(path)), [])
        return str(path)

    def test_the_fmu_matches_in_both_modes(self):
        path = self.fmu(self.model, "plant")
        # Each switch is two samples at one time.
        steps = np.repeat(TIMES[::10], 2)[1:], np.repeat(DRIVE["u"][::10], 2)[:-1]
        signals = np.rec.fromarrays(steps, names="time,u")
        for mode in MODES:
            result = fmpy.simulate_fmu(
                path,
                fmi_type=mode,
                stop_time=8,
                output_interval=0.1,
                relative_tolerance=1e-10,
                record_events=False,
                start_values=self.start,
                input=signals,
                output=list(self.start),
            )
            for name in self.start:
                found = np.interp(TIMES, result["time"], result[name])
                np.testing.assert_allclose(found, self.truth[name], atol=1e-6, err_msg=mode)

    def test_start_lines_follow_the_fmus_inputs(self):
        model = odefit.parse(EVERYTHING)
        result = fmpy.simulate_fmu(
            self.fmu(model, "formulas"), stop_time=2, start_values={"x": 0.2, "u": 0.5}
        )
        expected = model.simulate({"x": 0.2}, 2, 2, {"t": [0, 2], "u": [0.5, 0.5]})
        np.testing.assert_allclose(result["y"][[0, -1]], expected["y"], atol=1e-7)

    def test_the_fmus_sources_build_with_the_standards_headers(self):
        with zipfile.ZipFile(self.fmu(self.model, "both", "all")) as archive:
            archive.extractall(self.folder / "both")
        headers = next(Path(fmpy.__file__).parent.rglob("fmi2Functions.h")).parent
        source, binary = self.folder / "both/sources/both_fmu.c", self.folder / "both.o"
        subprocess.run(
            ["gcc", *STRICT.split(), f"-I{headers}", "-c", source, "-o", binary], check=True
        )
        symbols = subprocess.check_output(["nm", binary], text=True)
        self.assertEqual(len(re.findall(r" T (both_)?fmi2", symbols)), 44)


if __name__ == "__main__":
    unittest.main()
