"""Attributes and operands that inference can do without, yet must fit. Each case has a valid twin."""

import pytest

import onnxc

IMAGE = "float[1,4,5,5] x, float[6,4,3,3] w"
GRID = "int8[2,8] x, float[{}] s"
HEADS = "float[1,4,3,8] q, float[1,2,5,8] k, float[1,2,{},8] v"
# The inputs, the node, what makes them right and wrong, and a part of the message.
CASES = [
    (IMAGE, "Conv <strides = [1, {}]> (x, w)", 1, 0, "'strides' of Conv holds 0"),
    (IMAGE, "Conv <pads = [0, 0, 0, {}]> (x, w)", 1, -1, "'pads' of Conv holds -1"),
    (
        "float[1,6,5,5] x, float[6,4,3,3] w, float[{}] b",
        "ConvTranspose (x, w, b)",
        4,
        6,
        "one value for each output channel",
    ),
    ("float[1,4,5] x, float[{}] s", "InstanceNormalization (x, s, s)", 4, 5, "one value for each channel"),
    ("float[2,4] x, float[{}] s", "LayerNormalization (x, s)", 4, 3, "broadcasts to [2,4]"),
    ("float[1,4] x, float[{},4] s", "PRelu (x, s)", 1, 3, "broadcasts to [1,4]"),
    ("float[2,3] x, float[3,4] w, float[{}] c", "Gemm (x, w, c)", 4, 2, "broadcast"),
    ("float[2,3] x, int64[2,1] i, float[2,{}] u", "ScatterND (x, i, u)", 3, 5, "one slice of the data for each index"),
    ("float[2,3] x, int64[2,1] i, float[2,{}] u", "ScatterElements (x, i, u)", 1, 2, "the shape of the indices"),
    (GRID, "DequantizeLinear <block_size = 3> (x, s)", "2,3", "2", "one scale for each block"),
    (GRID, "DequantizeLinear (x, s)", 8, 2, "one scale for each index"),
    ("float[1,8,{}] x", "DFT <onesided = 1> (x)", 1, 2, "when it is one-sided"),
    ("float[1,6,5] x, float[6] s", "GroupNormalization <num_groups = {}> (x, s, s)", 3, 4, "divide into 4 groups"),
    ("float[1,2,4,4] x, float[1,3,3,{}] g", "GridSample (x, g)", 2, 3, "one coordinate for each spatial axis"),
    ("float[1,2,4,4] x", "MaxPool <kernel_shape = [2, 2], strides = [{}]> (x)", "1,1", "1", "has 1 item"),
    (HEADS, "Attention (q, k, v)", 5, 6, "the heads and length of the keys"),
    (
        "int64[2] x",
        "ai.onnx.ml.LabelEncoder <keys_int64s = [1, 2], values_int64s = [{}]> (x)",
        "3,4",
        "3",
        "has 1 item",
    ),
]


def model(inputs, node, value):
    header = '<ir_version: 11, opset_import: ["" : 23, "ai.onnx.ml" : 4]>'
    return onnxc.parse(f"{header} g ({inputs.format(value)}) => (int64 n) {{ y = {node.format(value)} n = Size (y) }}")


@pytest.mark.parametrize(("inputs", "node", "right", "wrong", "message"), CASES)
def test_the_wrong_twin_alone_is_refused(inputs, node, right, wrong, message):
    assert str(onnxc.check(model(inputs, node, right))) == "valid"
    assert message in "".join(map(str, onnxc.check(model(inputs, node, wrong)).errors))
    if "pads" not in node and "PRelu" not in node:
        with pytest.raises(onnxc.Error):
            onnxc.optimize(model(inputs, node, wrong))


def test_only_check_objects_to_a_list_of_one_for_a_scalar():
    assert onnxc.check(model("float[2] x, float{} r", "Dropout (x, r)", ""))
    listed = model("float[2] x, float{} r", "Dropout (x, r)", "[1]")
    assert "needs a rank of 0" in str(onnxc.check(listed))
    onnxc.optimize(listed)


def test_only_check_holds_nodes_to_a_declared_shape():
    body = "<float[2,3] r> { r = Reshape (x, s) y = Transpose <perm = [0, 2, 1]> (r) }"
    stale = onnxc.parse(
        f'<ir_version: 10, opset_import: ["" : 21]> g (float[6] x, int64[N] s) => (float[A,B,C] y) {body}'
    )
    assert not onnxc.check(stale)
    onnxc.optimize(stale)
