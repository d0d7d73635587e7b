"""Bad files get exit 1 and one message that names the cause; untidy ones are ordinary input."""

import gzip
import io
import pickle
import zipfile

import onnx
import pytest
from onnx import helper
from sample_models import HEADER, every_feature, field, weighted

import onnxc
from support.command import run_onnxc
from support.models import as_proto

RELU = HEADER + "g (float[3] x) => (float[3] y) {\n  y = Relu (x)\n}\n"
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 90387606\n"


def refusal(path):
    output = path.with_name("out.onnx")
    said = run_onnxc("convert", path, "-o", output, status=1).stderr
    assert path.name in said and not output.exists()
    return said


def checkpoint():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("model/data.pkl", pickle.dumps({}))
    return buffer.getvalue()


def safetensors(header_size):
    return header_size.to_bytes(8, "little") + b'{"w":{"dtype":"F32"}}'.ljust(header_size)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("m.onnx", b"", "empty"),
        ("m.onnxtxt", b"", "empty"),
        ("m.onnx", LFS_POINTER, "Git LFS"),
        ("m.onnxtxt", LFS_POINTER, "Git LFS"),
        ("m.pt", checkpoint(), "PyTorch"),
        ("m.pth", pickle.dumps({"w": 1}, 2), "PyTorch"),
        *[("m.safetensors", safetensors(size), "safetensors") for size in (64, 0x108, 0x280, 0x7B)],
        ("m.onnx", gzip.compress(b"model", mtime=0), "gzip"),
        ("m.onnx", b"<!DOCTYPE html><html>", "HTML"),
        ("m.onnx", b'{"ir_version": "10"}', "JSON"),
        ("m.txt", RELU.encode(), ".onnxtxt"),
        ("m.onnxtxt", as_proto(RELU).SerializeToString(), "binary"),
        ("m.onnxtxt", RELU.encode("utf-16"), "UTF-16"),
        ("m.pb", weighted().graph.initializer[0].SerializeToString(), "tensor"),
        ("m.onnx", b"some notes\n", "not an ONNX model"),
        ("m.onnx", b"\x08\x08" + field(7, b"\x0a\x7f") + field(8, b""), "(at byte 4)"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_named(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    said = refusal(tmp_path / name)
    assert cause in said and len(said.splitlines()) == 1


def test_missing_file_and_folder(tmp_path):
    assert "no such file" in refusal(tmp_path / "absent.onnx")
    (tmp_path / "folder.onnx").mkdir()
    assert "directory" in refusal(tmp_path / "folder.onnx")


def test_every_truncation_says_where_the_file_ends():
    serialized = as_proto(RELU).SerializeToString()
    for size in range(1, len(serialized)):
        with pytest.raises(onnxc.Error, match=f"ends at byte {size},") as raised:
            onnxc.load(serialized[:size])
        assert "truncated" in str(raised.value)


def test_damage_anywhere_is_an_error_or_a_model():
    serialized = every_feature().SerializeToString()
    refused = 0
    for at in range(len(serialized)):
        try:
            model = onnxc.load(serialized[:at] + bytes([serialized[at] ^ 0x81]) + serialized[at + 1 :])
        except onnxc.Error:
            refused += 1
        else:
            assert onnxc.load(model.to_bytes()).to_bytes() == model.to_bytes()
    assert refused > 100


@pytest.mark.parametrize(
    ("line", "column", "cause"),
    [
        ("y = Relu (x", 1, "expected ')'"),
        ("y Relu (x)", 3, "expected '='"),
        ("y = Add (x, 1)", 13, "Constant"),
        ("y = Elu <alpha = > (x)", 18, "a number"),
        ("y = Pad <mode = edge> (x)", 17, "double quotes"),
        ("y = Op <a = []> (x)", 13, "a: ints = []"),
        ("y = Op <a = [1, 2.5]> (x)", 17, "floats"),
        ("y = Op <a: int = 1.5> (x)", 18, "kind int"),
        ("y = Op <a = 9223372036854775808> (x)", 13, "out of range"),
        ("y = Op <a = 1e39> (x)", 13, "out of range"),
        ("y = Op <a = uint8 {256}> (x)", 20, "out of range for uint8"),
        ("y = Op <a = float16 {0.5}> (x)", 22, "bit patterns"),
        ("y = Op <a = float32[1] {1}> (x)", 13, "a type"),
        ("y = Op <a = float[N] {1}> (x)", 13, "must be numbers"),
        ('y = Op <a = "open> (x)', 13, "never closed"),
        ("y = Op <a = “b”> (x)", 13, "ASCII"),
        ("y = Relu (xx)", 5, "undefined value 'xx': no node, input or initializer defines it; did you mean 'x'?"),
        ("y = Relu (y)", 5, "cycle"),
        ("y = \x1b[1mRelu (x)", 5, "colour codes"),
        ("x, y = Split (x)", 8, "'x' is defined twice"),
    ],
)
def test_text_errors_quote_the_line(tmp_path, line, column, cause):
    path = tmp_path / "m.onnxtxt"
    path.write_bytes(RELU.replace("  y = Relu (x)", line).replace("\n", "\r\n").encode())
    said = refusal(path)
    number, quoted = (4, "}") if column == 1 else (3, line.replace("\x1b", "?"))
    assert f"m.onnxtxt:{number}:{column}: error: " in said and cause in said and f"{number} | {quoted}\n" in said


def test_all_faults_of_naming_are_listed(tmp_path):
    text = """g (float x, bool c) => (float y, float never) {
      a = Add (x, b)
      b = Relu (a)
      [choose] y = If (c) <then_branch = t () => (p) { p = Neg (ghost) }, else_branch = e () => (a) { a = Abs (x) }>
    }"""
    onnx.save(as_proto(HEADER + text), tmp_path / "m.onnx")
    said = refusal(tmp_path / "m.onnx")
    assert said.count("error:") == 4
    assert "If 'choose' > then_branch > Neg 'p': error: undefined value 'ghost'" in said and "p = Neg (ghost)" in said
    assert "'never' is never produced" in said and "cycle: Add 'a' needs Relu 'b'" in said and "enclosing graph" in said


def test_thousands_of_faults_give_a_bounded_list():
    lines = [f"a{i} = Add (b{i}, c{i}) b{i} = Neg (a{i})" for i in range(3000)]
    with pytest.raises(onnxc.Error, match="more faults") as raised:
        onnxc.parse(HEADER + "g () => () {" + "\n".join(lines) + "}")
    assert str(raised.value).count("error:") == 101


def test_unsorted_nodes_are_sorted_with_a_warning(tmp_path):
    path = tmp_path / "m.onnxtxt"
    branch = "b () => (float p) { p = Neg (q) q = Abs (late) }"
    nodes = f"y = If (c) <then_branch = {branch}, else_branch = {branch}> late = Relu (x)"
    path.write_text(f"{HEADER} g (float x, bool c) => (float y) {{ {nodes} }}")
    assert "topological order" in run_onnxc("convert", path, "-o", tmp_path / "out.onnx").stderr
    onnx.checker.check_model(tmp_path / "out.onnx", full_check=True)


def nested_graphs(depth):
    message = b""
    for _ in range(depth):
        message = field(1, field(4, b"If") + field(5, field(6, message)))
    return b"\x08\x08" + field(7, message) + field(8, helper.make_opsetid("", 21).SerializeToString())


def test_nesting_is_limited():
    assert onnxc.parse(onnxc.load(nested_graphs(100)).to_text()).opset() == 21
    deep_type = b""
    for _ in range(3000):
        deep_type = field(4, field(1, deep_type))
    for serialized in (nested_graphs(101), nested_graphs(3000), field(7, field(11, field(2, deep_type)))):
        with pytest.raises(onnxc.Error, match="nested more than 100 deep"):
            onnxc.load(serialized)
    for text in ("g () => () { y = If <b = " * 50_000, "g (" + "seq(" * 50_000):
        with pytest.raises(onnxc.Error, match="nested more than 100 deep"):
            onnxc.parse(text)


@pytest.mark.parametrize("name", ["M.ONNXTXT", "modèle 模型.OnnxText"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_untidy_text_is_ordinary(tmp_path, name, newline):
    untidy = "\ufeff# café\r\n" + RELU.replace(" ", "\t").replace("\n", " # note\r\n")
    (tmp_path / name).write_bytes(untidy.replace("\r\n", newline).encode())
    run_onnxc("convert", tmp_path / name, "-o", tmp_path / "résultat.ONNX")
    assert as_proto((tmp_path / "résultat.ONNX").read_bytes()) == as_proto(RELU)
