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
TIMES = np.arange(81) * 0.1
DRIVE = {"t": TIMES, "u": np.repeat(np.random.default_rng(0).uniform(-1, 1, 9), 10)[:81]}
PLANT = odefit.parse("input u; x'' = u - 0.5*x' - x - x^3").simulate(
    {"x": 0.5, "x'": 0}, 8, 0.1, DRIVE
)
# Every operator, a bound, a start line and a constant for each run.
EVERYTHING = """
input u; hidden z > 0; param k = 0.7 > 0, g = 2 per run; start z = k + u^2
x' = sin(z) - tan(x/9) + asin(x/9)*acos(x/9) - atan(x)*cosh(x/5) + sinh(z/4) - tanh(g*x) + cos(t)
z' = sqrt(1 + x^2) - exp(z/3)*log(2 + z) + min(x, z) - max(x, u) + atan2(x, 1 + z) - (1 + z)^(x/7)
observe y = abs(x - 3)/(1 + z) + sign(z + 1) + floor(u/50 + 0.5)
"""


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
        for mode in ["ModelExchange", "CoSimulation"]:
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
