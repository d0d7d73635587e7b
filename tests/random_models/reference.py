"""Runs models on `onnx.reference`, with operators of our own where it lacks a form or departs from the standard."""

import contextlib
import functools
import itertools
import math
import re
import warnings

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun
from onnx.reference.ops.op_dequantize_linear import DequantizeLinear_25

from . import oracle

# NumPy's words for parts that do not fit, an axis that is not there, a -1 beside a literal 0, and too large a window.
_MISFITS = re.compile(
    "except for the concatenation axis must match|must have same number of dimensions"
    "|all input arrays must have the same shape"
    "|axis -?\\d+ is out of bounds for array|cannot select an axis to squeeze|duplicate value in 'axis'"
    "|cannot reshape array of size 0|window shape cannot be larger|repeated axis"
)


def is_misfit(error):
    """Whether a run was refused for operands that ONNX Runtime may let pass, as it does when they are empty."""
    return isinstance(error, Exception) and (bool(_MISFITS.search(str(error))) or is_misfit(error.__cause__))


class _WithBody(OpRun):
    def need_context(self):
        return True

    def _declared_results(self):
        return onnx.helper.get_node_attr_value(self.onnx_node, "body").output

    def _call_body(self, arguments, context, attributes):
        visible = (context or {}) | dict(zip(self.body.input_names, arguments, strict=True))
        return self.body.run(None, visible, attributes=attributes)


def _stacked(rows, declared, axis=0):
    """The standard gives no shape for a stack of nothing. Like the runtime, this goes by the declaration."""
    if rows:
        return np.stack(rows, axis)
    row = declared.type.tensor_type
    dtype = onnx.helper.tensor_dtype_to_np_dtype(row.elem_type or onnx.TensorProto.FLOAT)
    return np.empty([0, *(max(dim.dim_value, 0) for dim in row.shape.dim)], dtype)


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
        return (*state, *map(_stacked, stacks, self._declared_results()[1 + carried :]))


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
                _stacked(
                    self._in_order(rows, "output", place),
                    self._declared_results()[carried + place],
                    self._setting("scan_output_axes", place),
                )
                for place, rows in enumerate(stacks)
            ),
        )


