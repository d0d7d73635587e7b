"""Forms that another opset lacks and that are written out: each result computes on ONNX Runtime what its input does."""

import itertools

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import onnxc
from support.models import as_proto, census, official_objection
from support.runtime import assert_same_values, random_feed, run_model


def model_at(opset, graph, imports=""):
    return as_proto(f'<ir_version: 8, opset_import: ["" : {opset}{imports}]> {graph}')


def converted(model, opset, trials=({},), **options):
    result = onnxc.convert(onnxc.load(model), opset=opset, **options).to_proto()
    assert official_objection(result) is None
    feeds = [random_feed(model, trial, seed) for seed, trial in enumerate(trials)]
    assert_same_values(run_model(model, feeds), run_model(result, feeds))
    return result


@pytest.mark.parametrize("pads", ["0,1,0,2", "3,9,1,0", "0,-1,0,5", "-1,2,1,-2"])
def test_wrapping_pad(pads):
    fixed = f'g (float[N,4] x) => (float[?,?] y) <int64[4] p = {{{pads}}}> {{ y = Pad <mode = "wrap"> (x, p) }}'
    converted(model_at(19, fixed), 11, [{"N": 2}, {"N": 5}])
    fed = 'g (float[N,4] x, int64[4] p) => (float[?,?] y) { y = Pad <mode = "wrap"> (x, p) }'
    converted(model_at(19, fed), 18, [{"N": 3, "p": [int(amount) for amount in pads.split(",")]}])


COORDINATES = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric", "half_pixel_symmetric"]
SAMPLINGS = [
    *(f'nearest_mode = "{mode}"' for mode in ("floor", "ceil", "round_prefer_floor", "round_prefer_ceil")),
    'mode = "linear"',
    'mode = "cubic"',
    'mode = "cubic", exclude_outside = 1, cubic_coeff_a = -0.5',
    'mode = "linear", antialias = 1',
]


@pytest.mark.parametrize(("coordinates", "sampling"), list(itertools.product(COORDINATES, SAMPLINGS)))
def test_resize_goes_down(coordinates, sampling):
    resize = f'Resize <coordinate_transformation_mode = "{coordinates}", {sampling}, axes = [2,3]>'
    start = "g (float[1,2,H,W] x, int64[2] to) => (float[?,?,?,?] y) <float[2] by = {1.75, 0.6}>"
    trials = [{"H": 4, "W": 7, "to": [8, 3]}, {"H": 5, "W": 5, "to": [2, 11]}]
    converted(model_at(19, f'{start} {{ y = {resize} (x, "", by) }}'), 9, trials)
    converted(model_at(19, f'{start} {{ y = {resize} (x, "", "", to) }}'), 10, trials)


@pytest.mark.parametrize("policy", ["not_larger", "not_smaller"])
def test_resize_that_keeps_the_aspect_ratio(policy):
    graph = f"""g (float[1,2,H,W] x) => (float[?,?,?,?] y) <int64[2] to = {{6, 6}}> {{
      y = Resize <mode = "linear", axes = [2,3], keep_aspect_ratio_policy = "{policy}"> (x, "", "", to) }}"""
    converted(model_at(18, graph), 13, [{"H": 4, "W": 9}])


@pytest.mark.parametrize("sampling", ['nearest_mode = "ceil"', 'nearest_mode = "floor"', 'mode = "linear"'])
def test_tensorflow_coordinates_go_up(sampling):
    graph = f"""g (float[1,1,H,5] x) => (float[?,?,?,?] y) <float[0] none = {{}}, float[4] by = {{1, 1, 2.5, 0.75}}> {{
      y = Resize <coordinate_transformation_mode = "tf_half_pixel_for_nn", {sampling}> (x, none, by) }}"""
    converted(model_at(11, graph), 13, [{"H": 4}])


