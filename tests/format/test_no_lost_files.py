"""No command or call destroys a file that it was not asked to replace, or leaves a model with another's weights."""

import hashlib
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from sample_models import HEADER, save_external, weighted, weights_of

import onnxc
from support.command import run_onnxc
from support.models import as_proto
from support.paths import EXAMPLES

FIRST, SECOND = weighted(seed=1), weighted(seed=2)
EXAMPLE = EXAMPLES / "classifier.onnxtxt"


def save(model, path):
    onnxc.load(model).save(path, external_data=True)


def weights_at(path):
    return weights_of(as_proto(onnxc.load(path)))


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def unary(path, operator="Relu"):
    onnxc.parse(f"{HEADER} g (float[2] x) => (float[2] y) {{ h = {operator} (x) y = Neg (h) }}").save(path)
    return path


@pytest.mark.parametrize("keep", [shutil.move, shutil.copy])
@pytest.mark.parametrize(("name", "backup"), [("m.onnx", "m.onnx.bak"), ("m.onnxtxt", "old.onnxtxt")])
def test_a_backup_keeps_its_weights(tmp_path, keep, name, backup):
    save(FIRST, tmp_path / name)
    keep(tmp_path / name, tmp_path / backup)
    with pytest.warns(onnxc.ModelWarning, match=f"the weights are in '{name}.1.data'"):
        save(SECOND, tmp_path / name)
    assert (weights_at(tmp_path / backup), weights_at(tmp_path / name)) == (weights_of(FIRST), weights_of(SECOND))
    save(weighted(seed=3), tmp_path / name)
    assert names_in(tmp_path) == sorted([backup, name, f"{name}.data", f"{name}.1.data"])


def test_a_data_file_without_a_model_is_replaced_only_by_its_own_bytes(tmp_path):
    path = tmp_path / "m.onnx"
    for _ in range(2):
        save(FIRST, path)
        path.unlink()
    assert names_in(tmp_path) == ["m.onnx.data"]
    with pytest.warns(onnxc.ModelWarning):
        save(SECOND, path)
    assert names_in(tmp_path) == ["m.onnx", "m.onnx.1.data", "m.onnx.data"]


def test_a_link_to_the_model_does_not_hold_its_data_file(tmp_path):
    save(FIRST, tmp_path / "m.onnx")
    (tmp_path / "latest.onnx").symlink_to("m.onnx")
    save(SECOND, tmp_path / "m.onnx")
    assert names_in(tmp_path) == ["latest.onnx", "m.onnx", "m.onnx.data"]


def test_a_partition_spares_the_data_of_a_renamed_part(tmp_path):
    weight = "<float[300] w = {" + ",".join(["1"] * 300) + "}>"
    model = onnxc.parse(f"{HEADER} g (float[300] x) => (float[300] y) {weight} {{ y = Add (x, w) }}")
    parts = onnxc.partition(model, stages=1)
    parts.save(tmp_path, external_data=True)
    shutil.copy(tmp_path / parts.parts[0].file, tmp_path / "kept.onnx")
    with pytest.raises(onnxc.Error, match="may belong to another model"):
        parts.save(tmp_path, external_data=True)
    assert onnxc.check(tmp_path / "kept.onnx")


@pytest.mark.filterwarnings("error")
def test_writers_and_a_reader_at_once_see_whole_models(tmp_path):
    path, models = tmp_path / "m.onnx", [weighted(seed=1, sizes=(900, 300)), weighted(seed=2, sizes=(300, 900))]
    save(models[0], path)
    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(lambda model: [save(model, path) for _ in range(60)], model) for model in models]
        while not all(writer.done() for writer in writers):
            assert weights_at(path) in map(weights_of, models)
        assert [len(writer.result()) for writer in writers] == [60, 60]
    assert weights_at(path) in map(weights_of, models)
    assert names_in(tmp_path) == ["m.onnx", "m.onnx.data"]


