"""What cannot be compiled faithfully is refused at its line and column."""

import pytest

from onnxc.script import ScriptError, script
from script.judge import program

# The body of a function, with ^ just before the place at fault, and words of the message.
REFUSED = [
    ("return ^k * 0.5", "int32"),
    ("return ^op.Cast(k, to=UINT8) + 300", "uint8"),
    ("return 1 + (^x + k)", "float and int32"),
    ("return ^op.Sigmiod(x)", "'Sigmoid'"),
    ("return ^op.Gelu(x)", "opset 20"),
    ("return ^op.Concat(x, x)", "'axis'"),
    ("return ^op.Softmax(x, axes=1)", "'axis'"),
    ("return ^op.Softmax(x, axis=k[0])", "before the model runs"),
    ("return ^k", "int32, but is declared as float"),
    ("return ^x[:2]", "float[2], but is declared as float[3]"),
    ("return ^x, x", "2 values"),
    ("^return", "at least one"),
    ("return ^nowhere", "Unbound name: nowhere"),
    ("return x + ^1 / 0", "ZeroDivisionError"),
    ("for i in range(k[0]):\n    y = x\nreturn ^y", "'y' is not assigned"),
    ("for i in range(k[0]):\n    pass\nreturn x + ^i", "'i' is not assigned"),
    ("for i in range(3):\n    x = ^y\n    y = x\nreturn x", "'y' is not assigned"),
    ("if c:\n    y = k\nelse:\n    ^y = x\nreturn y", "int32 on one path and float"),
    ("y = 0.5\nif c:\n    ^y = k\nreturn op.Cast(y, to=1)", "int32"),
    ("for i in range(3):\n    ^x = op.Cast(x, to=7)\nreturn x", "float on one path and int64"),
    ("y = None\n^for row in x:\n    y = row if y is None else y\nreturn x + y", "'y' changes"),
    ("^if c:\n    return x", "return on every path"),
    ("^while c:\n    return x", "return on every path"),
    ("if ^x > 0:\n    x = -x\nreturn x", "one element"),
    ("for i in range(^x[0]):\n    x = -x\nreturn x", "integer"),
    ("for i in range(0, 3, ^0):\n    x = -x\nreturn x", "zero"),
    ("for i, y in ^enumerate(x):\n    x = x + y\nreturn x", "range"),
    ("^assert c\nreturn x", "`if`"),
    ("items = []\n^items.append(x)\nreturn x", "SequenceInsert"),
    ("return ^plain(x)", "@script()"),
    ("return ^max(x, x)", "op.Max"),
    ("return ^x.T", "operator"),
    ("return ^x << 1", "<<"),
    ("return ^[y for y in x]", "ListComp"),
    ("pair = ^x[0], x[1]\nreturn x + pair", "tuple"),
    ("y = ^op.TopK(x, [1])\nreturn y", "2 results"),
    ("a, b = ^x\nreturn a + b", "3 values"),
    ("^TABLE[0] = x\nreturn x", "local variable"),
    ("return ^old(x, x)", "too many"),
    (
        "@graph()\ndef g(s, e):\n    return s + x\nx = -x\nreturn op.Scan(x, x, body=^g, num_scan_inputs=1)",
        "'x' is rebound",
    ),
]
AROUND = """
TABLE = [1, 2]
def plain(x):
    return x
@script()
def old(x):
    return opset11.ReduceSum(x, axes=[0])
@script(default_opset=op)
def main(x: FLOAT[3], k: INT32[3], c: BOOL) -> FLOAT[3]:
""".lstrip()


def refusal(text):
    with pytest.raises(ScriptError) as raised:
        program(text).main.to_model_proto()
    return raised.value


@pytest.mark.parametrize(("body", "words"), REFUSED, ids=[body for body, _ in REFUSED])
def test_refusal(body, words):
    text = AROUND + "".join(f"    {line}\n" for line in body.splitlines())
    before = text[: text.index("^")].split("\n")
    error = refusal(text.replace("^", ""))
    (diagnostic,) = error.diagnostics
    assert words in diagnostic.message
    assert str(error).startswith(f"{diagnostic.file}:{len(before) + 1}:{len(before[-1]) + 1}: ")
    assert text.replace("^", "").splitlines()[len(before) - 1] in str(error)


def test_a_callee_at_another_opset_names_both_opsets_and_the_call():
    error = refusal(AROUND + "    return x + old(x)")
    assert "opset 11" in str(error) and "opset 18" in str(error)
    assert error.diagnostics[0].line == 7
    assert ".py:10:16" in error.diagnostics[0].notes[0]


@pytest.mark.parametrize(
    ("header", "words"),
    [
        ("@script()\ndef main(x: FLOAT, alpha: float):", "'alpha' has no default"),
        ("@script()\ndef main(x):", "'x' has no type"),
        ("@script()\ndef main(x: dict):", "not a type of ONNX"),
        ("@script()\ndef main(x: FLOAT, *more):", "fixed number"),
        ("@script()\ndef main(x: FLOAT, axis: int = 0.5):", "must be of type int"),
        ("@script(producer='me')\ndef main(x: FLOAT):", "producer_name"),
        ("@script(input_types=[FLOAT, FLOAT])\ndef main(x):", "input_types has 2"),
        ("@script(input_types=FLOAT)\ndef main(x):", "a list"),
        ("@script(value_infos={'z': FLOAT})\ndef main(x: FLOAT):", "not a variable"),
        ("@script(ir_version=99)\ndef main(x: FLOAT):", "ir_version"),
        ("@script(output_names=['x'])\ndef main(x: FLOAT):", "name of its own"),
    ],
)
def test_signatures_and_options(header, words):
    (diagnostic,) = refusal(header + "\n    return -x").diagnostics
    assert words in diagnostic.message
    assert diagnostic.line == 3


def test_errors_that_no_call_can_mend_come_at_once():
    with pytest.raises(ScriptError, match="Sigmoid"):
        program("@script()\ndef main(x):\n    return op.Sigmiod(x)")


def test_nesting_that_no_file_can_hold():
    arms = "".join(f"    elif k[0] == {i}:\n        x = x * {i}\n" for i in range(40))
    assert "nested" in str(refusal(f"{AROUND}    if c:\n        pass\n{arms}    return x"))


def test_a_function_without_source():
    made = {}
    exec("def main(x):\n    return x", made)
    with pytest.raises(ScriptError, match="no source"):
        script()(made["main"])
