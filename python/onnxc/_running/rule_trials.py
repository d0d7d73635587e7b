"""Small models that consist of a rule's pattern, with random shapes, attributes and inputs.

What the pattern declares is kept. The rest is guessed, and shape inference discards the guesses that do not fit.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import onnx
from onnx import AttributeProto, TensorProto, helper, numpy_helper

from .._errors import Error
from .._infer import infer
from .._model import load
from .._optimize import optimize
from .baseline import describe_feed
from .runnable import Feed

T = TypeVar("T")

_ATTEMPTS = 1500
_SIDES = (3, 4)
_SIZES = (1, 2, 3, 4, 5, 7)
_RANKS = (0, 1, 2, 2, 3, 4, 4)
_TYPES_BY_PREFERENCE = {"float": TensorProto.FLOAT, "int64": TensorProto.INT64, "bool": TensorProto.BOOL}
_TYPES_BY_PREFERENCE |= {"uint8": TensorProto.UINT8, "int32": TensorProto.INT32}
_CAST_TARGETS = (TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.DOUBLE, TensorProto.INT32, TensorProto.BOOL)
_CHOICES: dict[int, Sequence[Any]] = {
    AttributeProto.INT: (0, 1, 1, -1, 2),
    AttributeProto.FLOAT: (0.25, 2.5, -1.5, 0.001),
    AttributeProto.INTS: ([0], [1], [-1], [0, 1], [1, 1], [2, 2], [3, 3], [0, 0, 0, 0], [1, 0, 2, 1]),
    AttributeProto.FLOATS: ([0.5], [1.5, -2.0, 0.25]),
}


@dataclass(frozen=True)
class RuleTrial:
    model: bytes
    feed: Feed
    description: str


class RuleTrials:
    def __init__(self, file: onnx.ModelProto, rule: str, seed: int) -> None:
        halves = ("pattern", "replacement")
        self._pattern, replacement = (
            next(f for f in file.functions if (f.domain, f.name) == (h, rule)) for h in halves
        )
        self._definitions = [function for function in file.functions if function.domain not in halves]
        self._opsets: dict[str, int] = {}
        for entry in (*self._pattern.opset_import, *replacement.opset_import):
            self._opsets[entry.domain] = max(entry.version, self._opsets.get(entry.domain, 0))
        self._rng = np.random.default_rng(seed)

    def __iter__(self) -> Iterator[RuleTrial]:
        for _ in range(_ATTEMPTS):
            # Most operators want like shapes, and most mistakes show on unlike ones.
            side, rank = self._pick(_SIDES), self._pick(_RANKS)
            sizes: dict[str, int] = {}
            feed = {name: self._input(name, side, rank, sizes) for name in self._pattern.input}
            attributes = self._attributes(side, rank)
            try:
                model = infer(optimize(load(self._call(feed, attributes)), max_rewrites=0))
            except Error:
                continue
            words = [f"{name} {text}" for name, text in describe_feed(feed).items()]
            words += [f"@{helper.printable_attribute(attribute)}" for attribute in attributes]
            yield RuleTrial(model.to_bytes(), feed, ", ".join(words))

    def with_definitions(self, model: onnx.ModelProto) -> onnx.ModelProto:
        """Adds the functions that say what the replacement's own operators compute."""
        model.functions.extend(self._definitions)
        imported = {entry.domain for entry in model.opset_import}
        needed = {entry.domain: entry for function in self._definitions for entry in function.opset_import}
        model.opset_import.extend(entry for domain, entry in needed.items() if domain not in imported)
        return model

    def _pick(self, choices: Sequence[T]) -> T:
        return choices[int(self._rng.integers(len(choices)))]

    def _call(self, feed: Feed, attributes: list[AttributeProto]) -> onnx.ModelProto:
        pattern = onnx.FunctionProto()
        pattern.CopyFrom(self._pattern)
        del pattern.value_info[:], pattern.attribute_proto[:], pattern.attribute[:]
        pattern.attribute.extend({a.ref_attr_name: 0 for n in pattern.node for a in n.attribute if a.ref_attr_name})
        call = helper.make_node(pattern.name, pattern.input, pattern.output, domain=pattern.domain)
        call.attribute.extend(attributes)
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            for name, array in feed.items()
        ]
        graph = helper.make_graph([call], "trial", inputs, [onnx.ValueInfoProto(name=name) for name in pattern.output])
        imports = [helper.make_opsetid(*entry) for entry in {**self._opsets, pattern.domain: 1}.items()]
        return helper.make_model(graph, ir_version=10, opset_imports=imports, functions=[pattern])

    def _shape(self, side: int, rank: int) -> list[int]:
        rank = rank if self._rng.random() < 0.6 else self._pick(_RANKS)
        return [side if self._rng.random() < 0.8 else self._pick((1, 1, 2)) for _ in range(rank)]

    def _input(self, name: str, side: int, rank: int, sizes: dict[str, int]) -> Any:
        declared = next((info.type.tensor_type for info in self._pattern.value_info if info.name == name), None)
        shape = self._shape(side, rank)
        if declared is not None and declared.HasField("shape"):
            shape = [self._size(dim, side, sizes) for dim in declared.shape.dim]
        code = declared.elem_type if declared is not None and declared.elem_type else self._guess_type(name)
        dtype = helper.tensor_dtype_to_np_dtype(code)
        if dtype.kind in "biu":
            return np.asarray(self._rng.integers(0, 2 if dtype.kind == "b" else side, shape)).astype(dtype)
        # Wide draws reach the bounds of Clip and its kin; positive ones keep Sqrt and Log from giving only NaN.
        values = self._rng.standard_normal(shape) * self._pick((1, 1, 8))
        return np.asarray(np.abs(values) if self._rng.random() < 0.25 else values).astype(dtype)

    def _size(self, dim: onnx.TensorShapeProto.Dimension, side: int, sizes: dict[str, int]) -> int:
        if dim.HasField("dim_value"):
            return dim.dim_value
        return sizes.setdefault(dim.dim_param, self._pick(_SIZES)) if dim.dim_param else side

    def _schema(self, node: onnx.NodeProto) -> Any:
        version = next(entry.version for entry in self._pattern.opset_import if entry.domain == node.domain)
        known = onnx.defs.has(node.op_type, version, node.domain)
        return onnx.defs.get_schema(node.op_type, version, node.domain) if known else None

    def _guess_type(self, name: str) -> int:
        allowed = list(_TYPES_BY_PREFERENCE)
        for node in self._pattern.node:
            if name in node.input and (schema := self._schema(node)):
                formal = schema.inputs[min(list(node.input).index(name), len(schema.inputs) - 1)]
                allowed = [word for word in allowed if f"tensor({word})" in formal.types] or allowed
        return _TYPES_BY_PREFERENCE[allowed[0]]

    def _attributes(self, side: int, rank: int) -> list[AttributeProto]:
        chosen: dict[str, Any] = {}
        for node in self._pattern.node:
            schema = self._schema(node)
            for attribute in (attribute for attribute in node.attribute if attribute.ref_attr_name):
                formal = schema.attributes[attribute.name] if schema else None
                may_omit = formal is not None and not formal.required and node.op_type != "Constant"
                omitted = may_omit and self._rng.random() < 0.3
                value = self._attribute(attribute.name, int(formal.type) if formal else attribute.type, side, rank)
                chosen.setdefault(attribute.ref_attr_name, None if omitted else value)
        return [helper.make_attribute(name, value) for name, value in chosen.items() if value is not None]

    def _attribute(self, name: str, kind: int, side: int, rank: int) -> Any:
        if name == "perm":
            return self._rng.permutation(rank).tolist() or None
        if name == "to":
            return self._pick(_CAST_TARGETS)
        if kind == AttributeProto.TENSOR:
            return numpy_helper.from_array(np.asarray(self._rng.standard_normal(self._shape(side, rank)), np.float32))
        return self._pick(_CHOICES.get(kind, (None,)))
