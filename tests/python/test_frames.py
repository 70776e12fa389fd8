"""Tables from pandas, Polars and Arrow."""

import unittest
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import odefit
import pandas as pd
import polars as pl
import pyarrow as pa

STEPS = list(range(20))
DECAY = [float(y) for y in np.exp(-0.1 * np.array(STEPS))]
FRAMES: list[Any] = [
    dict,
    pd.DataFrame,
    lambda columns: pd.DataFrame(columns).convert_dtypes(),
    pl.DataFrame,
    pl.LazyFrame,
    pa.table,
    pa.record_batch,
]


def fit(data: Any, **options: Any) -> odefit.Model:
    return odefit.fit(data, "param k = 0.2; y' = -k*y", effort="quick", quiet=True, **options)


class Frames(unittest.TestCase):
    def assert_rate(self, columns: dict[str, Any], rate: float, **options: Any) -> None:
        for frame in FRAMES:
            found = fit(frame(columns), **options).facts()["params"]["k"]["value"]
            self.assertAlmostEqual(found / rate, 1, 4, frame)

    def test_a_null_is_not_measured(self) -> None:
        self.assert_rate({"t": STEPS, "y": [*DECAY[:5], None, *DECAY[6:]]}, 0.1)

    def test_a_string_such_as_less_than_a_limit_is_censored(self) -> None:
        # Read as values, the limits would slow the decay to 0.06.
        noisy = DECAY + np.random.default_rng(0).normal(0, 0.002, len(DECAY))
        mixed = [float(y) if y > 0.4 else "<0.4" for y in noisy]
        tables = [frame({"t": STEPS, "y": list(map(str, mixed))}) for frame in FRAMES]
        for table in [*tables, *(frame({"t": STEPS, "y": mixed}) for frame in FRAMES[:2])]:
            self.assertAlmostEqual(fit(table).facts()["params"]["k"]["value"], 0.1, delta=0.002)
        with self.assertRaisesRegex(odefit.DataError, "'<1' in column 't' is only a limit"):
            fit({"t": ["<1", *STEPS[1:]], "y": DECAY})

    def test_a_duration_is_converted_to_the_time_unit(self) -> None:
        columns = {"t": [timedelta(minutes=30 * step) for step in STEPS], "y": DECAY}
        self.assert_rate(columns, 0.2, time_unit="h")
        forecast = fit(pd.DataFrame(columns), time_unit="h").forecast(pd.DataFrame(columns), 1)
        np.testing.assert_allclose(forecast["t"], 1800 * np.array(STEPS))
        np.testing.assert_allclose(forecast["y"], DECAY, rtol=1e-4)

    def test_times_in_a_zone_cross_a_change_of_the_clocks(self) -> None:
        first, zone = datetime(2024, 10, 26, 18, tzinfo=UTC), ZoneInfo("Europe/Berlin")
        times = [(first + timedelta(hours=step)).astimezone(zone) for step in STEPS]
        self.assert_rate({"t": times, "y": DECAY}, 0.1, time_unit="h")

    def test_blank_and_large_labels_keep_runs_apart(self) -> None:
        model = fit({"t": STEPS, "y": DECAY})
        for first, second in (("a", "b"), (2**60, 2**60 + 1)):
            for blank in (False, True):
                runs = [first, None, second, None] if blank else [first, first, second, second]
                columns = {"run": runs, "t": [0, 1, 0, 1], "y": [1.0, 0.9, 2.0, 1.8]}
                for frame in FRAMES:
                    exact = {**columns, "run": pd.array(runs)}  # or pandas rounds them itself
                    table = frame(exact if frame in FRAMES[1:3] else columns)
                    found = model.score(table, 1, quiet=True)["run"]
                    self.assertEqual(list(found), [str(first), str(second)], frame)

    def test_other_layouts_are_read(self) -> None:
        wide = pd.DataFrame({"t": STEPS, "y": DECAY, "z": DECAY[::-1]})
        model = fit(wide.melt("t"), measured="y")
        self.assertAlmostEqual(model.facts()["params"]["k"]["value"], 0.1, 4)
        model = fit(pd.DataFrame([["y", *DECAY]], columns=["time", *STEPS]))
        self.assertAlmostEqual(model.facts()["params"]["k"]["value"], 0.1, 4)
        model = fit(Path(__file__).parents[1] / "data/exports/workbook.xlsx", sheet="Sheet")
        self.assertAlmostEqual(model.facts()["params"]["k"]["value"], 0.25, 4)


if __name__ == "__main__":
    unittest.main()
