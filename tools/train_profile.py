#!/usr/bin/env python3
"""Runs an instrumented onnxc on typical work, for profile-guided optimization: train_profile.py ONNXC.

The models are written as exporters write them. They are made here, so that the build needs no package and no download.
"""

import itertools
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WIDTH, HEADS, CHANNELS = 12, 3, 4
FUNCTIONS = """
<domain: "local", opset_import: ["" : 17]>
gate (x, scale) => (y) { s = Mul (x, scale)  g = Sigmoid (s)  y = Mul (x, g) }
<domain: "local", opset_import: ["" : 17, "local" : 1]>
adapter (x, scale) => (y) { g = local.gate (x, scale)  c = Identity (g)  y = Sub (x, c) }
"""


class Model:
    def __init__(self) -> None:
        self.nodes: list[str] = []
        self.weights: list[str] = []
        self._numbers, self._random = itertools.count(), random.Random(0)

    def op(self, operator: str, *inputs: str) -> str:
        name = f"/model/layers.{next(self._numbers)}/{operator.split()[0]}"
        self.nodes.append(f'["{name}"] "{name}_output_0" = {operator} ({", ".join(inputs)})')
        return f'"{name}_output_0"'

    def constant(self, kind: str, *numbers: float) -> str:
        return self.op(f"Constant <value = {kind} {{{', '.join(map(str, numbers))}}}>")

    def weight(self, *dims: int) -> str:
        name = f'"model.layers.{next(self._numbers)}.weight"'
        numbers = (f"{self._random.uniform(0.1, 1):.3f}" for _ in itertools.product(*map(range, dims)))
        self.weights.append(f"float[{','.join(map(str, dims))}] {name} = {{{','.join(numbers)}}}")
        return name

    def linear(self, x: str) -> str:
        weight = self.weight(WIDTH, WIDTH)
        weight = self.op("Transpose <perm = [1, 0]>", weight) if self._random.random() < 0.5 else weight
        return self.op("Add", self.op("MatMul", x, weight), self.weight(WIDTH))

    def view(self, x: str, *tail: int) -> str:
        sizes = [self.op("Gather <axis = 0>", self.op("Shape", x), self.constant("int64", axis)) for axis in (0, 1)]
        parts = [self.op("Unsqueeze", size, self.constant("int64[1]", 0)) for size in sizes]
        parts += [self.constant("int64[1]", size) for size in tail]
        return self.op("Reshape", x, self.op("Concat <axis = 0>", *parts))

    def text(self, shape: str, result: str) -> str:
        nodes = "\n".join(self.nodes)
        return f"""<ir_version: 8, opset_import: ["" : 17, "local" : 1]>
g (float[{shape}] x) => (float[{shape}] y) <{", ".join(self.weights)}> {{
{nodes}  y = Identity ({result}) }}{FUNCTIONS}"""


def transformer_layer(m: Model, x: str) -> str:
    query, key, value = (
        m.op(f"Transpose <perm = {order}>", m.view(m.linear(x), HEADS, WIDTH // HEADS))
        for order in ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3])
    )
    scores = m.op("Softmax <axis = -1>", m.op("Div", m.op("MatMul", query, key), m.constant("float", 2)))
    mixed = m.op("Transpose <perm = [0, 2, 1, 3]>", m.op("MatMul", m.op("Cast <to = 1>", scores), value))
    x = m.op("LayerNormalization", m.op("Add", m.linear(m.view(mixed, WIDTH)), x), m.weight(WIDTH), m.weight(WIDTH))
    hidden = m.linear(x)
    gate = m.op("Add", m.op("Erf", m.op("Div", hidden, m.constant("float", 2**0.5))), m.constant("float", 1))
    return m.op("Add", m.linear(m.op("Mul", m.op("Mul", hidden, gate), m.constant("float", 0.5))), x)


def channels_last_layer(m: Model, x: str) -> str:
    y = m.op(
        "Conv <pads = [1, 1, 1, 1]>", m.op("Transpose <perm = [0, 3, 1, 2]>", x), m.weight(CHANNELS, CHANNELS, 3, 3)
    )
    y = m.op("BatchNormalization", y, *(m.weight(CHANNELS) for _ in range(4)))
    return m.op("Add", x, m.op("Relu", m.op("Transpose <perm = [0, 2, 3, 1]>", y)))


def called_layer(m: Model, x: str) -> str:
    return m.op("local.adapter", m.op("Mul", x, m.weight(WIDTH)), m.weight(WIDTH))


def stacked(layer: Callable[[Model, str], str], count: int, shape: str) -> str:
    model, x = Model(), "x"
    for _ in range(count):
        x = layer(model, x)
    return model.text(shape, x)


def main(onnxc: str) -> None:
    def run(*words: str | Path, check: bool = True) -> None:
        subprocess.run([onnxc, *words], check=check, capture_output=True)

    with tempfile.TemporaryDirectory() as scratch:
        text, model, result = (Path(scratch) / name for name in ("model.onnxtxt", "model.onnx", "result.onnx"))
        for source in (
            stacked(transformer_layer, 200, f"batch,length,{WIDTH}"),
            stacked(channels_last_layer, 500, f"batch,height,width,{CHANNELS}"),
            stacked(called_layer, 1500, f"batch,{WIDTH}"),
        ):
            text.write_text(source, encoding="utf-8")
            run("convert", text, "-o", model)
            for _ in range(3):
                run("opt", model, "-o", result)
        # These reach the rarer rules and operators. Some are meant to be refused.
        for case in sorted((ROOT / "tests").rglob("*.onnxtxt")):
            run("opt", case, "-o", result, check=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
