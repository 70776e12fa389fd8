"""Exported C for small processors: fixed steps, float, derivatives and the Kalman filter."""

import ctypes
import subprocess
import unittest

import numpy as np
import odefit
from exports import (
    BALL,
    DRIVE,
    EVERYTHING,
    QUICK,
    ROOM,
    TIMES,
    ExportTest,
    array,
    delayed_plant,
)

CORTEX = "clang-22 --target=arm-none-eabihf -mcpu=cortex-m4 -std=c99 -isystem /usr/include/newlib"
SINGLE = ["gcc -O2 -Wdouble-promotion"]
# A load, a drifting sensor, heavy tails, a logarithm, a bound, an event and an input that ramps.
DISTURBED = """
input u linear; hidden h; state z > 0; param k = 0.5 > 0
h' = u - k*h - h^3; y' = h - y; z' = 1 + h^2 - z; when t > 4.03: h = h/2
disturb h = 0.1; disturb y = 0.1 over 2; disturb measured y = 0.02 over 1
noise y = student(0.02, 4); noise z = lognormal(0.02); observe w = h + y; noise w = laplace(0.05)
"""


def single(values):
    return np.ascontiguousarray(values, np.float32).ctypes


class Steps(ExportTest):
    def test_fixed_steps_have_their_orders(self):
        model = odefit.parse("input u; x' = cos(t) - x^3 - delay(x, 0.4)/2 + delay(u, 0.2)")
        truth = model.simulate({"x": 1}, 2, 2, DRIVE)["x"][-1]
        for solver, order in [("euler", 1), ("rk4", 4)]:
            errors = []
            for parts in [2, 4]:
                how = {"solver": solver, "step": 0.1, "substeps": parts}
                call, x = self.compiled(model, f"{solver}{parts}", **how), np.zeros(ROOM)
                x[0] = 1
                for row in range(20):
                    call("step", TIMES[row], 0.1, x.ctypes, array(DRIVE["u"][[row]]))
                errors.append(x[0] - truth)
            self.assertAlmostEqual(np.log2(errors[0] / errors[1]), order, delta=0.25)

    def test_fixed_steps_keep_events_bounds_and_doses(self):
        text = BALL + "; state c > 0; c' = -1; dose a into c over 0.25"
        call, dosing = self.compiled(odefit.parse(text), "fixed", step=1e-4), np.zeros(ROOM)
        start = {"h": 1, "v": 0, "c": 0.5}
        x = np.array([start[name] for name in odefit.parse(text).states])
        call("step_dosed", 0.0, 1.0, x.ctypes, None, None, dosing.ctypes)
        call("dose", 1.0, x.ctypes, None, array([2]), dosing.ctypes)
        call("step_dosed", 1.0, 1.0, x.ctypes, None, None, dosing.ctypes)
        truth = odefit.parse(text).simulate(start, 2, 2, {"t": [0, 1, 2], "a": [0, 2, 0]})
        np.testing.assert_allclose(x, [truth[n][-1] for n in odefit.parse(text).states], atol=0.01)

    def test_floats_follow_a_network_with_either_stepper(self):
        for name, how in [("narrow", {}), ("narrow_fixed", {"solver": "rk4"})]:
            call = self.compiled(self.model, name, None, SINGLE, float=True, **how)
            x = np.float32([0.5, 0.1])
            for row in range(80):
                u = single(DRIVE["u"][[row]])
                self.assertEqual(call("step", TIMES[row], 0.1, x.ctypes, u), 0)
            np.testing.assert_allclose(x, [self.truth[n][80] for n in self.start], atol=1e-3)

    def test_a_cortex_m_needs_no_doubles_and_no_system(self):
        source, binary = self.folder / "cortex.c", self.folder / "cortex.o"
        delayed_plant()[1].export(source, float=True, solver="rk4", filter=True)
        subprocess.run([*CORTEX.split(), "-c", source, "-o", binary], check=True)
        for symbol in subprocess.check_output(["nm", "-uj", binary], text=True).split():
            self.assertRegex(symbol, r"^(__aeabi_(mem|unwind)\w+|mem\w+|\w+f)$")

    def test_what_cannot_be_written_is_named(self):
        plain = odefit.parse("x' = -1e60*x")
        for how, word in [
            ({"float": True}, "too large"),
            ({"solver": "rk4"}, "--step"),
            ({"filter": True}, "fit them"),
            ({"to": "fmu", "float": True}, "--to c"),
        ]:
            with self.assertRaisesRegex(odefit.UsageError, word):
                plain.export(self.folder / "refused.c", **how)
        self.assertEqual(list(self.folder.glob("refused*")), [])

    def test_derivatives_by_inputs_and_params_are_differences(self):
        model = odefit.parse(EVERYTHING + "param c = 0.4; observe w = c*u*x + exp(c*k)")
        call = self.compiled(model, "tuned", None, ["gcc -DTUNED_TUNABLE"])
        params = np.ctypeslib.as_array((ctypes.c_double * 3).in_dll(call.library, "tuned_params"))
        x, u = np.array([0.8, 0.3, 0.1]), np.array([0.6])

        def values():
            dx, y = np.zeros(3), np.zeros(3)
            call("derivative", 0.3, x.ctypes, u.ctypes, dx.ctypes)
            call("outputs", 0.3, x.ctypes, u.ctypes, y.ctypes)
            return np.append(dx, y)

        by_x, by_u, by_params = np.ones((6, 3)), np.ones((6, 1)), np.ones((6, 3))
        blocks = by_x[:3], by_u[:3], by_x[3:], by_u[3:]
        call("linearise", 0.3, x.ctypes, u.ctypes, *(block.ctypes for block in blocks))
        call("param_slopes", 0.3, x.ctypes, u.ctypes, by_params.ctypes, by_params[3:].ctypes)
        for moved, slopes in [(x, by_x), (u, by_u), (params, by_params)]:
            for i in range(len(moved)):
                before = values()
                moved[i] += 1e-7
                np.testing.assert_allclose(slopes[:, i], (values() - before) / 1e-7, atol=1e-5)
                moved[i] -= 1e-7

    def test_a_delayed_value_has_a_column_of_its_own(self):
        model = odefit.parse("input u; x' = 2*u + 3*delay(u, 1) - 5*delay(x, 2) + 7*delay(x, 0)")
        a, b = np.ones(1), np.ones(4)
        arguments = array(np.zeros(ROOM)), array([0]), a.ctypes, b.ctypes, None, None
        self.compiled(model, "columns")("linearise", 0.0, *arguments)
        self.assertEqual((list(a), list(b)), ([7], [2, 3, -5, 0]))


