"""Loads a user's function that a command line names as FILE.py:FUNCTION."""

import runpy
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ._errors import Error, UsageError


def load_function(place: str, role: str) -> Callable[..., Any]:
    """`role` says what it is for, in messages."""
    file, _, name = place.rpartition(":")
    if not Path(file).is_file():
        fault = f", but there is no file '{file}'" if file else ""
        raise UsageError(f"the {role} '{place}' should be FILE.py:FUNCTION{fault}")
    # As when it is run as a script, it may import the files beside it.
    sys.path.append(str(Path(file).absolute().parent))
    try:
        function: Callable[..., Any] | None = runpy.run_path(file).get(name)
    except Exception as error:
        raise Error(f"{file}: loading the {role} raised {type(error).__name__}: {error}") from error
    if not callable(function):
        raise UsageError(f"{file} defines no function '{name}'")
    return function
