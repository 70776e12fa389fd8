"""Models, and the ways to get one."""

import html
import json
import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from ctypes import byref, c_char_p, c_size_t
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _tables
from ._field import Field, Inputs
from ._filter import Filter
from ._native import (
    ANALYZE,
    EXPORT,
    FIT,
    FORECAST,
    SCORE,
    SHOW,
    SIMULATE,
    Handle,
    Options,
    call,
    written,
)
from ._tables import Data, Result
from .errors import DivergedError, UsageError

PathLike = str | os.PathLike[str]
PAST = re.compile(r"\.past_*\d+$")  # the states that stand for a delay, in `rhs`


class Model:
    """Comes from `fit`, `load` or `parse`. A result is a dict of arrays, one for each column."""

    def __init__(self, handle: Handle, origin: tuple[Handle, Options] | None = None) -> None:
        self._handle = handle
        self._origin = origin  # the data and the options of its fit
        self._fields: dict[int | None, Field] = {}

    def _result(self, name: str, data: Handle | None, options: Options) -> Result:
        result = Handle("result")
        run = options.run if data else options.run_here
        try:
            run(name, self._handle, data, options, byref(result.pointer))
        except DivergedError as error:
            error.result = _tables.columns_of(result) if result.pointer else None
            raise
        return _tables.columns_of(result)

    def forecast(
        self, data: Data, warmup: int | None = None, until: object = None, **options: Any
    ) -> Result:
        """`x`, `x_lo` and `x_hi` for each measured column, from `warmup` rows of each run."""
        given = Options(FORECAST, {"warmup": warmup, "until": until, **options})
        return self._result("forecast", _tables.read(data, given), given)

    def score(self, data: Data, warmup: int | None = None, **options: Any) -> Result:
        """The `rmse`, `nrmse` and `coverage` of free runs, for each `run` and `column`.

        With `likelihood=True`, the data's `log_likelihood` instead.
        """
        given = Options(SCORE, {"warmup": warmup, **options})
        return self._result("score", _tables.read(data, given), given)

    def simulate(
        self,
        start: Mapping[str, float] | None = None,
        until: object = None,
        step: float | None = None,
        inputs: Data = None,
        **options: Any,
    ) -> Result:
        """One member's solution from `start`, as in {"x": 2, "y": 1}."""
        if isinstance(start, Mapping) and any(".past" in name for name in start):
            approximants = filter(PAST.search, self._field(options.get("member")).states)
            start = {name: start[name] for name in start.keys() - set(approximants)}
        given = Options(SIMULATE, {"from": start, "until": until, "step": step, **options})
        data = None if inputs is None else _tables.read(inputs, given)
        return self._result("simulate_driven", data, given)

    def filter(self) -> Filter:
        """A new Kalman filter of the best member, for rows that come one at a time."""
        return Filter(self._handle)

    def _field(self, member: int | None) -> Field:
        if member not in self._fields:
            self._fields[member] = Field(self._handle, member)
        return self._fields[member]

    @property
    def states(self) -> list[str]:
        """The names of the states that `rhs` takes, in order."""
        return list(self._field(None).states)

    @property
    def inputs(self) -> list[str]:
        return list(self._field(None).inputs)

    @property
    def log_likelihood(self) -> float | None:
        """Of the training data; None if it is not known."""
        value: float | None = self.facts().get("log_likelihood")
        return value

    @property
    def warnings(self) -> list[str]:
        """Why the fit cannot be trusted."""
        return list(self.facts().get("warnings", []))

    def rhs(
        self, t: float, y: ArrayLike, u: Inputs = None, member: int | None = None
    ) -> NDArray[np.float64]:
        """dy/dt, as SciPy's `solve_ivp` wants it. Give it the inputs with `args=(u,)`."""
        return self._field(member).rates(t, y, u)

    def jacobian(
        self, t: float, y: ArrayLike, u: Inputs = None, member: int | None = None
    ) -> NDArray[np.float64]:
        """The derivative of `rhs` by `y`."""
        return self._field(member).jacobian(t, y, u)

    def show(self, member: int | None = None) -> str:
        """The equations, with their constants and the evidence for them."""
        return self._shown({"member": member})

    def facts(self, member: int | None = None) -> Any:
        """What `show` says, as dicts and lists."""
        return json.loads(self._shown({"member": member, "json": True}))

    def _shown(self, options: Mapping[str, Any]) -> str:
        return written(lambda out: call("model_show", self._handle, Options(SHOW, options), out))

    def analyze(self, at: Mapping[str, float] | None = None, **options: Any) -> Any:
        """The `equilibria`, the `linearisation`, the `responses` and the `lyapunov` exponents."""
        given = Options(ANALYZE, {"at": at, **options, "json": True})
        return json.loads(written(lambda out: given.run("analyze", self._handle, given, out)))

    def to_casadi(
        self, member: int | None = None, outputs: bool = False, pade: int | str | None = None
    ) -> Any:
        """A CasADi function of (t, x, u): the rates as `rhs` gives them, or else the outputs.

        `pade` is the number of states for each delay, or "inputs" to put the delayed values in u.
        """
        from . import _casadi  # CasADi is optional

        with tempfile.NamedTemporaryFile() as file:
            self.export(file.name, "json", member, pade=pade)
            return _casadi.function(json.loads(Path(file.name).read_bytes()), outputs)

    def to_control(
        self,
        at: Mapping[str, float] | None = None,
        member: int | None = None,
        pade: int | None = None,
    ) -> Any:
        """python-control's state space, for small changes from where `analyze` linearises.

        Each delay adds `pade` states.
        """
        import control

        found = self.analyze(at, member=member, pade=pade)
        if found["linearisation"]["delays"]:  # as `rhs` has them, where only inputs are delayed
            fed_back = any(map(PAST.search, found["linearisation"]["state"]))
            found = self.analyze(at, member=member, pade=12 if fed_back else 4)
        point = found["linearisation"]
        names = {"states": point["state"], "inputs": found["inputs"], "outputs": point["outputs"]}
        # A dot there would name a signal of a subsystem.
        labels = {key: [name.replace(".", "_") for name in names[key]] for key in names}
        return control.ss(*(np.array(point[block]) for block in "ABCD"), **labels)

    def save(self, path: PathLike) -> None:
        call("model_save", self._handle, os.fsencode(path))

    def export(
        self, path: PathLike, to: str = "c", member: int | str | None = None, **options: Any
    ) -> None:
        given = Options(EXPORT, {"to": to, "member": member, **options})
        call("export", self._handle, given, os.fsencode(path))

    def report(self, path: PathLike, data: Data = None, **options: Any) -> None:
        """Writes an HTML page. A loaded model needs the `data` and options of its fit."""
        if data is not None:
            given = Options(FIT, options)
            table = _tables.read(data, given)
        elif self._origin:
            table, given = self._origin
        else:
            raise UsageError("a report on a loaded model needs the data that it was fitted to")
        given.run("report", self._handle, table, given, os.fsencode(path))

    def __str__(self) -> str:
        return self.show()

    def __repr__(self) -> str:
        return f"<odefit.Model of {', '.join(self.states)}>"

    def _repr_html_(self) -> str:
        """With free runs over the training data or, where those are not at hand, the losses."""
        data, options = self._origin or (None, Options(FIT, {}))
        plot = written(lambda out: call("plot", self._handle, data, options, out))
        return f"<pre>{html.escape(self.show())}</pre>{plot}"

    def __reduce__(self) -> tuple[Any, ...]:
        return parse, (written(lambda out: call("model_write", self._handle, out)),)