def test_a_second_operand_is_replaced_only_if_nothing_is_lost(tmp_path):
    first, second = unary(tmp_path / "a.onnx"), unary(tmp_path / "b.onnx", "Abs")
    before = second.read_bytes()
    assert "--out-dir" in run_onnxc("opt", first, second, status=2).stderr
    assert second.read_bytes() == before
    for name in ["small.onnx", "small.onnxtxt"] * 2:
        run_onnxc("opt", EXAMPLE, tmp_path / name)
    run_onnxc("opt", first, first)


@pytest.mark.parametrize(
    "line",
    [
        "run m.onnx -o m.onnx",
        "run m.onnx -o m.onnx.data",
        "run m.onnx --data in.npz -o in.npz",
        "print m.onnx -o ./m.onnx.data",
        "extract m.onnx --outputs y -o m.onnx",
        "ebm in.npz -o in.npz",
        "edit m.onnx --freeze x=@in.npz -o in.npz",
        "convert m.onnx -o m.onnx.data",
        "opt m.onnx --out-dir .",
    ],
)
def test_an_output_never_replaces_what_is_read(tmp_path, line):
    save_external(FIRST, tmp_path / "m.onnx")
    np.savez(tmp_path / "in.npz", x=np.ones(2))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    said = run_onnxc(*line.split(), cwd=tmp_path, status=None).stderr
    assert "which this command reads" in said or "weights are in this file" in said
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_piece_does_not_replace_the_whole(tmp_path):
    path = unary(tmp_path / "m.onnx")
    with pytest.raises(ValueError, match="output_path is the input"):
        onnxc.utils.extract_model(path, path, ["x"], ["h"])


def test_python_writes_through_a_named_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        received = pool.submit((tmp_path / "pipe").read_bytes)
        onnxc.Page("<html>").save(tmp_path / "pipe")
    assert received.result() == b"<html>"
    assert (tmp_path / "pipe").is_fifo()


@pytest.mark.parametrize(("command", "start"), [("opt", b"\x08"), ("run", b"PK")])
def test_a_name_of_standard_output_gets_the_result_alone(tmp_path, command, start):
    link, result = tmp_path / "stdout", tmp_path / "result"
    link.symlink_to("/dev/fd/1")
    with result.open("wb") as file:
        done = subprocess.run(["onnxc", command, EXAMPLE, "-o", link], stdout=file, stderr=subprocess.PIPE, check=True)
    assert link.is_symlink()
    assert done.stderr
    assert result.read_bytes().startswith(start)
    assert done.stderr not in result.read_bytes()


def test_a_file_that_is_truncated_under_a_read_is_an_error(tmp_path):
    """The array is a view of the mapped file, so reading it touches pages that are gone."""
    program = """
import os, sys, onnxc
model = onnxc.load(sys.argv[1])
weight = next(value.array for value in onnxc.GraphView(model).initializers if value.array.size > 1000)
os.truncate(sys.argv[1], 0)
weight.sum()
try:
    model.save(sys.argv[2])
except onnxc.Error as error:
    print(error)
"""
    onnx.save(weighted(sizes=[1_000_000]), tmp_path / "m.onnx")
    words = [sys.executable, "-c", program, tmp_path / "m.onnx", tmp_path / "out.onnx"]
    assert "has changed since" in subprocess.run(words, capture_output=True, text=True, check=True).stdout
    assert names_in(tmp_path) == ["m.onnx"]


@pytest.mark.parametrize("count", [300, 302, 304])  # SHA-1 pads each of these lengths in another way.
def test_a_stated_checksum_is_verified(tmp_path, count):
    path, data = save_external(weighted(sizes=[count]), tmp_path / "m.onnx"), tmp_path / "m.onnx.data"
    model = onnx.load(path, load_external_data=False)
    model.graph.initializer[0].external_data.add(key="checksum", value=hashlib.sha1(data.read_bytes()).hexdigest())
    path.write_bytes(model.SerializeToString())
    run_onnxc("convert", path, "-o", tmp_path / "whole.onnx", "--embed")
    data.write_bytes(data.read_bytes()[::-1])
    assert "the SHA-1 of 'm.onnx.data' is" in str(onnxc.check(path))
    assert "checksum" in run_onnxc("convert", path, "-o", tmp_path / "bad.onnx", status=1).stderr
