"""Runs the samples on a runtime, and turns what loads and agrees into the entries of a target file."""

from __future__ import annotations

import re
import warnings
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from .._convert import convert
from .._errors import Error
from .._running.runner import RunFailure, Runner
from .samples import TYPES, WRITTEN_OPSET, NodeSample, Trial, declaration, text_trial
from .target_file import Form, merge_forms

Outcome = Literal["right", "wrong", "missing", "error", "crash", "hang", "unknown"]
_RANDOM = {"Bernoulli", "Multinomial", "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"}
_OLDEST_OPSET = 7
_HEADER = '<ir_version: 8, opset_import: ["" : 17, "local" : 1]>'
_NO_SUCH_OPERATOR = re.compile(r"Unsupported operations|Unimplemented\(|No conversion rule|Unsupported value_info")


class Prober:
    def __init__(self, runner: Runner, reference: Runner) -> None:
        self._runner, self._reference = runner, reference

    def outcome(self, trial: Trial, opset: int | None = None) -> Outcome:
        """With `opset`, the model is converted first. It is "unknown" if that fails, or if nothing gives the answer."""
        expected = self._expected(trial)
        if expected is None:
            return "unknown"
        model = onnx.ModelProto.FromString(trial.model.SerializeToString())
        for port, array in zip(model.graph.output, expected, strict=True):
            if not port.HasField("type"):
                port.CopyFrom(declaration(port.name, array))
        operators = [node.op_type for node in model.graph.node]
        if opset:
            try:
                model = convert(model, opset=opset, target="onnx", assume_nonempty=True, check=False)
            except Error:
                return "unknown"
            if [node.op_type for node in model.graph.node] != operators:
                return "unknown"
        _return_floats(model)
        try:
            with self._runner.load(model) as session:
                actual = list(session.run(trial.feed).values())
        except RunFailure as failure:
            return "missing" if _NO_SUCH_OPERATOR.search(str(failure)) else failure.kind
        is_random = not _RANDOM.isdisjoint(operators)
        return "right" if all(_agree(a, b, is_random) for a, b in zip(expected, actual, strict=True)) else "wrong"

    def limits(self) -> dict[str, Any]:
        """The opsets and IR versions at which a trivial model loads."""

        def loads(opset: int, ir_version: int) -> bool:
            graph = "probe (float[2] x) => (float[2] y) { y = Neg (x) }"
            trial = text_trial(f'<ir_version: {ir_version}, opset_import: ["" : {opset}]> {graph}')
            return self.outcome(trial) == "right"

        opsets = [opset for opset in range(_OLDEST_OPSET, onnx.defs.onnx_opset_version() + 1) if loads(opset, 8)]
        if not opsets:
            raise Error(f"{self._runner.title} does not run even a model of one Neg node")
        ir_versions = [version for version in range(3, onnx.IR_VERSION + 1) if loads(opsets[0], version)]
        strings = onnx.parser.parse_model(f"{_HEADER} probe (string[1] x) => (string[1] y) {{ y = Identity (x) }}")
        function = '<domain: "local", opset_import: ["" : 17]> Twice (a) => (b) { b = Add (a, a) }'
        call = text_trial(f"{_HEADER} probe (float[2] x) => (float[2] y) {{ y = local.Twice (x) }} {function}")
        has_strings = self.outcome(Trial(strings, {"x": np.array(["a"], object)})) == "right"
        return {
            "opsets": {"": [opsets[0], opsets[-1]]},
            "max_ir_version": max(ir_versions),
            "functions": self.outcome(call) == "right",
            "except_types": [] if has_strings else ["string"],
            "tried_types": list(TYPES),
            "lists_all_operators": False,
        }

    def graph_forms(self, trial: Trial) -> list[Form]:
        outcome = self.outcome(trial)
        return [{}] if outcome == "right" else [] if outcome == "missing" else [{"unsure": True}]

    def forms(self, sample: NodeSample, newest_opset: int) -> list[Form] | None:
        """None if nothing could be measured. Opsets, types and other conditions are each varied alone."""
        types = sample.types()
        by_opset = {
            opsets: self.outcome(sample.trial(types[0]), None if sample.domain else opsets[0])
            for opsets in _opset_ranges(sample, newest_opset)
        }
        if set(by_opset.values()) <= {"unknown"}:
            return None
        conditions: Form = {}
        last = len(sample.operands) - 1
        if "right" not in by_opset.values():
            if (operand := sample.operands[last]) and operand.mark == "!":
                fewer = self.forms(replace(sample, operands=sample.operands[:last]), newest_opset)
                return fewer and [{**form, "max_inputs": last} for form in fewer]
            # A runtime that knows the operator may fail on this sample only.
            return [] if {"missing", "wrong"} & set(by_opset.values()) else [{"unsure": True}]
        # The other trials use the version that works and is nearest to the one that the sample is written for.
        working = [opsets for opsets, outcome in by_opset.items() if outcome == "right"]
        nearest = max(working, key=lambda opsets: (opsets[0] <= WRITTEN_OPSET, -abs(opsets[0] - WRITTEN_OPSET)))
        opset = None if sample.domain else nearest[0]

        def fails(changed: NodeSample, name: str = types[0]) -> bool:
            return self.outcome(changed.trial(name), opset) not in ("right", "unknown")

        if (position := sample.tested_position()) is not None:
            passed = sorted([types[0], *(name for name in types[1:] if not fails(sample, name))])
            conditions |= {"input_types": {str(position): passed}} if position else {"types": passed}
        for name, value in sample.variants:
            if fails(replace(sample, attributes={**sample.attributes, name: value})):
                conditions.setdefault("except_attributes", {}).setdefault(name, []).append(value)
        for i, operand in enumerate(sample.operands):
            if operand and operand.mark == "?" and fails(sample.feeding(i)):
                conditions.setdefault("constant_inputs", []).append(i)
        usable = [opsets for opsets, outcome in by_opset.items() if outcome in ("right", "unknown")]
        return merge_forms({"opsets": list(opsets), **conditions} for opsets in usable)

    def _expected(self, trial: Trial) -> list[Any] | None:
        try:
            with self._reference.load(trial.model, optimized=False) as session:
                return list(session.run(trial.feed).values())
        except RunFailure:
            pass
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return [np.asarray(result) for result in ReferenceEvaluator(trial.model).run(None, trial.feed)]
        except Exception:  # It raises whatever NumPy does for a type that it cannot handle.
            return None


