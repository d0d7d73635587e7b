"""Edits that turn a planted pattern into a near miss, or put it where a rule must take more care.

They work on any model and need not keep its meaning, nor even its validity: the optimizer is
compared with the disturbed model, and one that does not run is dropped.
"""

import contextlib

import numpy as np
import onnx
from onnx import AttributeProto, TensorProto, helper, numpy_helper

from .builder import draw, tensor
from .graphs import constants, graphs, keep_only
from .oracle import OPSETS
from .relocate import add_flag, into_function, into_if, into_loop, unused_name

_EXTREMES = {
    TensorProto.FLOAT: (1e-30, 1e-8, 1e-4, 1000, 1.5 * 2**23, 1.7e9, 1e30),
    TensorProto.DOUBLE: (1e-300, 1e-17, 1.5 * 2**52, 1e300),
    TensorProto.FLOAT16: (1e-4, 0.002, 1000, 1536, 30_000),
}
_SIBLINGS = [
    ("Add", "Sub", "Mul"),
    ("Max", "Min"),
    ("Less", "Greater"),
    ("And", "Or", "Xor"),
    ("Sigmoid", "Tanh", "Relu", "Erf", "Softplus"),
    ("Sqrt", "Abs", "Neg"),
    ("Sin", "Cos"),
    ("ReduceMean", "ReduceMax", "ReduceL1"),
    ("Softmax", "LogSoftmax"),
]


def _nodes(model):
    return [node for graph in graphs(model.graph) for node in graph.node]


def _inner_value(rng, model):
    return rng.choice([name for node in model.graph.node for name in node.output if name])


def _expose(model, name):
    if all(output.name != name for output in model.graph.output):
        model.graph.output.add(name=name)


def graph_output(rng, model):
    _expose(model, _inner_value(rng, model))


def second_user(rng, model):
    source = rng.choice([name for node in model.graph.node for name in (*node.input, *node.output) if name])
    name = unused_name(rng, "user")
    model.graph.node.add(
        op_type=rng.choice(("Abs", "Abs", "Shape", "Identity")),
        input=[source],
        output=[name],
    )
    _expose(model, name)


def capture(rng, model):
    source, name = _inner_value(rng, model), unused_name(rng, "captured")
    branches = {}
    for key, op_type in (
        ("then_branch", "Identity"),
        ("else_branch", rng.choice(("Identity", "Abs"))),
    ):
        result = onnx.ValueInfoProto(name=f"{name}_{key}")
        branches[key] = helper.make_graph([helper.make_node(op_type, [source], [result.name])], key, [], [result])
    model.graph.node.append(helper.make_node("If", [add_flag(rng, model)], [name], **branches))
    _expose(model, name)


def other_operand(rng, model):
    """One reader of a value gets something else of the same shape."""
    place = rng.randrange(len(model.graph.node))
    node, name = model.graph.node[place], unused_name(rng, "other")
    slot = rng.choice([slot for slot, source in enumerate(node.input) if source])
    extra = helper.make_node(rng.choice(("Neg", "Abs", "Identity")), [node.input[slot]], [name])
    node.input[slot] = name
    model.graph.node.insert(place, extra)


def swapped_operands(rng, model):
    node = rng.choice([node for node in _nodes(model) if node.op_type in ("Sub", "Concat", "Where", "Less", "Greater")])
    node.input[-2:] = node.input[-2:][::-1]


def sibling_operator(rng, model):
    node, family = rng.choice([(node, f) for node in _nodes(model) for f in _SIBLINGS if node.op_type in f])
    node.op_type = rng.choice(family)


def _replace(target, array):
    target.CopyFrom(tensor(array, target.name))


def nudged(rng, array):
    """The array with one element a little off."""
    result = array.copy()
    if result.size and result.dtype.kind in "fiub":
        place = rng.randrange(result.size)
        old = result.item(place)
        if result.dtype.kind == "f":
            result.flat[place] = rng.choice((old * 0.97, old + 0.5, -old, 0, 1))
        elif result.dtype.kind == "b":
            result.flat[place] = not old
        elif 0 <= old < 100 or -100 < old < 0:
            result.flat[place] = np.array(rng.choice((old + 1, old - 1, 0, 1))).astype(result.dtype)
    return result


def near_miss_constant(rng, model):
    target = rng.choice(constants(model.graph))
    _replace(target, nudged(rng, numpy_helper.to_array(target)))


def extreme_constant(rng, model):
    """A constant, or one element of it, becomes so small or large that it absorbs, cancels, vanishes or overflows."""
    target = rng.choice([t for t in constants(model.graph) if t.data_type in _EXTREMES])
    array, number = numpy_helper.to_array(target).copy(), rng.choice((1, -1)) * rng.choice(_EXTREMES[target.data_type])
    array.flat[slice(None) if rng.random() < 0.7 else rng.randrange(array.size or 1)] = number
    _replace(target, array)


def step_after(rng, model):
    """A step function reads some value, and shows whether its last bit has changed."""
    source, name = _inner_value(rng, model), unused_name(rng, "step")
    model.graph.node.add(op_type=rng.choice(("Floor", "Ceil")), input=[source], output=[name])
    _expose(model, name)


