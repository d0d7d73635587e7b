"""On small regions with one permutation, no choice of layouts is cheaper than the solver's."""

import itertools
import random

import numpy as np
import onnx
from onnx import TensorProto, helper

import onnxc
from support.models import as_proto
from support.runtime import assert_same_results

TO_REGION, FROM_REGION = [2, 0, 1], [1, 2, 0]
NODE_BYTES = 4096  # As in docs/contributing/layout-solver.md.
SHAPE = (2, 3, 4)
WIDTHS = {TensorProto.FLOAT: 4, TensorProto.DOUBLE: 8, TensorProto.INT16: 2}


def random_region(rng):
    """A model, the element type of each tensor, each node's tensors, and the layouts that the border wants for each."""
    types, wanted, members = {}, {}, []
    nodes, inputs, outputs = [], [], []

    def declared(name, tensor, turned):
        wanted[tensor].add(turned)
        return helper.make_tensor_value_info(
            name, types[tensor], np.take(SHAPE, FROM_REGION).tolist() if turned else SHAPE
        )

    for number in range(rng.randint(1, 3)):
        name, turned = f"x{number}", rng.random() < 0.7
        types[name], wanted[name] = TensorProto.FLOAT, set()
        inputs.append(declared(f"{name}_turned" if turned else name, name, turned))
        if turned:
            nodes.append(helper.make_node("Transpose", [f"{name}_turned"], [name], perm=TO_REGION))
    for number in range(rng.randint(2, 8)):
        name, first = f"v{number}", rng.choice(list(types))
        if types[first] == TensorProto.INT16 or rng.random() < 0.4:
            operands, kind = [first], rng.choice(list(WIDTHS))
            nodes.append(helper.make_node("Cast", operands, [name], to=kind))
        else:
            operands, kind = (
                [first, rng.choice([other for other in types if types[other] == types[first]])],
                types[first],
            )
            nodes.append(helper.make_node(rng.choice(["Add", "Sub"]), operands, [name]))
        types[name], wanted[name] = kind, set()
        members.append({name, *operands})
    for name in types:
        is_read = sum(name in tensors for tensors in members) > name.startswith("v")
        layouts = [turned for turned in (False, True) if name.startswith("v") and rng.random() < 0.1 + 0.1 * turned]
        for turned in layouts or ([] if is_read else [name.startswith("v") and rng.random() < 0.7]):
            outputs.append(declared(f"{name}_back" if turned else name, name, turned))
            if turned:
                nodes.append(helper.make_node("Transpose", [name], [f"{name}_back"], perm=FROM_REGION))
    graph = helper.make_graph(nodes, "region", inputs, outputs)
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), types, members, wanted


def price(kind):
    return NODE_BYTES + WIDTHS[kind] * int(np.prod(SHAPE))


def least_cost(types, members, wanted):
    def cost(choice):
        layouts = {name: set(border) for name, border in wanted.items()}
        for turned, tensors in zip(choice, members, strict=True):
            for name in tensors:
                layouts[name].add(turned)
        return sum(price(types[name]) * (len(used) - 1) for name, used in layouts.items())

    return min(map(cost, itertools.product((False, True), repeat=len(members))))


def cost_of(model):
    graph = onnx.shape_inference.infer_shapes(model).graph
    types = {value.name: value.type.tensor_type.elem_type for value in (*graph.input, *graph.value_info, *graph.output)}
    return sum(price(types[node.input[0]]) for node in graph.node if node.op_type == "Transpose")


def test_cost_equals_that_of_brute_force(long_run):
    count, improved = 5000 if long_run else 300, 0
    for seed in range(count):
        model, *problem = random_region(random.Random(seed))
        result = as_proto(onnxc.optimize(model, only=["choose-layouts"]))
        assert cost_of(result) == least_cost(*problem), onnx.printer.to_text(model)
        if cost_of(result) < cost_of(model):
            improved += 1
            assert_same_results(model, result, mode="exact")
        else:
            assert result.graph.node == model.graph.node
    assert improved > count / 3
