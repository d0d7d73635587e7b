"""The process in which a runtime runs. It answers a Runner's requests: pickles on its standard input and output."""

from __future__ import annotations

import importlib
import itertools
import os
import pickle
import queue
import shutil
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .protocol import Backend, Feed, Kernel, Load


class _Requests:
    """Each public method is a request. A model is known by the number that the Runner gave it."""

    def __init__(self, runtime: str) -> None:
        self._backend: type[Backend] = importlib.import_module(f".runtimes.{runtime}", __package__).Backend
        self._models: dict[int, Backend] = {}

    def version(self) -> str:
        return self._backend.version()

    def load(self, number: int, load: Load, scratch: Path, profiling: bool) -> float:
        # A folder whose name is not UTF-8 can be given to a runtime only as the current one.
        os.chdir(load.data_folder or scratch)
        start = time.perf_counter()
        self._models[number] = self._backend(load, scratch, profiling=profiling)
        return time.perf_counter() - start

    def unload(self, number: int) -> None:
        del self._models[number]

    def run(self, number: int, feed: Feed) -> dict[str, Any]:
        return self._models[number].run(feed)

    def shapes(self, number: int, feed: Feed) -> dict[str, tuple[int, ...]]:
        return {name: value.shape for name, value in self.run(number, feed).items() if hasattr(value, "shape")}

    def profile(self, number: int, feeds: Sequence[Feed], rounds: int) -> list[Kernel]:
        return self._models[number].profile(feeds, rounds)

    def time(
        self, numbers: list[int], feeds: list[Sequence[Feed]], rounds: int, seconds: float, cpu: bool, warm_up: bool
    ) -> list[list[float]]:
        """Each model's time in each round. In a round, all run their next feed, and a different one goes first."""
        models = [self._models[number] for number in numbers]
        clock = time.process_time if cpu else time.perf_counter
        if warm_up:
            for model, own in zip(models, feeds, strict=True):
                model.run(own[0])
        times: list[list[float]] = [[] for _ in models]
        deadline = time.perf_counter() + seconds
        for turn in itertools.count():
            if turn >= rounds and time.perf_counter() >= deadline:
                break
            # The second term keeps a feed from always meeting the same order.
            first = turn + (turn // len(feeds[0]) if len(feeds[0]) % len(models) == 0 else 0)
            for place in ((first + step) % len(models) for step in range(len(models))):
                feed = feeds[place][turn % len(feeds[place])]
                start = clock()
                models[place].run(feed)
                times[place].append(clock() - start)
        return times


def _listen(waiting: queue.SimpleQueue[Any], scratch: str) -> None:
    """Has a thread of its own, so that the process ends with its parent even while the runtime hangs."""
    try:
        while True:
            waiting.put(pickle.load(sys.stdin.buffer))
    except EOFError:
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(0)
    except Exception as error:
        print(f"cannot read the inputs: {error}", file=sys.stderr, flush=True)
        os._exit(1)


def serve(runtime: str, scratch: str) -> None:
    # What a runtime prints goes to the log, where it cannot damage an answer.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    # Importing OpenVINO sends telemetry if this package can be imported.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    requests = _Requests(runtime)
    waiting: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(waiting, scratch), daemon=True).start()
    while True:
        name, arguments = waiting.get()
        answer: tuple[str | None, Any]
        try:
            answer = (None, getattr(requests, name)(*arguments))
        except Exception as error:  # The runtimes' errors share no other base class.
            answer = (str(error) or type(error).__name__, None)
        pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()
        del arguments, answer
