"""Runner: loads, runs, times and profiles models on a real runtime.

The runtime lives in a child process, so its crash or hang is only a RunFailure. The process serves any number of
models, and after a failure a new one starts and loads them again as they are used. A Runner is for one thread.

    with Runner("openvino") as runner:
        before, after = runner.load(original), runner.load(candidate)
        outputs = after.run(feed)
        if runner.time([before, after], feeds)[1].is_faster: ...
"""

from __future__ import annotations

import itertools
import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Literal

from .._errors import Error, UsageError
from .._model import ModelLike, is_proto, load
from .._optional import require_installed
from .._recode import needs_onnx
from .process import WorkerDied, WorkerProcess
from .protocol import Feed, Kernel, Load
from .timing import Timing, timing_against

# By the name of the module in runtimes/: what people call the runtime, and the package that it is imported as.
RUNTIMES = {
    "onnxruntime": ("ONNX Runtime", "onnxruntime"),
    "openvino": ("OpenVINO", "openvino"),
    "opencv": ("OpenCV", "cv2"),
    "tract": ("tract", "tract"),
}
# Its answers count as the right ones.
REFERENCE_RUNTIME = "onnxruntime"
_NOISE = re.compile(
    r"\[ONNXRuntimeError\] : \d+ : \w+ : "
    r"|Load model from .*? failed:(?:Fatal error: )?"  # Often a scratch file, which is gone when this is read.
    r"|(?:Exception from |OpenCV\([\d.]+\) )?\S+\.(?:cc|h|[ch]pp):\d+:?\s"  # The C++ file and line...
    r"(?:[^():]*::[^()]*\(.*?\)(?: const)? )?"  # ...and signature.
    r"|Stack backtrace:(?s:.*)"
)


class RunFailure(Error):
    """The runtime did not load or run a model."""

    def __init__(self, message: str, stage: Literal["load", "run"], kind: Literal["error", "crash", "hang"]) -> None:
        super().__init__(message)
        self.stage, self.kind = stage, kind


def is_unknown_operator(error: str | None) -> bool:
    """Whether a run failed because ONNX Runtime has never heard of one of the model's operators."""
    return "not a registered function" in (error or "")


def is_binary_file(model: ModelLike) -> bool:
    """Such a file runs as it is, since saving it again could mend it or hide a fault of our own."""
    if not isinstance(model, str | os.PathLike):
        return False
    path = Path(model)
    return path.is_file() and path.suffix.lower() not in (".onnxtxt", ".onnxtext") and not needs_onnx(path)


class Session:
    """A model that a Runner has loaded. Close it, or leave its `with` block, to free its memory."""

    def __init__(self, runner: Runner, number: int, request: Load, scratch: Path, profiling: bool) -> None:
        self._runner, self._number, self._request, self._scratch = runner, number, request, scratch
        self._profiling = profiling
        self._loaded_in: WorkerProcess | None = None
        self.load_seconds = 0.0

    def run(self, feed: Feed) -> dict[str, Any]:
        """The outputs by name, in the model's order, and then the values of `also`. Raises RunFailure."""
        outputs: dict[str, Any] = self._runner._ask("run", self._loaded(), feed)
        return outputs

    def shapes(self, feed: Feed) -> dict[str, tuple[int, ...]]:
        """Like `run`, but only the tensors' shapes leave the worker."""
        shapes: dict[str, tuple[int, ...]] = self._runner._ask("shapes", self._loaded(), feed)
        return shapes

    def close(self) -> None:
        if self._loaded_in and self._loaded_in.is_alive:
            with suppress(RunFailure):  # A runtime that crashes while it frees a model has freed it all the same.
                self._runner._ask("unload", self._number)
        self._loaded_in = None
        shutil.rmtree(self._scratch, ignore_errors=True)

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _loaded(self) -> int:
        """Its number in the worker."""
        if not (self._loaded_in and self._loaded_in.is_alive):
            self.load_seconds = self._runner._ask("load", self._number, self._request, self._scratch, self._profiling)
            self._loaded_in = self._runner._worker
        return self._number


