"""`onnxc reduce`, and the search that it shares with the random-model tester."""

import json

import numpy as np
import pytest
from small_models import proto, write

import onnxc
from onnxc._reducing.cuts import Case
from onnxc._reducing.failures import Failure
from onnxc._reducing.search import Shrinker
from support.command import run_onnxc


def long_chain(length, special):
    """Negs, but for the operators that `special` gives by place."""
    nodes = " ".join(f"v{i + 1} = {special.get(i, 'Neg')} (v{i})" for i in range(length))
    return f"g (float[N,3] v0) => (float[N,3] v{length}) {{ {nodes} }}"


def operators(model):
    return [node.op_type for node in onnxc.GraphView(model).walk() if node.op_type != "Constant"]


def shrunk(text, still_fails):
    case = Case(onnxc.load(proto(text)), {})
    shrinker = Shrinker(case, lambda candidate: still_fails(candidate.model), lambda _: {})
    return shrinker.run().model, shrinker.attempts


def test_attempts_grow_with_the_logarithm_of_the_nodes():
    model, attempts = shrunk(long_chain(256, {77: "Sin"}), lambda model: "Sin" in operators(model))
    assert operators(model) == ["Sin"]
    assert attempts <= 16


def test_nodes_that_only_connect_the_culprits_go():
    def sine_reaches_cosine(model):
        cosines = [node for node in onnxc.GraphView(model).nodes if node.op_type == "Cos"]
        return bool(cosines) and "Sin" in operators(onnxc.extract(model, outputs=[cosines[0].output.name]))

    assert operators(shrunk(long_chain(20, {3: "Sin", 12: "Cos"}), sine_reaches_cosine)[0]) == ["Sin", "Cos"]


def test_a_node_is_taken_out_of_a_branch():
    text = """g (float[2] x, bool c) => (float[2] y) {
      y = If (c) <then_branch = t () => (float[2] a) { a = Neg (x) },
                  else_branch = e () => (float[2] d) { b = Sin (x)  d = Abs (b) }> }"""
    assert operators(shrunk(text, lambda model: "Sin" in operators(model))[0]) == ["Sin"]


def test_a_command_s_failure_is_reduced_to_its_node_and_real_inputs(tmp_path):
    np.savez(tmp_path / "in.npz", v0=[[1, 2, 3]])
    write(tmp_path, "a.onnx", long_chain(6, {0: "Relu", 1: "Neg", 2: "Sin", 3: "Cos"}))
    # Without its Sin the model fails too, but in another way.
    check = "grep -q Sin {model} && echo no Sin in {model} || echo out of memory; test ! -s {inputs}"
    done = run_onnxc("reduce", "a.onnx", "--check", check, "--data", "in.npz", "--json", cwd=tmp_path)
    assert json.loads(done.stdout)["failure"]["message"].endswith("no Sin in model.onnx")
    assert operators(tmp_path / "a.reduced.onnx") == ["Sin"]
    assert np.load(tmp_path / "a.reduced.inputs.npz")["v2"].tolist() == [[-1, -2, -3]]
    assert onnxc.verify(
        tmp_path / "a.reduced.onnx", data=tmp_path / "a.reduced.inputs.npz", expect=tmp_path / "a.reduced.expected.npz"
    )
    assert "exists" in run_onnxc("reduce", "a.onnx", "--check", check, cwd=tmp_path, status=2).stderr


def test_a_refusal_is_reduced_although_no_runtime_gives_the_values():
    model = proto(long_chain(6, {2: "my.Special"}))
    model.opset_import.add(domain="my", version=1)
    result = onnxc.reduce(model, target="onnxruntime")
    assert (operators(result.model), result.failure.kind, result.expected) == (["Special"], "refused", {})


def test_a_model_that_does_not_fail_is_not_reduced():
    with pytest.raises(onnxc.Error, match="ONNX Runtime runs the model rightly"):
        onnxc.reduce(proto(long_chain(2, {})), target="onnxruntime")


def test_failures_are_alike_but_for_numbers_and_names():
    first = Failure("refused", "node #12 'a/b': no kernel for rank 6")
    assert first.is_like(Failure("refused", "node #0 'c': no kernel for rank 5"), None)
    assert not first.is_like(Failure("refused", "node #12 'a/b': bad pads"), None)
    assert not first.is_like(Failure("crash", first.message), None)


def test_an_input_with_a_name_in_latin_1_is_kept():
    model = proto(long_chain(2, {0: "Sin"})).SerializeToString().replace(b"v0", b"v\xe9")
    assert list(onnxc.reduce(model, check="! grep -q Sin {model}").inputs) == ["vé"]
