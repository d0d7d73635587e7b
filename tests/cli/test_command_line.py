"""What all subcommands share: help, wrong calls, pipes and exit codes."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import onnxc
from support.command import run_onnxc
from support.models import as_proto, census, recorded_shape
from support.paths import EXAMPLES
from support.runtime import assert_same_results

EXAMPLE = EXAMPLES / "classifier.onnxtxt"


def test_every_command_has_help_whose_examples_use_its_flags():
    commands = re.findall(r"^  ([a-z]+)  ", run_onnxc("--help").stdout, re.MULTILINE)
    assert "opt" in commands
    for command in commands:
        examples, options = run_onnxc(command, "--help").stdout.split("examples:")[1].split("usage:")
        calls = re.findall(rf"onnxc {command}\b([^|\n]*)", examples)
        assert calls, command
        for word in (word for call in calls for word in shlex.split(call) if word.startswith("--")):
            assert word.split("=")[0] in options


def test_version_is_the_packages():
    assert run_onnxc("--version").stdout == f"onnxc {onnxc.__version__}\n"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "usage:"),
        ("otp", "did you mean 'opt'"),
        ("split", "did you mean 'partition'?"),
        ("model.onnx", "onnxc opt model.onnx -o OUT"),
        ("opt", "IN is missing"),
        ("opt a", "--output is required"),
        ("opt a b c", "unexpected argument 'c'"),
        ("opt a b -o c", "twice"),
        ("opt a -o b -o c", "only once"),
        ("opt a -o", "--output needs OUT"),
        ("opt a -o --exact", "--output needs OUT"),
        ("opt a -o b --exat", "did you mean '--exact'"),
        ("opt a -o b --exact=no", "takes no value"),
        ("opt a -o b --opset new", "whole number"),
        ("opt a -o b --opset 99999999999", "out of range"),
        ("opt a -o b --input x:1,,3", "whole number"),
        ("opt a -o b --input x:-1", "at least 0"),
        ("opt a -o b --dim 4", "NAME=SIZE"),
        ("opt a -o b --dim n=1,n=2", "two different values"),
        ("opt a -o b --skip x,", "empty item"),
        ("convert a -o b --embed --external-data", "together"),
        ("convert a -o - --external-data", "not a pipe"),
    ],
)
def test_wrong_calls_exit_2_before_reading_anything(line, message):
    done = run_onnxc(*line.split(), status=2)
    assert message in done.stderr
    assert done.stdout == ""


def test_a_bad_model_exits_1_without_colour_or_output(tmp_path):
    done = run_onnxc("opt", "missing.onnx", "-o", "out.onnx", status=1, cwd=tmp_path)
    assert "missing.onnx" in done.stderr
    assert "\033" not in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_pipes_carry_either_form_in_and_binary_out():
    done = run_onnxc("opt", "-", "-o", "-", "--json", stdin=EXAMPLE.read_bytes(), binary=True)
    report = json.loads(done.stderr)
    assert (report["before"]["file_bytes"], report["after"]["file_bytes"]) == (EXAMPLE.stat().st_size, len(done.stdout))
    assert report["after"]["nodes"] == census(done.stdout)["nodes"] < report["before"]["nodes"]
    assert_same_results(EXAMPLE, run_onnxc("print", "-", "--full", stdin=done.stdout).stdout)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="no /dev/full")
def test_a_failed_write_is_an_error():
    with open("/dev/full", "wb") as full:
        done = subprocess.run(["onnxc", "print", EXAMPLE], stdout=full, stderr=subprocess.PIPE, check=False)
    assert done.returncode == 1
    assert b"cannot write" in done.stderr


def test_operands_after_two_dashes_are_never_flags(tmp_path):
    run_onnxc("convert", EXAMPLE, "--output=--help", cwd=tmp_path)
    assert "classifier" in run_onnxc("print", "--", "--help", cwd=tmp_path).stdout


def test_input_names_may_hold_colons_and_slashes(tmp_path):
    model = as_proto('<ir_version: 9, opset_import: ["" : 18]> g (float[n,m] x) => (float[n,m] y) { y = Relu (x) }')
    model.graph.input[0].name = model.graph.node[0].input[0] = "serve/x:0"
    run_onnxc("opt", "-", tmp_path / "out.onnx", "--input=serve/x:0:5,7", stdin=model.SerializeToString())
    assert recorded_shape(tmp_path / "out.onnx", "y") == [5, 7]


def test_the_table_shows_what_changed_and_why(tmp_path):
    table = run_onnxc("opt", EXAMPLE, "-o", tmp_path / "out.onnx", "--explain").stdout
    assert re.search(r"^Dropout +1 +0 +-1$", table, re.MULTILINE)
    assert re.search(
        rf"^nodes +{census(EXAMPLE)['nodes']} +{census(tmp_path / 'out.onnx')['nodes']} ", table, re.MULTILINE
    )
    assert "Softmax" not in table.split("fired:")[0]
    fired = set(re.findall(r"^ +\d+  (\S+)$", table, re.MULTILINE))
    assert fired
    assert fired <= {rule["name"] for rule in json.loads(run_onnxc("rules", "--json").stdout)}


def test_python_dash_m_reaches_native_commands():
    done = subprocess.run([sys.executable, "-m", "onnxc", "opt"], capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert "IN is missing" in done.stderr
