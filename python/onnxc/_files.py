"""The files that Python itself writes."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from . import _native
from ._errors import Diagnostic, Error


def file_error(path: str | os.PathLike[str], message: str) -> Error:
    """In the form that the library gives its own."""
    printed = f"{os.fspath(path)}: error: {message}"
    return Error(printed, [Diagnostic("error", message, os.fspath(path), _printed=printed)])


@contextlib.contextmanager
def all_or_nothing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A temporary file to write. It is then put at `path` as a model would be: whole, or through a pipe or device."""
    import tempfile  # It is slow to import, and most calls write no such file.

    try:
        with tempfile.TemporaryDirectory(prefix="onnxc-") as scratch:
            partial = Path(scratch, "output")
            yield partial
            _native.install_file(partial, path)
    except OSError as error:
        raise file_error(path, f"cannot write the file: {error.strerror}") from None
