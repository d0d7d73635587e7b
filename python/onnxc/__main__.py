"""`python -m onnxc`: the native command, with this interpreter for the subcommands that need Python."""

import os
import shutil
import subprocess
import sys
import sysconfig


def main() -> int:
    folders = [sysconfig.get_path("scripts"), os.environ.get("PATH", "")]
    program = shutil.which("onnxc", path=os.pathsep.join(folders))
    if program is None:
        print("error: the onnxc command is neither in this environment nor on the PATH", file=sys.stderr)
        return 1
    try:
        return subprocess.call([program, *sys.argv[1:]], env={**os.environ, "ONNXC_PYTHON": sys.executable})
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
