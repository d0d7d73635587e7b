"""ONNX Runtime, with its CPU provider."""

from __future__ import annotations

import ctypes
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort

from ..protocol import Feed, Kernel, Load
from .kernel_times import least_times
from .model_file import is_utf8, model_bytes

# NumPy has no such types of its own, so they cross the runtime's bindings as raw memory.
_RAW_TYPES = re.compile(r"^tensor\((bfloat16|float8)")
_KERNEL_EVENT = "_kernel_time"


class Backend:
    def __init__(self, load: Load, scratch: Path, *, profiling: bool = False) -> None:
        ort.set_default_logger_severity(4)
        options, levels = ort.SessionOptions(), ort.GraphOptimizationLevel
        options.graph_optimization_level = levels.ORT_ENABLE_ALL if load.optimized else levels.ORT_DISABLE_ALL
        options.intra_op_num_threads = load.threads
        options.log_severity_level = 4
        # Threads that spin after a run would slow down the model whose turn is next.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        if not load.optimized:  # Such runs are seldom timed, and spinning wastes the time of a busy machine.
            options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._graph_file = scratch / "optimized.onnx"
        if profiling:
            options.enable_profiling, options.profile_file_prefix = True, str(scratch / "profile")
            options.optimized_model_filepath = str(self._graph_file)
            options.add_session_config_entry("session.optimized_model_external_initializers_file_name", "weights")
        model: str | bytes
        if isinstance(load.model, Path) and not load.also and is_utf8(load.model):
            model = str(load.model)
        else:
            model = model_bytes(load)
            options.add_session_config_entry("session.model_external_initializers_file_folder_path", ".")
        self._session = ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self._outputs = [output.name for output in self._session.get_outputs()]
        self._raw_inputs = {port.name for port in self._session.get_inputs() if _RAW_TYPES.match(port.type)}
        self._raw_outputs = [port.name for port in self._session.get_outputs() if _RAW_TYPES.match(port.type)]

    @staticmethod
    def version() -> str:
        return str(ort.__version__)

    def run(self, feed: Feed) -> dict[str, Any]:
        if not self._raw_inputs and not self._raw_outputs:
            return dict(zip(self._outputs, self._session.run(None, feed), strict=True))
        if not self._raw_outputs:
            feed = {name: _wrapped(value) if name in self._raw_inputs else value for name, value in feed.items()}
            return dict(zip(self._outputs, self._session.run(None, feed), strict=True))
        results = self._session.run_with_ort_values(None, {name: _wrapped(value) for name, value in feed.items()})
        return dict(zip(self._outputs, map(_unwrapped, results), strict=True))

    def profile(self, feeds: Sequence[Feed], rounds: int) -> list[Kernel]:
        import onnx

        for feed in list(feeds) * (rounds + 1):
            self.run(feed)
        events = json.loads(Path(self._session.end_profiling()).read_text(errors="replace"), strict=False)
        runs = _kernel_events(events)
        seconds = least_times(lambda _: next(runs), feeds, rounds)
        op_types = {event["name"]: event["args"].get("op_name", "") for event in events if event["cat"] == "Node"}
        nodes = onnx.load(self._graph_file, load_external_data=False).graph.node
        named = {node.name: node for node in nodes}
        kernels = []
        for name, time in seconds.items():
            node = named.get(name) or onnx.NodeProto(op_type=op_types[name + _KERNEL_EVENT])
            op_type = f"{node.domain}.{node.op_type}" if node.domain else node.op_type
            kernels.append(Kernel(name, op_type, time, tuple(node.input), tuple(node.output)))
        return kernels


def _kernel_events(events: list[Any]) -> Iterator[list[tuple[str, float]]]:
    """For each run, the main graph's kernels. The time of an If, Loop or Scan includes its bodies' kernels."""
    kernels: list[Any] = []
    for event in events:  # Each is written when it ends.
        if event["name"] == "model_run":
            yield [(kernel["name"].removesuffix(_KERNEL_EVENT), kernel["dur"] / 1e6) for kernel in kernels]
            kernels = []
        elif event["name"].endswith(_KERNEL_EVENT):
            while (
                event["args"].get("op_name") in ("If", "Loop", "Scan") and kernels and kernels[-1]["ts"] > event["ts"]
            ):
                kernels.pop()
            kernels.append(event)
    raise RuntimeError("the profile is cut short, as it holds too many events; use fewer samples or runs")


def _wrapped(value: Any) -> Any:
    from onnx import helper

    array = np.asarray(value, order="C")
    return ort.OrtValue.ortvalue_from_numpy_with_onnx_type(array, helper.np_dtype_to_tensor_dtype(array.dtype))


def _unwrapped(value: Any) -> Any:
    from onnx import helper

    if not _RAW_TYPES.match(value.data_type()):
        return value.numpy()
    raw = ctypes.string_at(value.data_ptr(), value.tensor_size_in_bytes())
    return np.frombuffer(raw, helper.tensor_dtype_to_np_dtype(value.element_type())).reshape(value.shape())
