"""Judges results with `onnx` and ONNX Runtime alone: judge.py ORIGINAL RESULT...

Prints a line of JSON for the original, then one per result as soon as it is known, so that a
result which crashes the runtime does not take the earlier verdicts with it.
"""

import json
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from sessions import Feed, feeds_for, open_session

_TOLERANCE = {"float16": 1e-2, "float32": 1e-4, "float64": 1e-9}


def _operators(nodes: Iterable[onnx.NodeProto]) -> Counter[str]:
    found: Counter[str] = Counter()
    for node in nodes:
        found[node.op_type] += 1
        for attribute in node.attribute:
            for body in (attribute.g, *attribute.graphs):
                found += _operators(body.node)
    return found


def _counts(model: onnx.ModelProto) -> dict[str, Any]:
    found = _operators([*model.graph.node, *(node for function in model.functions for node in function.node)])
    return {"nodes": found.total() - found["Constant"], "transposes": found["Transpose"]}


def _interface(model: onnx.ModelProto) -> list[list[tuple[str, int]]]:
    # Before IR version 4 every weight had to be listed as an input.
    weights = {tensor.name for tensor in model.graph.initializer} if model.ir_version < 4 else set()
    inputs = [value for value in model.graph.input if value.name not in weights]
    return [[(value.name, value.type.tensor_type.elem_type) for value in side] for side in (inputs, model.graph.output)]


def _passes_checker(path: Path) -> bool:
    try:
        onnx.checker.check_model(str(path), full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
        return False
    return True


def _same(want: Any, got: Any) -> bool:
    if isinstance(want, dict):
        return want.keys() == got.keys() and _same(
            *(np.array([d[key] for key in want], np.float32) for d in (want, got))
        )
    if isinstance(want, list):
        return len(want) == len(got) and all(map(_same, want, got))
    if want is None or got is None:
        return want is got
    if (want.shape, want.dtype) != (got.shape, got.dtype):
        return False
    if want.dtype.name not in _TOLERANCE:
        return bool(np.array_equal(want, got))
    tolerance = _TOLERANCE[want.dtype.name]
    scale = float(np.abs(want[np.isfinite(want)]).max(initial=0))
    return bool(np.allclose(got, want, rtol=tolerance, atol=tolerance * scale, equal_nan=True))


def _outputs(path: Path, feeds: list[Feed]) -> list[Any]:
    session = open_session(path, optimized=False)
    return [session.run(None, feed) for feed in feeds]


class _Original:
    def __init__(self, path: Path) -> None:
        model = onnx.load(path, load_external_data=False)
        self.counts = _counts(model)
        self._interface = _interface(model)
        self._valid = _passes_checker(path)
        self._feeds = feeds_for(path)
        self._expected = _outputs(path, self._feeds)

    def judge(self, path: Path) -> dict[str, Any]:
        model = onnx.load(path, load_external_data=False)
        return {**_counts(model), "failure": self._fault(path, model)}

    def _fault(self, path: Path, model: onnx.ModelProto) -> str | None:
        if self._valid and not _passes_checker(path):
            return "invalid result"
        if _interface(model) != self._interface:
            return "inputs or outputs changed"
        try:
            actual = _outputs(path, self._feeds)
        except Exception:  # ONNX Runtime's errors share no base class.
            return "result does not run"
        return None if _same(self._expected, actual) else "wrong values"


def main() -> None:
    original = _Original(Path(sys.argv[1]))
    print(json.dumps(original.counts), flush=True)
    for result in sys.argv[2:]:
        print(json.dumps(original.judge(Path(result))), flush=True)


if __name__ == "__main__":
    main()
