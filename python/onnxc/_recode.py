"""The JSON and protobuf text forms of a model, which the `onnx` package converts from and to binary."""

from __future__ import annotations

import os
from pathlib import Path

from ._files import all_or_nothing, file_error
from ._optional import require

_FORMATS = dict.fromkeys((".json", ".onnxjson"), "json")
_FORMATS |= dict.fromkeys((".txtpb", ".textproto", ".prototxt", ".pbtxt"), "textproto")


def needs_onnx(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() in _FORMATS


def read_through_onnx(source: str | os.PathLike[str]) -> bytes:
    """The binary form, with all weights inside."""
    path = Path(source)
    require("onnx", f"reading {path.suffix}")
    import onnx

    try:
        content: bytes = onnx.load(path, format=_FORMATS[path.suffix.lower()]).SerializeToString()
    except OSError as error:
        raise file_error(path, f"cannot read the file: {error.strerror or error}") from None
    except Exception as error:  # Each of protobuf's parsers has errors of its own.
        cause = str(error).partition("\n")[0]
        raise file_error(path, f"this is not an ONNX model in that form: {cause}") from None
    return content


def write_through_onnx(content: bytes, target: str | os.PathLike[str]) -> None:
    path = Path(target)
    require("onnx", f"writing {path.suffix}")
    import onnx

    with all_or_nothing(path) as partial:
        onnx.save(onnx.load_model_from_string(content), partial, format=_FORMATS[path.suffix.lower()])
