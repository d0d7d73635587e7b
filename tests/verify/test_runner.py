"""The Runner, on each runtime."""

import os
import signal

import ml_dtypes
import numpy as np
import pytest
from small_models import chain, proto

from onnxc import UsageError
from onnxc._running.runner import RUNTIMES, RunFailure, Runner
from onnxc._running.timing import timing_against

X = {"x": np.float32([[-1, 0.5, 2]])}
TWO_STEPS = "g (float[1,3] x) => (float[1,3] y) { [first] t = Neg (x)  [second] y = Relu (t) }"
ENDLESS = """g (float[1,3] x) => (float[1,3] y) <bool go = {1}> {
  y = Loop ("", go, x) <body = b (int64 i, bool c, float[1,3] s) => (bool d, float[1,3] t) {
    d = Identity (c)  t = Neg (s) }>
}"""


@pytest.fixture(scope="module")
def runner():
    with Runner() as started:
        yield started


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_each_runtime_loads_runs_and_times(runtime):
    with Runner(runtime) as runner:
        one, other = runner.load(proto(TWO_STEPS), also=["t"]), runner.load(proto(TWO_STEPS.replace("Relu", "Abs")))
        assert {name: value.tolist() for name, value in one.run(X).items()} == {"y": [[1, 0, 0]], "t": [[1, -0.5, -2]]}
        assert other.run(X)["y"].tolist() == [[1, 0.5, 2]]
        assert [len(timing.runs) for timing in runner.time([one, other], [X], rounds=7)] == [7, 7]
        assert runner.version()[0].isdigit()
        with pytest.raises(RunFailure) as refusal:
            runner.load(proto(TWO_STEPS.replace("Relu", "NoSuchOperator"))).run(X)
        assert refusal.value.kind == "error"


def test_a_hang_costs_only_its_own_run():
    with Runner() as runner:
        good, endless = runner.load(proto(chain("Relu"))), runner.load(proto(ENDLESS))
        runner.timeout = 0.2
        with pytest.raises(RunFailure, match="gave no result") as failure:
            endless.run(X)
        assert (failure.value.stage, failure.value.kind) == ("run", "hang")
        runner.timeout = 600
        assert good.run(X)["y"].tolist() == [[0, 0.5, 2]]


class Crash:
    """Crashes the process that unpickles it."""

    def __reduce__(self):
        return signal.raise_signal, (signal.SIGSEGV,)


def test_a_crash_costs_only_its_own_run(runner):
    session = runner.load(proto(chain("Relu")))
    with pytest.raises(RunFailure, match="ONNX Runtime crashed") as failure:
        session.run({"x": Crash()})
    assert failure.value.kind == "crash"
    assert session.run(X)["y"].tolist() == [[0, 0.5, 2]]


def test_the_profile_is_of_the_graph_that_runs(runner):
    text = """g (float[1,3] x) => (float[1,2] y) <float[3,2] w = {1, 2, 3, 4, 5, 6}, float[2] b = {1, 2}> {
      [product] p = MatMul (x, w)  [bias] y = Add (p, b) }"""
    plain = runner.profile(proto(text), [X], optimized=False)
    assert [(kernel.name, kernel.outputs) for kernel in plain] == [("product", ("p",)), ("bias", ("y",))]
    assert [kernel.op_type for kernel in runner.profile(proto(text), [X])] == ["Gemm"]


def test_bfloat16_goes_in_and_comes_out(runner):
    model = proto("g (bfloat16[1,3] x) => (bfloat16[3,1] y, float[1,3] z) { y = Transpose (x)  z = Cast <to = 1> (x) }")
    outputs = runner.load(model).run({"x": X["x"].astype(ml_dtypes.bfloat16)})
    assert outputs["y"].dtype == ml_dtypes.bfloat16
    assert outputs["y"].T.astype(np.float32).tolist() == outputs["z"].tolist() == X["x"].tolist()


class Setting:
    """Is the value of the variable in the process that unpickles it."""

    def __reduce__(self):
        return eval, ("__import__('numpy').array([__import__('os').getenv('ORT_DISABLE_TELEMETRY')], object)",)


def test_telemetry_is_off_unless_the_user_has_set_it(monkeypatch):
    echo = proto("g (string[1] x) => (string[1] y) { y = Identity (x) }")
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    assert Runner().load(echo).run({"x": Setting()})["y"] == ["1"]
    assert "ORT_DISABLE_TELEMETRY" not in os.environ
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "true")
    assert Runner().load(echo).run({"x": Setting()})["y"] == ["true"]


def test_an_unknown_runtime_is_refused():
    with pytest.raises(UsageError, match="onnxruntime, openvino"):
        Runner("npu")


def test_a_difference_counts_only_beyond_the_noise():
    rng = np.random.default_rng(0)
    first = rng.uniform(1, 3, 40)
    assert timing_against(first, first * rng.normal(0.9, 0.05, 40)).is_faster
    same = timing_against(first, first * rng.normal(1, 0.05, 40))
    assert not same.is_faster and not same.is_slower
    assert not timing_against(first[:5], first[:5] / 2).is_faster