@pytest.mark.parametrize("attributes", ["sampling_ratio = 0", "sampling_ratio = 2", 'mode = "max"'])
@pytest.mark.parametrize("opset", [10, 11, 22])
def test_roi_align(attributes, opset):
    graph = f"""g (float[2,3,H,W] x, float[R,4] boxes, int64[R] images) => (float[R,3,2,3] y) {{
      y = RoiAlign <output_height = 2, output_width = 3, spatial_scale = 0.5, {attributes}> (x, boxes, images) }}"""
    boxes = [[1, 2, 9, 7], [-6, -3, 4, 5], [8, 4, 19, 15], [3, 3, 3.5, 3.2], [2, 2, 2, 6]]
    trials = [{"H": 5, "W": 7, "boxes": boxes, "images": [1, 0, 1, 0, 1]}, {"R": 0}]
    assert census(converted(model_at(16, graph), opset, trials))["RoiAlign"] == 0


@pytest.mark.parametrize("mode", ["linear", "nearest", "cubic"])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("aligned", [0, 1])
def test_grid_sample_goes_down(mode, padding, aligned):
    graph = f"""g (float[N,3,H,5] x, float[N,4,6,2] grid) => (float[N,3,4,6] y) {{
      y = GridSample <mode = "{mode}", padding_mode = "{padding}", align_corners = {aligned}> (x, grid) }}"""
    converted(model_at(20, graph), 11, [{"N": 2, "H": 4}, {"N": 1, "H": 2}])


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("ij,jk", ["A,B", "B,3"]),
        ("bhqd,bhkd->bhqk", ["A,2,B,4", "A,2,3,4"]),
        ("bsij,ijk->bsk", ["A,B,2,3", "2,3,4"]),
        ("...ij,...j->...i", ["A,1,2,B", "1,3,B"]),
        ("i,j->ji", ["A", "B"]),
        ("i,i", ["A", "A"]),
        ("iji->j", ["A,3,A"]),
        ("bii->ib", ["B,A,A"]),
        ("ab,bc,cd,d->a", ["A,B", "B,3", "3,2", "2"]),
        ("ij,jk->ik", ["A,1", "B,3"]),
        (",ij->j", ["", "A,B"]),
    ],
)
def test_einsum_goes_down(equation, shapes):
    inputs = ", ".join(f"float{f'[{shape}]' if shape else ''} x{i}" for i, shape in enumerate(shapes))
    names = ", ".join(f"x{i}" for i in range(len(shapes)))
    graph = f"""g ({inputs}) => (float[?] y) <int64[1] flat = {{-1}}> {{
      e = Einsum <equation = "{equation}"> ({names})  y = Reshape (e, flat) }}"""
    converted(model_at(12, graph), 11, [{"A": 3, "B": 5}, {"A": 1, "B": 2}])


SUMS = """body = step (float[2] total, float[2] row) => (float[2] next, float[2] each) {
            next = Add (total, row)  each = Softmax <axis = 0> (next) }"""


@pytest.mark.parametrize(("lengths", "opset"), [('""', 9), ('""', 18), ("lengths", 11), ("lengths", 18)])
@pytest.mark.parametrize("direction", [0, 1])
def test_a_scan_with_a_batch_goes_up(lengths, opset, direction):
    graph = f"""g (int64[3] lengths, float[3,2] start, float[3,4,2] x) => (float[3,2] last, float[3,4,2] y) {{
      last, y = Scan <num_scan_inputs = 1, directions = [{direction}], {SUMS}> ({lengths}, start, x) }}"""
    converted(model_at(8, graph), opset, [{"lengths": [4, 1, 3]}])


def test_a_scan_goes_down_to_a_batch():
    graph = f"""g (float[2] start, float[4,2] x) => (float[2] last, float[4,2] y) {{
      last, y = Scan <num_scan_inputs = 1, scan_input_directions = [1], {SUMS}> (start, x) }}"""
    converted(model_at(16, graph), 8)


