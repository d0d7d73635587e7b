"""Converts the official node tests to other opsets, and judges the results with ONNX Runtime and `onnx.reference`."""

import warnings
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator

import onnxc
from support.models import all_graphs, official_objection
from support.runtime import open_session

OPSETS = range(7, onnx.defs.onnx_opset_version() + 1)
NEWEST_ON_RUNTIME = 28
RANDOM = {"Bernoulli", "RandomUniform", "RandomUniformLike", "RandomNormal", "RandomNormalLike", "Multinomial"}


def operators(model):
    return {node.op_type for graph in all_graphs(model) for node in graph.node if not node.domain}


def with_constant_operands(test):
    """The test with its later inputs as initializers, as older opsets need; None if there are none."""
    model = test.model
    if len(test.inputs) < 2 or not all(isinstance(value, np.ndarray) for value in test.inputs):
        return None
    later = zip(model.graph.input[1:], test.inputs[1:], strict=False)
    model.graph.initializer.extend(numpy_helper.from_array(value, info.name) for info, value in later)
    del model.graph.input[1:]
    model.ir_version = max(model.ir_version, 4)
    return replace(test, name=f"{test.name}+constants", serialized=model.SerializeToString(), inputs=test.inputs[:1])


def _matches(expected, actual, test, shapes_only):
    if isinstance(expected, list):
        same_length = isinstance(actual, list | tuple) and len(actual) == len(expected)
        return same_length and all(_matches(a, b, test, shapes_only) for a, b in zip(expected, actual, strict=True))
    if expected is None or actual is None:
        return expected is actual
    actual = np.asarray(actual)
    if expected.dtype.kind in "OUS":
        return expected.tolist() == actual.tolist()
    if (expected.shape, expected.dtype) != (actual.shape, actual.dtype):
        return False
    if shapes_only or expected.dtype.kind in "iub":
        return shapes_only or np.array_equal(expected, actual)
    # The official runner allows bfloat16 two units in the last place.
    rtol = max(test.rtol, 2**-6) if expected.dtype.name == "bfloat16" else test.rtol
    return np.allclose(actual.astype(np.complex128), expected.astype(np.complex128), rtol, test.atol, equal_nan=True)


def _on_runtime(model, feeds):
    return open_session(model).run(None, feeds)


def _on_reference(model, feeds):
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        return ReferenceEvaluator(model).run(None, feeds)


def _outcome(run, model, test):
    """True or False for whether `run` gives the expected outputs, or the exception if it cannot run the model."""
    try:
        outputs = run(model, test.feeds)
    except Exception as error:  # Each runtime has its own classes.
        return error
    is_random = bool(operators(test.model) & RANDOM) or "training_dropout" in test.name
    return _matches(test.outputs, list(outputs), test, is_random)


def _opset(model):
    return next(entry.version for entry in model.opset_import if not entry.domain)


def _meaning(model):
    """Equal for two results that differ only in an opset number which changes none of their operators."""
    opset = _opset(model)
    versions = sorted((op, onnx.defs.get_schema(op, opset).since_version) for op in operators(model))
    return model.graph.SerializeToString(), tuple(versions)


@dataclass
class Sweep:
    counts: Counter = field(default_factory=Counter)
    faults: list = field(default_factory=list)
    _verdicts: dict = field(default_factory=dict)

    def convert(self, test, source=None, **options):
        """Convert the test's model, or `source`, and judge the result. Returns it, or None for a refusal."""
        options.setdefault("target", "portable" if options["opset"] <= NEWEST_ON_RUNTIME else "onnx")
        try:
            result = onnxc.convert(source or test.serialized, check=False, **options)
        except onnxc.Error as error:
            assert " has no form in opset " in str(error) or " cannot be expanded " in str(error), (test.name, error)
            self.counts["refused"] += 1
            return None
        model = result.to_proto()
        assert result.opset() == options.get("opset", result.opset())
        key = test.name, _meaning(model)
        if key not in self._verdicts:
            self._verdicts[key] = self._judge(test, model)
        verdict, detail = self._verdicts[key]
        self.counts[verdict] += 1
        if verdict == "wrong":
            self.faults.append(f"{test.name} {options}{f' from {source.opset()}' if source else ''}: {detail}")
        return result

    def _judge(self, test, model):
        objection = official_objection(model)
        if objection and not official_objection(test.model):
            return "wrong", objection
        on_runtime = _outcome(_on_runtime, model, test)
        if on_runtime is True:
            return "right on ONNX Runtime", None
        # What ONNX Runtime ran, it must still run.
        if _opset(model) <= NEWEST_ON_RUNTIME and _outcome(_on_runtime, test.model, test) is True:
            return "wrong", on_runtime or "other values on ONNX Runtime"
        # A few function bodies of the standard are less precise than their own tests ask.
        if on_runtime is False and _outcome(_on_runtime, test.model, test) is False:
            unconverted = replace(test, outputs=_on_runtime(test.model, test.feeds))
            if _outcome(_on_runtime, model, unconverted) is True:
                return "the same as unconverted, which fails its test", None
        on_reference = _outcome(_on_reference, model, test)
        if on_reference is True:
            return "right on the reference", None
        # The reference gives optional outputs in a form of its own, and so fails those tests unconverted too.
        if on_runtime is False or (on_reference is False and _outcome(_on_reference, test.model, test) is not False):
            return "wrong", f"ONNX Runtime: {on_runtime}; reference: {on_reference}"
        return "valid, but neither can judge it", None

    def across_opsets(self, test, opsets):
        """To each of `opsets`, and from the oldest that holds it up to each again, as most tests start near the top."""
        self._verdicts.clear()
        results = {opset: self.convert(test, opset=opset) for opset in opsets}
        oldest = next((result for result in results.values() if result), None)
        for opset in opsets:
            if oldest and opset > oldest.opset():
                self.convert(test, oldest, opset=opset)
