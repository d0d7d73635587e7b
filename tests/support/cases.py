"""Judges the command on a text model whose comments say what must hold.

    # verb: inline --only local.f     the subcommand and its flags; `opt` by default
    # trial: {"N": 0, "flag": true}   one run, with these sizes and input values; repeatable
    # compare: exact                  or `close` (the default), `shapes` or `none`
    # at-most: nodes=3 Transpose=0    counts in the result, by operator, or of `nodes` or `functions`
    # at-least: RandomUniform=2
    # shape: y=[N,4,?]                the recorded shape of a value; ? is anything but a number
    # refuse: words                   the command must exit 1 and say this

Always: the result is valid if the input was, and keeps its inputs, outputs and opset.
"""

import json
import re
import shlex
from collections import defaultdict

import onnx
import pytest

from support.command import run_onnxc
from support.models import as_proto, census, official_objection, recorded_shape, signature
from support.runtime import assert_same_results, random_feed

DIRECTIVES = {"what", "verb", "trial", "compare", "at-most", "at-least", "shape", "refuse"}


def each_case(folder):
    """Decorate a test that takes `case`, to run it for each .onnxtxt file under `folder`."""
    files = sorted(folder.rglob("*.onnxtxt"))
    assert files, f"no cases in {folder}"
    return pytest.mark.parametrize("case", files, ids=lambda file: file.stem)


def judge_case(case, scratch):
    """Judge a Path or a str of text, with files in the folder `scratch`. Returns the result unless it is a refusal."""
    text = case if isinstance(case, str) else case.read_text(encoding="utf-8")
    asked = _directives(text)
    original = as_proto(text)
    source, target = scratch / "in.onnx", scratch / "out.onnx"
    onnx.save(original, source)
    verb = shlex.split(" ".join(asked["verb"]) or "opt")
    words = [*verb, source] if verb[0] == "check" else [*verb, source, "-o", target]
    done = run_onnxc(*words, status=1 if asked["refuse"] else 0)
    if asked["refuse"]:
        for phrase in asked["refuse"]:
            assert phrase in done.stderr + done.stdout
        assert not target.exists()
        return None

    result = original if verb[0] == "check" else as_proto(target)
    _judge_form(original, result, verb)
    (mode,) = asked["compare"] or ["close"]
    assert mode in ("close", "exact", "shapes", "none")
    if mode != "none":
        feeds = [random_feed(original, json.loads(trial), seed) for seed, trial in enumerate(asked["trial"])]
        assert_same_results(original, result, feeds, mode)
    _judge_counts(result, asked)
    for name, shape in _assignments(asked["shape"]):
        _judge_shape(result, name, shape)
    return result


def _directives(text):
    asked = defaultdict(list)
    for match in re.finditer(r"^[ \t]*# ([a-z-]+): (.*\S)", text, re.MULTILINE):
        assert match[1] in DIRECTIVES, f"unknown directive: {match[0]}"
        asked[match[1]].append(match[2])
    return asked


def _assignments(lines):
    return [word.rsplit("=", 1) for word in " ".join(lines).split()]


def _standard_opset(model):
    return max((entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")), default=None)


def _judge_form(original, result, verb):
    assert official_objection(result) is None or official_objection(original)
    assert signature(result) == signature(original)
    if "--opset" in verb:
        assert _standard_opset(result) == int(verb[verb.index("--opset") + 1])
    elif _standard_opset(original) and _standard_opset(result):
        assert _standard_opset(result) <= _standard_opset(original)


def _judge_counts(result, asked):
    counts = census(result)
    for name, limit in _assignments(asked["at-most"]):
        assert counts[name] <= int(limit), f"too many {name} in\n{onnx.printer.to_text(result)}"
    for name, limit in _assignments(asked["at-least"]):
        assert counts[name] >= int(limit), f"too few {name} in\n{onnx.printer.to_text(result)}"


def _judge_shape(result, name, shape):
    expected, recorded = re.findall(r"[^\[\],]+", shape), recorded_shape(result, name)
    message = f"the shape of {name} is {recorded}, not {shape}"
    assert recorded is not None and len(recorded) == len(expected), message
    for wanted, dim in zip(expected, recorded, strict=True):
        assert not isinstance(dim, int) if wanted == "?" else str(dim) == wanted, message
