"""Looks at models with the official onnx package, so that no test takes onnxc's word for anything."""

from collections import Counter
from pathlib import Path

import onnx


def as_proto(model):
    """From a ModelProto, an onnxc.Model, bytes, the Path of either form of file, or a str of text syntax."""
    if isinstance(model, onnx.ModelProto):
        return model
    if isinstance(model, str):
        return onnx.parser.parse_model(model)
    if isinstance(model, Path):
        return as_proto(model.read_text(encoding="utf-8")) if model.suffix == ".onnxtxt" else onnx.load(model)
    return onnx.ModelProto.FromString(model if isinstance(model, bytes) else model.to_bytes())


def all_graphs(model):
    """The main graph, the functions, and every subgraph of either."""
    found = [model.graph, *model.functions]
    for graph in found:
        for attribute in (attribute for node in graph.node for attribute in node.attribute):
            found += [attribute.g] if attribute.HasField("g") else attribute.graphs
    return found


def census(model):
    """Counts by operator, and also "functions", and "nodes", which leaves out Constant nodes."""
    model = as_proto(model)
    counts = Counter(node.op_type for graph in all_graphs(model) for node in graph.node)
    counts.update(nodes=counts.total() - counts["Constant"], functions=len(model.functions))
    return counts


def official_objection(model):
    """What the official checker holds against the model, or None."""
    try:
        onnx.checker.check_model(as_proto(model), full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as objection:
        return str(objection)
    return None


def signature(model):
    """The names and element types of the inputs, and of the outputs."""
    graph = model.graph
    hidden = {weight.name for weight in graph.initializer if model.ir_version < 4}
    inputs = [(value.name, value.type.tensor_type.elem_type) for value in graph.input if value.name not in hidden]
    return inputs, [(value.name, value.type.tensor_type.elem_type) for value in graph.output]


def recorded_shape(model, name):
    """The shape written for a value in any graph: numbers, names, and None for unknown. None if there is none."""
    for graph in all_graphs(as_proto(model)):
        for value in [*graph.input, *graph.output, *graph.value_info]:
            if not isinstance(value, str) and value.name == name and value.type.tensor_type.HasField("shape"):
                dims = value.type.tensor_type.shape.dim
                return [dim.dim_value if dim.HasField("dim_value") else dim.dim_param or None for dim in dims]
    return None
