"""The random-model tester finds planted faults, shrinks them, and blames nothing on a harmless optimizer."""

import numpy as np
import onnx
import pytest

from . import faulty_optimizers
from .campaign import run_campaign
from .case import Case
from .check import check
from .generate import Recipe, generate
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
