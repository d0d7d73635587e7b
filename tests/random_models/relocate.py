"""Disturbances that move a run of nodes into a branch, a loop body or a function, often cutting a pattern in two."""

import numpy as np
import onnx
from onnx import TensorProto, helper

from .builder import tensor
from .graphs import bodies, graphs, reads


def unused_name(rng, stem):
    return f"{stem}_{rng.getrandbits(28):x}"


def add_flag(rng, model):
    name = unused_name(rng, "flag")
    model.graph.input.append(helper.make_tensor_value_info(name, TensorProto.BOOL, []))
    return name


def _choose_run(rng, model):
    """The bounds of some consecutive nodes, and those of their results that are read after them."""
    nodes = model.graph.node
    start = rng.choice((0, rng.randrange(len(nodes))))
    end = rng.choice((len(nodes), rng.randint(start + 1, len(nodes))))
    later = {name for node in nodes[end:] for name in reads(node)} | {output.name for output in model.graph.output}
    results = [name for node in nodes[start:end] for name in node.output if name and name in later]
    if not results:
        raise IndexError
    return start, end, results


def _as_body(rng, nodes, results):
    """A graph of copies of the nodes, whose own values have new names."""
    body = helper.make_graph(
        nodes,
        unused_name(rng, "moved"),
        [],
        [onnx.ValueInfoProto(name=name) for name in results],
    )
    names = {name: f"{name}_{body.name[-4:]}" for node in nodes for name in node.output if name}
    for graph in graphs(body):
        for node in graph.node:
            node.input[:] = [names.get(name, name) for name in node.input]
            node.output[:] = [names.get(name, name) for name in node.output]
        for value in graph.output:
            value.name = names.get(value.name, value.name)
    return body


def _substitute(model, start, end, nodes):
    del model.graph.node[start:end]
    for node in reversed(nodes):
        model.graph.node.insert(start, node)


def _add_constant(rng, model, value):
    name = unused_name(rng, "c")
    model.graph.initializer.append(tensor(np.array(value), name))
    return name


def into_if(rng, model):
    start, end, results = _choose_run(rng, model)
    yes, no = (_as_body(rng, model.graph.node[start:end], results) for _ in range(2))
    if rng.random() < 0.7:
        last = no.output[-1]
        no.node.add(op_type="Abs", input=[last.name], output=[f"{last.name}_abs"])
        last.name += "_abs"
    condition = add_flag(rng, model) if rng.random() < 0.7 else _add_constant(rng, model, rng.random() < 0.5)
    _substitute(
        model,
        start,
        end,
        [helper.make_node("If", [condition], results, then_branch=yes, else_branch=no)],
    )


def into_loop(rng, model):
    start, end, results = _choose_run(rng, model)
    body = _as_body(rng, model.graph.node[start:end], results)
    index, going, again = (unused_name(rng, stem) for stem in ("i", "going", "again"))
    body.input.append(helper.make_tensor_value_info(index, TensorProto.INT64, []))
    body.input.append(helper.make_tensor_value_info(going, TensorProto.BOOL, []))
    body.node.add(op_type="Identity", input=[going], output=[again])
    body.output.insert(0, helper.make_tensor_value_info(again, TensorProto.BOOL, []))
    stacks, first = (
        [unused_name(rng, "stack") for _ in results],
        _add_constant(rng, model, 0),
    )
    loop = helper.make_node("Loop", [_add_constant(rng, model, rng.choice((1, 2))), ""], stacks, body=body)
    picks = [helper.make_node("Gather", [stack, first], [name]) for stack, name in zip(stacks, results, strict=True)]
    _substitute(model, start, end, [loop, *picks])


def into_function(rng, model):
    start, end, results = _choose_run(rng, model)
    nodes = model.graph.node[start:end]
    outer = {value.name for value in (*model.graph.input, *model.graph.initializer)}
    outer |= {name for node in model.graph.node[:start] for name in node.output if name}
    inputs = list(dict.fromkeys(name for node in nodes for name in reads(node) if name in outer))
    if any(body.initializer for node in nodes for body in bodies(node)):
        raise IndexError
    if not model.functions:
        model.opset_import.add(domain="local", version=1)
    name, model.ir_version = unused_name(rng, "f"), max(model.ir_version, 8)
    model.functions.append(helper.make_function("local", name, inputs, results, nodes, model.opset_import))
    _substitute(model, start, end, [helper.make_node(name, inputs, results, domain="local")])
