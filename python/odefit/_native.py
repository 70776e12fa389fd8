"""The C API, through ctypes."""

import ctypes
import functools
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from ctypes import POINTER, byref, c_char_p, c_double, c_int, c_size_t, c_uint, c_void_p
from pathlib import Path
from typing import Any

from .errors import BY_STATUS, UsageError

PATH = os.environ.get("ODEFIT_LIBRARY") or str(Path(__file__).parent / "native" / "libodefit.so")
library = ctypes.CDLL(PATH)
# Its calls keep the interpreter's lock, so those on one field never overlap.
locked = ctypes.PyDLL(PATH)
libc = ctypes.CDLL(None)
copied_bytes = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, ctypes.c_ssize_t)(
    ("PyByteArray_FromStringAndSize", ctypes.pythonapi)
)

FIT, FORECAST, SCORE, SIMULATE, SHOW, ANALYZE, EXPORT = 1, 2, 4, 8, 16, 64, 128
NOTICE = 0
FILE_ENCODING = sys.getfilesystemencoding(), sys.getfilesystemencodeerrors()
Listener = ctypes.CFUNCTYPE(c_int, c_void_p, c_int, c_char_p, c_double)


class Failure(ctypes.Structure):
    _fields_ = (("status", c_int), ("message", ctypes.c_char * 1024))


class Option(ctypes.Structure):
    _fields_ = (*((n, c_char_p) for n in ("name", "value", "group", "help")), ("commands", c_uint))


class Column(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("numbers", c_void_p), ("texts", POINTER(c_char_p)))


RETURNED: list[tuple[Any, Any]] = [
    (library.odefit_version, c_char_p),
    (library.odefit_option_at, POINTER(Option)),
    (library.odefit_options_new, c_void_p),
    (library.odefit_result_rows, c_size_t),
    (library.odefit_result_columns, c_size_t),
    (library.odefit_result_name, c_char_p),
    (library.odefit_result_numbers, c_void_p),
    (library.odefit_result_texts, POINTER(c_char_p)),
    (library.odefit_field_state, c_char_p),
    (library.odefit_field_input, c_char_p),
    (libc.open_memstream, c_void_p),
]
for function, returned in RETURNED:
    function.restype = returned
for function in (locked.odefit_field_rates, locked.odefit_field_jacobian):
    function.argtypes = (c_void_p, c_double, c_char_p, c_char_p, c_void_p)
    function.restype = None


def _commands_by_option() -> dict[str, int]:
    found: dict[str, int] = {}
    while option := library.odefit_option_at(c_size_t(len(found))):
        found[option.contents.name.decode()] = option.contents.commands
    return found


COMMANDS_BY_OPTION = _commands_by_option()


@functools.cache
def _function(name: str) -> Any:
    return getattr(library, f"odefit_{name}")


class Handle:
    """Owns one of the library's objects, such as "model" or "data". ctypes passes its pointer."""

    def __init__(self, kind: str, address: int | None = None) -> None:
        self._as_parameter_ = self.pointer = c_void_p(address)
        self._free = _function(f"{kind}_free")

    def __del__(self) -> None:
        self._free(self.pointer)


def call(name: str, *arguments: object) -> None:
    failure = Failure()
    if _function(name)(*arguments, byref(failure)):
        raise BY_STATUS[failure.status](failure.message.decode(errors="replace"))


def written(write: Callable[[c_void_p], None]) -> str:
    """What `write` puts into the stream that it is given."""
    text, size = c_void_p(), c_size_t()
    stream = c_void_p(libc.open_memstream(byref(text), byref(size)))
    if not stream:
        raise MemoryError
    try:
        write(stream)
        return ctypes.string_at(text, size.value).decode()
    finally:
        libc.fclose(stream)
        libc.free(text)


def _spelled(value: object) -> str:
    if isinstance(value, (float, int, str)):
        return str(value)
    if isinstance(value, (dict, Mapping)):
        return ",".join([f"{name}={float(number)!r}" for name, number in value.items()])
    if isinstance(value, Iterable):
        return ",".join(map(str, value))
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


@functools.cache
def _option_name(command: int, keyword: str) -> bytes:
    name = keyword.strip("_").replace("_", "-")
    if not COMMANDS_BY_OPTION.get(name, command) & command or name in ("output", "report"):
        raise UsageError(f"this call has no option '{keyword}'")
    return name.encode()


class _Watch(threading.local):
    """A listener that lets the calling thread's signal handlers run, and cancels if one raises.

    It resumes a generator, as an exception at the top of a function could not be caught.
    """

    def __init__(self) -> None:
        self.raised: BaseException | None = None
        answers = self._answers()
        next(answers)
        self.listener = ctypes.CFUNCTYPE(c_int)(answers.__next__)

    def _answers(self) -> Iterator[bool]:
        while True:
            try:
                while True:
                    yield self.raised is not None
            except GeneratorExit:
                return
            except BaseException as error:
                self.raised = error


_watch = _Watch()


class Options(Handle):
    """The keywords of one command, and the listener that hears its job."""

    def __init__(self, command: int, keywords: Mapping[str, Any]) -> None:
        super().__init__("options", library.odefit_options_new())
        if not self.pointer:
            raise MemoryError
        self.quiet = bool(keywords.get("quiet"))
        for keyword, value in keywords.items():
            if value is None or value is False or keyword == "quiet":
                continue
            name = _option_name(command, keyword)
            for item in value if name == b"inject" and not isinstance(value, str) else [value]:
                call("options_set", self.pointer, name, _spelled(item).encode(*FILE_ENCODING))

    def run_here(self, name: str, *arguments: object) -> None:
        """For a call that gives no notices and uses one thread. It may last only microseconds."""
        library.odefit_options_listen(self.pointer, _watch.listener, None)
        try:
            call(name, *arguments)
        finally:
            raised, _watch.raised = _watch.raised, None
            if raised:
                raise raised from None

    def run(self, name: str, *arguments: object) -> None:
        """Makes a long call on another thread, as only this one can hear Ctrl-C."""
        stopping, done = threading.Event(), threading.Event()
        raised: list[BaseException] = []

        def hear(_user: object, event: int, text: bytes, _fraction: float) -> bool:
            if event == NOTICE and not self.quiet:
                print(text.decode(errors="replace"), file=sys.stderr)
            return stopping.is_set()

        def work() -> None:
            try:
                library.odefit_options_listen(self, listener := Listener(hear), None)
                call(name, *arguments)
                del listener
            except BaseException as error:
                raised.append(error)
            finally:
                library.odefit_options_listen(self, None, None)
                done.set()

        threading.Thread(target=work, daemon=True).start()
        try:
            done.wait()
        finally:
            stopping.set()
            done.wait()
        if raised:
            raise raised.pop()
