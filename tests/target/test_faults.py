"""Each known fault shows on the runtimes whose files list it, and `opt` steps around it."""

import json
import warnings

import onnx
import pytest

import onnxc
from onnxc._probe.samples import fault_samples, text_trial
from support.models import census
from support.paths import ROOT
from support.runtime import assert_same_results

RUNTIMES = ["onnxruntime", "openvino", "opencv", "tract"]
SAMPLES = fault_samples()
LISTED = {r: json.loads((ROOT / f"src/target/data/{r}.json").read_text())["faults"] for r in RUNTIMES}
FAULTS = [(runtime, name) for runtime in RUNTIMES for name, symptom in LISTED[runtime].items() if symptom]
# Whether OpenVINO shows these depends on the processor's instructions.
ON_SOME_PROCESSORS = {
    "signed-activations-with-full-weights",
    "concat-before-signed-quantization",
    "small-perceptron-before-join",
}


def test_every_file_has_a_verdict_on_every_fault():
    assert all(set(listed) == set(SAMPLES) for listed in LISTED.values())
    assert {name for _, name in FAULTS} == set(SAMPLES), "no runtime has this fault any longer: remove it"


@pytest.mark.parametrize(("runtime", "name"), [fault for fault in FAULTS if fault[1] not in ON_SOME_PROCESSORS])
def test_the_runtime_still_has_the_fault(outcome, runtime, name):
    assert outcome(runtime, SAMPLES[name].model, SAMPLES[name].feed) not in ("right", "unknown")


@pytest.mark.parametrize(("runtime", "name"), FAULTS)
def test_check_sees_it_and_it_is_mended(outcome, runtime, name):
    model, feed = SAMPLES[name].model, dict(SAMPLES[name].feed)
    report = onnxc.check(model, target=runtime)
    assert report.errors or (name == "declared-symbolic-sizes" and report.is_unsure)
    assert onnxc.check(model, target="onnxruntime").ok
    if name == "batch-under-two-names":
        feed["mask"] = feed["mask"][: len(feed["ids"])]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # Only opt unrolls loops.
        mended = (onnxc.optimize if name == "list-joined-in-loop" else onnxc.convert)(model, target=runtime)
    assert_same_results(model, mended, [feed])
    assert onnxc.check(mended, target=runtime).ok
    assert outcome(runtime, mended, feed) == "right"


@pytest.mark.parametrize("file", sorted((ROOT / "tests/target/cases").iterdir()), ids=lambda file: file.stem)
def test_plain_opt_introduces_no_fault(outcome, file):
    """These are right as they stand, but the simplest form of each has a fault."""
    trial = text_trial(file.read_text())
    result = onnxc.optimize(trial.model)
    assert outcome(file.stem.partition("_")[0], result, trial.feed) == "right"
    assert_same_results(trial.model, result, [trial.feed])
    assert onnxc.optimize(result) == result


@pytest.mark.parametrize("name", ["concat-before-signed-quantization", "float-pool-after-quantization"])
def test_plain_opt_leaves_a_form_that_the_input_had(name):
    model = SAMPLES[name].model
    result = onnxc.optimize(model)
    assert census(result) == census(model)
    assert onnx.TensorProto.UINT8 not in {tensor.data_type for tensor in result.graph.initializer}


@pytest.mark.parametrize(
    ("runtime", "name", "old", "new"),
    [
        ("openvino", "permuted-channels-before-conv", "3, 7}", "3, 3}"),
        ("openvino", "concat-before-signed-quantization", "Concat <axis = 1> (p, q)", "Conv (p, q)"),
        (
            "openvino",
            "signed-activations-with-full-weights",
            "127, 125, 123, 121, -127, -125, 123, 121",
            "1," * 7 + "1",
        ),
        ("openvino", "small-perceptron-before-join", "[8,4]", "[9,4]"),
        ("opencv", "hard-sigmoid-gate", "0.16666667", "0.2"),
        ("opencv", "resize-without-mode", "Resize", 'Resize <mode = "nearest">'),
        ("opencv", "integer-list-constant", "value_ints = [2, 3]", "value = int64[2] {2, 3}"),
        ("opencv", "instance-norm-after-odd-conv", "Conv (x, weight1)", "MaxPool <kernel_shape = [3]> (x)"),
        ("opencv", "gelu-with-multiplied-cube", "Mul (x, gate)", "Mul (sum, gate)"),
        ("opencv", "quantized-gemm-bias", "(x, w, b)", "(x, w)"),
        ("opencv", "float-pool-after-quantization", "Relu (x)", "Add (image, x)"),
        ("opencv", "carried-value-as-output", "y = Loop", "y = Neg (x) unused = Loop"),
        ("tract", "stacked-output-read-in-body", "Neg (sum)", "Neg (row)"),
        ("tract", "recurrence-without-state", "N,", "2,"),
        ("tract", "slice-far-past-the-end", "1000000000", "2"),
        ("tract", "slice-to-a-cast-end", "9223372036854775807", "2"),
        ("tract", "ranges-compared", "(columns, rows)", "(columns, one)"),
        ("tract", "range-of-lists", "Shape (x)", "Size (x)"),
        ("tract", "cumsum-after-cast", "Cast <to = 7> (mask)", "Where (mask, axis, axis)"),
        ("tract", "unnamed-input-size", "(float[?,4] x)", "(float[N,4] x)"),
        ("tract", "batch-under-two-names", "float[M,6]", "float[N,6]"),
    ],
)
def test_a_near_miss_is_no_fault(runtime, name, old, new):
    text = (ROOT / f"python/onnxc/_probe/faults/{name}.onnxtxt").read_text()
    assert old in text
    if name.startswith("concat"):
        text = text.replace("float[1,2,4,4] q", "float[4,2,1,1] q")
    assert onnxc.check(text_trial(text.replace(old, new)).model, target=runtime).errors == []
