"""The random-model tester finds planted faults, shrinks them, and blames nothing on a harmless optimizer."""

import numpy as np
import onnx
import pytest

from . import faulty_optimizers, oracle
from .campaign import run_campaign
from .case import Case
from .check import check
from .generate import Recipe, generate
from .reference import run_reference
from .worker import Worker, WorkerDiedError


def test_a_seed_and_a_number_decide_the_case():
    first, again, other = (generate(Recipe(seed), 7).to_text("") for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("transposes", [False, True])
def test_most_models_are_valid_and_pass_when_left_alone(transposes):
    tally = run_campaign(
        Recipe(transposes=transposes, converts=False),
        150,
        optimizer=faulty_optimizers.changes_nothing,
    )
    assert not tally.findings
    assert tally.kinds["passed"] > 0.7 * tally.kinds.total()


@pytest.mark.parametrize(
    ("optimizer", "kind"),
    [
        (faulty_optimizers.drops_relu, "wrong values"),
        (faulty_optimizers.misspells_relu, "invalid result"),
        (faulty_optimizers.never_settles, "second run changes it"),
        (faulty_optimizers.is_not_repeatable, "not repeatable"),
        (faulty_optimizers.refuses_relu, "refused"),
        (faulty_optimizers.crashes_on_relu, "crash"),
    ],
)
def test_a_fault_is_found_and_shrunk(optimizer, kind):
    tally = run_campaign(Recipe(converts=False), 30, optimizer=optimizer, most_shrunk=1)
    (finding,) = tally.findings.values()
    assert finding.verdict.kind == kind
    assert "Relu" in finding.text
    assert len(onnx.parser.parse_model(finding.text).graph.node) <= 2


def test_a_hang_ends_the_worker():
    with Worker(timeout=0.2) as worker, pytest.raises(WorkerDiedError) as caught:
        worker.call(faulty_optimizers.hangs)
    assert caught.value.hung


@pytest.mark.parametrize(
    ("replacement", "options", "x", "kind"),
    [
        ("Identity (x)", {}, -0.0, "passed"),
        ("Identity (x)", {"exact": True}, -0.0, "not bit for bit"),
        ("Mul (x, zero)", {}, 2.0, "wrong values"),
        ("Sub (x, x)", {}, np.inf, "wrong values"),
    ],
)
def test_what_counts_as_a_difference(replacement, options, x, kind):
    def model(node):
        header = '<ir_version: 8, opset_import: ["" : 17]> g (float[1] x) => (float[1] y) <float zero = {0}>'
        return onnx.parser.parse_model(f"{header} {{ y = {node} }}")

    case = Case(model("Add (x, zero)"), [{"x": np.float32([x])}], options)
    assert check(case, lambda *_: (model(replacement).SerializeToString(), ())).kind == kind


def _model(graph):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> {graph}')


@pytest.mark.parametrize(("width", "kind"), [(2, "passed"), (3, "wrong shapes")])
def test_only_parts_that_do_not_fit_excuse_a_concat(width, kind):
    header = "g (float[N,M] a, float[K,3] b) => (float[?,?] y)"
    case = Case(
        _model(f"{header} {{ y = Concat <axis = 0> (a, b) }}"),
        [{"a": np.ones((0, width), "float32"), "b": np.ones((2, 3), "float32")}],
        {},
    )
    wrong = _model(f"{header} {{ y = Identity (a) }}").SerializeToString()
    assert check(case, lambda *_: (wrong, ())).kind == kind


def test_the_reference_runs_control_flow_as_the_runtime_does():
    encoded = _model("""g (float[2,3] x) => (y, z) <int64 trips = {4}> {
      y, stack = Loop (trips, "", x) <body = b (int64 i, bool on, float[2,3] s)
        => (bool go, float[2,3] t, float[2,3] r) { go = Identity (on) t = Add (s, x) r = Sin (s) }>
      z = Scan (stack) <num_scan_inputs = 1, scan_input_axes = [2], scan_input_directions = [1], scan_output_axes = [1],
                        body = c (float[4,2] p) => (float[4,2] q) { q = Neg (p) }>
    }""").SerializeToString()
    feed = {"x": np.arange(6, dtype="float32").reshape(2, 3)}
    assert oracle.difference(oracle.run(encoded, [feed])[0], run_reference(encoded, feed), exact=False) is None


@pytest.mark.parametrize(
    ("replacement", "kind"),
    [("GlobalMaxPool (x)", "runtime is unsteady"), ("Constant <value = float[1,1,1] {5}> ()", "wrong values")],
)
def test_a_choice_of_the_runtime_excuses_only_what_the_reference_confirms(replacement, kind):
    """Both give 5 on ONNX Runtime, whose pools drop a NaN."""
    header = "g (float[1,1,2] x) => (float[1,1,1] y)"
    case = Case(_model(f"{header} {{ y = ReduceMax <axes = [2]> (x) }}"), [{"x": np.float32([[[np.nan, 5]]])}], {})
    result = _model(f"{header} {{ y = {replacement} }}").SerializeToString()
    assert check(case, lambda *_: (result, ())).kind == kind
