"""Reading and writing data files, and the memory that large weights take."""

import os
import subprocess
import sys

import onnx
import pytest
from onnx import TensorProto, helper
from sample_models import HEADER, holding, save_external, varint, weighted, weights_of

import onnxc
from support.command import run_onnxc
from support.models import as_proto

WEIGHTS = weights_of(weighted())


def external(name, count, **entries):
    tensor = TensorProto(name=name, data_type=TensorProto.FLOAT, dims=[count], data_location=TensorProto.EXTERNAL)
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=str(value))
    return tensor


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.fixture
def source(tmp_path):
    (tmp_path / "in").mkdir()
    return save_external(weighted(), tmp_path / "in/m.onnx")


@pytest.mark.parametrize("name", ["out.onnx", "out.onnxtxt"])
def test_data_follows_the_model(source, tmp_path, name):
    run_onnxc("convert", source, "-o", name, cwd=tmp_path)
    assert names_in(tmp_path) == ["in", name, f"{name}.data"]
    assert weights_of(onnx.load(tmp_path / name)) == WEIGHTS
    tensors = onnx.load(tmp_path / name, load_external_data=False).graph.initializer
    assert [int(tensor.external_data[1].value) for tensor in tensors if tensor.external_data] == [0, 4096]
    run_onnxc("convert", tmp_path / name, "-o", tmp_path / "whole.onnx", "--embed")
    assert weights_of(as_proto((tmp_path / "whole.onnx").read_bytes())) == WEIGHTS


def test_typed_tensors_in_bodies_and_functions_go_external(tmp_path):
    constant = f"Constant <value = int16[600] {{{', '.join(map(str, range(-300, 300)))}}}> ()"
    body = f"g (c) => (y) {{ y = If (c) <then_branch = t () => (k) {{ k = {constant} }}> }}"
    (tmp_path / "m.onnxtxt").write_text(f"{HEADER} {body} f () => (k) {{ k = {constant} }}")
    run_onnxc("convert", tmp_path / "m.onnxtxt", "-o", tmp_path / "m.onnx", "--external-data")
    assert (tmp_path / "m.onnx").stat().st_size < 600
    model = onnx.load(tmp_path / "m.onnx")
    for graph in (model.graph.node[0].attribute[0].g, model.functions[0]):
        assert onnx.numpy_helper.to_array(graph.node[0].attribute[0].t).tolist() == list(range(-300, 300))


def test_tied_weights_stay_tied_and_ranges_may_be_implicit(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/w.bin").write_bytes(WEIGHTS["w0"])
    onnx.save(holding(*(external(name, 300, location="./sub/w.bin") for name in "ab")), tmp_path / "m.onnx")
    run_onnxc("convert", tmp_path / "m.onnx", "-o", tmp_path / "out.onnx")
    assert (tmp_path / "out.onnx.data").read_bytes() == WEIGHTS["w0"]
    assert weights_of(onnx.load(tmp_path / "out.onnx")) == dict.fromkeys("ab", WEIGHTS["w0"])


def test_in_place(source):
    source.chmod(0o640)
    for flags in ([], ["--embed"], ["--external-data"], []):
        run_onnxc("convert", source, "-o", source, *flags)
        assert weights_of(onnx.load(source)) == WEIGHTS
        assert names_in(source.parent) == ["m.onnx", "m.onnx.data"]
    assert source.stat().st_mode & 0o777 == 0o640


def test_the_data_of_a_renamed_input_is_not_overwritten(source):
    original = source.rename(source.with_name("original.onnx"))
    run_onnxc("convert", original, "-o", source)
    assert weights_of(onnx.load(original)) == weights_of(onnx.load(source)) == WEIGHTS


def test_a_loaded_model_outlives_its_files(source):
    model = onnxc.load(source)
    onnxc.load(weighted(seed=1).SerializeToString()).save(source, external_data=True)
    assert weights_of(onnx.load(source)) != WEIGHTS
    assert weights_of(as_proto(model)) == WEIGHTS


def test_a_file_rewritten_under_a_loaded_model_is_an_error(tmp_path):
    onnx.save(weighted(sizes=[1_000_000]), tmp_path / "m.onnx")
    model = onnxc.load(tmp_path / "m.onnx")
    onnx.save(weighted(), tmp_path / "m.onnx")
    with pytest.raises(onnxc.Error, match="has changed since"):
        model.to_bytes()


@pytest.mark.parametrize("data_blob", ["repo/blobs/b", "blobs/3f/b"])
def test_links_of_a_download_cache(source, tmp_path, data_blob):
    snapshot = tmp_path / "repo/snapshots/main"
    snapshot.mkdir(parents=True)
    for name, blob in {"m.onnx": "repo/blobs/a", "m.onnx.data": data_blob}.items():
        os.renames(source.with_name(name), tmp_path / blob)
        (snapshot / name).symlink_to(f"../../../{blob}")
    before = (tmp_path / data_blob).read_bytes()
    run_onnxc("convert", snapshot / "m.onnx", "-o", snapshot / "m.onnx")
    assert weights_of(onnx.load(snapshot / "m.onnx")) == WEIGHTS
    assert (tmp_path / data_blob).read_bytes() == before


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"location": "absent.bin"}, "'absent.bin', but that file is missing"),
        ({"location": "w.bin", "offset": 4}, "too short: it ends at byte 1200"),
        ({"location": "w.bin", "offset": 2**63 - 1}, "too short"),
        ({"location": "w.bin", "offset": -4}, "offset '-4'"),
        ({"location": "w.bin", "length": 8}, "8 bytes of external data, but float[300] needs 1200"),
        ({"location": "pointer.bin"}, "Git LFS"),
        ({"location": "."}, "'.'"),
        ({"location": "../outside.bin"}, "leaves the model's folder"),
        ({"location": "{outside}"}, "leaves the model's folder"),
        ({"location": "link.bin"}, "a link that leaves the model's folder"),
        ({}, "names no data file"),
    ],
)
def test_faulty_data_is_named_but_the_model_prints(source, tmp_path, entries, cause):
    outside = tmp_path / "outside.bin"
    for path in (outside, source.with_name("w.bin")):
        path.write_bytes(WEIGHTS["w0"])
    source.with_name("link.bin").symlink_to(outside)
    source.with_name("pointer.bin").write_text("version https://git-lfs.github.com/spec/v1\n")
    entries = {key: str(value).format(outside=outside) for key, value in entries.items()}
    source.write_bytes(holding(external("w", 300, **entries)).SerializeToString())
    assert "float[300] w" in run_onnxc("print", source).stdout
    for flags in ([], ["--embed"]):
        said = run_onnxc("convert", source, "-o", tmp_path / "out.onnx", *flags, status=1).stderr
        assert "m.onnx: error: tensor 'w' " in said and cause in said
        assert names_in(tmp_path) == ["in", "outside.bin"]


