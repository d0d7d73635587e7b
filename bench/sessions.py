"""ONNX Runtime sessions, and the inputs on which a model is judged and timed."""

import os
from pathlib import Path
from typing import Any

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnx
import onnxruntime as ort

Feed = dict[str, Any]

_UNKNOWN_DIMENSION = 2


def open_session(path: Path, *, optimized: bool, threads: int = 1) -> Any:
    options = ort.SessionOptions()
    levels = ort.GraphOptimizationLevel
    options.graph_optimization_level = levels.ORT_ENABLE_ALL if optimized else levels.ORT_DISABLE_ALL
    options.intra_op_num_threads = threads
    # The idle threads of one session would take the cores from the next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.log_severity_level = 4
    return ort.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])


def feeds_for(path: Path) -> list[Feed]:
    """NAME.in0.npz, NAME.in1.npz... beside the model; without them, one generated set."""
    stored = [dict(np.load(file)) for file in sorted(path.parent.iterdir()) if _holds_inputs_of(file, path)]
    return stored or [_generate(onnx.load(path, load_external_data=False).graph)]


def _holds_inputs_of(file: Path, model: Path) -> bool:
    return file.suffix == ".npz" and file.stem.removeprefix(f"{model.stem}.in").isdigit()


def _generate(graph: onnx.GraphProto) -> Feed:
    rng = np.random.default_rng(0)
    defaults = {tensor.name for tensor in graph.initializer}
    feed = {}
    for value in graph.input:
        if value.name not in defaults:
            tensor = value.type.tensor_type
            dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
            shape = [dim.dim_value if dim.dim_value > 0 else _UNKNOWN_DIMENSION for dim in tensor.shape.dim]
            feed[value.name] = (rng.normal(size=shape) if dtype.kind == "f" else rng.integers(0, 2, shape)).astype(
                dtype
            )
    return feed
