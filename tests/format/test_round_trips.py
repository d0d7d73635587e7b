"""Both formats keep what they can hold, as judged by the official package."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from google.protobuf.message import Message
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import AttributeProto, TensorProto, helper, numpy_helper
from sample_models import HEADER, every_feature, every_type, field, holding, sparse, varint

import onnxc
from support.command import run_onnxc
from support.models import as_proto
from support.node_tests import node_tests
from support.paths import ROOT, SHARED, corpus_models

PACKAGED = sorted((Path(onnx.__file__).parent / "backend/test/data").rglob("*.onnx"))
ONEOFS_AND_VALUES = {"dim_value", "dim_param", "i", "f", "s"}


def textual(model):
    """The message without what text cannot hold, and with one spelling for tensor data and for empty fields."""
    model = onnx.ModelProto.FromString(model.SerializeToString())
    pending = [model]
    while pending:
        message = pending.pop()
        if isinstance(message, TensorProto) and message.data_type != TensorProto.STRING:
            message.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(message), message.name))
        if isinstance(message, AttributeProto):
            _forget_unspellable_names(message)
        for description, value in message.ListFields():
            name = description.name
            is_kept = message is model or (name == "doc_string" and isinstance(message, onnx.FunctionProto))
            if name in ("doc_string", "metadata_props", "denotation") and not is_kept:
                message.ClearField(name)
            elif description.message_type:
                pending += [value] if isinstance(value, Message) else value
            elif value in ("", 0) and name not in ONEOFS_AND_VALUES:
                message.ClearField(name)
    return model


def _forget_unspellable_names(attribute):
    if attribute.HasField("t") and not attribute.t.name.isidentifier():
        attribute.t.name = ""
    if attribute.HasField("g"):
        attribute.g.name = "".join(c if c.isalnum() else "_" for c in attribute.g.name).lstrip("_")


def assert_survives(serialized, name=""):
    model = onnxc.load(serialized)
    assert model.to_bytes() == serialized, name
    text = model.to_text()
    official = onnx.parser.parse_model(text).SerializeToString()
    assert onnxc.parse(text).to_bytes() == official, name
    assert textual(as_proto(official)).SerializeToString() == textual(as_proto(serialized)).SerializeToString(), name


@pytest.mark.parametrize("path", corpus_models() + PACKAGED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_files_survive_both_formats(path):
    assert_survives(path.read_bytes())


def test_official_node_tests_survive_both_formats():
    assert len(node_tests()) > 1000
    for case in node_tests():
        assert_survives(case.serialized, case.name)


def test_text_files_are_read_as_the_official_parser_reads_them():
    files = [*SHARED.glob("cases/**/*.onnxtxt"), *ROOT.glob("tests/fuzz/seeds/*.onnxtxt")]
    assert files
    for path in files:
        official = as_proto(path)
        try:
            ours = as_proto(onnxc.load(path))
        except onnxc.Error:
            assert path.parent.name == "invalid"
            continue
        if "unsorted" in path.name:
            for model in (ours, official):
                model.graph.node.sort(key=lambda node: list(node.output))
        assert ours.SerializeToString() == official.SerializeToString(), path


@pytest.mark.parametrize("raw", [False, True])
def test_every_element_type(raw):
    assert_survives(every_type(raw).SerializeToString())


def test_every_field_survives_binary(tmp_path):
    serialized = every_feature().SerializeToString()
    (tmp_path / "in.onnx").write_bytes(serialized)
    run_onnxc("convert", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx")
    assert (tmp_path / "out.onnx").read_bytes() == serialized


def test_saving_as_text_warns_of_each_loss(tmp_path):
    model = every_feature()
    del model.graph.initializer[-1]
    onnx.save(model, tmp_path / "in.onnx")
    said = run_onnxc("convert", tmp_path / "in.onnx", "-o", tmp_path / "out.onnxtxt").stderr
    for loss in (
        "doc strings",
        "metadata_props",
        "denotations",
        "quantization",
        "training",
        "device",
        "unknown fields",
    ):
        assert f"cannot hold {loss}" in said
    for loss in ("NaN", "sparse constants", "attributes that are sparse", "lists of tensors"):
        assert loss in said
    attributes = {each.name: each for each in as_proto(onnxc.load(tmp_path / "out.onnxtxt")).graph.node[0].attribute}
    assert [len(attributes["graphs"].graphs), len(attributes["types"].type_protos)] == [2, 2]
    assert [list(tensor.float_data) for tensor in attributes["tensors"].tensors] == [[1, 2], [1, 2]]


def test_a_plain_model_is_saved_as_text_without_warnings(tmp_path):
    onnx.save(as_proto(HEADER + "g (float x) => (float y) { y = Elu <alpha = 0.0> (x) }"), tmp_path / "in.onnx")
    assert run_onnxc("convert", tmp_path / "in.onnx", "-o", tmp_path / "out.onnxtxt").stderr == ""


def test_any_true_byte_is_printed_as_one():
    model = holding(TensorProto(name="w", data_type=TensorProto.BOOL, dims=[2], raw_data=b"\xf7\0"))
    assert "bool[2] w = {1, 0}" in onnxc.load(model.SerializeToString()).to_text()


def test_sparse_constants_are_printed_dense():
    model = holding()
    model.graph.sparse_initializer.append(sparse())
    model.graph.node.append(helper.make_node("Constant", [], ["c"], sparse_value=sparse("")))
    graph = as_proto(onnxc.load(model.SerializeToString()).to_text()).graph
    for tensor in (graph.initializer[0], graph.node[0].attribute[0].t):
        assert numpy_helper.to_array(tensor).tolist() == [[0, 1.5, 0], [0, 0, -2]]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_no_digit_is_lost(dtype):
    random = np.frombuffer(np.random.default_rng(0).bytes(40_000), dtype)
    limits = np.finfo(dtype)
    edges = [
        0.0,
        -0.0,
        np.inf,
        -np.inf,
        np.nan,
        -np.nan,
        limits.max,
        limits.tiny,
        limits.smallest_subnormal,
        1e22,
        2**24,
    ]
    values = np.concatenate([random[~np.isnan(random)], np.array(edges, dtype)])
    assert_survives(holding(numpy_helper.from_array(values, "w")).SerializeToString())


TRICKY = ["float", "seq", "inf", "nan_x", "1", "a.b", "a..b", ".", '"', "\\", "#", "a b", "\n", "é", "undefined"]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(TRICKY) | st.text(min_size=1, max_size=4), min_size=6, max_size=6, unique=True))
def test_any_name_can_be_spelt(names):
    x, y, label, op, domain, other = (name.replace("\0", "0") + "\1" * name.count("\0") for name in names)
    node = helper.make_node(op, [x, ""], [y], label, domain=domain, overload=other)
    node.attribute.append(helper.make_attribute(other, label))
    reference = helper.make_node("Elu", [x], [y])
    reference.attribute.add(name=label, type=AttributeProto.FLOAT, ref_attr_name=other)
    function = helper.make_function(domain, op, [x], [y], [reference], [], [other], overload=other)
    graph = helper.make_graph(
        [node], label, [helper.make_tensor_value_info(x, 1, [other])], [onnx.ValueInfoProto(name=y)]
    )
    assert_survives(helper.make_model(graph, functions=[function]).SerializeToString())


@pytest.mark.parametrize("name", [*TRICKY, "", "Infinity", "inf_1", "torch-jit-export"])
def test_any_body_name_gives_text_that_parses(name):
    model = as_proto(HEADER + "g (c) => (y) { y = If (c) <then_branch = a () => (z) { z = Not (c) }> }")
    model.graph.node[0].attribute[0].g.name = name
    text = onnxc.load(model.SerializeToString()).to_text()
    assert as_proto(text) == as_proto(onnxc.parse(text))


@pytest.mark.parametrize(
    "body",
    [
        "(x) => (y) { y, , z, = Op (, x, , x,) }",
        '(x) => (x) { = Op ("") [] a = a.b."c d":e (x) <k = [1.5, 2, -inf, NaN], e: float = 2, z: float = -0> }',
        "=> (w) <float[0] w = {}, float[2] v = {1e-60, -1E+2}, double d = {1e-400}> {}",
        "() => (u) <uint64 u = {18446744073709551615}> {}",
        '(x) => (x) { y = Op <a = int8[1] named = {-3}, b = float {1.}, c = float[2], d = "\\n\\""> () }',
        "(x) => (x) { y = Op <e: floats = [1]> () }",
        "(undefined[2] x, seq() s, map(string,) m, opaque() o, opaque(a.b) p, opaque(a,) q) => (x) {} f (a) => (a) {}",
        "(x) => (x) {} f <a, b = 1> (seq, float[1] b) => (seq) <int8 c> {} # no newline",
    ],
)
def test_corners_of_the_grammar(body):
    text = f"{HEADER} g {body}"
    assert onnxc.parse(text).to_bytes() == as_proto(text).SerializeToString()


def test_unusual_encodings_give_an_equal_message():
    floats = np.array([1, 2, 3], "<f4").tobytes()
    tensor = field(8, b"w") + field(4, floats[:8]) + b"\x25" + floats[8:] + field(1, b"\x03") + b"\x10\x07\x10\x01"
    numbers = field(1, b"a") + field(8, varint(-1) + varint(300)) + b"\x40\x05" + b"\xa0\x01\x07"
    merged = field(1, b"t") + field(5, b"\x10\x07") + b"\xa0\x01\x04" + field(5, b"\x38\x09")
    node = field(4, b"Op") + field(5, numbers) + field(2, b"y") + field(5, merged) + field(1, b"w") + b"\x18\x01"
    group = varint(50 << 3 | 3) + b"\x08\x01" + varint(50 << 3 | 4)
    halves = field(7, field(2, b"old") + field(1, node)), field(7, field(5, tensor) + field(2, b"g") + group)
    serialized = field(8, b"\x10\x15") + halves[0] + b"\x08\x03\x08\x0a" + halves[1]
    model = onnxc.load(serialized)
    assert as_proto(model) == as_proto(serialized)
    assert "float[3] w = {1.0, 2.0, 3.0}" in model.to_text()


def test_large_tensors_are_elided_unless_asked_for(tmp_path):
    model = holding(*(numpy_helper.from_array(np.arange(n), f"w{n}") for n in (3, 100)))
    onnx.save(model, tmp_path / "m.onnx")
    shown = run_onnxc("print", tmp_path / "m.onnx").stdout
    assert "w3 = {0, 1, 2}" in shown and "w100 = {...}" in shown
    with pytest.raises(onnxc.Error, match="elided"):
        onnxc.parse(shown)
    assert textual(as_proto(run_onnxc("print", tmp_path / "m.onnx", "--full").stdout)) == textual(model)