def _max_pool(data, attributes):
    """The reference misplaces uneven pads at stride 1, and takes a NaN for padding."""
    spatial = data.ndim - 2
    kernel = attributes["kernel_shape"].ints
    strides, dilations = (
        attributes[name].ints if name in attributes else [1] * spatial for name in ("strides", "dilations")
    )
    pads = attributes["pads"].ints if "pads" in attributes else [0] * 2 * spatial
    rounds_up = "ceil_mode" in attributes and attributes["ceil_mode"].i
    auto_pad = attributes["auto_pad"].s if "auto_pad" in attributes else b"NOTSET"
    if auto_pad.startswith(b"SAME"):
        sides = zip(data.shape[2:], kernel, strides, strict=True)
        totals = np.array([max((size - 1) // stride * stride + taps - size, 0) for size, taps, stride in sides])
        before = (totals + (auto_pad == b"SAME_LOWER")) // 2
        pads, rounds_up = [*before, *(totals - before)], False
    for i, size in enumerate(data.shape[2:]):
        room = size + pads[i] + pads[spatial + i] - (kernel[i] - 1) * dilations[i] - 1
        starts = np.arange(0, max(room, 0) + (strides[i] if rounds_up else 1), strides[i]) - pads[i]
        places = starts[starts < size, None] + np.arange(kernel[i]) * dilations[i]
        is_inside = (places >= 0) & (places < size)
        if room <= -strides[i] or not is_inside.any(1).all():
            raise NotImplementedError
        first_inside = np.take_along_axis(places, is_inside.argmax(1, keepdims=True), 1)
        data = np.take(data, np.where(is_inside, places, first_inside), 2 + i).max(3 + i)
    return data


def _mended(node, implementation, opset):
    """The reference's implementation of a node, but for the places where it departs from the standard."""
    attributes = {attribute.name: attribute for attribute in node.attribute}
    run = implementation.run

    def over_all_later_axes(data, **_):
        """Before opset 13 the input counts as a matrix, but the reference takes a single axis."""
        axis = np.lib.array_utils.normalize_axis_index(attributes["axis"].i if "axis" in attributes else 1, data.ndim)
        rows = data.reshape(math.prod(data.shape[:axis]), math.prod(data.shape[axis:]))
        implementation.axis = 1
        return (implementation._run(rows)[0].reshape(data.shape),)

    def clamping_slice(data, starts=None, ends=None, axes=None, steps=None, **context):
        """Going backwards, a start before the first element is clamped to that element. NumPy takes nothing."""
        if steps is not None:
            sizes = np.array(data.shape)[np.arange(len(starts)) if axes is None else axes]
            starts = np.where(steps < 0, np.maximum(starts, -sizes), starts)
        return run(*(data, starts, ends, axes, steps)[: len(node.input)], **context)

    def finite_only(data, *others, **context):
        """Clip has no default bounds, AveragePool takes a NaN for padding, and ConvTranspose spreads it too far."""
        if data.dtype.kind == "f" and not np.isfinite(data).all():
            raise NotImplementedError
        return run(data, *others, **context)

    def inserting(items, tensor, position=None, **_):
        """It takes the position modulo the length, so that the end becomes the start."""
        place = len(items) if position is None else position.item()
        return ([*items[:place], tensor, *items[place:]],)

    def stored_statistics(data, *parameters, **_):
        """Before opset 14 it mixes in the statistics of the batch, even outside training."""
        scale, bias, mean, variance = (p.reshape(p.shape + (1,) * (data.ndim - 1 - p.ndim)) for p in parameters)
        epsilon = attributes["epsilon"].f if "epsilon" in attributes else 1e-5
        return (((data - mean) / np.sqrt(variance + epsilon) * scale + bias).astype(data.dtype),)

    def pad_once(data, pads, value, axes, **context):
        """It lets an axis be named twice."""
        np.lib.array_utils.normalize_axis_tuple(axes.tolist(), data.ndim)
        return run(data, pads, value, axes, **context)

    def resize_each_axis(data, *others, **context):
        """It does not count the sizes."""
        count = len(attributes["axes"].ints) if "axes" in attributes else data.ndim
        if others[2].size not in (0, count):
            raise ValueError("the sizes and the data must have same number of dimensions")
        return run(data, *others, **context)

    if node.op_type == "Resize" and len(node.input) == 4 and node.input[3]:
        return resize_each_axis
    if node.op_type == "Pad" and len(node.input) == 4 and node.input[3]:
        return pad_once
    if node.op_type == "BatchNormalization" and len(node.output) == 1 and "training_mode" not in attributes:
        return stored_statistics
    if node.op_type == "GlobalMaxPool":  # It handles only two spatial axes.
        return lambda data, **_: (data.max(tuple(range(2, data.ndim)), keepdims=True, initial=-np.inf),)
    if node.op_type == "MaxPool" and len(node.output) == 1:
        return lambda data, **_: (_max_pool(data, attributes),)
    if node.op_type == "Optional":  # It wraps the value in a list, which OptionalGetElement does not unwrap.
        return lambda value=None, **_: (value,)
    if node.op_type == "Unsqueeze" and "axes" in attributes and attributes["axes"].ints:
        # It adds the axes one by one, which is right only if they are in order.
        return lambda data, **_: (np.expand_dims(data, tuple(attributes["axes"].ints)),)
    if node.op_type in ("LogSoftmax", "Softmax") and opset < 13:
        return over_all_later_axes
    if node.op_type in ("AveragePool", "Clip", "ConvTranspose"):
        return finite_only
    return {"Slice": clamping_slice, "SequenceInsert": inserting}.get(node.op_type, run)


class DequantizeLinear(DequantizeLinear_25):
    """The reference has none before opset 19, though later ones only add types and attributes."""


class _Contributed(OpRun):
    """An operator of ONNX Runtime's own, which that runtime then runs."""

    def _run(self, *_, **__):
        raise NotImplementedError


class Reference:
    """One model, to be run many times."""

    def __init__(self, encoded):
        self._hook, self._prefers_runtime, call = None, False, self._call

        class Hooked(ReferenceEvaluator):  # Bodies and functions are run by evaluators of the same class.
            def __init__(self, *arguments, **keywords):
                super().__init__(*arguments, **keywords | {"new_ops": [Loop, Scan, DequantizeLinear]})

            def _load_impl(self, node, *others):
                return _Contributed if node.domain == "com.microsoft" else super()._load_impl(node, *others)

            def _init(self):
                super()._init()
                for implementation in self.rt_nodes_:
                    node = implementation.onnx_node
                    implementation.run = functools.partial(
                        call, node, _mended(node, implementation, self.opsets.get("", 0))
                    )

        self._model = onnx.ModelProto.FromString(encoded)
        self._evaluator = _or_error(Hooked, self._model)

    def run(self, feed, hook=None, *, on_runtime=False):
        """The outputs, or the error. `perturb.py` describes hooks. `on_runtime` has ONNX Runtime run each node."""
        self._hook, self._prefers_runtime = hook, on_runtime
        return self._evaluator if isinstance(self._evaluator, Exception) else _or_error(self._evaluator.run, None, feed)

    def _call(self, node, run, *operands, **context):
        def bound(*arrays):
            stands_alone = all(isinstance(a, np.ndarray | None) for a in arrays) and not context.get("context")
            if self._prefers_runtime and stands_alone and not node.domain:
                with contextlib.suppress(Exception):  # It lacks some types where a node has no neighbours.
                    return self._on_runtime(node, arrays)
            try:
                return run(*arrays, **context)
            except Exception as error:
                # One form that the reference lacks must not cost the evidence about all other nodes.
                if not stands_alone or is_misfit(error):
                    raise
                return self._on_runtime(node, arrays)

        return self._hook(node, bound, operands) if self._hook else bound(*operands)

    def _on_runtime(self, node, arrays):
        feed = {name: array for name, array in zip(node.input, arrays, strict=True) if name}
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


def on_reference(encoded):
    """A function from a feed to the outputs, or the error."""
    return functools.partial(run_reference, encoded)
