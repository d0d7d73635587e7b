"""How onnxc reports problems."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Diagnostic:
    """One problem with a model. `str()` gives it as the command prints it."""

    severity: Literal["error", "warning"]
    message: str
    file: str = ""
    line: int = 0
    """From 1; 0 when the model did not come from text."""
    column: int = 0
    path: str = ""
    """Such as "Loop 'steps' > body > Concat 'join'"."""
    excerpt: str = ""
    notes: tuple[str, ...] = ()
    _printed: str = field(default="", repr=False, compare=False)

    def __str__(self) -> str:
        return self._printed or f"{self.severity}: {self.message}"


class Error(Exception):
    """A bad model or file, or a request that the model cannot meet."""

    def __init__(self, message: str, diagnostics: Sequence[Diagnostic] = ()) -> None:
        super().__init__(message)
        self.diagnostics = list(diagnostics) or [Diagnostic("error", message)]


class UsageError(Error, ValueError):
    """A wrong call, whatever the model."""


class MissingDependencyError(Error, ImportError):
    """An optional package is needed and absent."""


class ModelWarning(UserWarning):
    """Something that a file could not hold, or that a transform has to say and no `Model.warnings` can carry."""
