"""Writes a model that is large in one way: large_models.py KIND SIZE OUT.

deep N     about N nodes of transformer blocks, with the shape arithmetic that tracing leaves
wide N     N readers of one value, joined by one Concat
calls N    a chain of N calls, each three functions deep
nested N   If inside If, N deep, each level reading outer values
heavy GIB  64 MiB weights in OUT.data, one in four behind a Transpose
"""

import itertools
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

CHANNELS = 8
HEAVY_CHANNELS = 4096
IMPORTS = [helper.make_opsetid("", 18), helper.make_opsetid("bench", 1)]


class Body:
    """Appends to a graph or function. Weights go to `main`, and all bodies of a model draw on one series of names."""

    def __init__(self, target: Any, main: onnx.GraphProto, serial: Iterator[int]) -> None:
        self.target, self.main, self.serial = target, main, serial

    def beside(self, target: Any) -> "Body":
        return Body(target, self.main, self.serial)

    def __call__(self, op: str, *inputs: str, domain: str | None = None, **attributes: Any) -> str:
        name = f"/{op}_{next(self.serial)}"
        node = self.target.node.add(op_type=op, name=name, input=inputs, output=[f"{name}_out"], domain=domain)
        node.attribute.extend(itertools.starmap(helper.make_attribute, attributes.items()))
        return f"{name}_out"

    def ints(self, values: Any) -> str:
        return self("Constant", value=numpy_helper.from_array(np.array(values, np.int64)))

    def weight(self, *shape: int) -> str:
        number = next(self.serial)
        values = np.random.default_rng(number).random(shape, np.float32) - np.float32(0.5)
        self.main.initializer.append(numpy_helper.from_array(values, f"w{number}"))
        return f"w{number}"


def _reshape_tail(b: Body, x: str, tail: list[int]) -> str:
    leading = [b("Unsqueeze", b("Gather", b("Shape", x), b.ints(axis)), b.ints([0])) for axis in range(2)]
    return b("Reshape", x, b("Concat", *leading, b.ints(tail), axis=0))


def _dense(b: Body, x: str) -> str:
    product = b("MatMul", x, b("Transpose", b.weight(CHANNELS, CHANNELS), perm=[1, 0]))
    return b("Add", product, b("Identity", b.weight(CHANNELS)))


def _deep(b: Body, nodes: int) -> str:
    x, heads_first = "x", [0, 2, 1, 3]
    while len(b.main.node) < nodes:
        q, k, v = (b("Transpose", _reshape_tail(b, _dense(b, x), [2, CHANNELS // 2]), perm=heads_first) for _ in "qkv")
        shares = b("Softmax", b("MatMul", q, b("Transpose", k, perm=[0, 1, 3, 2])))
        context = b("Transpose", b("MatMul", b("Cast", shares, to=TensorProto.FLOAT), v), perm=heads_first)
        x = b("Add", x, _dense(b, _reshape_tail(b, context, [CHANNELS])))
        x = b("Add", x, _dense(b, b("Identity", b("Relu", _dense(b, x)))))
        x = b("LayerNormalization", x, b.weight(CHANNELS), b.weight(CHANNELS))
    return x


def _wide(b: Body, readers: int) -> str:
    shared = b("Identity", b("Unsqueeze", "x", b.ints([0])))
    products = [b("Mul", shared, b.weight(CHANNELS)) for _ in range(readers)]
    return b("ReduceSum", b("Concat", *products, axis=0), b.ints([0]), keepdims=0)


def _calls(b: Body, calls: int, model: onnx.ModelProto) -> str:
    inner, middle, outer = (
        b.beside(model.functions.add(domain="bench", name=name, input=["x", "w"], opset_import=IMPORTS))
        for name in ("Inner", "Middle", "Outer")
    )
    inner.target.output.append(inner("Identity", inner("Mul", "x", "w")))
    middle.target.output.append(middle("Tanh", middle("Inner", "x", "w", domain="bench")))
    outer.target.output.append(outer("Add", "x", outer("Middle", "x", "w", domain="bench")))
    x = "x"
    for _ in range(calls):
        x = b("Outer", x, b.weight(CHANNELS), domain="bench")
    return x


def _nested(b: Body, levels: int, above: str = "x", level: int = 0) -> str:
    here = b("Identity", b("Add", b("Mul", above, b.weight(CHANNELS)), "x"))
    if level == levels:
        return b("Tanh", here)
    go_on, stop = (b.beside(onnx.GraphProto(name=f"{name}_{level}")) for name in ("go_on", "stop"))
    for branch, result in ((go_on, _nested(go_on, levels, here, level + 1)), (stop, stop("Neg", here))):
        branch.target.output.append(helper.make_tensor_value_info(result, TensorProto.FLOAT, None))
    return b("If", b("Less", b.ints(level), "depth"), then_branch=go_on.target, else_branch=stop.target)


def _heavy(b: Body, gibibytes: int, data: Path) -> str:
    x = "x"
    values = (np.random.default_rng(0).random((HEAVY_CHANNELS, HEAVY_CHANNELS), np.float32) - np.float32(0.5)) / 16
    with data.open("wb") as file:
        for layer in range(gibibytes * 2**30 // values.nbytes):
            weight = b.main.initializer.add(name=f"heavy{layer}", data_type=TensorProto.FLOAT, dims=values.shape)
            weight.data_location = TensorProto.EXTERNAL
            for key, value in (("location", data.name), ("offset", file.tell()), ("length", values.nbytes)):
                weight.external_data.add(key=key, value=str(value))
            # Drawing each weight anew would take longer than the benchmark. A rotation makes them differ.
            values.ravel()[layer:].tofile(file)
            values.ravel()[:layer].tofile(file)
            x = b("Tanh", b("MatMul", x, weight.name if layer % 4 else b("Transpose", weight.name, perm=[1, 0])))
    return x


def write_model(kind: str, size: int, path: Path) -> None:
    model = onnx.ModelProto(ir_version=9, opset_import=IMPORTS if kind == "calls" else IMPORTS[:1])
    graph = model.graph
    graph.name = kind
    shape: list[str | int] = ["batch", "seq", HEAVY_CHANNELS if kind == "heavy" else CHANNELS]
    graph.input.append(helper.make_tensor_value_info("x", TensorProto.FLOAT, shape))
    graph.output.append(helper.make_tensor_value_info("y", TensorProto.FLOAT, shape))
    b = Body(graph, graph, itertools.count())
    if kind == "calls":
        result = _calls(b, size, model)
    elif kind == "heavy":
        result = _heavy(b, size, path.with_name(f"{path.name}.data"))
    else:
        result = {"deep": _deep, "wide": _wide, "nested": _nested}[kind](b, size)
    if kind == "nested":
        graph.input.append(helper.make_tensor_value_info("depth", TensorProto.INT64, []))
    graph.node.add(op_type="Identity", input=[result], output=["y"])
    path.write_bytes(model.SerializeToString())


if __name__ == "__main__":
    if (
        len(sys.argv) != 4
        or sys.argv[1] not in ("deep", "wide", "calls", "nested", "heavy")
        or not sys.argv[2].isdigit()
    ):
        sys.exit(__doc__)
    write_model(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))