def _opset_ranges(sample: NodeSample, newest_opset: int) -> list[tuple[int, int]]:
    """One for each version of the operator."""
    starts = [schema.since_version for schema in sample.versions()]
    if sample.domain:
        return [(1, onnx.defs.onnx_ml_opset_version() if starts else 1)]
    ends = [*(start - 1 for start in starts[1:]), newest_opset]
    ranges = zip(starts or [WRITTEN_OPSET], ends, strict=True)
    clipped = ((max(first, _OLDEST_OPSET), min(last, newest_opset)) for first, last in ranges)
    return [(first, last) for first, last in clipped if first <= last]


def _return_floats(model: onnx.ModelProto) -> None:
    """A runtime may hold sizes in a symbolic type, which it computes with but cannot return as an array."""
    for port in model.graph.output:
        producer = next(node for node in model.graph.node if port.name in node.output)
        if producer.op_type in ("Cast", "Shape", "Size") and port.type.tensor_type.elem_type == onnx.TensorProto.INT64:
            model.graph.node.append(onnx.helper.make_node("Cast", [port.name], [f"{port.name}_float"], to=1))
            port.name, port.type.tensor_type.elem_type = f"{port.name}_float", onnx.TensorProto.FLOAT


def _agree(expected: Any, actual: Any, is_random: bool) -> bool:
    """Runtimes may return a scalar as a vector, and a result in a wider type."""
    expected, actual = np.asarray(expected), np.asarray(actual)
    if np.squeeze(expected).shape != np.squeeze(actual).shape:
        return False
    if is_random or expected.dtype.kind not in "fiub":
        return True
    error = {2: 2e-2, 4: 1e-3, 8: 1e-3}[expected.itemsize] if expected.dtype.kind == "f" else 0
    expected, actual = expected.astype(np.float64).ravel(), actual.astype(np.float64).ravel()
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    return bool(np.allclose(expected, actual, rtol=0, atol=error * largest, equal_nan=True))
