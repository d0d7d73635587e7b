"""Calls `onnxc opt` back, so that the models that are compared or timed are the ones that it would write."""

import json
import subprocess
from pathlib import Path
from typing import Any

from .._errors import Error
from ._flags import Flags


def run_optimizer(flags: Flags, result: Path, *more_flags: str) -> Any:
    """Run `flags.optimizer_command` on the first operand, and return its report."""
    command = [*flags.optimizer_command, "--json", f"--output={result}", *more_flags, "--", flags.operands[0]]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", check=False)
    if done.returncode:
        raise Error(f"the optimizer failed: {done.stderr.strip()}")
    return json.loads(done.stdout)
