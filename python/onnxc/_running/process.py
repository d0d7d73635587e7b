"""Starts a worker process, asks it one thing at a time, and says how it died if it does."""

from __future__ import annotations

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any, Literal

# The worker gets this process's module path, so that it finds the same packages.
_START = f"import sys; sys.path[:] = sys.argv[3:]; from {__package__}.worker import serve; serve(*sys.argv[1:3])"


class WorkerDied(Exception):
    def __init__(self, kind: Literal["crash", "hang"], how: str) -> None:
        super().__init__(how)
        self.kind = kind


class WorkerProcess:
    def __init__(self, runtime: str, scratch: Path) -> None:
        self._log = scratch / "log"
        command = [sys.executable, "-c", _START, runtime, str(scratch), *map(os.path.abspath, sys.path)]
        # ONNX Runtime's official builds send telemetry unless told not to.
        environment = {"ORT_DISABLE_TELEMETRY": "1", **os.environ}
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, env=environment
            )

    def ask(self, name: str, arguments: tuple[Any, ...], timeout: float) -> tuple[str | None, Any]:
        """The runtime's error, or else the answer. After any exception, the process is gone."""
        assert self._process.stdin and self._process.stdout
        is_late = threading.Event()

        def give_up() -> None:
            is_late.set()
            self._process.kill()

        timer = threading.Timer(min(timeout, threading.TIMEOUT_MAX), give_up)
        timer.start()
        try:
            pickle.dump((name, arguments), self._process.stdin, pickle.HIGHEST_PROTOCOL)
            self._process.stdin.flush()
            error, answer = pickle.load(self._process.stdout)
            return error, answer
        except (OSError, EOFError, pickle.UnpicklingError):
            status = self._process.wait()
            self.stop()
            if is_late.is_set():
                raise WorkerDied("hang", f"gave no result in {timeout:g} s") from None
            raise WorkerDied("crash", self._how_it_ended(status)) from None
        except BaseException:
            self.stop()
            raise
        finally:
            timer.cancel()

    def _how_it_ended(self, status: int) -> str:
        if status < 0:
            return f"crashed ({signal.strsignal(-status)}, signal {-status})"
        last_line = self._log.read_text(errors="replace").strip().rpartition("\n")[2]
        return f"exited with {status}: {last_line}"

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def stop(self) -> None:
        self._process.kill()
        with contextlib.suppress(OSError), self._process:  # Closes the pipes, and waits.
            pass
