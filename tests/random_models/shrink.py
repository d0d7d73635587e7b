"""Makes a failing case small, by trying simpler ones for as long as one still fails in the same way."""

import itertools

import numpy as np
import onnx
from onnx import helper

from . import oracle
from .builder import code
from .graphs import bodies, graphs, keep_only, remove_dead_code


def _copy(model):
    return onnx.ModelProto.FromString(model.SerializeToString())


def _tidied(case, model, feeds=None):
    live = remove_dead_code(model.graph)
    keep_only(model.graph.input, lambda value: value.name in live)
    called = {node.op_type for root in (model.graph, *model.functions) for graph in graphs(root) for node in graph.node}
    keep_only(model.functions, lambda function: function.name in called)
    feeds = [{name: array for name, array in feed.items() if name in live} for feed in feeds or case.feeds]
    return case._replace(model=model, feeds=feeds)


def _untyped(model):
    for output in model.graph.output:
        output.ClearField("type")
    del model.graph.value_info[:]
    return model


def _with_outputs(case, names):
    model = _untyped(_copy(case.model))
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    return _tidied(case, model)


def _fewer_outputs(case):
    outputs = [output.name for output in case.model.graph.output]
    inner = [name for node in case.model.graph.node for name in node.output if name]
    yield from (_with_outputs(case, [name]) for name in inner if [name] != outputs)
    if len(outputs) > 2:
        yield from (_with_outputs(case, [name for name in outputs if name != gone]) for gone in outputs)


def _values_as_inputs(case, run):
    """Feed what a node computed, and drop the node."""
    for place, node in reversed(list(enumerate(case.model.graph.node))):
        if node.op_type == "Constant" or any(output.name in node.output for output in case.model.graph.output):
            continue
        names = [name for name in node.output if name]
        probe = _with_outputs(case, names)
        results = run(probe.model.SerializeToString(), probe.feeds)
        if all(isinstance(outputs, list) and all(isinstance(o, np.ndarray) for o in outputs) for outputs in results):
            model = _copy(case.model)
            del model.graph.node[place]
            for name, array in zip(names, results[0], strict=True):
                model.graph.input.append(helper.make_tensor_value_info(name, code(array.dtype), array.shape))
            feeds = [
                feed | dict(zip(names, outputs, strict=True)) for feed, outputs in zip(case.feeds, results, strict=True)
            ]
            yield _tidied(case, model, feeds)


def _bypassed_nodes(case):
    """Let a node's readers read one of its inputs instead, at any depth."""
    for which, graph in enumerate(graphs(case.model.graph)):
        for place, node in enumerate(graph.node):
            for source in filter(None, node.input[:3]):
                model = _untyped(_copy(case.model))
                holder = graphs(model.graph)[which]
                if any(output.name == node.output[0] for output in holder.output):
                    if node.op_type == "Identity":
                        continue
                    holder.node[place].CopyFrom(helper.make_node("Identity", [source], node.output[:1]))
                else:
                    for reader in (reader for inner in graphs(holder) for reader in inner.node):
                        reader.input[:] = [source if name == node.output[0] else name for name in reader.input]
                yield _tidied(case, model)


def _inlined_branches(case):
    for place, node in enumerate(case.model.graph.node):
        for branch in bodies(node) if node.op_type == "If" else []:
            model = _untyped(_copy(case.model))
            copies = [
                helper.make_node("Identity", [a.name], [b]) for a, b in zip(branch.output, node.output, strict=True)
            ]
            del model.graph.node[place]
            for inner in reversed([*branch.node, *copies]):
                model.graph.node.insert(place, inner)
            model.graph.initializer.extend(branch.initializer)
            yield _tidied(case, model)


def _fewer_options(case):
    return (case._replace(options={k: v for k, v in case.options.items() if k != gone}) for gone in case.options)


def _size(case):
    nodes = [
        node for root in (case.model.graph, *case.model.functions) for graph in graphs(root) for node in graph.node
    ]
    return (
        len(nodes),
        sum(node.op_type != "Identity" for node in nodes),
        len(case.model.graph.output),
        len(case.options),
    )


def shrink(case, still_fails, run=oracle.run, attempts=400):
    """`still_fails(case)` judges a candidate, and `run` stands in for ONNX Runtime where that may crash."""
    singles = (case._replace(feeds=[feed]) for feed in case.feeds)
    case = next(filter(still_fails, singles), case)
    budget = iter(range(attempts))
    while True:
        candidates = itertools.chain(
            [_tidied(case, _copy(case.model))],
            _fewer_options(case),
            _fewer_outputs(case),
            _inlined_branches(case),
            _bypassed_nodes(case),
            _values_as_inputs(case, run),
        )
        size = _size(case)
        smaller = (candidate for candidate in candidates if _size(candidate) < size)
        found = next(
            (candidate for candidate, _ in zip(smaller, budget, strict=False) if still_fails(candidate)),
            None,
        )
        if found is None:
            return _tidied(case, _copy(case.model)) if still_fails(_tidied(case, _copy(case.model))) else case
        case = found
