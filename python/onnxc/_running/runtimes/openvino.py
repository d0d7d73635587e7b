"""OpenVINO, on the CPU. It always optimizes a model."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import openvino

from ..protocol import Feed, Kernel, Load
from .kernel_times import least_times
from .model_file import model_file

_core = functools.cache(openvino.Core)


class Backend:
    def __init__(self, load: Load, scratch: Path, *, profiling: bool = False) -> None:
        self._file = model_file(load, scratch)
        # Without these hints, it computes in bfloat16 on processors that have it.
        config: dict[str, Any] = {"EXECUTION_MODE_HINT": "ACCURACY", "INFERENCE_PRECISION_HINT": "f32"}
        config |= {"INFERENCE_NUM_THREADS": load.threads, "PERF_COUNT": profiling}
        self._model = _core().compile_model(_core().read_model(self._file.path), "CPU", config)
        self._request = self._model.create_infer_request()

    @staticmethod
    def version() -> str:
        return str(openvino.get_version()).partition("-")[0]

    def run(self, feed: Feed) -> dict[str, Any]:
        results = self._request.infer({name: feed[name] for name in self._file.inputs}).to_tuple()
        return dict(zip(self._file.outputs, results, strict=True))

    def profile(self, feeds: Sequence[Feed], rounds: int) -> list[Kernel]:
        runs = 0
        totals: dict[str, float] = {}

        def measure(feed: Feed) -> list[tuple[str, float]]:
            # The runtime reports the mean of all runs so far.
            nonlocal runs, totals
            self.run(feed)
            runs, before = runs + 1, totals
            totals = {info.node_name: info.real_time.total_seconds() * runs for info in self._request.profiling_info}
            # That mean is rounded to microseconds, which must not leave a short kernel without any time.
            return [(name, max(total - before.get(name, 0), 1e-6)) for name, total in totals.items() if total]

        seconds = least_times(measure, feeds, rounds)
        kernels = []
        for node in self._model.get_runtime_model().get_ordered_ops():
            name, info = node.get_friendly_name(), node.get_rt_info()
            if seconds.get(name):
                sources = tuple(info["originalLayersNames"].astype(str).split(","))
                kernels.append(Kernel(name, info["layerType"].astype(str), seconds[name], sources=sources))
        return kernels
