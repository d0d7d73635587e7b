"""One ONNX model as a Runnable."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import onnx
from onnx import AttributeProto, GraphProto, NodeProto, TensorProto

from .runnable import READ_ONLY_SHAPES, Computed, Dim, Feed, Input, Outcome, Settings
from .runner import RunFailure, Session

_FLOATS_BY_PRECISION = {TensorProto.BFLOAT16: "bfloat16", TensorProto.FLOAT16: "float16", TensorProto.FLOAT: "float32"}
_RANDOM = {"Bernoulli", "Multinomial", "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"}
_KEEP_VALUES = {
    "Cast",
    "Expand",
    "Flatten",
    "Gather",
    "Identity",
    "Reshape",
    "Slice",
    "Squeeze",
    "Transpose",
    "Unsqueeze",
}


class OnnxModel:
    def __init__(self, path: Path, name: str) -> None:
        self.name, self.file = name, path.absolute()
        self.path: Path | None = self.file
        self.proto = onnx.load(path, format="protobuf", load_external_data=False)
        self.graphs = graphs = list(_graphs(self.proto))
        nodes = [node for holder in (*graphs, *self.proto.functions) for node in holder.node]
        self._is_renamed = _names_to_utf8(graphs)
        self._is_random = _fix_seeds(nodes, _standard_opset(self.proto))
        self.inputs = describe_inputs(self.proto.graph, graphs)
        self.outputs = [output.name for output in self.proto.graph.output]
        self.data_outputs = data_values(self.inputs, self.inner_values()).intersection(self.outputs)
        self.coarsest_float = coarsest_float(graphs, nodes)
        self.is_quantized = any("Quantize" in str(node.op_type) for node in nodes)

    def inner_values(self) -> Mapping[str, Computed]:
        nodes = (node for node in self.proto.graph.node if node.op_type != "Constant")
        return {
            name: Computed(node.op_type, node.name, tuple(reads_of(node)))
            for node in nodes
            for name in node.output
            if name
        }

    def load(self, settings: Settings, also: Sequence[str] = ()) -> Session:
        return settings.runner.load(
            self.proto if self._is_random or self._is_renamed else self.file,
            optimized=settings.optimized,
            threads=settings.threads,
            also=also,
            data_folder=self.file.parent,
        )

    def run(self, feeds: Sequence[Feed], settings: Settings, also: Sequence[str] = ()) -> list[Outcome]:
        if self._is_random and len(feeds) > 1:  # Only a model that was just loaded starts from its seed.
            return [outcome for feed in feeds for outcome in self.run([feed], settings, also)]
        try:
            session = self.load(settings, also)
        except RunFailure as failure:
            return [Outcome(error=str(failure))] * len(feeds)
        with session:
            return [_outcome(session, feed, settings) for feed in feeds]


def _outcome(session: Session, feed: Feed, settings: Settings) -> Outcome:
    try:
        outputs = session.run(feed)
        if not settings.repeat:
            return Outcome(outputs)
        (timing,) = settings.runner.time([session], [feed], rounds=settings.repeat, warm_up=False, wall_clock=True)
        return Outcome(outputs, None, session.load_seconds, timing.runs)
    except RunFailure as failure:
        return Outcome(error=str(failure))


def _names_to_utf8(graphs: list[GraphProto]) -> bool:
    """Runtimes exchange names as UTF-8, so others, which protobuf gives as bytes, are read as Latin-1."""
    values = [value for graph in graphs for value in (*graph.input, *graph.output, *graph.value_info)]
    nodes = [node for graph in graphs for node in graph.node]
    named = [*values, *nodes, *(tensor for graph in graphs for tensor in graph.initializer)]
    fields = [(item, "name") for item in named]
    fields += [(dim, "dim_param") for value in values for dim in value.type.tensor_type.shape.dim]
    is_renamed = False
    for item, field in fields:
        if isinstance(name := getattr(item, field), bytes):
            setattr(item, field, name.decode("latin-1"))
            is_renamed = True
    for names in (names for node in nodes for names in (node.input, node.output)):
        for place, name in enumerate(names):
            if isinstance(name, bytes):
                names[place], is_renamed = name.decode("latin-1"), True
    return is_renamed


def _graphs(model: onnx.ModelProto) -> Iterator[GraphProto]:
    yield model.graph
    waiting = [*model.graph.node, *(node for function in model.functions for node in function.node)]
    while waiting:
        for attribute in waiting.pop().attribute:
            for body in [attribute.g] if attribute.HasField("g") else attribute.graphs:
                yield body
                waiting += body.node


def reads_of(node: NodeProto) -> list[str]:
    """With what its bodies read."""
    inner = (inner for attribute in node.attribute for inner in attribute.g.node)
    returned = (value.name for attribute in node.attribute for value in attribute.g.output)
    return [*node.input, *(name for reader in inner for name in reads_of(reader)), *returned]


def data_values(inputs: Sequence[Input], computed: Mapping[str, Computed]) -> set[str]:
    """The values that are computed from the elements of inputs that have to be fed."""
    found = {value.name for value in inputs if not value.has_default}
    for name, node in computed.items():
        operands = node.operands[:1] if node.op_type == "CastLike" else node.operands
        if node.op_type not in READ_ONLY_SHAPES and not found.isdisjoint(operands):
            found.add(name)
    return found


def _standard_opset(model: onnx.ModelProto) -> int:
    return max((entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")), default=0)


def _fix_seeds(nodes: list[NodeProto], opset: int) -> bool:
    """Make two models draw the same numbers. All nodes get one seed, as a rewrite may rename or reorder them."""
    random = [
        node
        for node in nodes
        if node.op_type in _RANDOM or (node.op_type == "Dropout" and opset >= 12 and len(node.input) > 2)
    ]
    for node in random:
        if all(attribute.name != "seed" for attribute in node.attribute):
            node.attribute.append(onnx.helper.make_attribute("seed", 1 if node.op_type == "Dropout" else 1.0))
    return bool(random)


def coarsest_float(graphs: list[GraphProto], nodes: list[NodeProto]) -> str | None:
    used = {value.type.tensor_type.elem_type for value in graphs[0].input}
    used |= {tensor.data_type for graph in graphs for tensor in graph.initializer}
    attributes = (attribute for node in nodes for attribute in node.attribute)
    used |= {attribute.i if attribute.name == "to" else attribute.t.data_type for attribute in attributes}
    return next((name for code, name in _FLOATS_BY_PRECISION.items() if code in used), None)


def describe_inputs(main: GraphProto, graphs: list[GraphProto]) -> list[Input]:
    tables = {tensor.name: tensor.dims for graph in graphs for tensor in graph.initializer}
    readers: dict[str, list[tuple[NodeProto, int]]] = defaultdict(list)
    for node in (node for graph in graphs for node in graph.node):
        for slot, name in enumerate(node.input):
            readers[name].append((node, slot))
        if node.op_type == "Constant" and node.attribute and node.attribute[0].type == AttributeProto.TENSOR:
            tables[node.output[0]] = node.attribute[0].t.dims
    defaults = {tensor.name for tensor in main.initializer}
    return [_with_use(_describe(value, value.name in defaults), readers, tables) for value in main.input]


def _describe(value: onnx.ValueInfoProto, has_default: bool) -> Input:
    kind = value.type.optional_type.elem_type if value.type.HasField("optional_type") else value.type
    is_sequence = kind.HasField("sequence_type")
    tensor = (kind.sequence_type.elem_type if is_sequence else kind).tensor_type
    known = tensor.elem_type in onnx.helper.get_all_tensor_dtypes()
    dims = tuple(map(_dim, tensor.shape.dim)) if tensor.HasField("shape") else None
    dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type) if known else None
    return Input(value.name, dtype, dims, is_sequence, has_default)


def _dim(dim: onnx.TensorShapeProto.Dimension) -> Dim:
    if dim.HasField("dim_value"):
        return dim.dim_value if dim.dim_value >= 0 else None
    return None if dim.dim_param in ("", "?") else dim.dim_param


def _with_use(
    given: Input, readers: dict[str, list[tuple[NodeProto, int]]], tables: Mapping[str, Sequence[int]]
) -> Input:
    """Follow an input to the tables that it indexes, the Loops that it bounds and the encoders that read it."""
    if given.dtype is None or given.dtype.kind not in "iuO":
        return given
    bounds, is_trips, names = [], False, [given.name]
    seen = {given.name}
    while names:
        for node, slot in readers[names.pop()]:
            if node.op_type in _KEEP_VALUES and slot == 0 and node.output[0] not in seen:
                seen.add(node.output[0])
                names.append(node.output[0])
            elif node.op_type == "Gather" and slot == 1 and (dims := tables.get(node.input[0])):
                axis = next((attribute.i for attribute in node.attribute if attribute.name == "axis"), 0)
                bounds.append(dims[axis % len(dims)])
            elif node.op_type == "OneHotEncoder":
                listed = (onnx.helper.get_attribute_value(a) for a in node.attribute if a.name.startswith("cats_"))
                known = (
                    item.decode(errors="replace") if isinstance(item, bytes) else item for item in next(listed, [])
                )
                given = replace(given, categories=tuple(known))
            is_trips |= node.op_type == "Loop" and slot == 0
    if bounds:
        return replace(given, use="index", bound=min(bounds))
    return replace(given, use="trips") if is_trips else given
