"""`python -m onnxc`: runs the subcommands that need Python, and passes the others to the native command."""

import importlib
import importlib.util
import os
import shutil
import subprocess
import sys
import sysconfig

from ._errors import Error, UsageError

_FORWARDED = "ONNXC_FORWARDED"


def _run_native(words: list[str]) -> int:
    folders = [sysconfig.get_path("scripts"), os.environ.get("PATH", "")]
    program = shutil.which("onnxc", path=os.pathsep.join(folders))
    if program is None:
        raise Error("the onnxc command is neither in this environment nor on the PATH")
    # A command of another version may hand the same words straight back.
    if os.environ.get(_FORWARDED) == repr(words[:1]):
        raise Error(f"{program} and the Python package are of different versions")
    return subprocess.call([program, *words], env={**os.environ, _FORWARDED: repr(words[:1])})


def _dispatch(words: list[str]) -> int:
    if words and words[0].isalpha() and importlib.util.find_spec(f"onnxc._commands.{words[0]}"):
        status: int = importlib.import_module(f"onnxc._commands.{words[0]}").main(words[1:])
        return status
    return _run_native(words)


def main() -> int:
    try:
        return _dispatch(sys.argv[1:])
    except Error as error:
        print(*error.diagnostics, sep="\n", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
