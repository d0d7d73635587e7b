"""Each entry of the operator table between two Transposes: those that it lets cancel, and then any at all."""

import itertools
import random
import re
from typing import NamedTuple

import numpy as np
import onnx
import pytest

import onnxc
from support.models import as_proto, census, official_objection
from support.runtime import assert_same_results, random_feed


class Entry(NamedTuple):
    nodes: str  # From `t` to `r`. {type[dims] numbers} is a constant, and {{...}} an input that holds those numbers.
    opset: int = 18
    shape: tuple = (2, 3, 4, 5)  # Of `t`.
    before: tuple = (0, 3, 1, 2)
    after: tuple = (0, 2, 3, 1)
    left: int = 0  # Transposes.


MATRIX = {"shape": (3, 3), "before": (1, 0), "after": (1, 0)}
FRONT = {"before": (1, 0, 2, 3), "after": (1, 0, 2, 3)}
BACK = {"before": (0, 1, 3, 2), "after": (0, 1, 3, 2)}
CHANNELS = "{float[3] 1,2,3}"
ENTRIES = {
    "where": Entry("c = Greater (t, {float[4,1]}) r = Where (c, t, {{float[5]}})"),
    "prelu": Entry("r = PRelu (t, {float[3,1,1]})"),
    "sum": Entry("r = Sum (t, {float[5]}, {{float[1,1]}}, t)"),
    "clip": Entry("r = Clip (t, {float 0}, {{float 1}})"),
    "cast_like": Entry("d = CastLike (t, {{double[2]}}) r = Cast <to = 1> (d)"),
    "dynamic_quantization": Entry("q, s, z = DynamicQuantizeLinear (t) r = DequantizeLinear (q, s, z)"),
    "blocked_quantization": Entry(
        "q = QuantizeLinear <axis = 2, block_size = 2> (t, {float[2,3,2,5]}, {int8[2,3,2,5]}) r = Cast <to = 1> (q)", 21
    ),
    "compress": Entry("r = Compress <axis = 1> (t, {bool[3] 1,0,1})"),
    "compress_flattens": Entry("r = Compress (t, {bool[3] 1,0,1})", after=(0,), left=1),
    "gather_elements": Entry("r = GatherElements <axis = -1> (t, {int64[2,3,2,2]})"),
    "scatter_elements": Entry(
        'r = ScatterElements <axis = 1, reduction = "add"> (t, {int64[2,1,4,5]}, {float[2,1,4,5]})'
    ),
    "top_k": Entry("v, i = TopK (t, {int64[1] 2}) f = Cast <to = 1> (i) r = Add (v, f)"),
    "top_k_attribute": Entry("r, i = TopK <k = 2, axis = 1> (t)", 9),
    "cumsum": Entry("r = CumSum <reverse = 1> (t, {int32 -3})"),
    "cumsum_axis_at_run_time": Entry("r = CumSum (t, {{int64 -1}})"),
    "reverse_sequence": Entry("r = ReverseSequence (t, {int64[3] 2,1,2})", **FRONT),
    "reverse_sequence_needs_the_front": Entry("r = ReverseSequence (t, {int64[3] 2,1,2})", left=2),
    "trilu_mirrors": Entry("r = Trilu (t, {int64 1})", **BACK),
    "trilu_diagonal_at_run_time": Entry("r = Trilu (t, {{int64 1}})", **BACK, left=2),
    "reduce_attribute": Entry("r = ReduceMax <axes = [3, -2]> (t)", 11),
    "reduce_axes_at_run_time": Entry("r = ReduceSum (t, {{int64[2] 1,-1}})"),
    "reduce_drops_axes_at_run_time": Entry("r = ReduceSum <keepdims = 0> (t, {{int64[1] 1}})", after=(1, 2, 0), left=2),
    "arg_min": Entry("i = ArgMin <axis = 2, keepdims = 0> (t) r = Cast <to = 1> (i)", after=(0, 2, 1)),
    "global_average_pool": Entry("r = GlobalAveragePool (t)"),
    "global_average_pool_attribute": Entry("r = GlobalAveragePool (t)", 11),
    "gather": Entry("r = Gather <axis = 1> (t, {{int64[2] 2,0}})"),
    "gather_indices": Entry(
        "g = Greater (t, {float 0}) i = Cast <to = 7> (g) r = Gather ({float[2,6]}, i)", after=(0, 2, 3, 1, 4)
    ),
    "one_hot": Entry(
        "g = Greater (t, {float 0}) i = Cast <to = 7> (g) r = OneHot (i, {int64 6}, {float[2] 0,1})",
        after=(0, 4, 2, 3, 1),
    ),
    "log_softmax": Entry("r = LogSoftmax <axis = 1> (t)"),
    "hardmax": Entry("r = Hardmax (t)"),
    "flattening_softmax": Entry("r = Softmax (t)", 11),
    "flattening_hardmax_breaks_ties_in_order": Entry("s = Sign (t) r = Hardmax (s)", 11, left=2),
    "lp_normalization": Entry("r = LpNormalization <axis = 1> (t)"),
    "layer_normalization": Entry("r = LayerNormalization (t, {float[5]}, {float[5]})", **FRONT),
    "layer_normalization_needs_the_back": Entry("r = LayerNormalization (t, {float[5]})", left=2),
    "instance_normalization": Entry(f"r = InstanceNormalization (t, {CHANNELS}, {CHANNELS})", **BACK),
    "batch_normalization": Entry(f"r = BatchNormalization (t, {CHANNELS}, {{float[3]}}, {{float[3]}}, {CHANNELS})"),
    "slice_attributes": Entry("r = Slice <starts = [0, 1], ends = [1, 3]> (t)", 9),
    "slice_at_run_time": Entry("r = Slice (t, {{int32[2] 1,1}}, {int32[2] 3,4}, {{int32[2] 1,-1}})"),
    "slice_bounds_at_run_time": Entry("r = Slice (t, {{int32[2] 1,1}}, {int32[2] 3,4})"),
    "pad_attribute": Entry('r = Pad <pads = [0, 1, 0, 2, 0, 0, 1, 3], mode = "reflect"> (t)', 10),
    "pad_axes": Entry('r = Pad (t, {int64[4] 1,2,0,3}, "", {int64[2] -1,1})'),
    "tile_at_run_time": Entry("r = Tile (t, {{int64[4] 1,2,1,3}})"),
    "expand": Entry("r = Expand (t, {int64[3] 1,4,1})", shape=(2, 3, 1, 5)),
    "constant_of_shape": Entry("c = ConstantOfShape ({{int64[4] 2,1,4,5}}) r = Concat <axis = 1> (t, c)"),
    "upsample": Entry("r = Upsample <scales = [1.0, 1.0, 2.0, 3.0]> (t)", 7),
    "resize_10": Entry("r = Resize (t, {float[4] 1,1,2,3})", 10),
    "resize_sizes": Entry('r = Resize (t, "", "", {{int64[4] 2,3,7,3}})'),
    "resize_axes": Entry('r = Resize <axes = [3, 2]> (t, "", {float[2] 2,3})'),
    "resize_crops": Entry(
        'r = Resize <coordinate_transformation_mode = "tf_crop_and_resize"> '
        '(t, {float[8] 0,0,0.25,0.5,1,1,1,0.75}, "", {int64[4] 2,3,7,3})'
    ),
    "resize_linear": Entry('r = Resize <mode = "linear"> (t, "", {float[4] 1,1,2,3})'),
    "resize_cubic_needs_the_back": Entry('r = Resize <mode = "cubic"> (t, "", {float[4] 1,1,2,3})', left=2),
    "shape": Entry("s = Shape (t) r = Cast <to = 1> (s)", 13, after=(0,)),
    "size": Entry("s = Size (t) f = Cast <to = 1> (s) r = Mul (t, f)"),
    "squeeze_without_axes": Entry("r = Squeeze (t)", shape=(2, 3, 1, 5), after=(0, 2, 1)),
    "unsqueeze_attribute": Entry("r = Unsqueeze <axes = [1]> (t)", 11, after=(0, 3, 4, 1, 2)),
    "reshape_merges": Entry("r = Reshape (t, {int64[3] 0,0,-1})", after=(0, 2, 1)),
    "reshape_splits": Entry("r = Reshape (t, {int64[5] -1,3,2,2,5})", after=(0, 2, 3, 4, 1)),
    "reshape_merges_what_was_apart": Entry("r = Reshape (t, {int64[3] 2,12,5})", after=(0, 1, 2), left=1),
    "flatten": Entry("r = Flatten <axis = 2> (t)", before=(2, 3, 0, 1), after=(1, 0)),
    "flatten_into_matmul": Entry("f = Flatten (t) r = MatMul (f, {float[60,3]})", after=(0, 1)),
    "reshape_into_gemm": Entry(
        "f = Reshape (t, {int64[2] -1,60}) r = Gemm <transB = 1> (f, {float[3,60]})", after=(0, 1)
    ),
    "matmul_becomes_gemm": Entry("r = MatMul (t, {{float[3,3]}})", **MATRIX),
    "matmul_without_gemm": Entry("r = MatMul (t, {float[3,3]})", 9, **MATRIX),
    "gemm_swaps": Entry("r = Gemm <transB = 1, beta = 2.0> ({{float[3,3]}}, t, {float[3]})", **MATRIX),
    "matmul_rows_are_a_batch": Entry("r = MatMul (t, {float[5,2]})", before=(2, 0, 1, 3), after=(1, 2, 0, 3)),
    "matmul_swaps": Entry("r = MatMul (t, {float[3,5,2]})", **BACK),
    "matmul_batches": Entry("r = MatMul ({float[2,3,2,4]}, t)", **FRONT),
    "einsum": Entry('r = Einsum <equation = "bchw,wo->bcho"> (t, {{float[5,2]}})'),
    "einsum_ellipsis": Entry('r = Einsum <equation = "bc..., c -> bc..."> (t, {{float[3]}})'),
    "einsum_implicit": Entry('r = Einsum <equation = "abcd,de"> (t, {{float[5,2]}})'),
}


