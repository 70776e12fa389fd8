"""A Kalman filter on live data."""

import itertools
from collections.abc import Mapping, Sequence
from ctypes import POINTER, byref, c_char_p, c_double, c_size_t
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._native import Handle, call, library
from .errors import UsageError

Values = ArrayLike | Mapping[str, float] | None

for _kind in ("input", "column", "state"):
    getattr(library, f"odefit_filter_{_kind}").restype = c_char_p
for _kind in ("states", "covariance", "predicted"):
    getattr(library, f"odefit_filter_{_kind}").restype = POINTER(c_double)


class Filter:
    """Takes one row at a time, and keeps the model's states up to date. `Model.filter` makes it."""

    def __init__(self, model: Handle) -> None:
        self._model, self._handle = model, Handle("filter")
        call("filter_new", model, byref(self._handle.pointer))
        self.inputs = self._names(library.odefit_filter_input)
        self.columns = self._names(library.odefit_filter_column)
        self.states = self._names(library.odefit_filter_state)

    def _names(self, name_at: Any) -> list[str]:
        names = (name_at(self._handle, c_size_t(index)) for index in itertools.count())
        return [name.decode() for name in itertools.takewhile(lambda n: n is not None, names)]

    def _array(self, kind: str, *shape: int) -> NDArray[np.float64]:
        pointer = getattr(library, f"odefit_filter_{kind}")(self._handle)
        return np.ctypeslib.as_array(pointer, shape).copy()

    def step(self, t: float, measured: Values = None, inputs: Values = None) -> NDArray[np.float64]:
        """The states at `t`. Values go in order or by name; a measurement may be missing or NaN."""
        rows = _in_order(inputs, self.inputs), _in_order(measured, self.columns)
        call("filter_step", self._handle, c_double(t), *rows)
        return self._array("states", len(self.states))

    @property
    def covariance(self) -> NDArray[np.float64]:
        """Of the states, after the last step."""
        return self._array("covariance", len(self.states), len(self.states))

    @property
    def predicted(self) -> NDArray[np.float64]:
        """The columns at the last step, as they were predicted before its measurements."""
        return self._array("predicted", len(self.columns))


def _in_order(values: Values, names: Sequence[str]) -> bytes:
    given: Any = {} if values is None else values
    if isinstance(given, Mapping):
        unknown = set(given) - set(names)
        given = [*(given.get(name, np.nan) for name in names), *(np.nan for _ in unknown)]
    numbers = np.asarray(given, float)
    if numbers.size != len(names):
        raise UsageError(f"the filter takes values for {list(names)}")
    return numbers.tobytes()
