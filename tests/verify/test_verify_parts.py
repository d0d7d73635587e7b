"""The comparison of values, the generated inputs and the bisection, without the runtime where they can be."""

import numpy as np
import pytest
from small_models import chain, proto

import onnxc
from onnxc._running.baseline import Baseline
from onnxc._running.blame import Optimized, verify_or_blame
from onnxc._running.compare import Tolerance, compare
from onnxc._running.feeds import generate_feed
from onnxc._running.opening import open_runnable
from onnxc._running.runnable import Settings
from onnxc._running.sizes import EMPTY_PLANS, USUAL_PLANS, Sizes, shapes_for

F = np.float32


@pytest.mark.parametrize(
    ("want", "got", "tolerance", "agree"),
    [
        (F([1, 2]), F([1, 2.0001]), Tolerance(), True),
        (F([1, 2]), F([1, 2.001]), Tolerance(), False),
        (F([1, 2]), F([1, 2.001]), Tolerance(precisions=("float16",)), True),
        (F([1, 2]), F([1, 2.001]), Tolerance(rtol=0, atol=0.01), True),
        (F([1, 2]), np.float16([1, 2.004]), Tolerance(), True),
        (np.float64([1, 2]), np.float64([1, 2.0001]), Tolerance(), False),
        (F([-3e38, 1]), F([-3e38, 2]), Tolerance(), False),
        (F([np.nan, np.inf]), F([np.nan, np.inf]), Tolerance(exact=True), True),
        (F([np.nan, 1]), F([0, 1]), Tolerance(), False),
        (F([np.inf]), F([3e38]), Tolerance(), False),
        (F([0]), F([-0.0]), Tolerance(), True),
        (F([0]), F([-0.0]), Tolerance(exact=True), False),
        (F([1]), F([[1]]), Tolerance(), False),
        (np.array(1, F), np.array(2, F), Tolerance(), False),
        (np.int64([2**62]), np.int64([2**62 + 1]), Tolerance(), False),
        (np.int64([1]), np.int32([1]), Tolerance(), False),
        (np.array(["a"], object), np.array(["b"], object), Tolerance(), False),
        ([F([1]), F([2])], [F([1]), F([2])], Tolerance(), True),
        ([F([1]), F([2])], [F([1])], Tolerance(), False),
        ([{"cat": 0.25}], [{"cat": 0.250001}], Tolerance(), True),
        ([{"cat": 0.25}], [{"dog": 0.25}], Tolerance(), False),
        (None, None, Tolerance(), True),
        (None, F([1]), Tolerance(), False),
    ],
)
def test_compare(want, got, tolerance, agree):
    assert (compare("y", want, got, tolerance).problem is None) == agree


DECODER = """g (int64[batch,seq] tokens, int64[batch,total] attention_mask, int64[batch,seq] position_ids,
              float[batch,2,past,4] cache, float[batch,3,height,width] image) => (float[batch,seq] y)
  <float[9] table = {0, 1, 2, 3, 4, 5, 6, 7, 8}> { narrow = Cast <to = 6> (tokens)  y = Gather (table, narrow) }"""


@pytest.mark.parametrize("plan", [USUAL_PLANS[0], USUAL_PLANS[1], EMPTY_PLANS[0]])
def test_generated_inputs_suit_a_decoder(plan):
    with open_runnable(proto(DECODER)) as model:
        feed = generate_feed(model.inputs, shapes_for(model.inputs, Sizes({}, {}), plan), 0, 0)
    length, past = feed["tokens"].shape[1], feed["cache"].shape[2]
    assert (past == 0) == (plan in EMPTY_PLANS)
    assert feed["attention_mask"].shape[1] == past + length
    assert feed["attention_mask"][0].all()
    assert feed["tokens"].min() >= 0 and 1 < feed["tokens"].max() < 9
    assert feed["position_ids"][-1].tolist() == list(range(length))
    assert [side % 32 for side in feed["image"].shape[2:]] == [0, 0]
    assert feed["image"].shape[2] != feed["image"].shape[3]


def test_dimensions_that_must_be_equal_are_found_by_trying():
    model = proto("g (float[1,A] a, float[1,B] b) => (float[2,A] y) { y = Concat <axis = 0> (a, b) }")
    result = onnxc.verify(model, model, assume_nonempty=True)
    assert result.trials[0].skipped
    assert {"a": "float32[1,8]", "b": "float32[1,8]"} in [trial.inputs for trial in result.trials if not trial.skipped]


@pytest.mark.parametrize(
    ("first_bad", "message"), [(0, "no rewrite is at fault"), (1, "--skip r1$"), (6, "--skip r6$")]
)
def test_bisection_finds_the_first_bad_rewrite(first_bad, message):
    def optimize(limit):
        done = 6 if limit is None else limit
        return Optimized(proto(chain("Abs" if done >= first_bad else "Relu")), done, f"r{done}", "a node")

    with open_runnable(proto(chain("Relu"))) as original:
        baseline = Baseline(original, Settings())
        baseline.gather({"x": [[1.0, 2.0, 3.0]]}, Sizes({}, {}), 0, empty=False)
        with pytest.raises(onnxc.Error, match=message):
            verify_or_blame(baseline, optimize, Tolerance(), {})
