"""Models in CasADi and python-control."""

import unittest

import casadi
import control
import numpy as np
import odefit
from exports import EVERYTHING, NASTY, ROOT, network

RELEASE = ROOT / "tests" / "model" / "release-0.2.0"
SWITCHING = """
input u; state x > 0.5 < 1.5; table f = (0.3, 1), (1, 3), (1.8, -1); dose amount into x
x' = f(z) - 2 + if(x > z and not u >= 1, t, -x); z' = mod(x, 0.3) + min(z, 1/0) + f(t)
"""


class Casadi(unittest.TestCase):
    def test_rates_and_their_derivatives_are_the_librarys(self):
        fitted = [
            odefit.load(RELEASE / f"{name}.json") for name in ("injected", "hidden", "per-run")
        ]
        cases = [(model, None) for model in [*fitted, *map(odefit.parse, [EVERYTHING, SWITCHING])]]
        data, plant = network()
        relu = odefit.fit(data, input="u", recipe="pgnn", steps=5, members=1, quiet=True)
        tanh = odefit.fit(data, input="u", recipe="anode", activation="tanh", steps=5, quiet=True)
        random = np.random.default_rng(0)
        for model, member in [*cases, (plant, 1), (plant, 2), (relu, None), (tanh, None)]:
            rates = model.to_casadi(member)
            t, x, u = rates.sx_in()
            slopes = casadi.Function("slopes", [t, x, u], [casadi.jacobian(rates(t, x, u), x)])
            for _ in range(20):
                at = 0.7, random.uniform(0.1, 2, x.numel()), random.uniform(0.1, 2, u.numel())
                np.testing.assert_allclose(
                    rates(*at).full()[:, 0], model.rhs(*at, member), 0, 1e-12
                )
                if model is not cases[-1][0] or 0.5 < at[1][0] < 1.5:
                    np.testing.assert_allclose(slopes(*at), model.jacobian(*at, member), 0, 1e-11)

    def test_outputs_are_the_measured_columns(self):
        model = odefit.parse("input u; hidden x; x' = -x; observe y = x^2 + u*t")
        self.assertEqual(float(model.to_casadi(outputs=True)(2, 3, 5)), 19)


class Delays(unittest.TestCase):
    model = odefit.parse("input u; param lag = 0.5; x' = delay(u, lag) - x - delay(x, 1)/2")

    def test_approximants_have_the_delays_frequency_response(self):
        s, size = 1.5j, len(self.model.states)
        exact = np.exp(-0.5 * s) / (s + 1 + np.exp(-s) / 2)
        for order, states, within in [(None, size, 1e-6), (2, 5, 0.02), (8, 17, 1e-11)]:
            rates = self.model.to_casadi(pade=order)
            t, x, u = rates.sx_in()
            a, b = (casadi.evalf(casadi.jacobian(rates(t, x, u), by)).full() for by in (x, u))
            self.assertEqual(len(a), states)
            self.assertAlmostEqual(
                np.linalg.solve(s * np.eye(states) - a, b)[0, 0], exact, delta=within
            )
        at = 0, np.linspace(0, 1, size), [2]
        np.testing.assert_allclose(
            self.model.to_casadi()(*at).full()[:, 0], self.model.rhs(*at), 0, 1e-12
        )

    def test_delayed_values_can_be_inputs(self):
        self.assertEqual(float(self.model.to_casadi(pade="inputs")(0, 1, [100, 7, 4])), 4)

    def test_a_simulation_takes_the_states_that_rhs_has(self):
        start, inputs = dict.fromkeys(self.model.states, 2), {"t": [0, 1], "u": [3, 3]}
        self.assertAlmostEqual(self.model.simulate(start, 1, 1, inputs)["x"][-1], 2)


class Control(unittest.TestCase):
    def test_a_spring_has_its_textbook_response(self):
        model = odefit.parse("input u; hidden x; x'' = 2*u - 3*x' - x - x^3/3; observe y = 5*x")
        system = model.to_control(at={"x": 1, "x'": 0, "u": 2 / 3})
        np.testing.assert_allclose(np.sort(system.poles()), [-2, -1])
        self.assertAlmostEqual(control.dcgain(system), 5)
        labels = system.state_labels, system.input_labels, system.output_labels
        self.assertEqual(labels, (["x", "x'"], ["u"], ["y"]))

    def test_a_dead_time_is_approximated(self):
        model = odefit.parse("input u; x' = (3*delay(u, 0.5) - x)/2")
        exact = 3 * np.exp(-1j) / (4j + 1)
        self.assertAlmostEqual(model.to_control()(2j), exact, 6)
        self.assertEqual([model.to_control(pade=n).nstates for n in (None, 1)], [5, 2])

    def test_responses_of_random_systems_are_python_controls(self):
        random = np.random.default_rng(0)
        for n in [1, 2, 3, 5, 8]:
            a = random.normal(size=(n, n))
            a -= np.eye(n) * (np.linalg.eigvals(a).real.max() + 0.3)
            b, c, d = random.normal(size=(n, 1)), random.normal(size=(1, n)), [[n % 2]]
            names = [*(f"x{i}" for i in range(n)), "u"]
            sums = [
                " + ".join(map("({})*{}".format, row, names))
                for row in np.block([[a, b], [c, np.array(d)]])
            ]
            lines = [f"hidden x{i}; x{i}' = {sums[i]}" for i in range(n)]
            model = odefit.parse("; ".join(["input u", *lines, f"observe y = {sums[n]}"]))
            (found,), system = model.analyze()["responses"], control.ss(a, b, c, d)
            zeros = [complex(zero["real"], zero["imag"]) for zero in found["zeros"]]
            np.testing.assert_allclose(np.poly(zeros), np.poly(system.zeros()), atol=1e-7)
            self.assertAlmostEqual(found["gain"], system.dcgain())
            step, bode = found["step"], found["bode"]
            expected = control.step_response(system, step["time"]).outputs
            np.testing.assert_allclose(step["change"], expected, atol=1e-9)
            values = bode["magnitude"] * np.exp(1j * np.radians(bode["phase"]))
            np.testing.assert_allclose(values, system(1j * np.array(bode["frequency"])), 1e-8)

    def test_networks_and_systems_with_no_input_have_one_too(self):
        _, model = network()
        system = model.to_control({NASTY: 0.5, "h1": 0.1, "u": 0.2})
        np.testing.assert_allclose(system.A, model.jacobian(0, [0.5, 0.1], [0.2]))
        system = odefit.parse("x' = y - 2*x; y' = -3*y").to_control()
        np.testing.assert_allclose(np.sort(system.poles()), [-3, -2])


if __name__ == "__main__":
    unittest.main()
