"""What the library's statuses become. Each carries the library's own message."""

from typing import Any


class Error(Exception):
    pass


class UsageError(Error, ValueError):
    """A bad option or argument."""


class DataError(Error, ValueError):
    """A bad table, equations or model file."""


class FileError(Error, OSError):
    """The system could not read or write a file."""


class DivergedError(Error, ArithmeticError):
    """The job left the finite numbers. `result` holds what came before, if there is any."""

    result: dict[str, Any] | None = None


BY_STATUS: dict[int, type[BaseException]] = {
    1: UsageError,
    2: DataError,
    3: FileError,
    4: MemoryError,
    5: DivergedError,
    6: KeyboardInterrupt,
}