@pytest.mark.parametrize(
    "node",
    [
        "Affine <alpha = 2.0, beta = -1.0> (x)",
        "Crop <border = [1, 0, 2, 1]> (x)",
        "Crop <border = [1, 2, 0, 0], scale = [2, 3]> (x)",
        "DynamicSlice (x, one, three, three)",
        "ImageScaler <scale = 0.5, bias = [1.0, -2.0, 3.0]> (x)",
        "MeanVarianceNormalization (x)",
        "MeanVarianceNormalization <across_channels = 1, normalize_variance = 0> (x)",
        "ParametricSoftplus <alpha = 2.0, beta = 0.5> (x)",
        "Scale <scale = 3.0> (x)",
        "ScaledTanh <alpha = 2.0, beta = 0.5> (x)",
        "ThresholdedRelu <alpha = 0.5> (x)",
    ],
)
def test_withdrawn_operators_go_up(node):
    # The Softmax needs the rank of what comes before it.
    graph = f"""g (float[N,3,5,6] x) => (float[?,?,?,?] y) <int64[1] one = {{1}}, int64[1] three = {{3}}> {{
      t = {node}  s = Softmax <axis = 2> (t)  y = Add (s, t) }}"""
    converted(model_at(8, graph), 13)


X = np.arange(-12, 12, dtype=np.float32).reshape(2, 3, 2, 2)
V = np.float32([1, 2, 3])


@pytest.mark.parametrize(
    ("opset", "node", "expected"),
    [
        (6, "Add <broadcast = 1, axis = 1> (x, v)", X + V[:, None, None]),
        (1, "Mul <consumed_inputs = [0, 0]> (x, x)", X * X),
        (6, "PRelu (x, v)", np.where(X < 0, X * V[:, None, None], X)),
        (6, "Dropout <is_test = 1> (x)", X),
        (
            6,
            "BatchNormalization <is_test = 1, epsilon = 0.0> (x, v, v, v, ones)",
            X * V[:, None, None] + (V - V * V)[:, None, None],
        ),
        (1, "Reshape <shape = [2, 2, 3, 2]> (x)", X.reshape(2, 2, 3, 2)),
        (1, "Concat (x, x)", np.concatenate([X, X], 1)),
        (1, 'Cast <to = "FLOAT"> (x)', X),
        (1, "Pad <paddings = [0, 0, 1, 0, 0, 0, 0, 1]> (x)", np.pad(X, [(0, 0), (0, 0), (1, 0), (0, 1)])),
        (1, "Tile (x, two, two)", np.tile(X, [1, 1, 2, 1])),
        (1, "Upsample <height_scale = 2.0, width_scale = 1.0> (x)", X.repeat(2, 2)),
        (1, "GlobalLpPool <p = 1.0> (x)", np.abs(X).sum((2, 3), keepdims=True)),
    ],
    ids=lambda value: value.split()[0] if isinstance(value, str) else "",
)
def test_the_first_opsets(opset, node, expected):
    weights = "float[3] v = {1, 2, 3}, float[3] ones = {1, 1, 1}, float two = {2}"
    model = model_at(opset, f"g (float[2,3,2,2] x) => (float[?,?,?,?] y) <{weights}> {{ y = {node} }}")
    newer = onnxc.convert(model, opset=13)
    back = onnxc.convert(newer, opset=opset, target="onnx")
    onnx.checker.check_model(back)
    for result in (newer, onnxc.convert(back, opset=13)):
        assert official_objection(result) is None
        assert_same_values(expected, run_model(result, [{"x": X}])[0]["y"])


def test_the_first_opsets_are_optimized_in_their_own_terms():
    weights = "float[3,3,1,1] k = {1, 2, 0, 0, 1, 0, -1, 0, 3}, float[3] v = {1, 2, 3}"
    graph = f"""g (float[2,3,2,2] x, float[3] u) => (float[2,3,2,2] y) <{weights}> {{
      c = Conv (x, k)  b = BatchNormalization <is_test = 1> (c, v, v, v, v)  d = Dropout <is_test = 1> (b)
      y = Mul <broadcast = 1, axis = 1> (d, u) }}"""
    model = model_at(6, graph)
    result = onnxc.optimize(model)
    assert official_objection(result) is None
    assert ([node.op_type for node in result.graph.node], result.opset_import[0].version) == (["Conv", "Mul"], 6)
    assert onnxc.optimize(result) == result
    feeds = [{"x": X, "u": V}]
    assert_same_values(*(run_model(onnxc.convert(one, opset=13), feeds) for one in (model, result)))


