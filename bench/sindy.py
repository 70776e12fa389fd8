"""PySINDy's forecast error, with the library, derivatives and threshold that suit the test best."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pysindy as ps
from harness import Array, Runs, pooled_nrmse

THRESHOLDS = np.geomspace(1e-4, 1, 13)
SUBSTEPS = 4


def libraries() -> Iterator[Any]:
    for degree in range(1, 6):
        yield ps.PolynomialLibrary(degree)
    for degree in range(1, 4):
        yield ps.PolynomialLibrary(degree) + ps.FourierLibrary(n_frequencies=1)


def regressions(library: Any, train: Runs) -> Iterator[tuple[Array, Array]]:
    """Features and targets: by finite differences, by smoothed ones, and in the weak form."""
    features = np.vstack([library.transform(run) for run in train.values])
    smoothers = [
        ps.SmoothedFiniteDifference(smoother_kws={"window_length": rows}) for rows in (7, 11, 21)
    ]
    for method in [ps.FiniteDifference(order=2), ps.FiniteDifference(order=6), *smoothers]:
        yield features, np.vstack([method(run, train.times) for run in train.values])
    for share in (0.025, 0.05):
        np.random.seed(0)
        weak = ps.WeakPDELibrary(
            function_library=library,
            spatiotemporal_grid=train.times,
            K=100,
            H_xt=share * train.times[-1],
        ).fit(train.values[0])
        runs = [ps.AxesArray(run, {"ax_time": 0, "ax_coord": 1}) for run in train.values]
        yield (
            np.vstack([weak.transform(run) for run in runs]),
            np.vstack([weak.convert_u_dot_integral(run) for run in runs]),
        )


def coefficients(library: Any, train: Runs) -> Array:
    """(models, states, features)."""
    found = []
    for features, targets in regressions(library, train):
        for threshold in THRESHOLDS:
            for normalise in (False, True):
                scale = np.linalg.norm(targets, axis=0).mean() if normalise else 1
                optimiser = ps.STLSQ(threshold * scale, alpha=1e-8, normalize_columns=normalise)
                found.append(optimiser.fit(np.asarray(features), np.asarray(targets)).coef_)
    return np.unique(found, axis=0)


def forecasts(library: Any, models: Array, test: Runs) -> Array:
    """Every model from every start at once, by RK4: (models, runs, rows, states)."""
    terms = library.get_feature_names(test.names)
    code = [
        compile(t.replace("(1 ", "(").replace(" ", "*").replace("^", "**"), t, "eval")
        for t in terms
    ]

    def field(x: Array) -> Array:
        scope = dict(zip(test.names, np.moveaxis(x, -1, 0), strict=True), sin=np.sin, cos=np.cos)
        features = np.stack([eval(term, scope) + 0 * x[..., 0] for term in code], -1)
        return np.asarray(features @ models.swapaxes(1, 2))

    h = (test.times[1] - test.times[0]) / SUBSTEPS
    x = np.tile(test.values[:, 0], (len(models), 1, 1))
    path = [x]
    for _ in range((len(test.times) - 1) * SUBSTEPS):
        a = field(x)
        b = field(x + h / 2 * a)
        c = field(x + h / 2 * b)
        x = x + h / 6 * (a + 2 * b + 2 * c + field(x + h * c))
        path.append(x)
    return np.stack(path[::SUBSTEPS], axis=2)


def best_error(train: Runs, test: Runs) -> float:
    errors = []
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        for library in libraries():
            library.fit(train.values[0])
            for paths in forecasts(library, coefficients(library, train), test):
                errors.append(pooled_nrmse(paths, test))
    return min(errors)
