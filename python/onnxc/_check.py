"""Checking a model against the ONNX standard."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

from . import _native
from ._errors import Diagnostic, Error
from ._html import Report
from ._model import ModelLike, is_proto, to_native
from ._recode import needs_onnx

if TYPE_CHECKING:
    from onnx import ModelProto


@dataclass(frozen=True)
class CheckReport(Report):
    """What `check` found. It is true if the model is valid, and `str()` gives what the command prints."""

    errors: list[Diagnostic]
    """Departures from the standard, whether or not a runtime would put up with them."""
    warnings: list[Diagnostic]
    """What is legal, but probably a slip."""
    is_unsure: bool = False
    """With a target: there is no error, but a warning says why the model may not run after all."""

    @property
    def ok(self) -> bool:
        return not self.errors

    def raise_if_invalid(self) -> None:
        """Raise one `Error` that lists all the errors, if there are any."""
        if self.errors:
            raise Error("\n".join(map(str, self.errors)), self.errors)

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return "\n".join(map(str, [*self.warnings, *self.errors])) or "valid"


def check(model: ModelLike, *, target: str | os.PathLike[str] | None = None) -> CheckReport:
    """List everything that is wrong with a model. A bad model raises nothing, and no weights are read.

    Args:
        target: list instead what will not run there: the name of a built-in target, or the path of a target file.
    """
    if target is not None:
        try:
            native = to_native(model)
        except Error as error:
            return CheckReport(list(error.diagnostics), [])
        found = _native.check_target(native, os.fspath(target))
    elif isinstance(model, str | os.PathLike) and not needs_onnx(model):
        found = _native.check_file(model)
    elif isinstance(model, bytes | bytearray | memoryview):
        found = _native.check_bytes(bytes(model))
    elif is_proto(model):
        found = _native.check_bytes(cast("ModelProto", model).SerializeToString())
    else:
        found = _native.check(to_native(model))
    return CheckReport(found.errors(), found.warnings(), found.is_unsure)
