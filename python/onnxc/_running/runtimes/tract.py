"""tract. It always optimizes a model, and runs it on one thread."""

from __future__ import annotations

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
        raise NotImplementedError("it reports no times for nodes")
