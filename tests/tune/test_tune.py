"""`opt --tune`, its file of choices, and the order of its search. Times are scripted, as a test must not measure."""

import json

import numpy as np
import onnx
import pytest

import onnxc
from onnxc._running.runner import Runner
from onnxc._running.timing import timing_against
from onnxc._tuning.search import Search
from support.command import run_onnxc

WINOGRAD, SITE = "winograd-convolutions", "Conv 48x48x5"


@pytest.fixture
def model(tmp_path):
    proto = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 17]> g (float[1,48,T] x) => (float[1,48,T] y) {'
        "y = Conv <pads = [2,2]> (x, w) }"
    )
    rng = np.random.default_rng(0)
    proto.graph.initializer.append(onnx.numpy_helper.from_array(rng.normal(size=(48, 48, 5)).astype("f4"), "w"))
    onnx.save(proto, tmp_path / "model.onnx")
    np.savez(tmp_path / "sample.npz", x=rng.normal(size=(1, 48, 21)).astype("f4"))
    return tmp_path / "model.onnx"


def script_times(monkeypatch, ratio):
    """Every candidate takes this share of the best model's time."""
    times = [timing_against([1.0] * 6, [share] * 6) for share in (1.0, ratio)]
    monkeypatch.setattr(Runner, "time", lambda *_, **__: times)


def tune(model, **options):
    lines = []
    choices = model.with_name("choices.json")
    options = {"only": [WINOGRAD], "progress": lines.append} | options
    return onnxc.tune(model, model.with_name("sample.npz"), choices, **options), choices, lines


def test_a_faster_form_is_kept_and_replays(model, monkeypatch):
    script_times(monkeypatch, 0.5)
    report, choices, lines = tune(model)
    assert (report.ratio, report.choices, report.is_complete) == (0.5, [onnxc.Choice(WINOGRAD, SITE, True)], True)
    assert lines[0].endswith(f"with {WINOGRAD} at {SITE}: 0.500 of the time, kept")
    assert WINOGRAD in onnxc.optimize_with_report(model, choices=choices)[1].fired
    assert WINOGRAD not in onnxc.optimize_with_report(model)[1].fired


@pytest.mark.parametrize("ratio", [1.2, 0.999])
def test_a_slower_form_or_a_tiny_gain_is_dropped(model, monkeypatch, ratio):
    script_times(monkeypatch, ratio)
    assert tune(model)[0].choices == [onnxc.Choice(WINOGRAD, SITE, False)]


def test_a_faster_form_with_other_results_is_dropped(model, monkeypatch):
    script_times(monkeypatch, 0.5)
    report, _, lines = tune(model, rtol=1e-9)
    assert report.choices == [onnxc.Choice(WINOGRAD, SITE, False)]
    assert "dropped, as 'y' changes" in lines[0]


@pytest.mark.parametrize(("factor", "is_kept"), [(1.0, False), (0.3, True)])
def test_a_model_that_amplifies_rounding_is_judged_by_its_own_noise(model, monkeypatch, factor, is_kept):
    """Sin of a huge product shows every change of rounding. Only a factor other than 1 is folded with one."""
    proto = onnx.load(model)
    graph = onnx.parser.parse_graph(
        f"g () => () {{ f = Constant <value_float = {factor}> () g = Constant <value_float = 1e4> ()"
        "a = Mul (x, f) b = Conv <pads = [2,2]> (a, w) c = Abs (b) d = Mul (c, g) y = Sin (d) }"
    )
    del proto.graph.node[:]
    proto.graph.node.extend(graph.node)
    weights = onnx.numpy_helper.to_array(proto.graph.initializer[0])
    proto.graph.initializer[0].CopyFrom(onnx.numpy_helper.from_array(weights * 1e3, "w"))
    onnx.save(proto, model)
    script_times(monkeypatch, 0.5)
    assert tune(model, only=[WINOGRAD, "fold-affine-inputs"])[0].choices[0].apply == is_kept


def test_no_trial_starts_after_the_budget(model):
    report, choices, _ = tune(model, seconds=1e-9)
    assert (report.trials, report.is_complete) == (0, False)
    assert json.loads(choices.read_text())["version"] == 1


