"""A PEtab problem in AMICI and pyPESTO, with their default settings."""

import logging
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import petab.v1
import pypesto.optimize
import pypesto.petab
import yaml


class Stop(BaseException):
    """Passes through the optimiser, which survives ordinary errors."""


class Peer:
    def __init__(self, problem: Path, cache: Path) -> None:
        """The model is compiled into `cache`, once."""
        logging.disable(logging.CRITICAL)
        folder, start = cache / problem.stem, sum(os.times()[:4])
        config = yaml.safe_load(problem.read_text())
        config["problems"][0].pop("visualization_files", None)
        tables = petab.v1.Problem.from_yaml(config, str(problem.parent))
        if petab.v1.measurement_table_has_timepoint_specific_mappings(
            tables.measurement_df, True, True
        ):
            petab.v1.flatten_timepoint_specific_output_overrides(tables)
        importer = pypesto.petab.PetabImporter(tables, str(folder), problem.stem)
        self.problem = importer.create_problem()
        self.nominal = np.array(tables.x_nominal_free_scaled)
        record = folder / "seconds.txt"
        if not record.exists():
            record.write_text(str(sum(os.times()[:4]) - start))
        self.compile_seconds = float(record.read_text())
        # The default of 1e-16 is out of reach where states count molecules.
        if np.isinf(self.problem.objective(self.nominal, (0, 1))[0]):
            self.problem.objective.amici_solver.set_absolute_tolerance(1e-12)

    def gradient(self) -> tuple[float, float]:
        """The cost at the nominal values, and the seconds in AMICI's solver for its gradient."""
        results = [
            self.problem.objective(self.nominal, (0, 1), return_dict=True) for _ in range(10)
        ]
        milliseconds = min(sum(run.cpu_time_total for run in r["rdatas"]) for r in results)
        return results[0]["fval"], milliseconds / 1e3

    def search(self, target: float, limit: float, seed: int) -> tuple[float, float]:
        """Runs Fides from random starts until any cost is under `target`, or the processor's
        seconds pass `limit`. Returns those seconds, and the least cost."""
        start, best = time.process_time(), np.inf
        kind = type(self.problem.objective)
        evaluate = kind.call_unprocessed

        def watched(*arguments: Any, **keywords: Any) -> Any:
            nonlocal best
            result = evaluate(*arguments, **keywords)
            best = np.fmin(best, result["fval"])
            if best <= target or time.process_time() - start > limit:
                raise Stop
            return result

        np.random.seed(seed)
        optimizer = pypesto.optimize.FidesOptimizer(verbose=logging.CRITICAL)
        with suppress(Stop), patch.object(kind, "call_unprocessed", watched):
            while True:
                pypesto.optimize.minimize(
                    self.problem, optimizer=optimizer, n_starts=1, progress_bar=False
                )
        return time.process_time() - start, float(best)
