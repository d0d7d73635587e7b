"""The small models that the probe runs, made from samples.txt, graph_samples.txt and faults/."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

WRITTEN_OPSET = 21
TYPES = ("float", "float16", "double", "int64", "int32", "int8", "uint8", "bool")
_FOLDER = Path(__file__).parent
_OPERAND = re.compile(r"(=?)(\+?)(\w+)\[([\d,]*)\](?:\{(.*)\})?([?!]?)")


@dataclass(frozen=True)
class Trial:
    model: onnx.ModelProto
    feed: dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Operand:
    type: str
    shape: tuple[int, ...]
    elements: list[float] | None = None
    is_constant: bool = False
    is_fraction: bool = False
    mark: str = ""

    def array(self, tested_type: str, seed: int) -> NDArray[Any]:
        name = tested_type if self.type == "T" else self.type
        dtype = helper.tensor_dtype_to_np_dtype(getattr(onnx.TensorProto, name.upper()))
        random = np.random.default_rng(seed)
        if self.elements is not None:
            return np.array(self.elements, dtype).reshape(self.shape)
        if dtype.kind == "f":
            low, high = (0.1, 0.9) if self.is_fraction else (-2, 2)
            return random.uniform(low, high, self.shape).astype(dtype)
        lowest = 1 if self.is_fraction else -3 if dtype.kind == "i" else 0
        return random.integers(lowest, 2 if dtype.kind == "b" else 4, self.shape).astype(dtype)


@dataclass(frozen=True)
class NodeSample:
    domain: str
    name: str
    operands: tuple[Operand | None, ...]
    attributes: dict[str, Any]
    variants: list[tuple[str, Any]] = field(default_factory=list)
    outputs: int = 1

    def versions(self) -> list[onnx.defs.OpSchema]:
        """The standard's, oldest first; none for another vendor's operator."""
        found = (s for s in onnx.defs.get_all_schemas_with_history() if (s.domain, s.name) == (self.domain, self.name))
        return sorted(found, key=lambda schema: schema.since_version)

    def opset(self) -> int:
        """The standard opset that it is written for."""
        return max([WRITTEN_OPSET, *(schema.since_version for schema in self.versions()[:1])])

    def tested_position(self) -> int | None:
        return next((i for i, operand in enumerate(self.operands) if operand and operand.type == "T"), None)

    def types(self) -> list[str]:
        """Those that T may be."""
        position = self.tested_position()
        if position is None or not self.versions():
            return ["float"] if position is None else ["float", "float16"]
        parameters = onnx.defs.get_schema(self.name, 1 if self.domain else self.opset(), self.domain).inputs
        return [name for name in TYPES if f"tensor({name})" in parameters[min(position, len(parameters) - 1)].types]

    def feeding(self, position: int) -> NodeSample:
        operands = [o and replace(o, is_constant=o.is_constant and i != position) for i, o in enumerate(self.operands)]
        return replace(self, operands=tuple(operands))

    def trial(self, tested_type: str) -> Trial:
        """The outputs have no declared type yet."""
        names = [f"input{i}" if operand else "" for i, operand in enumerate(self.operands)]
        feed, constants = {}, []
        for i, operand in enumerate(self.operands):
            if operand and operand.is_constant:
                constants.append(numpy_helper.from_array(operand.array(tested_type, i), names[i]))
            elif operand:
                feed[names[i]] = operand.array(tested_type, i)
        if not feed:  # Not every runtime loads a model without inputs.
            feed["unused"] = np.zeros(1, np.float32)
        results = [f"output{i}" for i in range(self.outputs)]
        node = helper.make_node(self.name, names, results, domain=self.domain, **self.attributes)
        inputs = [declaration(name, array) for name, array in feed.items()]
        graph = helper.make_graph([node], "probe", inputs, [onnx.ValueInfoProto(name=r) for r in results], constants)
        imports = [helper.make_opsetid(domain, v) for domain, v in {self.domain: 1, "": self.opset()}.items()]
        return Trial(helper.make_model(graph, opset_imports=imports, ir_version=10), feed)


def declaration(name: str, array: NDArray[Any]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)


def node_samples() -> Iterator[NodeSample]:
    for line in _without_comments(_FOLDER / "samples.txt").splitlines():
        names, operands, attributes, variants, outputs = [part.split() for part in (line + "||||").split("|")[:5]]
        for full_name in names:
            domain, _, name = full_name.rpartition(".")
            parsed = tuple(map(_operand, operands))
            count = int(outputs[0]) if outputs else 1
            yield NodeSample(
                domain, name, parsed, dict(map(_attribute, attributes)), [*map(_attribute, variants)], count
            )


def graph_samples() -> Iterator[tuple[list[str], Trial]]:
    """Each with the operators that it stands for."""
    for text in _without_comments(_FOLDER / "graph_samples.txt").split("\n\n"):
        imports = '"" : 17, "ai.onnx.ml" : 1' if "ai.onnx.ml" in text else '"" : 17'
        trial = text_trial(f"<ir_version: 8, opset_import: [{imports}]> {text}")
        yield trial.model.graph.name.split("_"), trial


def fault_samples() -> dict[str, Trial]:
    """By the fault's name, the model that shows it."""
    return {file.stem: text_trial(file.read_text("utf-8")) for file in sorted(_FOLDER.glob("faults/*.onnxtxt"))}


def text_trial(text: str) -> Trial:
    """Dynamic dimensions are 2, 3 and so on. An input whose name starts with "weight" becomes a constant."""
    model = onnx.parser.parse_model(text)
    feed = {}
    sizes: dict[str, int] = {}
    for seed, value in enumerate(list(model.graph.input)):
        tensor = value.type.tensor_type
        shape = tuple(dim.dim_value or sizes.setdefault(dim.dim_param, len(sizes) + 2) for dim in tensor.shape.dim)
        array = Operand("T", shape).array(onnx.TensorProto.DataType.Name(tensor.elem_type), seed)
        if value.name.startswith("weight"):
            model.graph.initializer.append(numpy_helper.from_array(array, value.name))
            model.graph.input.remove(value)
        else:
            feed[value.name] = array
    return Trial(model, feed)


def _without_comments(path: Path) -> str:
    return re.sub(r"(?m)^#.*\n", "", path.read_text("utf-8"))


def _operand(text: str) -> Operand | None:
    match = _OPERAND.fullmatch(text)
    if not match:
        return None
    constant, fraction, name, dims, elements, mark = match.groups()
    listed = None if elements is None else json.loads(f"[{elements}]")
    return Operand(name, tuple(json.loads(f"[{dims}]")), listed, bool(constant), bool(fraction), mark)


def _attribute(text: str) -> tuple[str, Any]:
    name, _, value = text.partition("=")
    return name, json.loads(value)