def test_the_command_writes_choices_that_give_the_same_bytes(model, tmp_path):
    tuned, replayed = tmp_path / "tuned.onnx", tmp_path / "replayed.onnx"
    flags = ["--target", "onnxruntime", "--only", f"{WINOGRAD},fold-constants"]
    done = run_onnxc("opt", model, "-o", tuned, *flags, "--tune", "--data", tmp_path / "sample.npz", "--json")
    assert f"with {WINOGRAD} at {SITE}" in done.stderr
    assert json.loads(done.stdout)["choices"] == json.loads((tmp_path / "tuned.choices.json").read_text())["choices"]
    run_onnxc("opt", model, "-o", replayed, *flags, "--choices", tmp_path / "tuned.choices.json")
    assert replayed.read_bytes() == tuned.read_bytes()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--tune"], "--tune needs --data"),
        (["--threads", "2"], "--threads needs --tune"),
        (["--tune", "--data", "sample.npz", "--choices", "c.json"], "--choices"),
        (["--tune", "--data", "sample.npz", "--tune-seconds", "0"], "must be above 0"),
        (["--tune", "--data", "missing.npz"], "missing.npz"),
        (["--prefer", "winograd"], "there is no rule 'winograd'"),
    ],
)
def test_wrong_calls_write_nothing(model, tmp_path, flags, message):
    done = run_onnxc("opt", model, "-o", "out.onnx", *flags, status=None, cwd=tmp_path)
    assert done.returncode != 0
    assert message in done.stderr
    assert not list(tmp_path.glob("out*"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"version": 2, "choices": []}', "reads version 1"),
        ('{"version": 1, "choices": [{"rule": "a", "site": "b"}]}', "apply"),
        (json.dumps({"version": 1, "choices": [{"rule": "a", "site": "b", "apply": True}] * 2}), "already a choice"),
    ],
)
def test_a_bad_file_of_choices_is_named(model, tmp_path, text, message):
    (tmp_path / "c.json").write_text(text)
    with pytest.raises(onnxc.Error, match=f"c.json.*{message}"):
        onnxc.optimize(model, choices=tmp_path / "c.json")


def test_a_choice_turns_a_default_off_in_a_file_saved_by_another_editor(tmp_path):
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 17]> g (float[1,3,64] x) => (float[1,3,64] y) {y = Softmax <axis = 1> (x)}'
    )
    (choice,) = onnxc.optimize_with_report(model)[1].choices
    assert choice.apply
    text = json.dumps({"version": 1, "choices": [{"rule": choice.rule, "site": choice.site, "apply": False}]}, indent=1)
    (tmp_path / "c.json").write_text(text, "utf-8-sig", newline="\r\n")
    assert [node.op_type for node in onnxc.optimize(model, choices=tmp_path / "c.json").graph.node] == ["Softmax"]


@pytest.mark.parametrize("effects", [(-0.1, -0.1, 0.3, 0.2), (-0.3, -0.2, -0.2, 0.1), (0.1, 0.1, 0.1, 0.1)])
def test_the_search_finds_the_sites_that_gain(effects):
    effect = {("rule", str(site)): share for site, share in enumerate(effects)}
    search = Search(dict.fromkeys(effect, False))

    def time(decisions):
        return 1 + sum(effect[key] for key, applied in decisions.items() if applied)

    while change := search.next_change():
        ratio = time(change.on(search.best)) / time(search.best)
        if ratio < 1:
            search.keep(change.on(search.best))
        search.refine(change, abs(1 - ratio), was_kept=ratio < 1)
    assert search.best == {key: share < 0 for key, share in effect.items()}


def test_wide_layers_stay_products_for_weight_quantizers():
    def operators(width):
        layers = "".join(f"m{i} = MatMul (r{i}, w) a{i} = Add (m{i}, b) r{i + 1} = Relu (a{i}) " for i in range(8))
        signature = f"(float[1,S,{width}] r0) => (float[1,S,{width}] r8)"
        model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> g {signature} {{{layers}}}')
        for name, shape in (("w", (width, width)), ("b", width)):
            model.graph.initializer.append(onnx.numpy_helper.from_array(np.full(shape, 0.5, "f4"), name))
        return {node.op_type for node in onnxc.optimize(model).graph.node}

    assert "Gemm" in operators(32)
    assert "Gemm" not in operators(64)
