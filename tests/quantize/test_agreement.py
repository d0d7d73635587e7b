"""The measures of agreement, how they are chosen, and the margin for the number of samples."""

import numpy as np
import pytest

import onnxc
from onnxc._agreement import Criterion

RNG = np.random.default_rng(0)
TONE = np.sin(np.arange(8192) * 0.1)[None]


def softmax(x, axis=-1):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def judge(pairs, **options):
    tally = Criterion([{"y": a} for a, _ in pairs], **options).tally()
    for a, b in pairs:
        tally.add({"y": a}, {"y": b}, {})
    return tally


@pytest.mark.parametrize(
    ("output", "linear", "measures"),
    [
        (RNG.normal(size=(2, 9, 16)), (), ["cosine"]),
        (RNG.normal(size=(1, 8192)), (), ["cosine"]),
        (RNG.normal(size=(2, 16)), ("y",), ["top-class", "cosine"]),
        (softmax(RNG.normal(size=(2, 16))), (), ["top-class"]),
        (np.log(softmax(RNG.normal(size=(1, 3, 8, 8)), 1)), (), ["top-class"]),
        ((RNG.random((1, 1, 8, 8)) > 0.5) * 0.99, (), ["mask", "cosine"]),
        (RNG.random((1, 3, 8, 8)), (), ["cosine"]),
        (TONE, (), ["spectrum"]),
        (np.arange(4), (), ["equal"]),
        ([{"a": 0.25, "b": 0.75}], (), ["top-class"]),
    ],
)
def test_the_measure_fits_the_output(output, linear, measures):
    found = judge([(output, output)] * 2, linear_outputs=linear).agreements()
    assert [(each.measure, each.mean, each.bound) for each in found] == [(name, 1, 1) for name in measures]


def test_phase_is_not_heard_but_duration_is():
    assert judge([(TONE, -TONE)]).worst().mean == pytest.approx(1)
    assert judge([(TONE, TONE[:, :4096])]).worst().mean == pytest.approx(0.5)


def test_blanks_do_not_hide_errors():
    expected, actual = (np.eye(3)[[[0] * 8 + last]] for last in ([1, 2], [1, 1]))
    assert judge([(expected, actual)]).worst().mean == 0.5


@pytest.mark.parametrize("actual", [np.array([[6.0]]), np.array([[np.nan]]), np.array([[3.0, 3.0]])])
def test_a_wrong_size_or_number_disagrees(actual):
    assert judge([(np.array([[3.0]]), actual)]).worst().mean <= 0.8


def test_the_bound_foresees_rare_changes_of_class():
    def noisy(rows):
        logits = rng.normal(size=(rows, 10)) * 3
        return softmax(logits), softmax(logits + rng.normal(size=logits.shape) * 0.05)

    rng = np.random.default_rng(1)
    truth = judge([noisy(50000)]).worst().mean
    few = [judge([noisy(4) for _ in range(8)]).worst() for _ in range(40)]
    assert sum(each.mean == 1 for each in few) > 10
    assert sum(each.bound < truth for each in few) >= 38
    assert 1 < (1 - judge([noisy(10000) for _ in range(4)]).worst().bound) / (1 - truth) < 1.6


def test_a_function_of_the_user(tmp_path):
    file = tmp_path / "mine.py"
    file.write_text("def close(expected, actual, inputs):\n    return abs(expected['y'] - actual['y']) < 1\n")
    pairs = [(np.zeros(4), np.array([0, 0, 0, 2.0]))]
    assert judge(pairs, measure=f"{file}:close").worst().mean == 0.75
    with pytest.raises(onnxc.UsageError, match="defines no function 'far'"):
        judge(pairs, measure=f"{file}:far")
    with pytest.raises(onnxc.Error, match="must return a number"):
        judge(pairs, measure=lambda *_: None)
    with pytest.raises(onnxc.UsageError, match="no measure 'cos'"):
        judge(pairs, measure="cos")