def test_a_mask_of_one_column_still_covers_every_key():
    def attention(opset, columns):
        inputs = f"float[1,1,2,4] q, float[1,1,3,4] k, float[1,1,3,4] v, float[2,{columns}] m"
        return model_at(opset, f"g ({inputs}) => (float[1,1,2,4] y) {{ y = Attention (q, k, v, m) }}")

    feed = random_feed(attention(23, 1))
    expected = run_model(attention(23, 3), [feed | {"m": feed["m"].repeat(3, 1)}])
    assert_same_values(expected, run_model(onnxc.convert(attention(23, 1), opset=24), [feed]))
    feed = random_feed(attention(24, 2))
    expected = run_model(attention(23, 3), [feed | {"m": np.pad(feed["m"], [(0, 0), (0, 1)], constant_values=-np.inf)}])
    assert_same_values(expected, run_model(onnxc.convert(attention(24, 2), opset=23), [feed]))


def test_training_graphs_are_converted():
    model = model_at(
        11, "g (float[2] x) => (float[1,2] y) <float[2] w = {1, 2}> { t = Mul (x, w)  y = Unsqueeze <axes = [0]> (t) }"
    )
    step = onnx.parser.parse_graph(
        """step (float rate) => (float[2] next) {
          s = ReduceSum <axes = [0], keepdims = 0> (y)  d = Mul (s, rate)  next = Sub (w, d) }"""
    )
    model.training_info.append(helper.make_training_info(step, [("w", "next")], None, None))
    result = onnxc.convert(model, opset=13)

    def joined(model):
        """Training runs the two graphs as one."""
        whole = onnx.ModelProto(ir_version=model.ir_version, opset_import=model.opset_import, graph=model.graph)
        whole.graph.MergeFrom(model.training_info[0].algorithm)
        assert official_objection(whole) is None
        return whole

    feeds = [random_feed(joined(model))]
    assert_same_values(run_model(joined(model), feeds), run_model(joined(result), feeds))
    assert result.training_info[0].update_binding == model.training_info[0].update_binding
    assert onnxc.convert(model, opset=9).ir_version == 7


@pytest.mark.filterwarnings("ignore:.*unknown operator")
def test_the_ir_version_covers_the_fields_in_use():
    def relu():
        return model_at(13, "g (float[2] x) => (float[2] y) { t = Relu (x)  y = Neg (t) }")

    annotated, sharded, sparse = relu(), relu(), relu()
    annotated.graph.quantization_annotation.add(tensor_name="t")
    sharded.configuration.add(name="pair", num_devices=2)
    values, places = numpy_helper.from_array(np.float32([1])), numpy_helper.from_array(np.int64([0]))
    table = helper.make_sparse_tensor(values, places, [2])
    sparse.graph.node.append(helper.make_node("Lookup", ["t"], ["z"], table=table))
    assert [onnxc.convert(model, opset=7).ir_version for model in (relu(), annotated, sharded, sparse)] == [3, 5, 11, 6]


def ml_model(version, signature, node):
    return model_at(13, f"g {signature} {{ {node} }}", f', "ai.onnx.ml" : {version}')


STUMP = """ai.onnx.ml.TreeEnsembleRegressor <n_targets = 1, nodes_treeids = [0, 0, 0], nodes_nodeids = [0, 1, 2],
  nodes_featureids = [0, 0, 0], nodes_values = [0.5, 0.0, 0.0], nodes_modes = ["BRANCH_LEQ", "LEAF", "LEAF"],
  nodes_truenodeids = [1, 0, 0], nodes_falsenodeids = [2, 0, 0], target_treeids = [0, 0], target_nodeids = [1, 2],
  target_ids = [0, 0], target_weights = [1.0, 2.0]>"""


