"""Draw a model as one HTML page. Given two, draw the second and mark what was removed, added and changed."""

import sys
from pathlib import Path

from .._errors import UsageError
from .._view import view
from ._flags import Flags, model_operand


def main(flags: Flags) -> int:
    if Path(flags.output).suffix.lower() in (".onnx", ".onnxtxt", ".onnxtext"):
        raise UsageError(f"-o takes the name of a page, and {flags.output!r} is that of a model")
    page = view(*map(model_operand, flags.operands))
    if flags.output == "-":
        sys.stdout.buffer.write(page.html.encode())
    else:
        page.save(flags.output)
    return 0
