"""The flags and output that the commands share."""

from __future__ import annotations

import json
import math
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from .._errors import UsageError
from .._model import Model, ModelLike, load, parse
from .._optional import require


class Flags(SimpleNamespace):
    """A parsed command line: `operands`, and each flag of the native Command, with `--keep-float` as `keep_float`."""


def generation_keywords(flags: Flags) -> dict[str, Any]:
    if not 0 < flags.timeout < 1e6:
        raise UsageError(f"--timeout needs a positive number of seconds, not {flags.timeout:g}")
    return {"input_shapes": flags.input, "dims": flags.dim, "seed": flags.seed, "timeout": flags.timeout}


def model_operand(word: str) -> ModelLike:
    return _read_pipe() if word == "-" else word


def _read_pipe() -> Model:
    content = sys.stdin.buffer.read()
    is_text = content.removeprefix(b"\xef\xbb\xbf").lstrip().startswith((b"<", b"#"))
    return parse(content.decode("utf-8-sig", errors="replace")) if is_text else load(content)


def require_drawable(page: str | None) -> None:
    """For --view, before the work whose result it would show. The suffix keeps it from replacing an input."""
    if page is not None:
        if Path(page).suffix.lower() not in (".html", ".htm"):
            raise UsageError(f"--view takes the name of a page that ends in .html, not {page!r}")
        require("pygraphviz", "drawing a model")


def print_json(value: Any) -> None:
    print(json.dumps(_finite(value), indent=2))


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity, so they become null."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
