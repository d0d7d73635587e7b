"""A stand-in for `onnx.compose`, on onnx's messages and with its strict conditions.

`onnxc.merge` does more: it takes files, leaves their weights on disk, and reconciles opsets and names.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from ._errors import UsageError
from .checker import check_model

if TYPE_CHECKING:
    from onnx import GraphProto, ModelProto

__all__ = [
    "add_prefix",
    "add_prefix_graph",
    "check_overlapping_names",
    "expand_out_dim",
    "expand_out_dim_graph",
    "merge_graphs",
    "merge_models",
]

Links: TypeAlias = Sequence[tuple[str, str]]


def _bodies(node: Any) -> Iterator[GraphProto]:
    for attribute in node.attribute:
        yield from [attribute.g] if attribute.HasField("g") else attribute.graphs


def _nodes(graph: Any) -> Iterator[Any]:
    """Of a graph or function, at every depth."""
    for node in graph.node:
        yield node
        for body in _bodies(node):
            yield from _nodes(body)


def _graphs(graph: GraphProto) -> list[GraphProto]:
    return [graph, *(body for node in _nodes(graph) for body in _bodies(node))]


def _names(items: Any) -> list[str]:
    return [item.name for item in items]


def _weight_names(graph: GraphProto) -> list[str]:
    return _names(graph.initializer) + _names(sparse.values for sparse in graph.sparse_initializer)


def _sparse_parts(graph: GraphProto) -> list[Any]:
    return [part for sparse in graph.sparse_initializer for part in (sparse.values, sparse.indices)]


def _keep(items: Any, is_kept: Callable[[Any], bool]) -> None:
    for index in reversed(range(len(items))):
        if not is_kept(items[index]):
            del items[index]


def _rename(graph: GraphProto, names: dict[str, str]) -> None:
    for inner in _graphs(graph):
        for node in inner.node:
            node.input[:] = [names.get(name, name) for name in node.input]
            node.output[:] = [names.get(name, name) for name in node.output]
        for item in (*inner.input, *inner.output, *inner.value_info, *inner.initializer, *_sparse_parts(inner)):
            if item.name in names:
                item.name = names[item.name]


def _redirect_reads(graph: GraphProto, sources: dict[str, str]) -> None:
    for node in graph.node:
        node.input[:] = [sources.get(name, name) for name in node.input]
        for body in _bodies(node):
            shadowed = {*_names(body.input), *_weight_names(body)}
            _redirect_reads(body, {name: source for name, source in sources.items() if name not in shadowed})
    for output in graph.output:
        output.name = sources.get(output.name, output.name)


def add_prefix_graph(
    graph: GraphProto,
    prefix: str,
    rename_nodes: bool = True,
    rename_edges: bool = True,
    rename_inputs: bool = True,
    rename_outputs: bool = True,
    rename_initializers: bool = True,
    rename_value_infos: bool = True,
    inplace: bool = False,
    name_map: dict[str, str] | None = None,
) -> GraphProto:
    """Put `prefix` before the chosen kinds of names, in subgraphs too. Edges are the values between nodes."""
    graph = graph if inplace else copy.deepcopy(graph)
    chosen: set[str] = set()
    for inner in _graphs(graph):
        if rename_edges:
            chosen |= {name for node in inner.node for name in node.output} | set(_names(inner.input))
        if rename_initializers:
            chosen |= {*_names(inner.initializer), *_names(_sparse_parts(inner))}
        if rename_value_infos:
            chosen |= set(_names(inner.value_info))
        for node in inner.node:
            if rename_nodes and node.name:
                node.name = prefix + node.name
    ends = ((graph.input, rename_inputs), (graph.output, rename_outputs))
    chosen -= {name for values, is_renamed in ends if not is_renamed for name in _names(values)}
    chosen |= {name for values, is_renamed in ends if is_renamed for name in _names(values)}
    names = {} if name_map is None else name_map
    names.update({name: prefix + name for name in chosen if name})
    _rename(graph, names)
    return graph


def add_prefix(
    model: ModelProto,
    prefix: str,
    rename_nodes: bool = True,
    rename_edges: bool = True,
    rename_inputs: bool = True,
    rename_outputs: bool = True,
    rename_initializers: bool = True,
    rename_value_infos: bool = True,
    rename_functions: bool = True,
    inplace: bool = False,
) -> ModelProto:
    """Like `add_prefix_graph`, and also for the model's functions and their calls."""
    model = model if inplace else copy.deepcopy(model)
    kinds = (rename_nodes, rename_edges, rename_inputs, rename_outputs, rename_initializers, rename_value_infos)
    add_prefix_graph(model.graph, prefix, *kinds, inplace=True)
    if rename_functions:
        local = {(function.domain, function.name) for function in model.functions}
        for node in [node for holder in (model.graph, *model.functions) for node in _nodes(holder)]:
            if (node.domain, node.op_type) in local:
                node.op_type = prefix + node.op_type
        for function in model.functions:
            function.name = prefix + function.name
    return model


