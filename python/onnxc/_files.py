"""The files that Python itself writes."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from ._errors import Diagnostic, Error


def file_error(path: str | os.PathLike[str], message: str) -> Error:
    """In the form that the library gives its own."""
    printed = f"{os.fspath(path)}: error: {message}"
    return Error(printed, [Diagnostic("error", message, os.fspath(path), _printed=printed)])


@contextlib.contextmanager
def all_or_nothing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A temporary file to write, which then takes the place of `path`."""
    partial = Path(f"{os.fspath(path)}.{os.getpid()}.tmp")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        raise file_error(path, f"cannot write the file: {error.strerror}") from None
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
