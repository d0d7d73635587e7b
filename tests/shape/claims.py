"""Holds the shapes that `infer` writes against those that ONNX Runtime computes."""

import re

import numpy as np
import onnx
import onnxruntime

import onnxc
from support.models import all_graphs, as_proto
from support.runtime import open_session

SIZES_DEPEND_ON_DATA = ("maskrcnn", "greedy_decoder")  # Of the corpus.
RUNTIME_ERRORS = tuple(
    getattr(onnxruntime.capi.onnxruntime_pybind11_state, name)
    for name in ("Fail", "InvalidArgument", "InvalidGraph", "NotImplemented", "RuntimeException")
)


def _broadcast(*sizes):
    return next((size for size in sizes if size != 1), 1)


_FUNCTIONS = {"min": min, "max": max, "broadcast": _broadcast}


def inferred(model, **options):
    """The result of `infer` on a model that declares nothing but its inputs, so that every name in it is a claim."""
    bare = onnx.ModelProto()
    bare.CopyFrom(as_proto(model))
    for graph in all_graphs(bare):
        del graph.value_info[:]
    for output in bare.graph.output:
        output.ClearField("type")
    return as_proto(onnxc.infer(bare, check=False, **options))


def evaluate(formula, sizes):
    """The value of a dimension's name, given the sizes of the inputs' dimensions by name."""
    if formula in sizes:
        return sizes[formula]
    for name in sorted(sizes, key=len, reverse=True):
        if not name.isidentifier():
            formula = formula.replace(f"({name})", str(sizes[name]))
    return eval(formula, {"__builtins__": {}}, _FUNCTIONS | sizes)


def input_sizes(model, feed):
    return {
        dim.dim_param: size
        for value in model.graph.input
        if value.name in feed and value.type.HasField("tensor_type")
        for dim, size in zip(value.type.tensor_type.shape.dim, feed[value.name].shape, strict=False)
        if dim.dim_param
    }


def objection(kind, value, sizes):
    """What is false in the TypeProto `kind` as a claim about `value`, or None."""
    if kind.HasField("optional_type"):
        return None if value is None else objection(kind.optional_type.elem_type, value, sizes)
    if kind.HasField("sequence_type"):
        if not isinstance(value, list):
            return "it is no sequence"
        return next(filter(None, (objection(kind.sequence_type.elem_type, item, sizes) for item in value)), None)
    if not kind.HasField("tensor_type"):
        return None
    tensor = kind.tensor_type
    if value.dtype.kind not in "OUS" and value.dtype != onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type):
        return f"its type is {value.dtype}"
    if not tensor.HasField("shape"):
        return None
    claimed = [
        dim.dim_value if dim.HasField("dim_value") else evaluate(dim.dim_param, sizes) if dim.dim_param else None
        for dim in tensor.shape.dim
    ]
    if len(claimed) != value.ndim or any(a not in (None, b) for a, b in zip(claimed, value.shape, strict=True)):
        return f"its shape is {list(value.shape)}, not {claimed}"
    return None


def exposing(model, names):
    exposed = onnx.ModelProto()
    exposed.CopyFrom(model)
    present = {output.name for output in model.graph.output}
    exposed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names if name not in present)
    return exposed


def is_undefined(node, values):
    """Whether the standard gives no shape to what ONNX Runtime makes of this node's empty operands."""
    settings = {attribute.name: attribute.i for attribute in node.attribute}
    if node.op_type == "Reshape" and settings.get("allowzero"):
        return {0, -1} <= set(values[node.input[1]].tolist())
    if node.op_type == "Concat":
        return len({tuple(np.delete(values[name].shape, settings["axis"])) for name in node.input}) > 1
    return node.op_type == "Loop" and any(getattr(values.get(name), "shape", ())[:1] == (0,) for name in node.output)


def check_claims(result, model, feeds, *, may_fail=False):
    """Asserts each claim of `result` about the main graph of `model`, and returns how many values were compared.

    With `may_fail`, a feed is passed over if the model does not accept it or the standard leaves a shape undefined.
    """
    claims = {value.name: value.type for value in [*result.graph.value_info, *result.graph.output]}
    session = open_session(exposing(model, claims))
    weights = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer if may_fail}
    compared = 0
    for feed in feeds:
        try:
            values = session.run(list(claims), feed)
        except RUNTIME_ERRORS:
            if may_fail:
                continue
            raise
        named = weights | feed | dict(zip(claims, values, strict=True))
        if may_fail and any(is_undefined(node, named) for node in model.graph.node):
            continue
        sizes = input_sizes(result, feed)
        for (name, kind), value in zip(claims.items(), values, strict=True):
            fault = objection(kind, value, sizes)
            assert not fault, f"{name} is declared {onnx.helper.printable_type(kind)} at {sizes}, but {fault}\n{kind}"
        compared += len(values)
    return compared


def unresolved_tensors(result):
    """Of the tensors that nodes compute: the names of those with a size that has no formula, and the number of all."""
    known = {dim.dim_param for value in result.graph.input for dim in value.type.tensor_type.shape.dim}
    words = {word for name in known for word in re.findall(r"\w+", name)} | {*_FUNCTIONS, "or"}

    def is_resolved(dim):
        named = dim.dim_param and set(re.findall(r"\b[^\W\d]\w*", dim.dim_param)) <= words
        return dim.HasField("dim_value") or named

    graphs = all_graphs(onnx.ModelProto(graph=result.graph))
    kinds = {value.name: value.type for graph in graphs for value in [*graph.value_info, *graph.output]}
    names = [name for graph in graphs for node in graph.node if node.op_type != "Constant" for name in node.output]
    tensors = {
        name: kind.tensor_type
        for name in filter(None, names)
        if (kind := kinds.get(name, onnx.TypeProto())).WhichOneof("value") in ("tensor_type", None)
    }
    open_ones = [
        name for name, kind in tensors.items() if not (kind.HasField("shape") and all(map(is_resolved, kind.shape.dim)))
    ]
    return open_ones, len(tensors)
