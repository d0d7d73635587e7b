"""Runs models on `onnx.reference`, with a Loop and a Scan that cover the forms which its own do not."""

import functools
import itertools
import re
import warnings

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun
from onnx.reference.ops.op_dequantize_linear import DequantizeLinear_25

from . import oracle

# NumPy's words for parts that do not fit, an axis that is not there, a -1 beside a literal 0, and too large a window.
MISFITS = re.compile(
    "except for the concatenation axis must match|must have same number of dimensions"
    "|all input arrays must have the same shape"
    "|axis -?\\d+ is out of bounds for array|cannot select an axis to squeeze|duplicate value in 'axis'"
    "|cannot reshape array of size 0|window shape cannot be larger"
)


class _WithBody(OpRun):
    def need_context(self):
        return True

    def _call_body(self, arguments, context, attributes):
        visible = (context or {}) | dict(zip(self.body.input_names, arguments, strict=True))
        return self.body.run(None, visible, attributes=attributes)


def _stacked(rows, axis=0):
    return np.stack(rows, axis) if rows else np.empty(0)  # The standard gives no shape for a stack of nothing.


class Loop(_WithBody):
    def _run(self, limit=None, condition=None, *state, context=None, attributes=None, **_):
        going, carried = np.array(True) if condition is None else condition, len(state)
        stacks = [[] for _ in self.body.output_names[1 + carried :]]
        for trip in itertools.count() if limit is None else range(limit.item()):
            if not going:
                break
            going, *results = self._call_body([np.array(trip), going, *state], context, attributes)
            state = results[:carried]
            for rows, row in zip(stacks, results[carried:], strict=True):
                rows.append(row)
        return (*state, *map(_stacked, stacks))


class Scan(_WithBody):
    def _setting(self, name, place):
        listed = next((attribute.ints for attribute in self.onnx_node.attribute if attribute.name == name), None)
        return listed[place] if listed else 0

    def _in_order(self, rows, side, place):
        return rows[::-1] if self._setting(f"scan_{side}_directions", place) else rows

    def _run(self, *operands, num_scan_inputs=None, context=None, attributes=None, **_):
        carried = len(operands) - num_scan_inputs
        state, stacks = operands[:carried], [[] for _ in self.body.output_names[carried:]]
        scanned = [
            self._in_order(np.moveaxis(operand, self._setting("scan_input_axes", place), 0), "input", place)
            for place, operand in enumerate(operands[carried:])
        ]
        for slices in zip(*scanned, strict=True):
            results = self._call_body([*state, *map(np.asarray, slices)], context, attributes)
            state = results[:carried]
            for rows, row in zip(stacks, results[carried:], strict=True):
                rows.append(row)
        return (
            *state,
            *(
                _stacked(self._in_order(rows, "output", place), self._setting("scan_output_axes", place))
                for place, rows in enumerate(stacks)
            ),
        )


class DequantizeLinear(DequantizeLinear_25):
    """The reference has none before opset 19, though later ones only add types and attributes."""


class Reference:
    """One model, to be run many times."""

    def __init__(self, encoded):
        self._hook, call = None, self._call

        class Hooked(ReferenceEvaluator):  # Bodies and functions are run by evaluators of the same class.
            def _init(self):
                super()._init()
                for implementation in self.rt_nodes_:
                    implementation.run = functools.partial(call, implementation.onnx_node, implementation.run)

        self._model = onnx.ModelProto.FromString(encoded)
        self._evaluator = _or_error(Hooked, self._model, new_ops=[Loop, Scan, DequantizeLinear])

    def run(self, feed, hook=None):
        """The outputs, or the error. `perturb.py` describes hooks."""
        self._hook = hook
        return self._evaluator if isinstance(self._evaluator, Exception) else _or_error(self._evaluator.run, None, feed)

    def _call(self, node, run, *operands, **context):
        def bound(*arrays):
            try:
                return run(*arrays, **context)
            except Exception as error:
                # One form that the reference lacks must not cost the evidence about all other nodes.
                lacks_form = all(isinstance(array, np.ndarray) for array in arrays) and not context.get("context")
                if not lacks_form or MISFITS.search(f"{error} {error.__cause__}"):
                    raise
                return self._on_runtime(node, arrays)

        return self._hook(node, bound, operands) if self._hook else bound(*operands)

    def _on_runtime(self, node, arrays):
        feed = dict(zip(node.input, arrays, strict=True))
        inputs = [onnx.ValueInfoProto(name=name, type=oracle.type_of(array)) for name, array in feed.items()]
        graph = onnx.helper.make_graph([node], "g", inputs, [onnx.ValueInfoProto(name=name) for name in node.output])
        model = onnx.ModelProto(graph=graph, ir_version=self._model.ir_version, opset_import=self._model.opset_import)
        (results,) = oracle.run(model.SerializeToString(), [feed])
        if isinstance(results, Exception):
            raise results
        return tuple(results)


def _or_error(function, *arguments, **keywords):
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return function(*arguments, **keywords)
    except Exception as error:  # The reference raises all kinds.
        return error


def run_reference(encoded, feed):
    return Reference(encoded).run(feed)
