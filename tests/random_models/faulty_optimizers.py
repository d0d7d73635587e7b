"""Optimizers with one known fault each, to show that the tester can find it."""

import os
import time

import onnx

from .graphs import graphs


def _edited(encoded, op_type, edit):
    model = onnx.ModelProto.FromString(encoded)
    nodes = [node for graph in graphs(model.graph) for node in graph.node if node.op_type == op_type]
    for node in nodes:
        edit(node)
    return model.SerializeToString(), ("faulty",) * bool(nodes)


def changes_nothing(encoded, _options):
    return encoded, ()


def drops_relu(encoded, _options):
    return _edited(encoded, "Relu", lambda node: setattr(node, "op_type", "Identity"))


def misspells_relu(encoded, _options):
    return _edited(encoded, "Relu", lambda node: setattr(node, "op_type", "Rely"))


def never_settles(encoded, _options):
    return _edited(encoded, "Relu", lambda node: setattr(node, "doc_string", node.doc_string + "!"))


def is_not_repeatable(encoded, _options):
    return _edited(
        encoded,
        "Relu",
        lambda node: setattr(node, "doc_string", str(time.perf_counter_ns())),
    )


def crashes_on_relu(encoded, _options):
    return _edited(encoded, "Relu", lambda _: os._exit(70))


def refuses_relu(encoded, _options):
    return _edited(encoded, "Relu", lambda _: int("Relu"))


def hangs():
    time.sleep(600)
