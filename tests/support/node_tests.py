"""The official node tests of the installed `onnx` package.

The package builds them by running their source, which is slow, so they are cached in the user's cache folder.
"""

import functools
import os
import pickle
import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper


@dataclass(frozen=True)
class NodeTest:
    """A model with one set of inputs and expected outputs: arrays, lists for sequences, None for an empty optional."""

    name: str
    serialized: bytes
    inputs: list
    outputs: list
    rtol: float
    atol: float

    @property
    def model(self) -> onnx.ModelProto:
        """A fresh copy, which the caller may edit."""
        return onnx.load_from_string(self.serialized)

    @property
    def feeds(self) -> dict:
        return {info.name: value for info, value in zip(self.model.graph.input, self.inputs, strict=False)}


def _as_numpy(value):
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    if isinstance(value, list):
        return [_as_numpy(item) for item in value]
    return value if value is None or isinstance(value, dict) else np.asarray(value)


def _collect() -> list[tuple]:
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        cases = sorted(collect_testcases(None), key=lambda case: case.name)
    rows = []
    for case in cases:
        inputs, outputs = (_as_numpy(list(values)) for values in case.data_sets[0])
        rows.append(
            (
                case.name,
                case.model.SerializeToString(),
                inputs,
                outputs,
                case.rtol,
                case.atol,
            )
        )
    return rows


def _cache_file() -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "onnxc"
    return folder / f"node-tests-onnx{onnx.__version__}-numpy{np.__version__}.pickle"


def _store(rows: list[tuple], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        pickle.dump(rows, file)
    os.replace(file.name, path)


@functools.cache
def node_tests() -> list[NodeTest]:
    """All of them, by name. Those with `_expanded` in the name spell a function out as its body."""
    path = _cache_file()
    try:
        rows = pickle.loads(path.read_bytes())
    except (OSError, EOFError, pickle.UnpicklingError):
        rows = _collect()
        try:
            _store(rows, path)
        except OSError as error:
            warnings.warn(f"the node tests could not be cached: {error}", stacklevel=2)
    return [NodeTest(*row) for row in rows]
