"""Whatever stops a save, the output is the earlier model or the new one, with the data that belongs to it."""

import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from sample_models import save_external, weighted, weights_of

import onnxc
from support.command import run_onnxc

OLD, NEW = weighted(seed=1, sizes=(100_001, 700, 5)), weighted(seed=2)


@pytest.fixture(scope="module")
def injector(tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("faults are injected with LD_PRELOAD")
    library = tmp_path_factory.mktemp("injector") / "inject_fault.so"
    source = Path(__file__).with_name("inject_fault.c")
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library, "-ldl"], check=True)
    return library


def run_with_fault(injector, fault, step, *words):
    settings = {"LD_PRELOAD": str(injector), "FAULT": fault, "FAULT_AT": str(step)}
    settings["ASAN_OPTIONS"] = "verify_asan_link_order=0"
    return subprocess.run(["onnxc", *words], env=os.environ | settings, capture_output=True, text=True, check=False)


def weights_at(path):
    """Read by hand, as the official loader refuses a data file that has a second name."""
    if not path.exists():
        return None
    model = onnx.load(path, load_external_data=False)
    for tensor in model.graph.initializer:
        if entries := {entry.key: entry.value for entry in tensor.external_data}:
            data = path.with_name(entries["location"]).read_bytes()
            tensor.raw_data = data[int(entries["offset"]) :][: int(entries["length"])]
            tensor.ClearField("data_location")
    return weights_of(model)


@pytest.mark.parametrize("fault", ["kill", "full", "once"])
@pytest.mark.parametrize("flag", ["--external-data", "--embed"])
@pytest.mark.parametrize("target", ["fresh", "another model", "in place"])
def test_a_fault_at_each_step(tmp_path, injector, fault, flag, target):
    folder, struck = tmp_path / "work", set()
    for step in itertools.count(1):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        source = save_external(NEW, folder / "in.onnx")
        output = source if target == "in place" else folder / "out.onnx"
        if target == "another model":
            save_external(OLD, output)
        earlier, files = weights_at(output), {path: path.read_bytes() for path in folder.iterdir()}
        done = run_with_fault(injector, fault, step, "convert", source, "-o", output, flag)

        assert weights_at(source) == weights_of(NEW)
        assert weights_at(output) in ([weights_of(NEW)] if done.returncode == 0 else [earlier, weights_of(NEW)])
        if fault != "kill" and done.returncode != 0:
            assert done.returncode == 1 and "no space left" in done.stderr
            if "the new model is complete" not in done.stderr:
                assert {path: path.read_bytes() for path in folder.iterdir()} == files
        if "injected at" not in done.stderr:
            break
        struck.add(done.stderr.split()[2])
    assert {"write", "rename"} <= struck
    assert done.returncode == 0 and not list(folder.glob(".*"))
    assert weights_of(onnx.load(output)) == weights_of(NEW)


def save_chain(path, weight):
    """Two nodes, with a weight each that is large enough for a data file."""
    header = '<ir_version: 10, opset_import: ["" : 21]>'
    model = onnx.parser.parse_model(f"{header} g (float[512] x) => (float[512] y) {{ t = Add (x, a) y = Mul (t, b) }}")
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(np.full(512, weight, np.float32), name) for name in "ab"
    )
    onnx.save(model, path)
    return path


def weights_of_parts(folder):
    graphs = [onnxc.GraphView(part.model) for part in onnxc.load_partition(folder).parts]
    return [[weight.array[0] for weight in graph.initializers] for graph in graphs]


@pytest.mark.parametrize("fault", ["kill", "full", "once"])
def test_a_fault_at_each_step_of_replacing_a_partition(tmp_path, injector, fault):
    old, new, folder = save_chain(tmp_path / "old.onnx", 1), save_chain(tmp_path / "new.onnx", 2), tmp_path / "parts"
    flags, outcomes = ["-o", folder, "--stages", "2", "--external-data"], []
    for step in itertools.count(1):
        shutil.rmtree(folder, ignore_errors=True)
        run_onnxc("partition", old, *flags)
        done = run_with_fault(injector, fault, step, "partition", new, *flags)
        outcomes.append(weights_of_parts(folder))
        if "injected at" not in done.stderr:
            break
    assert [weights for weights, _ in itertools.groupby(outcomes)] == [[[1], [1]], [[2], [2]]]
    assert done.returncode == 0 and not list(folder.glob(".*"))


@pytest.mark.parametrize(
    ("output", "status", "cause"),
    [("absent/out.onnx", 1, "'absent/' does not exist"), (".", 1, "directory"), ("absent/out.json", 1, "cannot write")],
)
def test_outputs_that_cannot_be_written(tmp_path, output, status, cause):
    onnx.save(NEW, tmp_path / "in.onnx")
    assert cause in run_onnxc("convert", "in.onnx", "-o", output, cwd=tmp_path, status=status).stderr
    assert os.listdir(tmp_path) == ["in.onnx"]


def test_a_named_pipe_is_written_and_not_replaced(tmp_path):
    source = save_external(NEW, tmp_path / "in.onnx")
    os.mkfifo(tmp_path / "pipe")
    with subprocess.Popen(["onnxc", "convert", source, "-o", tmp_path / "pipe"]) as writer:
        received = (tmp_path / "pipe").read_bytes()
    assert writer.returncode == 0 and (tmp_path / "pipe").is_fifo()
    assert weights_of(onnx.ModelProto.FromString(received)) == weights_of(NEW)
