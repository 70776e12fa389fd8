"""One member's right-hand side. A solver calls it in a loop, so each call does little."""

import itertools
from collections.abc import Callable, Mapping
from ctypes import byref, c_double, c_size_t
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._native import SHOW, Handle, Options, call, library, locked
from .errors import UsageError

# The inputs' values, in order or by name; or a function of time that gives them.
Inputs = ArrayLike | Mapping[str, float] | Callable[[float], Any] | None


class Field:
    def __init__(self, model: Handle, member: int | None) -> None:
        self._model, self._handle = model, Handle("field")
        call("field_new", model, Options(SHOW, {"member": member}), byref(self._handle.pointer))
        self.states = self._names(library.odefit_field_state)
        self.inputs = self._names(library.odefit_field_input)
        self._rates: Any = c_double * len(self.states)
        self._matrix: Any = c_double * len(self.states) ** 2

    def _names(self, name_at: Any) -> list[str]:
        names = (name_at(self._handle, c_size_t(index)) for index in itertools.count())
        return [name.decode() for name in itertools.takewhile(lambda n: n is not None, names)]

    def _point(self, t: float, states: ArrayLike, inputs: Inputs) -> tuple[Any, ...]:
        given: Any = inputs(t) if callable(inputs) else inputs
        if isinstance(given, dict):
            given = [given[name] for name in self.inputs]
        x = np.asarray(states, float).tobytes()
        u = b"" if given is None else np.asarray(given, float).tobytes()
        if len(x) != 8 * len(self.states) or len(u) != 8 * len(self.inputs):
            raise UsageError(f"the model takes the states {self.states} and inputs {self.inputs}")
        return self._handle.pointer, t, x, u

    def rates(self, t: float, states: ArrayLike, inputs: Inputs) -> NDArray[np.float64]:
        locked.odefit_field_rates(*self._point(t, states, inputs), out := self._rates())
        return np.frombuffer(out)

    def jacobian(self, t: float, states: ArrayLike, inputs: Inputs) -> NDArray[np.float64]:
        locked.odefit_field_jacobian(*self._point(t, states, inputs), out := self._matrix())
        return np.frombuffer(out).reshape(len(self.states), -1)
