"""The builder in Python: values, literals, names and mistakes."""

import operator
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest
from built import checked, floats, operators, run

import onnxc
from onnxc.builder import BOOL, DOUBLE, FLOAT, INT32, INT64, STRING, UINT8, Builder, DType, Type, opsets
from support.models import census, official_objection, recorded_shape, signature
from support.paths import EXAMPLES
from support.runtime import assert_same_results, assert_same_values


def test_the_example(tmp_path):
    written, wanted = tmp_path / "out.onnx", Path(__file__).with_name("slice_and_loop.onnxtxt")
    subprocess.run([sys.executable, EXAMPLES / "slice_and_loop.py", written], check=True)
    assert official_objection(written) is None
    assert census(written) == census(wanted)
    assert_same_results(wanted, written, mode="exact")


def test_values_know_their_symbolic_shapes():
    b = Builder()
    past, new = b.input("past", FLOAT["batch", "steps", 8]), b.input("new", "float[batch,1,8]")
    cache = b.op.Concat(past, new, axis=1)
    assert (cache.dtype, cache.shape) == (FLOAT, ("batch", "steps + 1", 8))
    assert (cache @ np.ones((8, 3), np.float32) > 0).type == BOOL["batch", "steps + 1", 3]
    assert b.op.Reshape(past, [b.op.Shape(past)[0], b.op.Shape(past)[1], 2, 4]).shape[2:] == (2, 4)
    assert b.op.NonZero(past).shape == (3, None)
    assert b.op.SequenceConstruct([new, new]).type == Type("seq(float[batch,1,8])")
    b.output("cache", cache)
    assert recorded_shape(checked(b), "cache") == ["batch", "steps + 1", 8]


def test_the_spellings_of_a_type():
    assert {each.name: each.value for each in DType}.items() <= dict(onnx.TensorProto.DataType.items()).items()
    assert Type(np.float64) == Type(onnx.TensorProto.DOUBLE) == Type("double") == DOUBLE[()]
    assert (FLOAT[...].shape, FLOAT[None, 0].shape, Type("seq(float[])").dtype) == (None, (None, 0), None)
    for wrong in (lambda: FLOAT[-1], lambda: Type(99), lambda: Type(np.datetime64), lambda: Type("flaot[2]")):
        with pytest.raises(onnxc.Error):
            wrong()


@pytest.mark.parametrize("opset", [11, 13, 18, 21])
@pytest.mark.parametrize("name", ["add", "sub", "mul", "floordiv", "lt", "le", "gt", "ge", "eq", "ne"])
@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_arithmetic_is_numpys(opset, name, dtype):
    combine, data = getattr(operator, name), np.array([-7, -3, 2, 3, 9], dtype)
    b = Builder(opset)
    x = b.input("x", Type(dtype).dtype["N"])
    pairs = [(x, 3), (-4, x), (x, x[::-1]), (data * 2, x)]
    for i, pair in enumerate(pairs):
        b.output(f"y{i}", combine(*pair))
    wanted = [combine(*pair) for pair in [(data, 3), (-4, data), (data, data[::-1]), (data * 2, data)]]
    for expected, actual in zip(wanted, run(b, x=data), strict=True):
        assert expected.dtype == actual.dtype and np.array_equal(expected, actual)


def test_the_other_operators():
    b = Builder()
    x, n = b.input("x", FLOAT[2]), b.input("n", INT32[2])
    results = [-x, abs(x), 2**x, 1 / x, x % 3, n / 2, n % 3, n & 6, ~n, ~(x > 0) | (n == 7), (x > 0) ^ True]
    for i, result in enumerate(results):
        b.output(f"y{i}", result)
    wanted = [[4, -2], [4, 2], [0.0625, 4], [-0.25, 0.5], [-1, 2], [-3, 3], [2, 1], [0, 6], [6, -8], [1, 1], [1, 0]]
    assert [y.tolist() for y in run(b, x=floats(-4, 2), n=np.int32([-7, 7]))] == wanted


@pytest.mark.parametrize(
    "index", [0, -1, np.s_[1:], np.s_[::-2, 1], np.s_[..., 0], np.s_[None, :, 1:3], [2, 0]], ids=str
)
def test_indexing_is_numpys(index):
    data = np.arange(24, dtype=np.float32).reshape(3, 4, 2)
    b = Builder()
    x = b.input("x", FLOAT[3, 4, 2])
    b.output("read", x[index])
    b.output("written", x.updated(index, -1))
    changed = data.copy()
    changed[index] = -1
    assert x[index].shape == data[index].shape
    assert_same_values([data[index], changed], run(b, x=data), "exact")


