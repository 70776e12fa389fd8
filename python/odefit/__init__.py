"""Learns the differential equations of a system from its time series.

>>> model = odefit.fit("counts.csv", inject="hare*lynx")
>>> model.forecast("counts.csv", until=1940)["hare"]

Keywords are the command's options, with `_` for `-`.
"""

from ._filter import Filter
from ._native import library
from .errors import DataError, DivergedError, Error, FileError, UsageError
from .model import Model, fit, load, parse

__version__: str = library.odefit_version().decode()
__all__ = [
    "DataError",
    "DivergedError",
    "Error",
    "FileError",
    "Filter",
    "Model",
    "UsageError",
    "fit",
    "load",
    "parse",
]
