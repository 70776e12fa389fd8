"""The installed package, beside the command that came with it."""

import io
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import unittest
from pathlib import Path

import numpy as np
import odefit
import pandas as pd
from scipy.integrate import solve_ivp

COMMAND = os.environ.get("ODEFIT") or Path(sys.executable).with_name("odefit")
PREY = odefit.parse("x' = x*(1.3 - 0.9*y); y' = y*(0.5*x - 1.8)")
DRIVEN = odefit.parse("input u; x' = u - 2*x^3")
EXACT = {"method": "trajectory", "optimizer": "adam", "layers": [6], "members": 2, "quiet": True}


def forecast_from(path):
    model = odefit.fit(path, steps=5, threads=2, **EXACT)
    return list(model.forecast(path, threads=2)["x"])


class Package(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.folder = Path(scratch.name)
        cls.data = PREY.simulate({"x": 2, "y": 1}, until=12, step=0.1, noise=0.01)
        cls.csv = cls.folder / "data.csv"
        pd.DataFrame(cls.data).to_csv(cls.csv, index=False)
        cls.options = {"inject": ["x*y"], "effort": "quick", "seed": 3, "quiet": True}
        cls.model = odefit.fit(cls.data, **cls.options)

    def saved(self, model):
        model.save(self.folder / "saved.json")
        return (self.folder / "saved.json").read_text()

    def test_every_form_of_data_gives_the_commands_model(self):
        words = f"fit {self.csv} --inject x*y --effort quick --seed 3 -o {self.folder}/m.json"
        subprocess.run([COMMAND, *words.split()], check=True, capture_output=True)
        frame = pd.DataFrame(self.data)
        for data in [self.csv, str(self.csv), self.data, frame, frame.set_index("t")]:
            model = odefit.fit(data, **self.options)
            self.assertEqual(self.saved(model), (self.folder / "m.json").read_text())

    def test_a_fit_has_its_likelihood_and_its_warnings(self):
        t = np.arange(30) * 0.1
        data = {"t": t, "y": np.exp(-t) + np.random.default_rng(0).normal(0, 0.01, 30)}
        text = "param {}; y(0) = 1; y' = -{}*y; noise y = normal(0.01)"
        model = odefit.fit(data, text.format("k", "k"), quiet=True)
        errors = (data["y"] - np.exp(-model.facts()["params"]["k"]["value"] * t)) / 0.01
        expected = -errors @ errors / 2 - 30 * np.log(0.01 * np.sqrt(2 * np.pi))
        self.assertAlmostEqual(model.log_likelihood, expected, 2)
        self.assertAlmostEqual(model.score(data, likelihood=True)["log_likelihood"][0], expected, 2)
        self.assertEqual(model.warnings, [])
        self.assertTrue(odefit.fit(data, text.format("k > 3", "k"), quiet=True).warnings)
        self.assertIsNone(PREY.log_likelihood)

    def test_forecasts_are_the_commands(self):
        self.saved(self.model)
        words = f"forecast {self.folder}/saved.json {self.csv} --warmup 10 --until 13"
        text = subprocess.check_output([COMMAND, *words.split()], text=True)
        expected = pd.DataFrame(np.genfromtxt(io.StringIO(text), delimiter=",", names=True))
        found = pd.DataFrame(self.model.forecast(self.data, warmup=10, until=13))
        pd.testing.assert_frame_equal(found, expected)
        scores = self.model.score(self.csv)
        self.assertEqual(list(scores["column"]), ["x", "y"])
        self.assertLess(scores["nrmse"].max(), 0.1)

    def test_dates_labels_and_gaps_in_a_frame(self):
        days = pd.date_range("2024-02-25", periods=8)
        level = pd.array([8, 4, None, 1, 0.5, 0.25, 0.125, 0.0625], dtype="Float64")
        frame = pd.DataFrame({"run": "a", "x": level}, index=days)
        model = odefit.fit(frame, equations="param k = 1; x' = -k*x", quiet=True)
        self.assertAlmostEqual(model.facts()["params"]["k"]["value"], np.log(2), places=4)
        forecast = model.forecast(frame, until="2024-03-04")
        self.assertEqual(list(forecast["time"][-2:]), ["2024-03-03", "2024-03-04"])
        self.assertAlmostEqual(forecast["x"][2], 2, places=3)

    def test_rhs_plugs_into_scipy(self):
        ours = self.model.simulate({"x": 2, "y": 1}, until=5, step=1)
        how = {"t_eval": ours["t"], "rtol": 1e-10, "atol": 1e-12, "method": "Radau"}
        theirs = solve_ivp(self.model.rhs, (0, 5), [2, 1], jac=self.model.jacobian, **how)
        np.testing.assert_allclose(theirs.y, [ours["x"], ours["y"]], rtol=1e-7)

    def test_inputs_are_values_names_functions_or_tables(self):
        for u in [3, [3], {"u": 3}, lambda t: t]:
            self.assertEqual(list(DRIVEN.rhs(3, [1], u)), [1])
        self.assertEqual(DRIVEN.jacobian(0, [2], 0).tolist(), [[-24]])
        inputs = {"t": [0, 20], "u": [16, 16]}
        self.assertAlmostEqual(DRIVEN.simulate({"x": 0}, 20, 10, inputs)["x"][-1], 2)

    def test_a_live_filter_predicts_as_a_forecast_one_row_ahead(self):
        plant = "param k = 0.5 > 0; y' = -k*y; disturb y = 0.3; noise y = normal(0.05)"
        log = odefit.parse(plant).simulate({"y": 0}, until=50, step=0.5, stochastic=True)
        data = {"t": log["t"], "y": log["y"]}
        model = odefit.fit(data, equations_text=plant, quiet=True)
        live, predicted = model.filter(), []
        for t, y in zip(log["t"], log["y"], strict=True):
            live.step(t, {"y": y})
            predicted.append(live.predicted[0])
        np.testing.assert_allclose(predicted[5:], model.forecast(data, ahead=1)["y"][5:], atol=1e-5)
        self.assertLess(live.covariance[0, 0], 0.05**2)
        with self.assertRaisesRegex(odefit.UsageError, "takes values for"):
            live.step(51, {"z": 1})

    def test_a_model_pickles(self):
        self.assertEqual(self.saved(pickle.loads(pickle.dumps(self.model))), self.saved(self.model))
        self.assertEqual(list(pickle.loads(pickle.dumps(DRIVEN)).rhs(0, [1], 3)), [1])

    def test_equations_pickle_with_every_digit(self):
        model = odefit.parse(
            "const c = 1/3; param k = 0.12345678901234567 > 0; x' = -k*x + c + 2.718281828459045"
        )
        copy = pickle.loads(pickle.dumps(model))
        self.assertEqual(list(copy.rhs(0, [7])), list(model.rhs(0, [7])))
        self.assertEqual(copy.facts()["params"]["k"]["value"], 0.12345678901234567)

    def test_workers_forked_after_a_fit_can_fit(self):
        path = self.folder / "long.csv"  # long enough for threads to share the reading
        pd.DataFrame(PREY.simulate({"x": 2, "y": 1}, 60, 0.001)).to_csv(path, index=False)
        expected = forecast_from(path)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            found = pool.map_async(forecast_from, [path] * 2).get(timeout=120)
        self.assertEqual(found, [expected] * 2)

    def test_a_notebook_gets_equations_and_a_plot(self):
        named = odefit.fit({"t": [0, 1, 2], "<script>": [4, 2, 1]}, steps=5, **EXACT)
        for model in [self.model, pickle.loads(pickle.dumps(self.model)), named]:
            self.assertRegex(model._repr_html_(), r"(?s)^<pre>state .*</pre><svg.*<path")
        self.assertNotIn("<script>", named._repr_html_())
        self.model.report(self.folder / "report.html")
        self.assertIn("<h2>Equations", (self.folder / "report.html").read_text())

    def test_errors_carry_the_librarys_messages(self):
        for error, message, act in [
            (odefit.UsageError, "did you mean 'members'", lambda: odefit.fit(self.csv, memebrs=2)),
            (odefit.UsageError, "no option 'until'", lambda: odefit.fit(self.csv, until=2)),
            (odefit.DataError, "unknown name 'z'", lambda: odefit.fit(self.csv, "x' = z")),
            (
                odefit.DataError,
                "data:2: 'a'",
                lambda: odefit.fit({"t": [0, 1, 2], "x": [1, "a", 2]}),
            ),
            (odefit.DataError, "lengths", lambda: odefit.fit({"t": [0, 1], "x": [1]})),
            (OSError, "cannot read", lambda: odefit.load(self.folder / "none.json")),
            (ValueError, "takes the states", lambda: PREY.rhs(0, [1])),
        ]:
            self.assertRaisesRegex(error, message, act)
        with self.assertRaisesRegex(odefit.DivergedError, "blows up") as raised:
            odefit.parse("x' = x^2").simulate({"x": 1}, until=2, step=0.4)
        self.assertEqual(len(raised.exception.result["x"]), 3)

    def test_ctrl_c_stops_a_fit_and_keeps_its_best_so_far(self):
        self.addCleanup(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT))
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
        with self.assertRaises(KeyboardInterrupt) as raised:
            odefit.fit(self.data, steps=10**9, **EXACT)
        self.assertEqual(raised.exception.unfinished.states, ["x", "y"])


if __name__ == "__main__":
    unittest.main()
