"""Random systems with switches, events, doses, delays and rests: exports follow the rollout."""

import os
import unittest

import fmpy
import numpy as np
import odefit
from exports import MODES, ROOM, VERSIONS, ExportTest, array, held

SYSTEMS = int(os.environ.get("ODEFIT_RANDOM_SYSTEMS", 8))
ROWS, STEP = 13, 0.5
# In each, @ is a state, and # a number from 0.3 to 1.3.
SETTLING = [
    "#*tanh(@*u)/4",
    "k*u",
    "#*abs(tanh(@) - #/3)/4",
    "#*delay(u, k)",
    "#*tanh(delay(@, #))/4",
]
TERMS = [
    *SETTLING,
    "#*sin(@ + #*t)",
    "#*tanh(@*u)",
    "f(@ + #)",
    "max(tanh(@), #*u)",
    "3*step(t - 2*#)*step(3*# - t)",
    "if(mod(t, 1 + #) < #/9, 4, 0)",
    "#*(sin(9*#*t) > 0.9)",
    "#*(delay(@, 1) > delay(u, #))",
]
EXTRAS = [
    "dose k*amount into @",
    "dose amount into @ after # over 2*#",
    "dose amount into @ over duration",
    "when t > 3*#: @ = @ + #",
    "when @ > # and n < 3: n = n + 1, @ = -#/9",
    "state x0 > -#/3 < #",
    "hidden fast; fast' = 1e5*(@ - fast)",
]


def random_system(random, settles):
    count = random.integers(1, 4)
    lines = ["input u; param k = # > 0; table f = (-1, #), (0, -#), (#, 1); n' = 0; start n = 0"]
    for i in range(count):
        terms = " + ".join(random.choice(SETTLING if settles else TERMS, 2))
        friction = f" - #*sign(x{i})" if i and random.random() < 0.4 else ""
        lines.append(f"x{i}' = {terms} - #*x{i}{friction}")
    lines += list(random.choice(EXTRAS[:3] if settles else EXTRAS, 3 - 2 * settles, replace=False))
    lines += ["steady where u > 0.4"] * settles
    fill = {
        "@": lambda: f"x{random.integers(count)}",
        "#": lambda: f"{random.uniform(0.3, 1.3):.4f}",
    }
    return "".join(fill[c]() if c in fill else c for c in "\n".join(lines))


class RandomSystems(ExportTest):
    def stepped(self, model, name, start, rows):
        call, dosing, path = self.compiled(model, name), np.zeros(999), []
        header = (self.folder / f"{name}.h").read_text()
        doses = [column for column in ("amount", "duration") if f"]: {column} " in header]
        x = np.append(list(start.values()), np.zeros(ROOM))
        for row, t in enumerate(rows["t"]):
            before, u = array(rows["u"][[max(row - 1, 0)]]), array(rows["u"][[row]])
            move = ("step_dosed", None, dosing.ctypes) if doses else ("step",)
            status = row and call(move[0], t - STEP, STEP, x.ctypes, before, *move[1:])
            change = ("change_inputs_dosed", dosing.ctypes) if doses else ("change_inputs",)
            status |= call(change[0], t, x.ctypes, before, u, *change[1:])
            if doses:
                d = array([rows[column][row] for column in doses])
                status |= call("dose", t, x.ctypes, u, d, dosing.ctypes)
            self.assertEqual(status, 0, f"at t = {t}")
            path.append(x[: len(start)].copy())
        return np.array(path), doses

    def check(self, seed):
        random = np.random.default_rng(seed)
        model = odefit.parse(text := random_system(random, seed % 4 == 3))
        rows = {"t": np.arange(ROWS) * STEP, "u": random.uniform(-1, 1, ROWS)}
        rows["amount"] = random.uniform(0.2, 1, ROWS) * (np.arange(ROWS) % 3 == 1)
        rows["duration"] = random.uniform(0, 3, ROWS) * (random.random(ROWS) < 0.7)
        rows["u"][[0, -1]] = 0.3  # no rest comes before the first step, or after the last
        states = [state for state in model.states if ".past" not in state]
        start = {state: 0.0 if state == "n" else random.uniform(0, 0.25) for state in states}
        try:
            truth = model.simulate(start, rows["t"][-1], STEP, rows, quiet=True)
        except odefit.DivergedError:
            self.assertGreater(SYSTEMS, 8)  # among many systems, a few have no rollout to follow
            return
        expected = np.array([truth[state] for state in start]).T
        found, doses = self.stepped(model, f"random{seed}", start, rows)
        np.testing.assert_allclose(found, expected, atol=1e-6, err_msg=text)

        path = self.fmu(model, f"random{seed}", VERSIONS[(seed + seed // 4) % 2])
        signals = held(rows["t"], **{column: rows[column] for column in ["u", *doses]})
        for mode in MODES:
            how = {"fmi_type": mode, "relative_tolerance": 1e-10, "input": signals}
            how |= {"start_values": start, "output": list(start), "stop_time": rows["t"][-1]}
            # An importer sees a switch only where its indicator changes sign between two steps.
            result = fmpy.simulate_fmu(path, output_interval=STEP / 32, **how)
            last = [result[state][-1] for state in start]
            np.testing.assert_allclose(last, expected[-1], atol=1e-5, err_msg=f"{mode}\n{text}")

    def test_c_and_fmus_follow_the_rollout(self):
        for seed in [*range(SYSTEMS), 61]:  # that one takes implicit steps over a kink in its past
            with self.subTest(seed):
                self.check(seed)


if __name__ == "__main__":
    unittest.main()