def test_literals_take_the_type_that_they_meet():
    b = Builder()
    x = b.input("x", DOUBLE[2])
    b.output("exact", x * 0.1)
    b.output("matrix", x @ [[1, 2], [3, 4.5]])
    b.output("indexed", b.op.Gather(x, [[1], [0]]))
    b.output("clipped", b.op.Clip(x, max=np.int64(1)))
    b.output("alone", b.op.Range(0, 3, 1))
    wanted = [np.array([0.1, 0.2]), np.array([7.0, 11]), np.array([[2.0], [1]]), np.ones(2), np.arange(3)]
    assert_same_values(wanted, run(b, x=[1.0, 2.0]), "exact")


@pytest.mark.parametrize(
    "array",
    [
        np.arange(6).reshape(2, 3).T,
        np.array([1, 2], ">i4"),
        np.array(["é", ""]),
        np.array([True, False]),
        np.zeros((0, 2), np.float16),
        np.array([1.5, -2], ml_dtypes.bfloat16),
        np.array([1.5, -2], ml_dtypes.float8_e4m3fn),
        np.array([-8, 7, 1], ml_dtypes.int4),
    ],
    ids=lambda array: str(array.dtype),
)
def test_arrays_become_constants(array):
    b = Builder(21)
    b.output("y", b.op.Identity(b.constant(array)))
    (stored,) = checked(b).graph.initializer
    assert onnx.numpy_helper.to_array(stored).tolist() == array.tolist()
    assert tuple(stored.dims) == array.shape


def test_attributes_of_every_kind():
    b = Builder()
    x = b.input("x", FLOAT[1, 1, 4])
    b.output("cast", b.op.Cast(x, to=np.int32))
    b.output("conv", b.op.Conv(x, np.ones((1, 1, 2), np.float32), auto_pad="VALID", strides=np.array([2])))
    b.output("filled", b.op.ConstantOfShape([2], value=onnx.helper.make_tensor("v", INT32, [1], [7])))
    b.output("empty", b.op.OptionalHasElement(b.op.Optional(type=FLOAT[2])))
    b.output("leaky", b.op.LeakyRelu(-x, alpha=1))
    b.output("word", b.ml.LabelEncoder(x, keys_floats=[1, 2], values_strings=["a", "b"], default_string="?"))
    wanted = [[[[1, 2, 3, 4]]], [[[3, 7]]], [7, 7], False, [[[-1, -2, -3, -4]]], [[["a", "b", "?", "?"]]]]
    assert [y.tolist() for y in run(b, x=floats([[1, 2, 3, 4]]))] == wanted


def test_the_number_of_results():
    b = Builder()
    x = b.input("x", FLOAT[6])
    assert [part.shape for part in b.op.Split(x, [1, 5])] == [(1,), (5,)]
    assert [part.shape for part in b.op.Split(x, outputs=3)] == [(2,)] * 3
    assert [result.dtype for result in b.op.TopK(x, [2])] == [FLOAT, INT64]
    assert b.op.Dropout(x).dtype == FLOAT
    assert [result.dtype for result in b.op.Dropout(x, outputs=2)] == [FLOAT, BOOL]


def test_names_are_readable_and_unique():
    b = Builder(name="sums")
    x = b.input("x", FLOAT[2])
    first, second, total = x + 1, x + 2, b.op.ReduceSum(x)
    assert (first.name, second.name, total.name) == ("add", "add_1", "reduce_sum")
    assert b.input("add", FLOAT).name == "add" != first.name
    second.rename("hidden")
    assert b["hidden"].is_same(second)
    for name, value in {"again": x, "one": first * second, "same": b["reduce_sum"], "twice": total}.items():
        b.output(name, value)
    proto = checked(b)
    assert signature(proto) == ([("x", 1), ("add", 1)], [("again", 1), ("one", 1), ("same", 1), ("twice", 1)])
    assert proto.graph.name == "sums" and ["hidden"] in [node.output for node in proto.graph.node]


