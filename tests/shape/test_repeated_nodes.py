"""Inference answers a repeated question from memory. These nodes look alike, and must not get each other's answer."""

import pytest

import onnxc
from support.models import as_proto, recorded_shape


def inferred(graph):
    return as_proto(onnxc.infer(onnxc.parse(f'<ir_version: 8, opset_import: ["" : 17]> {graph}')))


@pytest.mark.parametrize(
    ("constants", "first", "second", "shapes"),
    [
        ("", "Transpose <perm = [1, 0]> (x)", "Transpose <perm = [0, 1]> (x)", ([6, 4], [4, 6])),
        ("", "Flatten <axis = 0> (x)", "Flatten <axis = 2> (x)", ([1, 24], [24, 1])),
        ("int64[2] s = {2, 12}, int64[2] t = {3, 8}", "Reshape (x, s)", "Reshape (x, t)", ([2, 12], [3, 8])),
        (
            "float[2] s = {1.5, 1.5}, float[2] t = {0.5, 2.5}",
            'Resize (x, "", s)',
            'Resize (x, "", t)',
            ([6, 9], [2, 15]),
        ),
    ],
    ids=["lists", "numbers", "integer-constants", "real-constants"],
)
def test_what_differs_gives_another_shape(constants, first, second, shapes):
    initializers = f"<{constants}>" if constants else ""
    model = inferred(f"g (float[4,6] x) => (a, b, c) {initializers} {{ a = {first}  b = {second}  c = {first} }}")
    assert [recorded_shape(model, name) for name in "abc"] == [*shapes, shapes[0]]


def test_sizes_that_depend_on_data_stay_apart():
    model = onnxc.parse("""<ir_version: 8, opset_import: ["" : 17]> g (float[4] x, float[4] z) => (int64[2] y) {
      a = NonZero (x)  b = NonZero (z)  p = Shape (a)  q = Shape (b)  y = Sub (p, q) }""")
    assert str(onnxc.optimize(model)).count("NonZero") == 2


def test_what_a_branch_could_not_learn_is_learned_after_it():
    model = inferred("""g (float[2,A] x, float[3,5] w, bool flag) => (y, z, again) {
      y = If (flag) <then_branch = yes () => (p) { p = MatMul (x, w) }, else_branch = no () => (q) { q = Neg (x) }>
      z = MatMul (x, w)  again = Abs (x) }""")
    assert recorded_shape(model, "again") == [2, 3]


@pytest.mark.parametrize(
    ("first", "second", "body", "shapes"),
    [
        ("(x, s)", "(x, t)", 'y = Resize (x, "", by)', ([6, 9], [2, 15])),
        ("<axis = 0> (x, s)", "<axis = 2> (x, s)", "y = Flatten <axis : int = @axis> (x)", ([1, 24], [24, 1])),
        ("(x, s)", "(w, s)", "y = Neg (x)", ([4, 6], [5, 1])),
    ],
    ids=["real-constants", "attributes", "shapes"],
)
def test_calls_that_differ_give_other_shapes(first, second, body, shapes):
    model = onnxc.parse(f"""<ir_version: 8, opset_import: ["" : 17, "local" : 1]>
      g (float[4,6] x, float[5,1] w) => (a, b, c) <float[2] s = {{1.5, 1.5}}, float[2] t = {{0.5, 2.5}}> {{
        a = local.outer {first}  b = local.outer {second}  c = local.outer {first} }}
      <domain: "local", opset_import: ["" : 17, "local" : 1]> outer <axis> (x, by) => (y) {{
        y = local.inner <axis : int = @axis> (x, by) }}
      <domain: "local", opset_import: ["" : 17]> inner <axis> (x, by) => (y) {{ {body} }}""")
    assert [recorded_shape(as_proto(onnxc.infer(model)), name) for name in "abc"] == [*shapes, shapes[0]]