class Runner:
    def __init__(self, runtime: str = REFERENCE_RUNTIME, *, timeout: float = 600) -> None:
        """`timeout` is the seconds after which one request is taken to hang. The process starts on first use."""
        if runtime not in RUNTIMES:
            raise UsageError(f"models cannot be run on {runtime!r}; the runtimes are: {', '.join(RUNTIMES)}")
        if not timeout > 0:
            raise UsageError("the timeout must be above 0")
        self.runtime, self.timeout = runtime, timeout
        self.title, package = RUNTIMES[runtime]
        require_installed(["onnx", package], f"running a model on {self.title}")
        self._worker: WorkerProcess | None = None
        self._numbers = itertools.count()
        self._cleanup = ExitStack()
        self._scratch = Path(tempfile.mkdtemp(prefix="onnxc-")).absolute()
        self._cleanup.callback(shutil.rmtree, self._scratch, ignore_errors=True)
        self._running = self._cleanup.enter_context(ExitStack())
        weakref.finalize(self, self._cleanup.close)

    def version(self) -> str:
        return str(self._ask("version"))

    def load(
        self,
        model: ModelLike,
        *,
        optimized: bool = True,
        threads: int = 1,
        also: Sequence[str] = (),
        data_folder: Path | None = None,
    ) -> Session:
        """Raises RunFailure if the runtime refuses the model. A file has to stay while the Session is in use.

        Args:
            optimized: let the runtime apply its own optimizations. Only ONNX Runtime can do without.
            threads: 0 leaves the choice to the runtime.
            also: inner values of the main graph, to be returned with the outputs.
            data_folder: where the external data is, if the model is given as bytes or as a ModelProto.
        """
        return self._open(model, optimized, threads, also, data_folder, profiling=False)

    def time(
        self,
        sessions: Sequence[Session],
        feeds: Sequence[Feed] | Sequence[Sequence[Feed]],
        *,
        rounds: int = 12,
        seconds: float = 0,
        warm_up: bool = True,
        wall_clock: bool = False,
    ) -> list[Timing]:
        """Run the models in turns, for at least so many rounds and seconds, and compare each with the first.

        Each round takes the next of the `feeds`, which are one list for all models, or a list for each. Models on one
        thread are timed in CPU time, which other work on the machine disturbs least, and others by the wall clock.
        """
        own = [feeds] * len(sessions) if isinstance(feeds[0], dict) else feeds
        cpu = not wall_clock and all(session._request.threads == 1 for session in sessions)
        numbers = [session._loaded() for session in sessions]
        times = self._ask("time", numbers, own, max(rounds, 1), seconds, cpu, warm_up, longer=seconds)
        return [timing_against(times[0], runs) for runs in times]

    def profile(
        self,
        model: ModelLike,
        feeds: Sequence[Feed],
        *,
        rounds: int = 5,
        optimized: bool = True,
        threads: int = 1,
        data_folder: Path | None = None,
    ) -> list[Kernel]:
        """The graph that the runtime makes of the model, in the order in which it runs, with each node's time."""
        with self._open(model, optimized, threads, (), data_folder, profiling=True) as session:
            kernels: list[Kernel] = self._ask("profile", session._loaded(), list(feeds), rounds)
            return kernels

    def restart(self) -> None:
        """Go on in a new process, as after a model that may have damaged the runtime's memory."""
        self._running.close()

    def close(self) -> None:
        self._cleanup.close()

    def __enter__(self) -> Runner:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(
        self, model: Any, optimized: bool, threads: int, also: Sequence[str], folder: Path | None, *, profiling: bool
    ) -> Session:
        number = next(self._numbers)
        scratch = self._scratch / str(number)
        scratch.mkdir()
        source: Path | bytes
        if is_proto(model) or isinstance(model, bytes):
            source = model if isinstance(model, bytes) else model.SerializeToString()
            folder = folder and folder.absolute()
        else:
            source = Path(model).absolute() if is_binary_file(model) else scratch / "given.onnx"
            if not is_binary_file(model):
                load(model).save(source)
            folder = source.parent
        session = Session(self, number, Load(source, folder, tuple(also), optimized, threads), scratch, profiling)
        try:
            session._loaded()
        except RunFailure:
            session.close()
            raise
        return session

    def _ask(self, request: str, *arguments: Any, longer: float = 0) -> Any:
        if not (self._worker and self._worker.is_alive):
            self._running.close()
            self._worker = WorkerProcess(self.runtime, self._scratch)
            self._running.callback(self._worker.stop)
        stage: Literal["load", "run"] = "load" if request == "load" else "run"
        try:
            error, answer = self._worker.ask(request, arguments, self.timeout + longer)
        except WorkerDied as death:
            raise RunFailure(f"{self.title} {death}", stage, death.kind) from None
        if error is not None:
            raise RunFailure(" ".join(_NOISE.sub("", error).split()), stage, "error")
        return answer