MISTAKES = {
    "Add.* 3 and 4|Add.* 4 and 3": lambda b, x, n: x + np.ones(4, np.float32),
    "one type, but are float and uint8": lambda b, x, n: x + n,
    "uint8 cannot hold the literal 300": lambda b, x, n: n + 300,
    "uint8 cannot hold the literal 0.5": lambda b, x, n: n * 0.5,
    "does not fit int64": lambda b, x, n: x + 2**70,
    "'X' of Sqrt cannot be uint8": lambda b, x, n: b.op.Sqrt(n),
    "no operator 'Sofmax'; did you mean 'Softmax'": lambda b, x, n: b.op.Sofmax(x),
    "Gelu is not in opset 18; it needs opset 20": lambda b, x, n: b.op.Gelu(x),
    "Upsample .* removed in opset 10": lambda b, x, n: b.op.Upsample(x, [1.0, 2.0]),
    "Scaler is an operator of ai.onnx.ml": lambda b, x, n: b.op.Scaler(x),
    "no attribute or input 'axes' .* 'axis'": lambda b, x, n: b.op.Softmax(x, axes=1),
    "Concat needs the attribute 'axis'": lambda b, x, n: b.op.Concat(x, x),
    "'axis' must be of type int, not string": lambda b, x, n: b.op.Softmax(x, axis="last"),
    "'axis' must be known before": lambda b, x, n: b.op.Softmax(x, axis=n),
    "'mode' of Pad cannot be 'edeg'": lambda b, x, n: b.op.Pad(x, [0, 0, 1, 1], mode="edeg"),
    "Relu has 1 input, not 2": lambda b, x, n: b.op.Relu(x, x),
    "'A' of MatMul cannot be omitted": lambda b, x, n: b.op.MatMul(None, x),
    "Transpose.*perm": lambda b, x, n: b.op.Transpose(x, perm=[0, 0]),
    "too many indices": lambda b, x, n: x[0, 0, 0],
    "one shape": lambda b, x, n: x + [[1, 2], [3]],  # noqa: RUF005
    "another builder": lambda b, x, n: x + Builder().input("x", FLOAT),
    "'x' is already an input": lambda b, x, n: b.input("x", FLOAT),
    "'n' is already an input": lambda b, x, n: b.output("n", x),
    "'y' is already an output": lambda b, x, n: b.output("y", x),
    r"is float\[N,3\], but is declared as float\[N,4\]": lambda b, x, n: b.output("z", x, FLOAT["N", 4]),
    "the rank of the output 'z'": lambda b, x, n: b.output("z", b.op.Squeeze(x)),
    "written for opset 11, but is not the same at opset 18": lambda b, x, n: opsets.Opset11(b).Softmax(x),
    "no value 'z'": lambda b, x, n: b["z"],
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_raised_by_its_call_and_leaves_nothing(message):
    b = Builder()
    x, n = b.input("x", FLOAT["N", 3]), b.input("n", UINT8)
    b.output("y", b.op.Relu(x))
    before = b.build().to_bytes()
    with pytest.raises(onnxc.Error, match=message):
        MISTAKES[message](b, x, n)
    assert b.build().to_bytes() == before


def test_wrong_uses_of_python():
    b = Builder()
    x = b.input("x", FLOAT[2])
    for wrong in (lambda: bool(x > 0), lambda: list(x), lambda: x + object(), lambda: b.constant(np.array([None]))):
        with pytest.raises(TypeError):
            wrong()
    with pytest.raises(onnxc.Error, match="no outputs"):
        b.build()
    with pytest.raises(onnxc.UsageError, match="no opset 999"):
        Builder(999)
    assert not hasattr(b.op, "Gelu") and "Relu" in dir(b.op) and "Gelu" not in dir(b.op)


def test_a_dropped_node_proves_nothing():
    b = Builder()
    x = b.input("x", FLOAT["N", "K"])
    assert (x @ np.ones((3, 2), np.float32)).shape == ("N", 2)
    b.output("y", -x)
    assert operators(b) == ["Neg"]
    assert recorded_shape(checked(b), "y") == ["N", "K"]


def test_custom_operators():
    b = Builder()
    x = b.input("x", FLOAT["N"])
    result = b.domain("audio", 2).Denoise(x, strength=0.5, bands=[1, 2])
    with pytest.raises(onnxc.Error, match="cannot be inferred"):
        b.output("y", result)
    b.output("y", b.op.Cast(result.declare(FLOAT["N"]) + 1, to=STRING))
    b.output("known", b.domain("com.microsoft").QuickGelu(x, alpha=0.0))
    text = b.build().to_text()
    assert checked(b).graph.node[0].attribute[1].ints == [1, 2]
    assert all(part in text for part in ('"audio" : 2', "audio.Denoise", "string[N] y", "float[N] known"))


@pytest.mark.parametrize(("opset", "ir_version"), [(9, 4), (17, 8), (21, 10)])
def test_versions_are_the_lowest_that_fit(opset, ir_version):
    b = Builder(opset)
    x = b.input("x", FLOAT[1, 2])
    b.ml.Binarizer(x)
    b.output("y", x + 1)
    proto = checked(b)
    assert (proto.ir_version, [entry.domain for entry in proto.opset_import]) == (ir_version, [""])
