"""OpenCV's dnn module. It always optimizes a model."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import cv2

from ..protocol import Feed, Kernel, Load
from .kernel_times import least_times
from .model_file import model_file


class Backend:
    def __init__(self, load: Load, scratch: Path, *, profiling: bool = False) -> None:
        self._file, self._threads = model_file(load, scratch), load.threads or cv2.getNumberOfCPUs()
        self._net: Any = cv2.dnn.readNetFromONNX(self._file.path)

    @staticmethod
    def version() -> str:
        return str(cv2.__version__)

    def run(self, feed: Feed) -> dict[str, Any]:
        if cv2.getNumThreads() != self._threads:  # The setting belongs to the process.
            cv2.setNumThreads(self._threads)
        for name in self._file.inputs:
            # Without this wrapper, the last axis of a 3-D array is taken for an image's channels.
            self._net.setInput(cv2.Mat(feed[name], wrap_channels=False), name)  # type: ignore[no-untyped-call]
        return dict(zip(self._file.outputs, self._net.forward(self._file.outputs), strict=True))

    def profile(self, feeds: Sequence[Feed], rounds: int) -> list[Kernel]:
        def measure(feed: Feed) -> Iterable[tuple[str, float]]:
            self.run(feed)
            return zip(names, self._net.getPerfProfile()[1].ravel() / cv2.getTickFrequency(), strict=True)

        self._net.setProfilingMode(cv2.dnn.DNN_PROFILE_DETAILED)
        self.run(feeds[0])  # The first run fuses and adds layers.
        names = self._net.getLayerNames()
        op_types = {name: self._net.getLayer(name).type for name in names}
        return [Kernel(name, op_types[name], float(time)) for name, time in least_times(measure, feeds, rounds).items()]
