"""The one exception type, and protobuf messages with or without the `onnx` package."""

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


class SerializedMessage:
    """Stands in for a message of the `onnx` package where that is not installed."""

    def __init__(self, content: bytes) -> None:
        self._content = content

    def SerializeToString(self) -> bytes:
        return self._content


def message(kind: str, content: bytes) -> object:
    try:
        import onnx
    except ModuleNotFoundError as error:
        if error.name != "onnx":
            raise
        return SerializedMessage(content)
    return getattr(onnx, kind).FromString(content)


def message_kind(value: object) -> str:
    """Such as "TensorProto" for a message of ONNX, and otherwise empty."""
    name = getattr(getattr(type(value), "DESCRIPTOR", None), "full_name", "")
    return name.removeprefix("onnx.") if name.startswith("onnx.") else ""
