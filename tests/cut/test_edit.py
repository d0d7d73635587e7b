"""edit: the signature, names and metadata."""

import numpy as np
import onnx
import pytest
from cut_samples import NESTED, names, text_model

import onnxc
from support.command import run_onnxc
from support.models import as_proto, census, official_objection, recorded_shape
from support.runtime import assert_same_results, random_feed, run_model

MODEL = text_model("""g (float[N,2] x, float[1,2] gain, int32 count) => (float[N,2] y, int32 z) <int32 one = {1}> {
  [scaling] scaled = Mul (x, gain)
  y = Relu (scaled)
  z = Add (count, one)
}""")


def test_names_swap_and_reach_into_bodies():
    model = onnxc.edit(as_proto(NESTED), rename={"x": "y", "y": "x", "computed": "state"})
    assert official_objection(model) is None
    feed = random_feed(NESTED, {"trips": 2})
    swapped = run_model(model, [{"y": feed["x"], "trips": feed["trips"]}])
    assert np.array_equal(swapped[0]["x"], run_model(NESTED, [feed])[0]["y"])


def test_outputs_come_and_go():
    model = onnxc.edit(MODEL, add_outputs=["scaled", "y"], drop_outputs="z")
    assert (names(model.graph.output), recorded_shape(model, "scaled")) == (["y", "scaled"], ["N", 2])
    assert (census(model)["nodes"], len(model.graph.initializer), official_objection(model)) == (2, 0, None)


@pytest.mark.parametrize(
    ("value", "held"), [("3", [3, 3]), ("[0.5, -1e1]", [0.5, -10]), ("@v.npy", [1, 2]), ("@v.pb", [1, 2])]
)
def test_freezing_from_the_command_line(tmp_path, value, held):
    onnx.save(MODEL, tmp_path / "in.onnx")
    np.save(tmp_path / "v.npy", np.array([[1.0, 2.0]]))
    onnx.save_tensor(onnx.numpy_helper.from_array(np.float32([[1, 2]])), tmp_path / "v.pb")
    run_onnxc("edit", "in.onnx", "-o", "out.onnx", "--freeze", f"gain={value}", "--freeze=count=7", cwd=tmp_path)
    model = as_proto(tmp_path / "out.onnx")
    assert (names(model.graph.input), official_objection(model)) == (["x"], None)
    (result,) = run_model(model, [{"x": np.float32([[1, -1]])}])
    assert (result["y"].tolist(), result["z"]) == ([[held[0], max(-held[1], 0)]], 8)


def test_defaults_become_constants():
    model = onnxc.edit(as_proto(NESTED), freeze_defaults=True)
    assert names(model.graph.input) == ["x", "trips"]
    assert_same_results(NESTED, model, [random_feed(NESTED, {"trips": 1})])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rename": {"x": "scaled"}}, "already"),
        ({"rename": {"x": "a", "y": "a"}}, "both"),
        ({"drop_outputs": ["y", "z"]}, "no output would be left"),
        ({"drop_outputs": ["scaled"]}, "no output 'scaled'"),
        ({"freeze": {"count": 0.5}}, "cannot hold 0.5"),
        ({"freeze": {"count": 2**40}}, "cannot hold"),
        ({"freeze": {"gain": [1, 2, 3]}}, r"shape \[3\]"),
        ({"freeze": {"x": 1}}, r"shape \[\]"),
        ({"freeze": {"gian": 1}}, "did you mean 'gain'"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(onnxc.Error, match=message):
        onnxc.edit(MODEL, **options)


def test_metadata_and_stripping():
    model = as_proto(NESTED)
    model.graph.node[0].doc_string = "secret"
    onnx.helper.set_model_props(model, {"old": "1", "kept": "2"})
    edited = onnxc.edit(
        model, metadata={"old": "", "new": "a=b"}, doc_string="Hello", strip_docs=True, strip_names=True
    )
    assert {entry.key: entry.value for entry in edited.metadata_props} == {"kept": "2", "new": "a=b"}
    assert (edited.doc_string, official_objection(edited)) == ("Hello", None)
    assert not any(word in edited.SerializeToString() for word in (b"secret", b"computed", b"state", b"choose"))
    assert_same_results(model, edited, [random_feed(model, {"trips": 2, "knob": [1, 2]})])
    assert not onnxc.edit(model, strip_metadata=True).metadata_props


TOKENS = text_model("""g (int64[B,T] ids, int64[B,T] kinds, float gain) => (int64[B,T] sum, float[B,T] scaled) {
  sum = Add (ids, kinds) f = Cast <to = 1> (kinds) scaled = Mul (f, gain) }""")


def test_a_scalar_fills_a_dynamic_shape():
    frozen = onnxc.edit(TOKENS, freeze={"kinds": 7, "gain": 2})
    assert official_objection(frozen) is None
    (results,) = run_model(frozen, [{"ids": np.ones((2, 3), np.int64)}])
    assert (results["sum"].tolist(), results["scaled"].tolist()) == ([[8] * 3] * 2, [[14] * 3] * 2)
    with pytest.raises(onnxc.Error, match="no other input has the name of axis 0"):
        onnxc.edit(TOKENS, freeze={"kinds": 0, "ids": 0})


def test_types_and_order(tmp_path):
    onnx.save(TOKENS, tmp_path / "in.onnx")
    types = ["--input-type", "*=int32,kinds=uint8", "--output-type", "*=float16"]
    order = ["--input-order", "gain,kinds", "--output-order", "scaled"]
    run_onnxc("edit", "in.onnx", "-o", "out.onnx", *types, *order, cwd=tmp_path)
    edited = onnx.load(tmp_path / "out.onnx")
    assert official_objection(edited) is None
    assert names(edited.graph.input) == ["gain", "kinds", "ids"]
    (results,) = run_model(edited, [{"gain": np.array(2, "f4"), "kinds": np.uint8([[200]]), "ids": np.int32([[-1]])}])
    assert [(name, str(value.dtype), value.item()) for name, value in results.items()] == [
        ("scaled", "float16", 400),
        ("sum", "int64", 199),
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"input_types": {"idz": "int32"}}, "no input 'idz'; did you mean 'ids'"),
        ({"input_types": {"ids": "long"}}, "not a numeric type"),
        ({"output_types": {"*": "bool"}}, "no output is of the same kind"),
        ({"input_order": ["ids", "ids"]}, "twice"),
        ({"output_order": ["total"]}, "no output 'total'"),
    ],
)
def test_a_wrong_type_or_order_is_explained(options, message):
    with pytest.raises((onnxc.Error, onnxc.UsageError), match=message):
        onnxc.edit(TOKENS, **options)


def test_metadata_from_a_file(tmp_path):
    onnx.save(TOKENS, tmp_path / "in.onnx")
    (tmp_path / "words.txt").write_bytes("\ufeffé\r\nb".encode())
    entries = ["--metadata", "words=@words.txt", "--metadata", "scope=@@home"]
    run_onnxc("edit", "in.onnx", "-o", "out.onnx", *entries, cwd=tmp_path)
    assert onnxc.load(tmp_path / "out.onnx").metadata == {"words": "é\nb", "scope": "@home"}
    for encoding in ("utf-16", "latin-1"):
        (tmp_path / "words.txt").write_text("é\nb", encoding)
        assert "not UTF-8" in run_onnxc("edit", "in.onnx", "-o", "no.onnx", *entries, cwd=tmp_path, status=1).stderr
