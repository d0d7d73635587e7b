"""What a runtime lacks is written out in what it has, and then gives the same results there."""

import pytest

import onnxc
from onnxc._probe.samples import text_trial
from support.models import census
from support.runtime import assert_same_results

HEADER = '<ir_version: 8, opset_import: ["" : 17, "com.microsoft" : 1]> g '
pytestmark = pytest.mark.filterwarnings("ignore::onnxc.ModelWarning")


@pytest.mark.parametrize(
    "node",
    [
        "Gelu (x)",
        "BiasGelu (x, weight)",
        "FastGelu (x, weight)",
        "QuickGelu <alpha = 1.5> (x)",
        "FusedMatMul <alpha = 0.5, transB = 1> (x, z)",
        "FusedMatMul <transA = 1, transBatchA = 1, transBatchB = 1> (x, z)",
        "SkipLayerNormalization <epsilon = 0.01> (x, z, weight, weight2, weight3)",
        "SkipSimplifiedLayerNormalization (x, z, weight, weight2)",
        'FusedGemm <activation = "LeakyRelu", activation_alpha = 0.2, transB = 1> (m, m)',
        'FusedConv <activation = "Clip", activation_params = [0.0, 1.0], pads = [1, 0]> (x, z)',
    ],
)
def test_contrib_operators(node):
    inputs = "float[2,3,4] x, float[2,3,4] z, float[3,4] m, float[4] weight, float[4] weight2, float[4] weight3"
    trial = text_trial(f"{HEADER}({inputs}) => (float[] y) {{ y = com.microsoft.{node} }}")
    result = onnxc.convert(trial.model, target="tensorrt")
    assert [entry.domain for entry in result.opset_import] == [""]
    assert_same_results(trial.model, result, [trial.feed])


LOOP = """(float[N,4] x, int64 extra) => (float[N,4] y, float[?,N,4] rows) <int64 four = {4}, bool yes = {1}> {
  count = Add (extra, four)
  y, rows = Loop (count, yes, x) <body = b (int64 i, bool c, float[N,4] s) => (bool d, float[N,4] t, float[N,4] u) {
    d = Identity (c)
    step = Cast <to = 1> (i)
    raised = Add (s, step)
    t = Mul (raised, x)
    u = Neg (t)
  }>
}"""
HALF_GEMM = "(float16[2,4] x, float16[4,4] w, float16[4] b) => (float16[2,4] y) { y = Gemm (x, w, b) }"
HALF_NORM = "(float16[2,4] x, float16[4] weight) => (float16[2,4] y) { y = LayerNormalization (x, weight) }"
CALL = '(float[2] x) => (float[2] y) { y = com.microsoft.Twice (x) } <domain: "com.microsoft", opset_import: ["" : 17]>'


@pytest.mark.parametrize(
    ("runtime", "text"),
    [
        ("tract", LOOP),
        ("tract", HALF_GEMM),
        ("opencv", HALF_NORM),
        ("opencv", "(float[2,3,4,4] x) => (float[2,3,4,4] y) { y = MeanVarianceNormalization (x) }"),
        ("openvino", CALL + " Twice (a) => (b) { b = Add (a, a) }"),
    ],
    ids=["loop", "half gemm", "half norm", "mean variance", "call"],
)
def test_a_refused_model_then_runs(outcome, runtime, text):
    trial = text_trial(HEADER + text)
    assert outcome(runtime, trial.model, trial.feed) != "right"
    assert not onnxc.check(trial.model, target=runtime)
    for result in (onnxc.optimize(trial.model, target=runtime), onnxc.convert(trial.model, target=runtime)):
        assert_same_results(trial.model, result, [trial.feed])
        assert outcome(runtime, result, trial.feed) == "right"


def test_a_loop_that_may_stop_early_is_no_scan():
    model = text_trial(HEADER + LOOP.replace("d = Identity (c)", "d = Less (i, four)")).model
    with pytest.raises(onnxc.Error, match="it may stop early"):
        onnxc.optimize(model, target="tract")


def test_a_short_loop_is_unrolled_only_for_a_target_that_wants_it():
    model = text_trial(HEADER + LOOP.replace("Add (extra, four)", "Identity (four)")).model
    assert census(onnxc.optimize(model))["Loop"] == 1
    assert census(onnxc.optimize(model, target="openvino"))["Loop"] == 0
