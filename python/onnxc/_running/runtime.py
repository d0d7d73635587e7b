"""Hands a model and its inputs to a worker process, and reads the answers."""

from __future__ import annotations

import pickle
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .runnable import Feed, Outcome, Settings

_WORKER = Path(__file__).with_name("worker.py")
_NOISE = re.compile(
    r"\[ONNXRuntimeError\] : \d+ : \w+ : "
    r"|Load model from .*? failed:(?:Fatal error: )?"  # Often a scratch file, which is gone when this is read.
    r"|\S+\.(?:cc|h|cpp):\d+ (?:[^()]*::[^()]*\(.*?\)(?: const)? )?"  # The C++ file, line and signature.
)


def run_in_worker(
    links: Sequence[dict[str, Any]], outputs: list[str] | None, feeds: Sequence[Feed], settings: Settings
) -> list[Outcome]:
    """`links` and `outputs` are as worker.py describes them. A feed that kills the worker costs only itself."""
    return _run_all([(links, feed) for feed in feeds], outputs, settings)


def run_each(runs: Sequence[tuple[bytes, Feed]]) -> list[Outcome]:
    """Runs small, self-contained models once each."""
    chains = [([{"model": model, "data_folder": "", "reopen": True}], feed) for model, feed in runs]
    return _run_all(chains, None, Settings(threads=1))


def is_unknown_operator(error: str | None) -> bool:
    """Whether a run failed because the runtime has never heard of one of the model's operators."""
    return "not a registered function" in (error or "")


def _run_all(runs: Sequence[tuple[Any, Feed]], outputs: list[str] | None, settings: Settings) -> list[Outcome]:
    outcomes: list[Outcome] = []
    while len(outcomes) < len(runs):
        with tempfile.TemporaryDirectory(prefix="onnxc-") as scratch:
            folder, waiting = Path(scratch), runs[len(outcomes) :]
            (folder / "job").write_bytes(pickle.dumps({**vars(settings), "outputs": outputs, "runs": waiting}))
            death = _start_and_wait(folder, settings.timeout)
            answers = [folder / str(number) for number in range(len(waiting))]
            outcomes += [_read_answer(answer) for answer in answers if answer.exists()]
            if len(outcomes) < len(runs):
                outcomes.append(Outcome(error=death))
    return outcomes


def _start_and_wait(folder: Path, timeout: float) -> str:
    """Returns what to say if an answer is missing."""
    try:
        command = [sys.executable, str(_WORKER), str(folder)]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout, check=False)
    except subprocess.TimeoutExpired:
        return f"ONNX Runtime gave no result in {timeout:g} s"
    if done.returncode < 0:
        return f"ONNX Runtime crashed (signal {-done.returncode})"
    last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    return f"ONNX Runtime's process exited with {done.returncode}: {last_line}"


def _read_answer(path: Path) -> Outcome:
    answer = pickle.loads(path.read_bytes())
    return Outcome(error=" ".join(_NOISE.sub("", answer["error"]).split())) if "error" in answer else Outcome(**answer)