def _edges(graph: GraphProto) -> list[str]:
    return [name for node in graph.node for name in (*node.input, *node.output) if name]


def check_overlapping_names(g1: GraphProto, g2: GraphProto, io_map: Links | None = None) -> list[tuple[str, list[str]]]:
    """The names that both graphs use, by kind. The inputs of `g2` that `io_map` connects do not count."""
    connected = {name for _, name in io_map or ()}
    kinds: dict[str, Callable[[GraphProto], list[str]]] = {
        "edge": _edges,
        "value_info": lambda graph: _names(graph.value_info),
        "initializer": lambda graph: _names(graph.initializer),
        "sparse_initializer": lambda graph: _names(_sparse_parts(graph)),
    }
    found = []
    for kind, names_in in kinds.items():
        second = set(names_in(g2)) - connected
        if shared := [name for name in dict.fromkeys(names_in(g1)) if name in second]:
            found.append((kind, shared))
    return found


def _require_among(names: Collection[str], known: Collection[str], role: str) -> None:
    if unknown := [name for name in names if name not in known]:
        raise UsageError(f"{unknown[0]!r} is not {role}")


def _drop_what_outputs_do_not_need(graph: GraphProto) -> None:
    needed = set(_names(graph.output))
    for index in reversed(range(len(graph.node))):
        node = graph.node[index]
        if needed.isdisjoint(node.output):
            del graph.node[index]
            continue
        needed.update(filter(None, [*node.input, *node.output]))
        for inner in [inner for body in _bodies(node) for inner in _graphs(body)]:
            needed.update(_edges(inner), _names(inner.output))
    for items in (graph.input, graph.initializer, graph.value_info):
        _keep(items, lambda item: item.name in needed)
    _keep(graph.sparse_initializer, lambda sparse: sparse.values.name in needed)


def _choose_ends(graph: GraphProto, links: Links, inputs: Sequence[str] | None, outputs: Sequence[str] | None) -> None:
    joined = {name for name, _ in links} - set(outputs or ())
    declared = set(_names(graph.value_info))
    graph.value_info.extend(value for value in graph.output if value.name in joined - declared)
    _keep(graph.output, lambda value: value.name not in joined)
    given = {value.name: copy.deepcopy(value) for value in graph.input}
    if outputs is not None:
        _require_among(outputs, _names(graph.output), "an output of either graph")
        _keep(graph.output, lambda value: value.name in outputs)
    if inputs is not None or outputs is not None:
        _drop_what_outputs_do_not_need(graph)
    if inputs is not None:
        _require_among(inputs, given, "an unconnected input of either graph")
        _require_among(_names(graph.input), {*inputs, *_weight_names(graph)}, "among `inputs`, yet the outputs need it")
    if inputs is not None or outputs is not None:
        del graph.input[:]
        graph.input.extend(value for name, value in given.items() if inputs is None or name in inputs)


def merge_graphs(
    g1: GraphProto,
    g2: GraphProto,
    io_map: Links,
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
    prefix1: str | None = None,
    prefix2: str | None = None,
    name: str | None = None,
    doc_string: str | None = None,
) -> GraphProto:
    """Join two graphs. `io_map` pairs outputs of `g1` with the inputs of `g2` that they feed, without prefixes.

    `inputs` and `outputs` choose among those of the result, by their names with prefixes.
    """
    _require_among([source for source, _ in io_map], _names(g1.output), "an output of the first graph")
    _require_among([target for _, target in io_map], _names(g2.input), "an input of the second graph")
    merged, second = add_prefix_graph(g1, prefix1 or ""), add_prefix_graph(g2, prefix2 or "")
    links = [((prefix1 or "") + source, (prefix2 or "") + target) for source, target in io_map]
    if overlap := check_overlapping_names(merged, second, links):
        kind, names = overlap[0]
        raise UsageError(f"both graphs have the {kind} names {', '.join(names)}; give one of them a prefix")

    sources = {target: source for source, target in links}
    _redirect_reads(second, sources)
    for items in (second.input, second.initializer, second.value_info):
        _keep(items, lambda item: item.name not in sources)
    _keep(second.sparse_initializer, lambda sparse: sparse.values.name not in sources)
    results = list(second.output)
    passed_through = {value.name for value in results} & set(sources.values())
    _keep(merged.output, lambda value: value.name not in passed_through)
    merged.MergeFrom(second)
    _choose_ends(merged, [link for link in links if link[0] not in passed_through], inputs, outputs)
    merged.name = f"{g1.name}_{g2.name}" if name is None else name
    merged.doc_string = "\n\n".join(filter(None, [g1.doc_string, g2.doc_string])) if doc_string is None else doc_string
    return merged


