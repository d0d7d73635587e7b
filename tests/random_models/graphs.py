"""Small walks over ONNX messages, for the code that disturbs and shrinks them."""

from onnx import AttributeProto


def bodies(node):
    return [attribute.g for attribute in node.attribute if attribute.type == AttributeProto.GRAPH]


def graphs(graph):
    """The graph and all that it holds, at any depth."""
    found = [graph]
    for holder in found:
        found += [body for node in holder.node for body in bodies(node)]
    return found


def reads(node):
    """Every name that the node or its bodies use."""
    names = [*node.input]
    for body in bodies(node):
        names += [name for inner in body.node for name in reads(inner)] + [output.name for output in body.output]
    return names


def constants(graph):
    """Each constant tensor at any depth, in place."""
    every = graphs(graph)
    nodes = [node for g in every for node in g.node if node.op_type == "Constant" and node.attribute[0].name == "value"]
    return [tensor for g in every for tensor in g.initializer] + [node.attribute[0].t for node in nodes]


def keep_only(items, wanted):
    for index in reversed(range(len(items))):
        if not wanted(items[index]):
            del items[index]


def remove_dead_code(graph):
    live = {output.name for output in graph.output}
    for index in reversed(range(len(graph.node))):
        if live.isdisjoint(graph.node[index].output):
            del graph.node[index]
            continue
        for body in bodies(graph.node[index]):
            remove_dead_code(body)
        live.update(reads(graph.node[index]))
    keep_only(graph.initializer, lambda tensor: tensor.name in live)
    keep_only(graph.value_info, lambda value: value.name in live)
    return live
