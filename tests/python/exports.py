"""What the tests of exports share."""

import ctypes
import os
import subprocess
import tempfile
import unittest
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import odefit
from fmpy.validation import validate_fmu

ROOT = Path(__file__).resolve().parents[2]
STRICT = "-std=c99 -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -pedantic -Werror"
ROOM = 20_000  # numbers, for a state with its past, a filter or doses
NASTY = '=x*/ "<script>??/\\'
QUICK = "clang-22 -O0"
OPTIMISING = ["clang-22 -O2", "gcc -O2"]  # some warnings come only from the optimiser
VERSIONS = ["fmu", "fmu3"]
MODES = ["ModelExchange", "CoSimulation"]
TIMES = np.arange(81) * 0.1
DRIVE = {"t": TIMES, "u": np.repeat(np.random.default_rng(0).uniform(-1, 1, 9), 10)[:81]}
PLANT = odefit.parse("input u; x'' = u - 0.5*x' - x - x^3").simulate(
    {"x": 0.5, "x'": 0}, 8, 0.1, DRIVE
)
ROBERTSON = "a' = -0.04*a + 1e4*b*c; b' = 0.04*a - 1e4*b*c - 3e7*b^2; c' = 3e7*b^2"
BALL = "h' = v; v' = -9.81; when h < 0: v = -0.8*v"
# Every operator, a bound, a start line and a constant for each run.
EVERYTHING = """
input u; hidden z > 0; param k = 0.7 > 0, g = 2 per run; start z = k + u^2
x' = sin(z) - tan(x/9) + asin(x/9)*acos(x/9) - atan(x)*cosh(x/5) + sinh(z/4) - tanh(g*x) + cos(t)
z' = sqrt(1 + x^2) - exp(z/3)*log(2 + z) + min(x, z) - max(x, u) + atan2(x, 1 + z) - (1 + z)^(x/7)
observe y = abs(x - 3)/(1 + z) + sign(z + 1) + floor(u/50 + 0.5)
"""


# Equations, a start and an end. They switch between the rows, which are 0.1 or 2 apart.
SWITCHED = {
    "pulse": ("x' = -0.1*x + 100*step(t - 5.03)*step(5.06 - t)", {"x": 0}, 10),
    "train": ("x' = -0.1*x + (sin(40*t) > 0.99) + (mod(t, 0.7) < 0.01)", {"x": 0}, 10),
    "corner": ("x' = 10*(abs(t - 5.25) < 0.02) + max(0, 1 - 40*abs(t - 7.33))", {"x": 0}, 10),
    "ramp": ("x' = max(0, t - 3.03)^5; y' = x", {"x": 0, "y": 0}, 4),
    "ball": (BALL + ", n = n + 1; n' = 0", {"h": 1, "v": 0, "n": 0}, 4),
    "elastic": ("h' = v; v' = -2; when h < 0: v = -v", {"h": 0.013, "v": 0}, 30),
    "thermostat": (
        "T' = 0.5*(15 - T) + 5*on; on' = 0; when T < 19: on = 1; when T > 21: on = 0",
        {"T": 20, "on": 0},
        20,
    ),
    "friction": ("x' = v; v' = -x - 0.3*sign(v)", {"x": 2, "v": 0}, 20),
    "stick_slip": ("x' = v; v' = 1.5*sin(t) - sign(v)", {"x": 0, "v": 0}, 20),
    "stuck": ("x' = 0.7*sin(t) - sign(x)", {"x": 0.3}, 10),
    "two_slides": ("v' = 0.5*w - sign(v); w' = 0.1*t - sign(w)", {"v": 1, "w": -2}, 20),
    "slides_at_once": ("v' = -sign(v); w' = 0.5*step(t - 2) - sign(w)", {"v": 1, "w": -1}, 8),
    "one_surface": ("v' = 0.5*sin(t) + (v < 0) - (2*v > 0)", {"v": 1}, 8),
    "passing": ("x' = cos(t); n' = 0; when x == 0.5: n = n + 1", {"x": 0, "n": 0}, 10),
    "swap": ("when t > 1.05: a = b; also when t > 1.05: b = a; hidden a, b", {"a": 1, "b": 2}, 4),
    "undone": (
        "x' = 1; n' = 0; when x > 1.05: x = 0; when x > 1.05 unless undone: n = n + 1",
        {"x": 0, "n": 0},
        4,
    ),
    "stiff_switch": (
        "x' = 1e6*(y - x); y' = cos(t) - y; z' = x < 0.5",
        {"x": 0, "y": 1, "z": 0},
        4,
    ),
    "robertson": (ROBERTSON, {"a": 1, "b": 0, "c": 0}, 40),
    "drain": ("x' = if(x > 0, -sqrt(x), 0)", {"x": 1.1}, 4),
    "settling": ("x' = 9*(1 - x); y' = abs(x - 1)", {"x": 0, "y": 0}, 20),
    "relay": ("x' = if(x < sin(t), 0.8, -0.8)", {"x": 1}, 10),
    "tank": ("hidden x > 0 < 1; x' = sin(t); observe y = x", {"x": 0}, 12),
    "table": ("table f = (0, 1), (1, 3), (4, -1); x' = f(x) - 0.2*x", {"x": -1}, 6),
    "schedule": ("table f = (5.02, 0), (5.05, 9), (5.08, 0); x' = f(t)", {"x": 0}, 10),
}