def fit(
    data: Data,
    equations: PathLike | None = None,
    inject: str | Sequence[str] | None = None,
    hidden: int | str | None = None,
    input: str | Sequence[str] | None = None,
    **options: Any,
) -> Model:
    """Learns a model. `equations` is their text, or the path of a file that holds them.

    Notices go to standard error, unless `quiet=True`. After Ctrl-C, the KeyboardInterrupt's
    `unfinished` is the best model so far, or None.
    """
    is_text = isinstance(equations, str) and " " in equations or "=" in str(equations)
    physics = "equations_text" if is_text and not os.path.exists(str(equations)) else "equations"
    keywords = {physics: equations, "inject": inject, "hidden": hidden, "input": input, **options}
    given, handle = Options(FIT, keywords), Handle("model")
    table = _tables.read(data, given)
    checkpoint = options.get("checkpoint")
    if checkpoint and isinstance(data, str | os.PathLike):
        inputs = (c_char_p * 1)(os.fsencode(data))
        call("check_output", os.fsencode(checkpoint), inputs, c_size_t(1))
    try:
        given.run("fit", table, given, byref(handle.pointer))
    except KeyboardInterrupt as stop:
        vars(stop)["unfinished"] = Model(handle, (table, given)) if handle.pointer else None
        raise
    return Model(handle, (table, given))


def load(path: PathLike) -> Model:
    """Opens a model file, or an equations file with no `net` in it."""
    handle = Handle("model")
    call("model_load", os.fsencode(path), byref(handle.pointer))
    return Model(handle)


def parse(text: str) -> Model:
    """As `load`, from the file's text."""
    handle = Handle("model")
    call("model_parse", text.encode(), byref(handle.pointer))
    return Model(handle)
