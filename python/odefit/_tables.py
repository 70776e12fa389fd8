"""Tables on their way into the library, and results on their way out."""

import os
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_size_t
from datetime import timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._native import Column, Handle, Options, call, copied_bytes, library
from .errors import DataError

# A path, a list of paths, a pandas or Polars DataFrame, an Arrow table, or a dict of arrays.
Data = Any
Result = dict[str, NDArray[Any]]

# Larger whole numbers go as text, which keeps every digit of a label or a time.
LARGEST_PLAIN = 10**15


def _named_columns(table: Any) -> list[tuple[object, Any]]:
    """A DataFrame's index counts if it has a name or holds times."""
    if hasattr(table, "collect_schema") and hasattr(table, "collect"):  # Polars, still lazy
        table = table.collect()
    if hasattr(table, "get_columns"):  # Polars
        return [(column.name, column) for column in table.get_columns()]
    if hasattr(table, "column_names") and hasattr(table, "schema"):  # Arrow
        return list(zip(table.column_names, table.columns, strict=True))
    if not hasattr(table, "items"):
        raise TypeError(
            f"data is a path, a DataFrame, an Arrow table or a dict of arrays, not {type(table)}"
        )
    columns = list(table.items())
    index = getattr(table, "index", None)
    for level, name in enumerate([] if index is None else index.names):
        values = index.get_level_values(level) if index is not None else None
        timed = values is not None and (values.dtype.kind in "mM" or hasattr(values, "freq"))
        if (name or timed) and name not in table:
            columns.insert(level, (name or "time", values))
    return columns


def _objects(values: Any) -> NDArray[np.object_]:
    """Each cell as a Python object, from any library's column."""
    listed = values.to_pylist() if hasattr(values, "to_pylist") else values.to_list()
    return np.array(listed, dtype=object)


def _array(values: Any) -> NDArray[Any]:
    """NumPy's form of a column, unless that would drop a zone or round a large whole number."""
    if np.ma.isMaskedArray(values):
        numeric = values.dtype.kind in "bf"
        return np.array(values.tolist(), dtype=float if numeric else object)
    kind = getattr(values, "dtype", getattr(values, "type", None))
    if getattr(kind, "time_zone", None) or getattr(kind, "tz", None):
        return _objects(values)
    array = np.asarray(values)
    if (
        "int" in str(kind).lower()
        and array.dtype.kind == "f"
        and (abs(array) >= LARGEST_PLAIN).any()
    ):
        return _objects(values)
    if (
        array.dtype.kind == "f"
        and isinstance(values, list | tuple)
        and (abs(array) >= LARGEST_PLAIN).any()
    ):
        return np.array(values, dtype=object)
    return array


def _text(cell: Any) -> bytes:
    if isinstance(cell, bytes):
        return cell
    if isinstance(cell, bool | np.bool_):
        return b"1" if cell else b"0"
    if isinstance(cell, str):
        return cell.encode()
    text = str(cell)
    return b"" if text in ("None", "nan", "<NA>", "NaT") else text.encode()


def _cells(values: Any) -> tuple[NDArray[np.float64] | list[bytes], bytes]:
    """A column's numbers or texts, and the unit that its type gives it."""
    array = _array(values)
    if array.ndim != 1:
        raise DataError(f"a column has one dimension, not the shape {array.shape}")
    if array.dtype.kind == "O" and isinstance(next(filter(_text, array), None), timedelta):
        return np.array([c.total_seconds() if _text(c) else np.nan for c in array]), b"s"
    if array.dtype.kind == "m":
        return array / np.timedelta64(1, "s"), b"s"
    is_large = array.dtype.kind in "iu" and (abs(array.astype(float)) >= LARGEST_PLAIN).any()
    if array.dtype.kind in "biuf" and not is_large:
        return np.ascontiguousarray(array, dtype=float), b""
    if array.dtype.kind == "M":
        known = array[~np.isnat(array)]
        exact = (unit for unit in ("D", "s", "us") if (known.astype(f"M8[{unit}]") == known).all())
        array = array.astype(f"M8[{next(exact, 'ns')}]")
    return [_text(cell) for cell in array], b""


def _from_columns(table: Any, data: Handle) -> None:
    named = [(str(name).encode(), *_cells(values)) for name, values in _named_columns(table)]
    lengths = {len(cells) for _, cells, _ in named}
    if len(lengths) > 1:
        raise DataError(f"the columns have different lengths: {sorted(lengths)}")
    columns = [
        Column(name, None, (c_char_p * len(cells))(*cells))
        if isinstance(cells, list)
        else Column(name, cells.ctypes.data, None)
        for name, cells, _ in named
    ]
    sizes = c_size_t(len(columns)), c_size_t(max(lengths, default=0))
    call("data_make", (Column * len(columns))(*columns), *sizes, byref(data.pointer))
    for index, (_, _, unit) in enumerate(named):
        if unit:
            call("data_set_unit", data, c_size_t(index), unit)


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


def columns_of(handle: Handle) -> Result:
    """Times are numbers, unless they were written as dates."""
    result = handle.pointer
    rows, columns = library.odefit_result_rows(result), {}
    for index in map(c_size_t, range(library.odefit_result_columns(result))):
        name = library.odefit_result_name(result, index).decode()
        numbers = library.odefit_result_numbers(result, index)
        texts = library.odefit_result_texts(result, index)
        if numbers:
            columns[name] = np.frombuffer(copied_bytes(numbers, 8 * rows))
        if not numbers or (texts and not _is_number(texts[0], columns[name][0])):
            columns[name] = np.array([text.decode() for text in texts[:rows]])
    return columns
