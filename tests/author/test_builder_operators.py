"""Every operator can be written at every opset, with the types that the standard gives it."""

import ast
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

import onnxc
from onnxc import steps
from onnxc.builder import Builder, opsets
from onnxc.builder._catalog import step_name
from support.node_tests import node_tests

SCHEMAS = [each for each in onnx.defs.get_all_schemas_with_history() if each.domain in ("", "ai.onnx.ml")]


def test_every_version_has_a_documented_function_and_a_step():
    for schema in (schema for schema in SCHEMAS if not schema.deprecated):
        opset = getattr(opsets, f"{'MlOpset' if schema.domain else 'Opset'}{schema.since_version}")
        documentation = getattr(opset(Builder()), schema.name).__doc__
        assert all(name in documentation for name in [*schema.attributes, *(each.name for each in schema.inputs)])
        assert getattr(steps, step_name(schema.name)).__doc__.startswith(schema.name)


def test_the_stubs_declare_what_exists():
    for module, stub in [(opsets, "builder/opsets.pyi"), (steps, "steps/_operator_steps.pyi")]:
        tree = ast.parse((Path(onnxc.__file__).parent / stub).read_text())
        names = [node.name for node in tree.body if isinstance(node, ast.ClassDef | ast.FunctionDef)]
        assert names and all(hasattr(module, name) for name in names)


def test_a_type_checker_knows_each_opset(tmp_path, long_run):
    if not long_run:
        pytest.skip("mypy takes many seconds")
    program = """
from onnxc import steps
from onnxc.builder import FLOAT, Builder, opsets
b = Builder(17)
x = b.input("x", FLOAT["N", 3])
first, second = b.op.TopK(1 + x * 2, [1])
opsets.Opset17(b).ReduceMax(x, axes=[1])
opsets.Opset17(b).Gelu(x)
b.op.Softmax(x, axis="last")
steps.Flow() | steps.cast(FLOAT) | steps.argmax(axsi=1)
"""
    words = [sys.executable, "-m", "mypy", "--config-file=", "--follow-imports=silent", "-c", program]
    said = subprocess.run(words, capture_output=True, text=True, cwd=tmp_path, check=False).stdout
    assert [line.split(":")[1] for line in said.splitlines() if ": error" in line] == ["8", "9", "10"], said


def text_of(type_proto):
    kind = type_proto.WhichOneof("value")
    if kind != "tensor_type":
        return f"{'seq' if kind == 'sequence_type' else 'optional'}({text_of(getattr(type_proto, kind).elem_type)})"
    tensor = type_proto.tensor_type
    name = onnx.TensorProto.DataType.Name(tensor.elem_type).lower()
    dims = ",".join(str(dim.dim_value) if dim.HasField("dim_value") else "?" for dim in tensor.shape.dim)
    return name if tensor.HasField("shape") and not dims else f"{name}[{dims}]"


def argument_of(attribute):
    value = onnx.helper.get_attribute_value(attribute)
    return onnxc.builder.Type(text_of(value)) if isinstance(value, onnx.TypeProto) else value


def rewrite(model):
    """The results of the model's only node, written again, and the builder."""
    (node,), versions = model.graph.node, {entry.domain: entry.version for entry in model.opset_import}
    builder = Builder(versions.get("", 18))
    inputs = {value.name: builder.input(value.name, text_of(value.type)) for value in model.graph.input}
    attributes = {attribute.name: argument_of(attribute) for attribute in node.attribute}
    call = builder.domain(node.domain, versions[node.domain])[node.op_type]
    results = call(*map(inputs.get, node.input), **attributes, outputs=len(node.output))
    return [result for result, name in zip(results, node.output, strict=True) if name], builder


def is_one_plain_node(test, model):
    nodes = model.graph.node
    is_plain = len(nodes) == 1 and not any(attribute.HasField("g") for attribute in nodes[0].attribute)
    return is_plain and nodes[0].domain in ("", "ai.onnx.ml") and "_expanded" not in test.name


def test_the_official_node_tests_can_be_written():
    faults, written = [], set()
    for test in node_tests():
        if not is_one_plain_node(test, model := test.model):
            continue
        try:
            results, builder = rewrite(model)
        except onnxc.Error as error:
            faults.append(f"{test.name}: {error}")
            continue
        for result, declared, expected in zip(results, model.graph.output, test.outputs, strict=False):
            builder.output(declared.name, result, text_of(declared.type))
            if isinstance(expected, np.ndarray):
                assert result.dtype == declared.type.tensor_type.elem_type, test.name
        node = builder.build().to_proto().graph.node[0]
        for attribute in (each for each in model.graph.node[0].attribute if not each.HasField("t")):
            assert attribute in node.attribute, test.name
        written.add(node.op_type)
    assert faults == []
    assert len(written) > 190