@pytest.mark.parametrize("version", [3, 5])
def test_merging_versions_of_the_classical_operators(version):
    encoder = 'ai.onnx.ml.LabelEncoder <classes_strings = ["no", "yes"], default_int64 = 7>'
    first = ml_model(
        1,
        "(string[N,1] x) => (float[N,1] y, int64[N,1] code)",
        f"code = {encoder} (x)  f = Cast <to = 1> (code)  y = {STUMP} (f)",
    )
    names = 'ai.onnx.ml.LabelEncoder <keys_floats = [1.0, 2.0], values_strings = ["low", "high"]>'
    second = ml_model(version, "(float[N,1] y) => (string[N,1] z)", f"z = {names} (y)")
    merged = as_proto(onnxc.merge(first, second))
    assert official_objection(merged) is None
    (outputs,) = run_model(merged, [{"x": np.array([["yes"], ["no"], ["maybe"]])}])
    assert (outputs["code"].ravel().tolist(), outputs["z"].ravel().tolist()) == ([1, 0, 7], ["high", "low", "high"])


@pytest.mark.parametrize("zero", ["uint8[3] zero = {0, 128, 255}", "int8[3] zero = {-5, 0, 7}"])
@pytest.mark.parametrize("opset", [11, 28])
def test_quantizing_by_channel(zero, opset):
    graph = f"""g (float[N,3,4] x) => (int32[N,3,4] y) <float[3] step = {{0.005, 0.25, 0.01}}, {zero}> {{
      q = QuantizeLinear (x, step, zero)  y = Cast <to = 6> (q) }}"""
    assert census(converted(model_at(21, graph), opset, [{"N": 9}]))["QuantizeLinear"] == 0


def test_quantizing_nan():
    graph = """g (float[2] x) => (int8[2] y) <float step = {0.25}, int8 zero = {4}> {
      y = QuantizeLinear (x, step, zero) }"""
    converted(model_at(21, graph), 28, [{"x": [np.nan, np.inf]}])


def test_widening_a_type_below_opset_6():
    model = model_at(14, "g (int32[2,3,2] x) => (int32[2,6] y) { y = Flatten (x) }")
    old = onnxc.convert(model, opset=5, target="onnx")
    onnx.checker.check_model(old)
    feeds = [random_feed(model)]
    assert_same_values(run_model(model, feeds), run_model(onnxc.convert(old, opset=14), feeds))


def test_resizing_by_a_row_of_scales():
    graph = 'g (float[1,4,2,3] x) => (float[?,?,?,?] y) <float[1,4] by = {1, 1, 2, 3}> { y = Resize (x, "", by) }'
    converted(model_at(17, graph), 17, expand="Resize")


def test_resizing_keeps_an_infinity_in_its_own_sample():
    graph = 'g (float[N,1,2,W] x, int64[4] to) => (float[?,?,?,?] y) { y = Resize <mode = "linear"> (x, "", "", to) }'
    result = onnxc.convert(model_at(13, graph), opset=10)
    x = np.float32([1, np.inf]).repeat(4).reshape(2, 1, 2, 2)
    assert (run_model(result, [{"x": x, "to": np.int64([2, 1, 4, 4])}])[0]["y"][0] == 1).all()


def test_a_prelu_whose_slope_widens_its_data_goes_up():
    graph = """g (float[N,2] x) => (float[?,?,?] y) <float[3,1,2] slope = {0.25, 2, 0.5, -1, 3, 4}> {
      s = Shape (x) same = Reshape (x, s) y = PRelu (same, slope) }"""
    converted(model_at(9, graph), 24, [{"N": 3}])


def test_a_loop_does_not_keep_the_size_of_a_window_that_the_new_opset_drops():
    graph = """g (float[1,1,5] x, int64 n) => (float[?,?,?,?] y) {
      y = Loop (n, "") <body = b (int64 i, bool c) => (bool d, float[1,1,4] row) {
        row = AveragePool <kernel_shape = [2], strides = [2], pads = [1, 1], ceil_mode = 1> (x)
        d = Identity (c) }> }"""
    converted(model_at(19, graph), 23, [{"n": 2}])


