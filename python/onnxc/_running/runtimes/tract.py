"""tract. It always optimizes a model, and runs it on one thread."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tract

from ..protocol import Feed, Kernel, Load
from .model_file import model_file


class Backend:
    def __init__(self, load: Load, scratch: Path, *, profiling: bool = False) -> None:
        self._file = model_file(load, scratch)
        self._model = tract.onnx().load(self._file.path).into_model().into_runnable()

    @staticmethod
    def version() -> str:
        return str(tract.version())

    def run(self, feed: Feed) -> dict[str, Any]:
        results = self._model.run([feed[name] for name in self._file.inputs])
        return dict(zip(self._file.outputs, (value.to_numpy() for value in results), strict=True))

    def profile(self, feeds: Sequence[Feed], rounds: int) -> list[Kernel]:
        """Its profiler repeats a feed for seconds by itself, so `rounds` is not used, and only the first feed is."""
        report = json.loads(self._model.profile_json([feeds[0][name] for name in self._file.inputs]))
        nodes = sorted(
            (node for node in report["nodes"] if not node["qualified_id"][0]), key=lambda n: n["qualified_id"]
        )
        return [Kernel(n["node_name"], n["op_name"], n["secs_per_iter"]) for n in nodes if "secs_per_iter" in n]