def zeros_in_a_data_file(folder, count, size):
    """The file is sparse, so it takes no time to make."""
    with (folder / "zeros.bin").open("wb") as file:
        file.truncate(count * size)
    tensors = [external(f"w{i}", size // 4, location="zeros.bin", offset=i * size) for i in range(count)]
    (folder / "m.onnx").write_bytes(holding(*tensors).SerializeToString())
    return folder / "m.onnx"


def peak_mebibytes(*words):
    """Measured from a fresh interpreter, since a child starts with its parent's peak."""
    script = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, stdout=s.DEVNULL)\n"
    script += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    peak = int(subprocess.check_output([sys.executable, "-c", script, "onnxc", *words]))
    return peak >> (20 if sys.platform == "darwin" else 10)


@pytest.mark.parametrize("size", [2**26, 2**17])
def test_weights_do_not_stay_resident(tmp_path, size):
    source, whole = zeros_in_a_data_file(tmp_path, 2**27 // size, size), tmp_path / "whole.onnx"
    assert peak_mebibytes("convert", source, "-o", whole, "--embed") < 64
    assert peak_mebibytes("print", whole) < 64
    assert peak_mebibytes("convert", whole, "-o", tmp_path / "split.onnx", "--external-data") < 64
    assert (tmp_path / "split.onnx.data").stat().st_size == 2**27
    for name in ("whole.onnx", "split.onnx.data"):
        (tmp_path / name).unlink()


def test_more_than_two_gibibytes_cannot_be_embedded(tmp_path):
    source = zeros_in_a_data_file(tmp_path, 2, 2**30)
    assert "at most 2 GiB" in run_onnxc("convert", source, "-o", tmp_path / "out.onnx", "--embed", status=1).stderr
    assert names_in(tmp_path) == ["m.onnx", "zeros.bin"]


def test_more_than_two_gibibytes_go_external_unasked(tmp_path, long_run):
    size = 2**31 + 4096
    head = TensorProto(name="w", data_type=TensorProto.UINT8, dims=[size]).SerializeToString() + b"\x4a" + varint(size)
    for tag in (b"\x2a", b"\x3a"):
        head = tag + varint(len(head) + size) + head
    with (tmp_path / "m.onnx").open("wb") as file:
        file.write(
            onnx.ModelProto(ir_version=10, opset_import=[helper.make_opsetid("", 21)]).SerializeToString() + head
        )
        file.seek(size - 3, os.SEEK_CUR)
        file.write(b"end")
    assert f"uint8[{size}] w" in run_onnxc("print", tmp_path / "m.onnx").stdout
    if long_run:
        run_onnxc("convert", tmp_path / "m.onnx", "-o", tmp_path / "out.onnx")
        with (tmp_path / "out.onnx.data").open("rb") as file:
            file.seek(size - 3)
            assert file.read() == b"end"
        (tmp_path / "out.onnx.data").unlink()
