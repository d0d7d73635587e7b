"""What the native command starts: `python -m onnxc._commands MODULE FLAGS`, with the parsed flags as JSON."""

import importlib
import json
import sys

from .. import _native
from .._errors import Diagnostic, Error, UsageError
from ._flags import Flags, print_json


def _as_json(diagnostic: Diagnostic) -> dict[str, object]:
    return {key: getattr(diagnostic, key) for key in ("message", "file", "line", "column", "path", "excerpt", "notes")}


def main(module: str, parsed: str) -> int:
    flags = Flags(**json.loads(parsed))
    output = getattr(flags, "output", None)
    if output and _native.is_standard_output(output):
        sys.stdout = sys.stderr  # A report must not be mixed into the result.
    try:
        status: int = importlib.import_module(f"onnxc._commands.{module}").main(flags)
    except Error as error:
        print(*error.diagnostics, sep="\n", file=sys.stderr)
        if getattr(flags, "json", False) and output != "-":
            print_json({"ok": False, "errors": [_as_json(diagnostic) for diagnostic in error.diagnostics]})
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        return 130
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