def broadcasting_constant(rng, model):
    target = rng.choice([t for t in constants(model.graph) if t.data_type != TensorProto.INT64])
    array = numpy_helper.to_array(target)
    if rng.random() < 0.3:
        _replace(target, array[..., None])
    else:
        front = [rng.choice((1, 1, 2))] + [1] * rng.randrange(4)
        _replace(target, np.broadcast_to(array, (*front, *array.shape)))


def near_miss_attribute(rng, model):
    numeric = (AttributeProto.INT, AttributeProto.INTS, AttributeProto.FLOAT)
    structural = (
        "to",
        "dtype",
        "num_scan_inputs",
        "num_outputs",
        "kernel_shape",
        "group",
    )
    attribute = rng.choice(
        [a for n in _nodes(model) for a in n.attribute if a.type in numeric and a.name not in structural]
    )
    if attribute.type == AttributeProto.FLOAT:
        attribute.f = rng.choice((attribute.f * 0.9, 1.0))
    elif attribute.type == AttributeProto.INT:
        attribute.i = (
            rng.choice((-2, -1, 0, 1, 2)) if attribute.name in ("axis", "start", "end") else int(not attribute.i)
        )
    elif attribute.name == "perm":
        attribute.ints[:] = rng.sample(list(attribute.ints), len(attribute.ints))
    else:
        attribute.ints[:] = nudged(rng, np.array(attribute.ints)).tolist()


def overridable_initializer(rng, model):
    inputs = {value.name for value in model.graph.input}
    default = rng.choice([t for t in model.graph.initializer if t.name not in inputs])
    model.graph.input.append(helper.make_tensor_value_info(default.name, default.data_type, default.dims))


def constant_input(rng, model):
    """An input becomes a weight, so that what reads it is folded."""
    defaults = {t.name for t in model.graph.initializer}
    value = rng.choice([v for v in model.graph.input if v.name not in defaults and v.type.HasField("tensor_type")])
    dims = value.type.tensor_type.shape.dim
    for dim in dims:
        if not dim.HasField("dim_value"):
            _pin(model, dim.dim_param, rng.choice((1, 2, 3)))
    dtype = helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
    name, shape = value.name, [dim.dim_value or 1 for dim in dims]
    model.graph.initializer.append(tensor(draw(rng, dtype, shape), name))
    keep_only(model.graph.input, lambda other: other.name != name)


def _dims_of_inputs(model):
    return [dim for value in model.graph.input for dim in value.type.tensor_type.shape.dim]


def _pin(model, symbol, size):
    for dim in _dims_of_inputs(model):
        if symbol and dim.dim_param == symbol:
            dim.dim_value = size


def hidden_dimension(rng, model):
    """An input no longer declares one of its dimensions, though it is fed as before."""
    dim = rng.choice([dim for dim in _dims_of_inputs(model) if dim.WhichOneof("value")])
    dim.denotation = dim.dim_param or str(dim.dim_value)
    dim.ClearField("value")


def other_opset(rng, model):
    entry = next(entry for entry in model.opset_import if not entry.domain)
    if not model.functions:
        entry.version = min(max(entry.version + rng.choice((-2, -1, 1, 2, 4, 8)), OPSETS[0]), OPSETS[-1])
        model.ir_version = max(model.ir_version, helper.find_min_ir_version_for([entry]))


def other_type(rng, model):
    dtype = np.dtype(rng.choice(("f2", "f8")))
    wanted = helper.np_dtype_to_tensor_dtype(dtype)
    for target in constants(model.graph):
        if target.data_type == TensorProto.FLOAT:
            _replace(target, numpy_helper.to_array(target).astype(dtype))
    for graph in graphs(model.graph):
        for value in (*graph.input, *graph.output, *graph.value_info):
            if value.type.tensor_type.elem_type == TensorProto.FLOAT:
                value.type.tensor_type.elem_type = wanted


def record_shapes(model):
    """Types and shapes on inner values, as most exporters write them."""
    with contextlib.suppress(onnx.shape_inference.InferenceError, onnx.checker.ValidationError):
        inferred = onnx.shape_inference.infer_shapes(model)
        for output in inferred.graph.output:
            output.ClearField("type")
        model.CopyFrom(inferred)


_WEIGHTS = {
    graph_output: 3,
    second_user: 3,
    capture: 2,
    other_operand: 2,
    swapped_operands: 1,
    sibling_operator: 1.5,
    near_miss_constant: 4,
    extreme_constant: 1.5,
    step_after: 1,
    broadcasting_constant: 2,
    near_miss_attribute: 2,
    overridable_initializer: 2,
    constant_input: 2,
    hidden_dimension: 2,
    other_opset: 0.7,
    other_type: 0.7,
    into_if: 1.5,
    into_loop: 1,
    into_function: 1,
}


def disturb(rng, model, count):
    for edit in rng.choices(list(_WEIGHTS), list(_WEIGHTS.values()), k=count):
        if model.graph.node:
            try:
                with np.errstate(all="ignore"):
                    edit(rng, model)
            except IndexError:  # Choosing from nothing: the model has no place for this edit.
                continue
