"""The one exception that scripts raise."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from .._errors import Error


class ScriptError(Error, ValueError):
    """A script that cannot be compiled faithfully, or an operation that fails in eager mode."""


@contextlib.contextmanager
def script_errors() -> Iterator[None]:
    try:
        yield
    except ScriptError:
        raise
    except Error as error:
        raise ScriptError(str(error), error.diagnostics) from None