@pytest.mark.parametrize("kind", ["float16", "float", "double"])
@pytest.mark.parametrize("operands", ["x, k", 'x, "", k'])
def test_a_written_out_clip_keeps_its_default_bounds(kind, operands):
    graph = f"g ({kind}[3] x) => ({kind}[3] y) <{kind} k = {{1}}> {{ y = Clip ({operands}) }}"
    converted(model_at(17, graph), 17, [{"x": [-np.inf, 2, np.inf]}], expand="Clip")


def test_resizing_some_axes_beside_empty_operands_of_any_shape():
    graph = """g (float[1,2,3,6] x) => (float[?,?,?,?] y) <float[2,0] none = {}, int64[2] to = {3, 12}> {
      y = Resize <mode = "linear", axes = [2, 3]> (x, none, none, to) }"""
    converted(model_at(20, graph), 11)


def test_a_loop_that_declares_a_false_rank_for_its_state():
    graph = """g (float[1,1,3,3] x, int64 n) => (float[?,?,?,?] y) {
      y = Loop (n, "", x) <body = b (int64 i, bool c, float[A,B] p) => (bool d, float[A,B] q) {
        d = Identity (c)  q = Neg (p) }> }"""
    converted(model_at(24, graph), 16, [{"n": 2}])


POOL_TO_THE_SAME_SIZE = """g (float[1,1,6,6] x) => (float[1,1,3,3] y) {
  y = AveragePool <kernel_shape = [2, 1], strides = [2, 2], auto_pad = "SAME_UPPER", ceil_mode = 1%s> (x) }"""


def test_ceil_mode_adds_no_window_to_a_pool_that_pads_to_the_same_size():
    converted(model_at(22, POOL_TO_THE_SAME_SIZE % ""), 21)


def test_such_a_pool_is_refused_if_it_needs_its_ceil_mode():
    with pytest.raises(onnxc.Error, match="with ceil_mode a window may start in the padding"):
        onnxc.convert(model_at(22, POOL_TO_THE_SAME_SIZE % ", count_include_pad = 1"), opset=21)


def test_a_written_out_clip_takes_lists_of_one_and_ignores_nan_bounds():
    graph = "g (float x, float[1] low, float[1] high) => (float y) { y = Clip (x, low, high) }"
    bounds = [(1, 2), (4, 5), (np.nan, 2), (4, np.nan), (2, 1)]
    trials = [{"x": x, "low": [low], "high": [high]} for x in (3, np.nan) for low, high in bounds]
    assert census(converted(model_at(17, graph), 17, trials, expand="Clip"))["Clip"] == 0


def test_a_loop_that_never_runs_keeps_the_rows_that_it_declares():
    graph = """g (float[1,1,2] x) => (float[?,?] rows) <int64 n = {-3}> {
      last, rows = Loop (n, "", x) <body = b (int64 i, bool c, float[2] p) => (bool d, float[2] q, float[2] row) {
        d = Identity (c)  q = Neg (p)  row = Identity (p) }> }"""
    converted(model_at(17, graph), 14)


def test_a_loop_that_never_runs_hides_the_axes_of_a_node_that_must_fail():
    graph = """g (float[3] x) => (float[?] last) <int64 n = {0}> {
      last, rows = Loop (n, "", x) <body = b (int64 i, bool c, float[3] p) => (bool d, float[3] q, float[3] row) {
        d = Identity (c)  q = Neg (p)  row = Squeeze <axes = [1]> (p) }> }"""
    converted(model_at(12, graph), 15)


@pytest.mark.parametrize(("slope", "functions"), [("float[3,1,2]", 0), ("float[2]", 1)])
def test_a_function_whose_prelu_widens_its_data_is_inlined(slope, functions):
    graph = f"""g (float[N,2] x, {slope} slope) => (float[{"?,?" if functions else "?,?,?"}] y) {{
      s = Shape (x) same = Reshape (x, s) y = local.f (same, slope) }}
      <domain: "local", opset_import: ["" : 9]> f (a, k) => (b) {{ b = PRelu (a, k) }}"""
    assert len(converted(model_at(9, graph, ', "local" : 1'), 16).functions) == functions