def model_around(entry, before, after):
    """The model, and what to feed it."""
    constants, inputs, given = [], [], {}

    def operand(match):
        kind, dims, numbers = match[2], [int(n) for n in re.findall(r"\d+", match[3] or "")], match[4]
        cycle = itertools.cycle([0, 1, 1] if "int" in kind else [0.5, -1, 2, 0.25, -3, 1, 4])
        numbers = numbers.strip() or ",".join(str(next(cycle)) for _ in range(int(np.prod(dims))))
        name = f"p{len(constants) + len(inputs)}"
        if match[1]:
            inputs.append(f", {kind}{match[3] or ''} {name}")
            given[name] = np.array(numbers.split(","), float).reshape(dims)
        else:
            constants.append(f"{kind}{match[3] or ''} {name} = {{{numbers}}}")
        return name

    nodes = re.sub(r"\{(\{)?(\w+)(\[.*?\])?(.*?)\}+", operand, entry.nodes)
    model = onnx.parser.parse_model(f"""
        <ir_version: 10, opset_import: ["" : {entry.opset}]>
        g (float{[entry.shape[axis] for axis in np.argsort(before)]} x {"".join(inputs)})
          => (float[{",".join("?" * len(after))}] y) <{", ".join(constants)}> {{
          t = Transpose <perm = {list(before)}> (x)
          {nodes}
          y = Transpose <perm = {list(after)}> (r)
        }}""")
    return model, random_feed(model, given)


def transposes_left(entry, before, after):
    model, feed = model_around(entry, before, after)
    result = as_proto(onnxc.optimize(model, only=["choose-layouts"]))
    assert official_objection(result) is None
    assert_same_results(model, result, [feed])
    return census(result)["Transpose"]


@pytest.mark.parametrize("name", ENTRIES)
def test_transposes_cancel_across(name):
    entry = ENTRIES[name]
    assert transposes_left(entry, entry.before, entry.after) == entry.left


@pytest.mark.parametrize("name", ENTRIES)
def test_any_permutations_keep_the_result(name, long_run):
    entry, rng = ENTRIES[name], random.Random(name)
    befores = list(itertools.permutations(range(len(entry.before))))
    for before in befores if long_run else rng.sample(befores, min(len(befores), 6)):
        after = rng.sample(entry.after, len(entry.after))
        if len(after) == len(before) and rng.random() < 0.7:
            after = np.argsort(before).tolist()
        assert transposes_left(entry, before, after) <= 2
