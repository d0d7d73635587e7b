"""What the native command starts: `python -m onnxc._commands MODULE FLAGS`, with the parsed flags as JSON."""

import importlib
import json
import sys

from .._errors import Error, UsageError
from ._flags import Flags


def main(module: str, flags: str) -> int:
    try:
        status: int = importlib.import_module(f"onnxc._commands.{module}").main(Flags(**json.loads(flags)))
    except Error as error:
        print(*error.diagnostics, sep="\n", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        return 130
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
