"""Finds out how a case fails, on a runtime or under a user's command."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from .._running.baseline import tolerance_between
from .._running.compare import Tolerance, compare
from .._running.opening import read_model
from .._running.protocol import Feed
from .._running.runnable import Settings
from .._running.runner import RunFailure, Runner
from .._running.saving import save_arrays


@dataclass(frozen=True)
class Failure:
    kind: Literal["refused", "error", "crash", "hang", "wrong", "exit"]
    """Refused means while loading, and error while running. Exit is a command's."""
    message: str
    status: int = 0
    """The command's."""
    log: str = ""
    """All that the command printed."""

    def is_like(self, other: Failure | None, pattern: re.Pattern[str] | None) -> bool:
        if other is None or (other.kind, other.status) != (self.kind, self.status):
            return False
        if pattern is not None:
            return bool(pattern.search(other.log or other.message))
        # Damaged memory gives now one signal and now another.
        return self.kind in ("crash", "hang", "wrong") or _gist(self.message) == _gist(other.message)


def _gist(message: str) -> list[str]:
    """Without the numbers and quoted names, which change as a model shrinks."""
    return re.findall(r"[^\W\d]+", re.sub(r"""'[^' ]*'|"[^" ]*"|\[[^][]*\]""", "", message))


class OnRuntime:
    """Compares a runtime, as it is deployed, with ONNX Runtime without its optimizer."""

    def __init__(self, target: Runner, reference: Runner, tolerance: Tolerance) -> None:
        self._target, self._reference = Settings(True, threads=1, runner=target), Settings(threads=1, runner=reference)
        self._tolerance = tolerance
        self._must_be_valid: bool | None = None

    def __call__(self, path: Path, feed: Feed) -> Failure | None:
        model = read_model(path, "the model")
        (want,) = model.run([feed], self._reference)
        # A cut that broke the model would fail too, but for a reason of our own making.
        if self._must_be_valid is None:
            self._must_be_valid = not want.error
        if want.error and self._must_be_valid:
            return None
        try:
            with model.load(self._target) as session:
                got = session.run(feed)
        except RunFailure as failure:
            is_refused = (failure.kind, failure.stage) == ("error", "load")
            return Failure("refused" if is_refused else failure.kind, str(failure))
        tolerance = tolerance_between(self._tolerance, model, model, self._reference, self._target)
        differences = (compare(name, value, got[name], tolerance) for name, value in want.outputs.items())
        return next(
            (Failure("wrong", f"output '{one.name}': {one.problem}") for one in differences if one.problem), None
        )

    def afresh(self) -> None:
        """An earlier model may have damaged the runtime's memory, and the next would get the blame."""
        self._target.runner.restart()


class UnderCommand:
    def __init__(self, command: str, timeout: float) -> None:
        self._command, self._timeout = command, timeout

    def __call__(self, path: Path, feed: Feed) -> Failure | None:
        places = {"{model}": path, "{inputs}": path.with_name("inputs.npz")}
        if "{inputs}" in self._command:
            save_arrays(feed, places["{inputs}"])
        quote = shlex.quote if os.name == "posix" else '"{}"'.format
        line = re.sub(r"\{model\}|\{inputs\}", lambda found: quote(str(places[found[0]])), self._command)
        out, err = path.with_name("stdout"), path.with_name("stderr")
        with out.open("wb") as stdout, err.open("wb") as stderr:
            process = subprocess.Popen(
                line,
                shell=True,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                env={"ORT_DISABLE_TELEMETRY": "1", **os.environ},
                start_new_session=True,
            )
        try:
            status = process.wait(self._timeout)
        except subprocess.TimeoutExpired:
            return Failure("hang", f"the command gave no result in {self._timeout:g} s")
        finally:
            _end_with_children(process)
        texts = [file.read_text(errors="replace").replace(str(path), path.name).strip() for file in (out, err)]
        last_line = (texts[1] or texts[0]).rpartition("\n")[2]
        message = f"the command exits with {status}" + (f": {last_line}" if last_line else "")
        return Failure("exit", message, status, "\n".join(texts)) if status else None

    def afresh(self) -> None:
        """Each command is a new process."""


def _end_with_children(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL) if os.name == "posix" else process.kill()
        process.wait()