def test_resizing_some_axes_by_scales_in_a_matrix():
    graph = """g (float[3,4] x) => (float[?,?] y) <float[1,1] scales = {2}> {
      y = Resize <axes = [0]> (x, "", scales) }"""
    converted(model_at(19, graph), 14)


@pytest.mark.parametrize("kind", ["float", "double"])
def test_a_written_out_log_softmax_beside_an_infinity(kind):
    graph = f"g ({kind}[2,2] x) => ({kind}[2,2] y) {{ y = LogSoftmax (x) }}"
    converted(model_at(17, graph), 17, [{"x": [[1, np.inf], [1, 2]]}], expand="LogSoftmax")


def test_an_axis_that_a_newer_opset_would_check_in_an_untaken_branch_is_refused():
    graph = """g (float[4,2] x, bool c) => (float[?,?] y) {
      y = If (c) <then_branch = t () => (p) { p = Neg (x) },
                  else_branch = e () => (q) { q = ReduceMean <axes = [2]> (x) }> }"""
    with pytest.raises(onnxc.Error, match="its axes do not fit its data"):
        onnxc.convert(model_at(10, graph), opset=13)


def test_a_double_clip_keeps_its_default_bound_before_opset_11():
    graph = 'g (double[2] x) => (double[2] y) <double k = {1}> { y = Clip (x, "", k) }'
    converted(model_at(17, graph), 9, [{"x": [-np.inf, 2]}])


def test_an_old_top_k_takes_no_zero():
    graph = "g (float[2,5] x) => (float[?,?] y) <int64[1] k = {0}> { y, places = TopK (x, k) }"
    with pytest.raises(onnxc.Error, match="its K must be 1 or more"):
        onnxc.convert(model_at(17, graph), opset=9)


def test_a_false_declaration_loses_all_its_unproved_sizes():
    graph = """g (float[C,4] x, bool c) => (float[?,?] y) <int64[2] to = {1,1}> {
      wide = Expand (x, to)
      y = If (c) <then_branch = t () => (float[2,3] p) { p = Neg (wide) },
                  else_branch = e () => (q) { q = Abs (wide) }> }"""
    result = onnxc.convert(model_at(12, graph), opset=24, check=False)
    (outputs,) = run_model(result, [{"x": np.ones((7, 4), "f4"), "c": np.array(True)}])
    assert outputs["y"].shape == (7, 4)


def test_float16_declares_what_only_an_output_declared():
    graph = """g (float[2,3] x) => (float[2,3] y, float[2,3] z) {
      y = com.microsoft.QuickGelu (x) z = Neg (y) }"""
    result = onnxc.convert(model_at(17, graph, ', "com.microsoft" : 1'), precision="float16", verify=False)
    assert {value.name: value.type.tensor_type.elem_type for value in result.graph.value_info} == {
        "y_float16": onnx.TensorProto.FLOAT16
    }


def test_float16_names_what_an_old_slice_shortens():
    graph = """g (float[1,C] a, float[1,C] b) => (float[?,?] y, float[?,?] z)
      <int64[1] one = {1}, int64[1] end = {99}> {
      y = Tanh (a) part = Slice (b, one, end, one) z = Tanh (part) }"""
    result = onnxc.convert(model_at(10, graph), precision="float16", verify=False)
    (declared,) = [value for value in result.graph.value_info if value.name == "part"]
    assert declared.type.tensor_type.shape.dim[1].dim_param not in ("", "C")


def test_an_old_average_pool_takes_no_negative_padding():
    graph = """g (float[1,1,%d] x) => (float[?,?,?] y) {
      y = AveragePool <kernel_shape = [1], strides = [2], auto_pad = "SAME_LOWER"> (x) }"""
    converted(model_at(19, graph % 5), 11)
    with pytest.raises(onnxc.Error, match="may not be negative there"):
        onnxc.convert(model_at(19, graph % 4), opset=11)
