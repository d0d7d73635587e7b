"""Draw a model as one HTML page. Given two, draw the second and mark what was removed, added and changed."""

import sys

from .._view import view
from ._flags import Flags, model_operand, page_path


def main(flags: Flags) -> int:
    page_path(flags.output, "-o")
    page = view(*map(model_operand, flags.operands))
    if flags.output == "-":
        sys.stdout.buffer.write(page.html.encode())
    else:
        page.save(flags.output)
    return 0