class Filter(ExportTest):
    def follow(self, model, data, name, within, compilers=(QUICK,), **options):
        """Holds the estimates to the library's, in its standard deviations."""
        call = self.compiled(model, name, None, compilers, filter=True, **options)
        live, numbers = model.filter(), single if options.get("float") else array
        memory, n = np.zeros(ROOM, np.float32 if options.get("float") else float), len(live.states)
        for row, t in enumerate(data["t"]):
            u, y = ([data[name][row] for name in names] for names in (live.inputs, live.columns))
            expected = live.step(t, y, u)
            step, *doses = ("filter_step_dosed", numbers(u)) if "a" in data else ("filter_step",)
            self.assertEqual(call(step, memory.ctypes, t, 0.1, numbers(u), numbers(y), *doses), 0)
            spreads = np.sqrt(np.diag(live.covariance)) + 1e-6
            found = [
                call("filter_covariance", memory.ctypes, *at, returns=True)
                for at in np.ndindex(n, n)
            ]
            np.testing.assert_allclose(
                (memory[:n] - expected) / spreads, 0, atol=within, err_msg=f"{t}"
            )
            misses = (np.reshape(found, (n, n)) - live.covariance) / np.outer(spreads, spreads)
            np.testing.assert_allclose(misses, 0, atol=within)

    def test_it_is_the_librarys_with_every_kind_of_noise(self):
        start = {"h": 0, "y": 0, "z": 1}
        log = odefit.parse(DISTURBED).simulate(start, 8, 0.1, DRIVE, stochastic=True)
        data = {"t": TIMES, "u": DRIVE["u"]} | {name: np.array(log[name]) for name in "yzw"}
        model = odefit.fit(data, DISTURBED, effort="quick", quiet=True)
        data["z"][::3], data["y"][30], data["y"][50:] = np.nan, 9, data["y"][50:] + 2
        self.follow(model, data, "disturbed", 1e-3)
        self.follow(model, data, "small", 0.05, SINGLE, float=True, substeps=10)

    def test_it_is_the_librarys_for_a_network(self):
        self.follow(self.model, self.data, "learnt", 1e-3)

    def test_it_is_the_librarys_with_a_delay(self):
        data, model = delayed_plant()
        self.follow(model, data, "late", 0.01)

    def test_it_is_the_librarys_with_doses_and_a_random_effect(self):
        text = """param k = 0.7 > 0 per run; start steady; c' = 1 - k*c; disturb c = 0.05
            dose a into c after 0.15 over 0.3; noise c = normal(0.05)"""
        doses = {"t": TIMES, "a": 1.0 * (np.arange(len(TIMES)) % 20 == 5)}
        log = odefit.parse(text).simulate({}, 8, 0.1, doses, stochastic=True)
        runs = {"run": np.repeat([1, 2], len(TIMES)), "c": np.append(log["c"], 1.2 * log["c"])}
        runs |= {name: np.tile(column, 2) for name, column in doses.items()}
        model = odefit.fit(runs, text, effort="quick", quiet=True)
        self.follow(model, doses | {"c": log["c"]}, "dosed", 1e-3)


if __name__ == "__main__":
    unittest.main()
