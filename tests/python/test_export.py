"""Exported C, beside the library's own simulation."""

import unittest

import numpy as np
import odefit
from exports import (
    BALL,
    DRIVE,
    EVERYTHING,
    OPTIMISING,
    ROBERTSON,
    ROOM,
    ROOT,
    SWITCHED,
    TIMES,
    ExportTest,
    array,
    delayed_plant,
)


class Source(ExportTest):
    def test_steps_match_the_simulation(self):
        call, x = self.compiled(self.model, "plant", None, OPTIMISING), np.array([0.5, 0.1])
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
            text = "n' = 0\n" + "".join(
                f"when t {comparison} {k / 10}: n = n + 1\n" for k in range(1, 30)
            )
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

    def test_a_stated_start_is_brought_to_the_first_time(self):
        model = odefit.parse("x(-1) = 2; x' = -x")
        call, x = self.compiled(model, "stated"), np.zeros(1)
        self.assertEqual(call("initial", 1.0, None, x.ctypes), 0)
        self.assertAlmostEqual(x[0], 2 * np.exp(-2), 8)
        self.assertEqual(call("initial", -2.0, None, x.ctypes), -1)

    def test_an_event_from_the_start_fires_there(self):
        model = odefit.parse("x(0) = 2; x' = -x; when x > 1 from start: x = 2*x; when x > 0: x = 9")
        call, x = self.compiled(model, "at_once"), np.zeros(1)
        self.assertEqual(call("initial", 1.0, None, x.ctypes), 0)
        self.assertAlmostEqual(x[0], 4 * np.exp(-1), 8)

    def test_a_steady_start_is_at_rest(self):
        for name, text, rest in [
            ("held", "start z = 3; z' = -z; x' = u + z - x^3", {"z": 3, "x": 2}),
            ("unstable", "x' = x - u", {"x": 5}),
            ("full", "state x > 0 < 2; x' = u - x", {"x": 2}),
            ("conserved", "a' = 1e6*(b - a); b' = 1e6*(a - b) + u - c; c' = u - c", None),
        ]:
            model = odefit.parse(f"input u; start steady; {text}")
            rest = rest or {"a": 2.5, "b": 2.5, "c": 5}
            call, x = self.compiled(model, name), np.zeros(len(rest))
            self.assertEqual(call("initial", 0.0, array([5]), x.ctypes), 0, name)
            np.testing.assert_allclose(x, [rest[state] for state in model.states], atol=1e-6)
        call = self.compiled(odefit.parse("start steady; x' = 1 + x^2"), "restless")
        self.assertEqual(call("initial", 0.0, None, array([0])), -1)

    def test_stiff_equations_take_few_steps(self):
        model, x = odefit.parse(ROBERTSON), np.array([1.0, 0, 0])
        call = self.compiled(model, "stiff", None, ["gcc -DSTIFF_MOST_STEPS=2000"])
        self.assertEqual(call("step", 0.0, 4e5, x.ctypes, None), 0)
        truth = model.simulate({"a": 1, "b": 0, "c": 0}, 4e5, 4e5)
        np.testing.assert_allclose(x, [truth[state][-1] for state in "abc"], rtol=1e-7)

    def test_a_start_follows_smooth_inputs(self):
        model = odefit.parse("input u smooth, w linear; x(0) = 0; x' = u + w - x")
        call, x = self.compiled(model, "smooth"), np.zeros(1)
        random = np.random.default_rng(2)
        t, u = np.append(0, np.cumsum(random.uniform(0.2, 1, 79))), random.normal(size=(80, 2))
        self.assertEqual(call("start", 80, array(t), array(t * np.nan), array(u), 1, x.ctypes), 0)
        truth = model.simulate({}, t[-1], t[-1], {"t": t, "u": u[:, 0], "w": u[:, 1]})
        self.assertAlmostEqual(x[0], truth["x"][-1], 8)
        x[0] = 0
        for row in range(1, 80):
            self.assertEqual(call("step_to_row", 80, array(t), array(u), row, x.ctypes), 0)
        self.assertAlmostEqual(x[0], truth["x"][-1], 8)

    def test_a_start_keeps_the_doses_under_way(self):
        text = "x(0) = 0; x' = 0*delay(x, 1) - x; dose amount into x after 0.5 over 2"
        model = odefit.parse(text)
        call, x, dosing = (
            self.compiled(model, "infused", None, OPTIMISING),
            np.zeros(ROOM),
            np.zeros(ROOM),
        )
        t, y, d = array([0, 1]), array([np.nan] * 2), array([6, np.nan])
        self.assertEqual(call("start_dosed", 2, t, y, None, d, x.ctypes, dosing.ctypes), 0)
        self.assertEqual(call("step_dosed", 1.0, 2.0, x.ctypes, None, None, dosing.ctypes), 0)
        self.assertAlmostEqual(x[0], 3 * (1 - np.exp(-2)) * np.exp(-0.5), 8)
        given = [call("dose", 3.0, x.ctypes, None, d, dosing.ctypes) for _ in range(33)]
        self.assertEqual(given, [0] * 32 + [-1])

    def test_a_large_system_starts_steady(self):
        # Two rods whose states are written one after the other, and a hub that all of them feel.
        lines = ["input u; start steady; const a0 = 0, b0 = 0; let a151 = u; let b151 = 0"]
        for own, other in ["ab", "ba"]:
            lines += [
                f"{own}{i}' = {own}{i - 1} - 2*{own}{i} + {own}{i + 1} + ({other}{i} - {own}{i})/99"
                for i in range(1, 151)
            ]
        hub = "hub' = " + " + ".join(f"a{i} + b{i}" for i in range(1, 151)) + " - hub^3 - hub"
        for name, text in [("rods", lines), ("hub", [*lines, hub])]:
            model = odefit.parse("\n".join(text))
            call, x = self.compiled(model, name), np.zeros(len(model.states))
            self.assertEqual(call("initial", 0.0, array([2]), x.ctypes), 0)
            truth = model.simulate({}, 1, 1, {"t": [0, 1], "u": [2, 2]})
            np.testing.assert_allclose(x, [truth[state][0] for state in model.states], atol=1e-7)
            source = (self.folder / f"{name}.c").read_text()
            self.assertEqual("STORAGE HUB_LARGE" in source, name == "hub")

    def test_mackey_and_glass_outlast_the_room_for_their_past(self):
        model = odefit.parse("let p = delay(x, 17); x' = 0.2*p/(1 + p^10) - 0.1*x")
        call, x = self.compiled(model, "glass", None, ["gcc -DGLASS_PIECES=64"]), np.zeros(ROOM)
        x[0] = 1.2
        self.assertEqual(call("step", 0.0, 150.0, x.ctypes, None), 0)
        self.assertAlmostEqual(x[0], model.simulate({"x": 1.2}, 150, 150)["x"][-1], 5)
        self.assertTrue(0 < call("past_error", x.ctypes, returns=True) < 1e-5)

    def test_a_delay_needs_no_clock_and_keeps_the_area_of_what_it_joins(self):
        model = odefit.parse("input u; x' = delay(u, 1); observe y = delay(u, 0.03)")
        call, x = self.compiled(model, "area", None, ["gcc -DAREA_PIECES=8"]), np.zeros(ROOM)
        pulses, y = [0, *np.random.default_rng(0).integers(0, 2, 200), *[0] * 110], np.zeros(2)
        for k, u in enumerate(pulses):
            call("outputs", 0.0, x.ctypes, array([u]), y.ctypes)
            self.assertEqual(y[1], pulses[max(k - 3, 0)])
            self.assertEqual(call("step", 0.0, 0.01, x.ctypes, array([u])), 0)
        call("step", 0.0, 2.0, x.ctypes, array([0]))
        self.assertAlmostEqual(x[0], sum(pulses) / 100, 8)

    def test_a_delayed_plant_starts_and_forecasts_as_the_library_does(self):
        data, model = delayed_plant()
        call, x, y = self.compiled(model, "late", "all"), np.zeros(ROOM), np.zeros(1)
        t, u, expected = data["t"], data["u"], model.forecast(data, warmup=20, quiet=True)["y"]
        self.assertEqual(call("start", 20, array(t), array(data["y"]), array(u), 1, x.ctypes), 0)
        for row in range(19, 80):
            call("outputs", t[row], x.ctypes, array(u[[row]]), y.ctypes)
            self.assertAlmostEqual(y[0], expected[row], 3)
            call("step", t[row], 0.1, x.ctypes, array(u[[row]]))


if __name__ == "__main__":
    unittest.main()
