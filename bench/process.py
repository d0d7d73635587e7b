"""Runs one command and measures the whole process: wall time, CPU time and peak memory.

A child's peak memory is never below its parent's size when it started, so whatever imports this
module must stay small: it leaves NumPy and ONNX to processes of their own.
"""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_BYTES_PER_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


@dataclass(frozen=True)
class Usage:
    wall_seconds: float
    cpu_seconds: float
    peak_bytes: int
    stdout: str
    failure: str | None


def _stop_group(pid: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)


def _describe_exit(code: int, stderr: str) -> str:
    last_line = stderr.strip().rpartition("\n")[2][:200]
    cause = f"ended by {signal.Signals(-code).name}" if code < 0 else f"exit {code}"
    return f"{cause}: {last_line}" if last_line else cause


def run_measured(command: Sequence[str | Path], timeout: float) -> Usage:
    with tempfile.TemporaryFile("w+", errors="replace") as out, tempfile.TemporaryFile("w+", errors="replace") as err:
        start = time.perf_counter()
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=out, stderr=err, start_new_session=True)
        watchdog = threading.Timer(timeout, _stop_group, [child.pid])
        watchdog.start()
        try:
            _, status, resources = os.wait4(child.pid, 0)
            wall = time.perf_counter() - start
        except KeyboardInterrupt:
            _stop_group(child.pid)
            raise
        finally:
            watchdog.cancel()
        child.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        failure = None
        if child.returncode:
            failure = f"no result in {timeout:g} s" if wall >= timeout else _describe_exit(child.returncode, err.read())
        cpu = resources.ru_utime + resources.ru_stime
        return Usage(wall, cpu, resources.ru_maxrss * _BYTES_PER_RSS_UNIT, out.read(), failure)
