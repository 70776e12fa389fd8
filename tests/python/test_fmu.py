"""FMUs of both versions and both kinds, through FMPy."""

import os
import re
import subprocess
import unittest
import zipfile
from itertools import product
from pathlib import Path
from unittest import mock

import fmpy
import numpy as np
import odefit
from exports import (
    BALL,
    DRIVE,
    EVERYTHING,
    MODES,
    STRICT,
    SWITCHED,
    TIMES,
    VERSIONS,
    ExportTest,
    held,
)
from fmpy.fmi1 import FMICallException


def simulate(path, mode, until, **options):
    how = {"relative_tolerance": 1e-10, "record_events": False, "output_interval": until / 8}
    return fmpy.simulate_fmu(path, fmi_type=mode, stop_time=until, **how | options)


class Fmu(ExportTest):
    def each(self, model, name):
        """A path and a mode, for both versions and both kinds."""
        return product([self.fmu(model, name, to) for to in VERSIONS], MODES)

    def instance(self, model, name, to, mode):
        """It, its references by name, and its getter and setter."""
        folder = fmpy.extract(self.fmu(model, name, to), self.folder / f"{name}_{to}")
        description = fmpy.read_model_description(folder)
        at = {variable.name: variable.valueReference for variable in description.modelVariables}
        unit = fmpy.instantiate_fmu(folder, description, mode)
        self.addCleanup(unit.freeInstance)
        if to == "fmu":
            return unit, at, unit.getReal, unit.setReal
        return unit, at, unit.getFloat64, unit.setFloat64

    def test_a_saved_state_holds_the_past_and_no_step_passes_the_stop_time(self):
        model = odefit.parse("input u; start x = 0; x' = delay(u, 1.5)")
        unit, at, get, put = self.instance(model, "saved", "fmu3", "CoSimulation")
        unit.enterInitializationMode(stopTime=3)
        unit.exitInitializationMode()
        put([at["u"]], [2])
        unit.doStep(0, 1)
        saved = unit.serializeFMUState(unit.getFMUState())
        for later in [0, 4]:
            unit.setFMUState(unit.deserializeFMUState(saved))
            put([at["u"]], [later])
            unit.doStep(1, 2)
            self.assertAlmostEqual(*get([at["x"]]), 2 + later / 2)
        with self.assertRaises(FMICallException):
            unit.doStep(3, 0.1)

    def test_an_importer_may_go_back_and_is_told_only_of_states_that_moved(self):
        model = odefit.parse("input u; start x = 0; x' = delay(u, 1); when t > 2.5: x = 7")
        unit, at, get, put = self.instance(model, "back", "fmu", "ModelExchange")
        unit.enterInitializationMode()
        unit.exitInitializationMode()
        self.assertFalse(unit.newDiscreteStates()[3])
        unit.enterContinuousTimeMode()
        for t in [0.5, 1, 1.5, 2, 3]:
            unit.setTime(t)
            put([at["u"]], [t * t])
            unit.completedIntegratorStep()
            if t == 1:  # the first value has come out
                unit.enterEventMode(), unit.newDiscreteStates(), unit.enterContinuousTimeMode()
        unit.setTime(2.25)
        self.assertAlmostEqual(*get([at["der(x)"]]), (1 + 2.25) / 2)
        unit.setTime(3)
        unit.enterEventMode()
        self.assertTrue(unit.newDiscreteStates()[3])

    def test_a_network_follows_its_inputs(self):
        signals = held(TIMES[::10], u=DRIVE["u"][::10])
        for path, mode in self.each(self.model, "plant"):
            how = {"start_values": self.start, "input": signals, "output": list(self.start)}
            result = simulate(path, mode, 8, output_interval=0.1, **how)
            for name in self.start:
                found = np.interp(TIMES, result["time"], result[name])
                np.testing.assert_allclose(found, self.truth[name], atol=1e-6, err_msg=mode)

    def test_a_ball_bounces_as_it_should(self):
        fall, speed = np.sqrt(2 / 9.81), np.sqrt(2 * 9.81)
        flight = 2.5 - fall * (1 + 2 * 0.8 + 2 * 0.8**2 + 2 * 0.8**3)  # since the fourth bounce
        model = odefit.parse(BALL)
        paths = self.fmu(model, "ball", "fmu", flags=""), self.fmu(model, "ball", "fmu3")
        for path, mode in product(paths, MODES):
            height = simulate(path, mode, 2.5, start_values={"h": 1})["h"][-1]
            self.assertAlmostEqual(height, 0.8**4 * speed * flight - 9.81 / 2 * flight**2, 6)

    def test_a_thermostat_cycles_as_it_should(self):
        text, start, _ = SWITCHED["thermostat"]
        # It cools from 20 to 19, and then each half of a cycle takes 2 log 1.5.
        heating = 10 - 2 * np.log(5 / 4) - 10 * 2 * np.log(1.5)
        expected = 15 + 6 * np.exp(-(heating - 2 * np.log(1.5)) / 2)
        for path, mode in self.each(odefit.parse(text), "thermostat"):
            self.assertAlmostEqual(
                simulate(path, mode, 10, start_values=start)["T"][-1], expected, 5
            )

    def test_slides_bounds_and_pulses_are_events(self):
        for name, to in zip(["pulse", "stick_slip", "tank", "schedule"], VERSIONS * 2, strict=True):
            text, start, until = SWITCHED[name]
            model = odefit.parse(text)
            path, truth = self.fmu(model, name, to), model.simulate(start, until, until)
            for mode, state in product(MODES, start):
                found = simulate(path, mode, until, start_values=start, output=[state])[state][-1]
                self.assertAlmostEqual(found, truth[state][-1], delta=1e-5, msg=(name, mode))

    def test_inputs_set_off_events(self):
        model = odefit.parse("input u; n' = 0; when u > 1: n = n + 1")
        for path, mode in self.each(model, "counter"):
            signals = held([0, 1, 2, 3, 4], u=[0, 2, 0, 2, 2])
            self.assertEqual(simulate(path, mode, 4, input=signals)["n"][-1], 2)

    def test_starts_follow_the_inputs_and_the_params(self):
        text = "input u; param a = 2; x(-1) = a; x' = -x; start steady; z' = a*u - z"
        for path, mode in self.each(odefit.parse(text), "stated"):
            for given, first in [({"a": 3}, 3), ({"a": 3, "x": 5}, 5)]:
                result = simulate(path, mode, 2, start_time=1, start_values={"u": 4, **given})
                np.testing.assert_allclose(
                    result["x"], first * np.exp(-1 - result["time"]), atol=1e-8
                )
                np.testing.assert_allclose(result["z"], 12)

    def test_directional_derivatives_are_those_of_the_rates_and_outputs(self):
        for to in VERSIONS:
            unit, at, get, put = self.instance(
                odefit.parse(EVERYTHING), "slopes", to, "ModelExchange"
            )
            unit.enterInitializationMode()
            put([at["u"]], [0.3])  # z starts at k + u^2
            self.assertAlmostEqual(*unit.getDirectionalDerivative([at["z"]], [at["u"]], [2]), 1.2)
            unit.exitInitializationMode()
            knowns, unknowns = (
                [at[n] for n in ("x", "z", "u")],
                [at[n] for n in ("der(x)", "der(z)", "y")],
            )
            point, seed, ends = np.array([0.3, 0.8, 0.1]), np.array([1, -2, 0.5]), []
            for reach in (1e-6, -1e-6, 0):
                put(knowns, list(point + reach * seed))
                ends.append(np.array(get(unknowns)))
            found = unit.getDirectionalDerivative(unknowns, knowns, list(seed))
            np.testing.assert_allclose(found, (ends[0] - ends[1]) / 2e-6, atol=1e-8)
            with self.assertRaises(FMICallException):
                (unit.deSerializeFMUstate if to == "fmu" else unit.deserializeFMUState)(b"short")

    def test_the_description_has_units_bounds_and_dependencies(self):
        data = {"t (min)": TIMES, "T (°C)": 20 + np.exp(-TIMES), "flow (furlongs)": DRIVE["u"]}
        data |= {"c (mg/L)": np.exp(-2 * TIMES), "time": DRIVE["u"][::-1]}
        text = (
            "input flow, time; state T < 90; param k > 0; T' = k*(20 - T) + 0*flow; c' = 0*t - 2*c"
        )
        model = odefit.fit(data, text, time="t", effort="quick", quiet=True)
        for to in VERSIONS:
            description = fmpy.read_model_description(self.fmu(model, "described", to))
            variables = {variable.name: variable for variable in description.modelVariables}
            units = {unit.name: unit.baseUnit for unit in description.unitDefinitions}
            found = {name: variables[name].unit for name in ("T", "der(c)", "time_")}
            self.assertEqual(found, {"T": "°C", "der(c)": "mg/L/min", "time_": "min"})
            self.assertEqual(
                (units["°C"].K, units["°C"].offset, units["min"].factor), (1, 273.15, 60)
            )
            rate = units["mg/L/min"]
            self.assertEqual((rate.kg, rate.m, rate.s), (1, -3, -1))
            self.assertAlmostEqual(rate.factor, 1e-3 / 60, 15)
            self.assertEqual((float(variables["T"].max), float(variables["k"].min)), (90, 0))
            self.assertAlmostEqual(float(variables["k"].start), 1, 4)
            reads = {
                d.variable.name: [v.name for v in d.dependencies] for d in description.derivatives
            }
            params = ["k"] * (to == "fmu3")
            self.assertEqual(reads, {"der(T)": ["T", "flow", *params], "der(c)": ["c", "time_"]})

    def test_the_binary_is_filed_under_its_processor(self):
        compiler = self.folder / "cross"
        # It writes Arm's number into the binary's header, as a cross-compiler would.
        mark = r"printf '\267' | dd of=$word bs=1 seek=18 conv=notrunc"
        compiler.write_text(f'gcc "$@"; for word; do case $word in *.so) {mark};; esac; done')
        with mock.patch.dict(os.environ, CC=f"sh {compiler}"):
            names = zipfile.ZipFile(self.fmu(odefit.parse(BALL), "arm")).namelist()
        self.assertIn("binaries/aarch64-linux/arm_fmu.so", names)

    def test_the_sources_build_with_the_standards_headers(self):
        headers = next(Path(fmpy.__file__).parent.rglob("fmi2Functions.h")).parent
        for to, header in zip(VERSIONS, ["fmi2Functions.h", "fmi3Functions.h"], strict=True):
            folder = fmpy.extract(
                self.fmu(self.model, "both", to, "all"), self.folder / f"both_{to}"
            )
            source, binary = Path(folder, f"sources/both_{to}_fmu.c"), self.folder / "both.o"
            for compiler in ["clang-22", "gcc -O2"]:
                words = [*compiler.split(), *STRICT.split(), "-isystem", headers, "-c", source]
                subprocess.run([*words, "-o", binary], check=True)
            symbols = subprocess.check_output(["nm", binary], text=True)
            wanted = re.findall(r"FullName\((fmi\d\w+)\)", (headers / header).read_text())
            self.assertCountEqual(re.findall(r" T \w*(fmi\d\w+)", symbols), wanted)


if __name__ == "__main__":
    unittest.main()
