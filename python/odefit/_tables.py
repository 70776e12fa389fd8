"""Tables on their way into the library, and results on their way out."""

import os
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_size_t
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._native import Column, Handle, Options, call, library
from .errors import DataError

# A path, a list of paths, a pandas DataFrame, or a dict of arrays.
Data = Any
Result = dict[str, NDArray[Any]]


def _named_columns(table: Any) -> list[tuple[object, Any]]:
    """A DataFrame's index counts if it has a name or holds times."""
    if not hasattr(table, "items"):
        raise TypeError(f"data is a path, a DataFrame or a dict of arrays, not {type(table)}")
    columns = list(table.items())
    index = getattr(table, "index", None)
    for level, name in enumerate([] if index is None else index.names):
        values = index.get_level_values(level) if index is not None else None
        timed = values is not None and (values.dtype.kind in "mM" or hasattr(values, "freq"))
        if (name or timed) and name not in table:
            columns.insert(level, (name or "time", values))
    return columns


def _cells(values: Any) -> NDArray[np.float64] | list[bytes]:
    kind = getattr(getattr(values, "dtype", None), "kind", "")
    if hasattr(values, "to_numpy") and kind in ("b", "i", "u", "f"):
        values = values.to_numpy(dtype=float, na_value=np.nan)
    elif np.ma.isMaskedArray(values):
        values = np.ma.filled(values.astype(float), np.nan)
    array = np.asarray(values)
    if array.ndim != 1:
        raise DataError(f"a column has one dimension, not the shape {array.shape}")
    if array.dtype.kind == "m":
        array = array / np.timedelta64(1, "s")
    if array.dtype.kind in "biuf":
        return np.ascontiguousarray(array, dtype=float)
    if array.dtype.kind == "M":
        known = array[~np.isnat(array)]
        exact = (unit for unit in ("D", "s", "us") if (known.astype(f"M8[{unit}]") == known).all())
        array = array.astype(f"M8[{next(exact, 'ns')}]")
    return [str(cell).encode() for cell in array]


def _from_columns(table: Any, data: Handle) -> None:
    named = [(str(name).encode(), _cells(values)) for name, values in _named_columns(table)]
    lengths = {len(cells) for _, cells in named}
    if len(lengths) > 1:
        raise DataError(f"the columns have different lengths: {sorted(lengths)}")
    columns = [
        Column(name, None, (c_char_p * len(cells))(*cells))
        if isinstance(cells, list)
        else Column(name, cells.ctypes.data, None)
        for name, cells in named
    ]
    sizes = c_size_t(len(columns)), c_size_t(max(lengths, default=0))
    call("data_make", (Column * len(columns))(*columns), *sizes, byref(data.pointer))


def read(table: Data, options: Options) -> Handle:
    data = Handle("data")
    if isinstance(table, str | os.PathLike):
        table = [table]
    if isinstance(table, Sequence):
        paths = (c_char_p * len(table))(*map(os.fsencode, table))
        call("data_read", paths, c_size_t(len(table)), options, byref(data.pointer))
    else:
        _from_columns(table, data)
    return data


def _is_number(text: bytes, number: float) -> bool:
    try:
        return bool(np.isclose(float(text), number))
    except ValueError:
        return False


def columns_of(result: Handle) -> Result:
    """Times are numbers, unless they were written as dates."""
    rows, columns = library.odefit_result_rows(result), {}
    for index in map(c_size_t, range(library.odefit_result_columns(result))):
        name = library.odefit_result_name(result, index).decode()
        numbers = library.odefit_result_numbers(result, index)
        texts = library.odefit_result_texts(result, index)
        if numbers and (not texts or _is_number(texts[0], numbers[0])):
            columns[name] = np.ctypeslib.as_array(numbers, (rows,)).copy()
        else:
            columns[name] = np.array([text.decode() for text in texts[:rows]])
    return columns
