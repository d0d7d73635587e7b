"""Errors that are onnxc's and onnx's at once, so that a caller of a stand-in may catch either."""

from __future__ import annotations

import contextlib
import functools
import importlib
import importlib.util
from collections.abc import Iterator

from ._errors import Diagnostic, Error, UsageError

VALIDATION = "onnx.checker.ValidationError"
INFERENCE = "onnx.shape_inference.InferenceError"
PARSING = "onnx.parser.ParseError"


@functools.cache
def error_type(*names: str) -> type[Error]:
    """A subclass of Error and of each of onnx's classes that is named. It is called like the last."""
    places = [name.rpartition(".") for name in names]
    bases = [getattr(importlib.import_module(module), name) for module, _, name in places]
    # Such a class has no name to be imported by, so pickle is told how to make it again.
    members = {"__module__": "onnxc", "__reduce__": lambda error: (_rebuild, (names, str(error), error.diagnostics))}
    return type(places[-1][2], (Error, *bases), members)


def _rebuild(names: tuple[str, ...], message: str, diagnostics: list[Diagnostic]) -> Error:
    return error_type(*names)(message, diagnostics)


@contextlib.contextmanager
def raising_as(*names: str) -> Iterator[None]:
    """Raise the errors about a model as onnx's too, if it is installed."""
    try:
        yield
    except Error as error:
        if isinstance(error, UsageError) or not importlib.util.find_spec("onnx"):
            raise
        raise error_type(*names)(str(error), error.diagnostics) from None