def array(values):
    return np.ascontiguousarray(values, float).ctypes


def held(times, **columns):
    """FMPy's form of inputs that hold between rows: each jump is two samples at one time."""
    doubled = [np.repeat(np.array(values, float), 2)[:-1] for values in columns.values()]
    return np.rec.fromarrays([np.repeat(times, 2)[1:], *doubled], names=["time", *columns])


@cache
def network():
    """Its data, and a fit with a hidden state and injected terms."""
    data = {"t": TIMES, NASTY: PLANT["x"], "u": PLANT["u"]}
    how = {"method": "trajectory", "optimizer": "adam", "steps": 600, "layers": [7, 5]}
    terms = ["h1*u@1", "h1^3@2"]
    return data, odefit.fit(data, input="u", hidden=1, inject=terms, members=2, quiet=True, **how)


@cache
def delayed_plant():
    """Its data, and a fit of the lag."""
    text = """input u; hidden h; param k = 2 > 0, lag = 0.33 > 0
        h' = delay(u, lag) - k*h; y' = 3*(h - y); noise y = normal(0.002)"""
    log = odefit.parse(text).simulate({"h": 0, "y": 0}, 8, 0.1, DRIVE, stochastic=True)
    data = {"t": TIMES, "y": log["y"], "u": DRIVE["u"]}
    return data, odefit.fit(data, text, effort="quick", quiet=True)


class ExportTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.folder = Path(scratch.name)
        cls.data, cls.model = network()
        cls.start = {NASTY: 0.5, "h1": 0.1}
        cls.truth = cls.model.simulate(cls.start, 8, 0.1, DRIVE)

    def compiled(self, model, name, member=None, compilers=(QUICK,), **options):
        source, binary = self.folder / f"{name}.c", self.folder / f"{name}.so"
        model.export(source, "c", member, **options)
        for compiler in compilers:
            words = [
                *compiler.split(),
                *STRICT.split(),
                "-shared",
                "-fPIC",
                source,
                "-o",
                binary,
                "-lm",
            ]
            subprocess.run(words, check=True)
        self.assertNotIn("alloc", subprocess.check_output(["nm", "-u", binary], text=True))
        library = ctypes.CDLL(binary)

        number = ctypes.c_float if options.get("float") else ctypes.c_double

        def call(function, *arguments, returns=False):
            real = [number(a) if isinstance(a, float) else a for a in arguments]
            symbol = getattr(library, f"{name}_{function}")
            symbol.restype = number if returns else ctypes.c_int
            return symbol(*real)

        call.library = library
        return call

    def fmu(self, model, name, to="fmu", member=None, flags="-O0"):
        path = self.folder / f"{name}_{to}.fmu"
        with mock.patch.dict(os.environ, CFLAGS=flags):
            model.export(path, to, member)
        self.assertEqual(validate_fmu(str(path)), [])
        return str(path)