def _united(first: dict[Any, Any], second: dict[Any, Any], what: str) -> dict[Any, Any]:
    for key in first.keys() & second.keys():
        if first[key] != second[key]:
            raise UsageError(f"the models differ in {what} {key!r}; onnxc.merge() can reconcile them")
    return first | second


def merge_models(
    m1: ModelProto,
    m2: ModelProto,
    io_map: Links,
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
    prefix1: str | None = None,
    prefix2: str | None = None,
    name: str | None = None,
    doc_string: str | None = None,
    producer_name: str | None = "onnx.compose.merge_models",
    producer_version: str | None = "1.0",
    domain: str | None = "",
    model_version: int | None = 1,
) -> ModelProto:
    """Like `merge_graphs`. The models must agree in IR version, and in the opsets and metadata that both have."""
    if m1.ir_version != m2.ir_version:
        raise UsageError(
            f"the models have the IR versions {m1.ir_version} and {m2.ir_version}; onnxc.merge() takes both"
        )
    pair = (add_prefix(m1, prefix1) if prefix1 else m1, add_prefix(m2, prefix2) if prefix2 else m2)
    links = [((prefix1 or "") + source, (prefix2 or "") + target) for source, target in io_map]
    merged = type(m1)(
        ir_version=m1.ir_version,
        producer_name=producer_name,
        producer_version=producer_version,
        domain=domain,
        model_version=model_version,
        graph=merge_graphs(pair[0].graph, pair[1].graph, links, inputs, outputs, name=name, doc_string=doc_string),
    )
    first, second = ({entry.domain: entry.version for entry in model.opset_import} for model in pair)
    for key, version in _united(first, second, "the version of the domain").items():
        merged.opset_import.add(domain=key, version=version)
    props = [{entry.key: entry.value for entry in model.metadata_props} for model in pair]
    for key, text in _united(props[0], props[1], "the metadata").items():
        merged.metadata_props.add(key=key, value=text)
    functions = [{(each.domain, each.name, each.overload): each for each in model.functions} for model in pair]
    merged.functions.extend(_united(functions[0], functions[1], "the function").values())
    check_model(merged)
    return merged


def _expand_outputs(graph: GraphProto, axis: int, axes_are_input: bool) -> None:
    from onnx import TensorProto, helper

    taken = {name for inner in _graphs(graph) for name in (*_edges(inner), *_names(inner.input), *_weight_names(inner))}

    def fresh(name: str) -> str:
        while name in taken:
            name += "_"
        taken.add(name)
        return name

    results = copy.deepcopy(list(graph.output))
    if passed := set(_names(results)) & set(_names(graph.input)):
        raise UsageError(f"the output {min(passed)!r} is also an input, so it cannot have another shape")
    inner_names = {name: fresh(f"{name}_collapsed") for name in dict.fromkeys(_names(results))}
    _rename(graph, inner_names)
    for output, result in zip(graph.output, results, strict=True):
        output.name, at = result.name, axis
        if output.type.tensor_type.HasField("shape"):
            shape = output.type.tensor_type.shape
            at = len(shape.dim[:axis])
            shape.dim.insert(at, shape.Dimension(dim_value=1))
        elif axis < 0:
            at = axis - 1
        if (inner := inner_names.pop(result.name, None)) is None:
            continue
        if axes_are_input:
            axes = helper.make_tensor(fresh(f"{result.name}_axes"), TensorProto.INT64, [1], [at])
            graph.node.append(helper.make_node("Constant", [], [axes.name], value=axes))
            graph.node.append(helper.make_node("Unsqueeze", [inner, axes.name], [result.name]))
        else:
            graph.node.append(helper.make_node("Unsqueeze", [inner], [result.name], axes=[at]))


def expand_out_dim_graph(graph: GraphProto, dim_idx: int, inplace: bool = False) -> GraphProto:
    """Give each output an axis of size 1, for opset 13 or later. A negative `dim_idx` counts as in `list.insert`."""
    graph = graph if inplace else copy.deepcopy(graph)
    _expand_outputs(graph, dim_idx, axes_are_input=True)
    return graph


def expand_out_dim(model: ModelProto, dim_idx: int, inplace: bool = False) -> ModelProto:
    """Like `expand_out_dim_graph`, in the model's opset."""
    model = model if inplace else copy.deepcopy(model)
    opset = max((entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")), default=13)
    _expand_outputs(model.graph, dim_idx, axes_are_input=opset >= 13)
    return model
