"""Valid simplifications that ONNX's own inference or ONNX Runtime would get wrong, unless `opt` takes care."""

import pytest

import onnxc
from support.cases import judge_case
from support.models import as_proto


def case(opset, graph, *directives):
    comments = "".join(f"# {line}\n" for line in directives)
    return f'{comments}<ir_version: 8, opset_import: ["" : {opset}]>\n{graph}'


RESIZE_IN_A_BRANCH = """
g (float[1,1,2,2] x, bool c) => (float[?,?,?,?] y) <int64[4] sizes = {1,1,4,4}> {
  y = If (c) <else_branch = no () => (float[1,1,2,2] b) { b = Neg (x) }, then_branch = yes () => (float[1,1,4,4] a) {
    none = Constant <value = float[0] {}> ()
    a = Resize (x, none, none, sizes)
  }>
}"""
CASES = {
    "squeezed axes out of order": case(
        10,
        "g (float[1,7,1] x) => (float[?] y) { s = Squeeze <axes = [2,0]> (x) y = Transpose <perm = [0]> (s) }",
        "trial: {}",
        "at-most: nodes=1",
    ),
    "old Flatten takes no integers": case(
        7,
        """g (int64[1,C,C,B] x) => (int64[?,?] y) <int64[2] to = {0,-1}> {
             t = Transpose <perm = [0,2,3,1]> (x) s = Squeeze <axes = [0]> (t) y = Reshape (s, to)
           }""",
        'trial: {"C": 3, "B": 5}',
    ),
    "sizes of unknown length": case(
        13,
        """g (float[1,2,3,3] x, int64[4] all, int64[1] end, int64[2] area) => (float[?,?,?,?] y)
             <int64[1] zero = {0}, int64[4] sizes> {
             front = Slice (all, zero, end) sizes = Concat <axis = 0> (front, area) y = Resize (x, "", "", sizes)
           }""",
        'trial: {"all": [1,2,3,3], "end": [2], "area": [6,6]}',
    ),
    "empty scales in a branch": case(13, RESIZE_IN_A_BRANCH, 'trial: {"c": true}'),
    "empty scales that opset 11 needs": case(11, RESIZE_IN_A_BRANCH, 'trial: {"c": true}'),
    "a list of one in Range": case(
        17,
        """g () => (int64[?] y) <int64[1] half = {50000}, int64 zero = {0}, int64 one = {1}> {
             limit = Add (half, half) y = Range (zero, limit, one)
           }""",
        "trial: {}",
    ),
    "sliced axes keep their names in opset 10": case(
        10,
        """g (float[N,?] x) => (float[?,?] y, float[?,?] z) <int64[1] a = {0}, int64[1] b = {1}, int64[1] c = {3}> {
             p = Slice (x, a, b, a) y = Neg (p) q = Slice (x, a, c, b) z = Abs (q)
           }""",
        "compare: none",
        "shape: q=[N,sliced_1]",
    ),
    "a default that must be overridden": case(
        13,
        """g (int64[1] start, float[18] x) => (int64[?] y) <int64[4] list = {0,1,2,3}, int64[1] start = {0}> {
             dims = Shape (x) part = Slice (list, start, dims) y = Expand (part, dims)
           }""",
        'trial: {"start": [-1]}',
    ),
    "Transposes before a branch that must fail": case(
        17,
        """g (float[3] x, bool c) => (float[?,?] y) <int64[1] zero = {0}> {
             list = SequenceConstruct (x, x) stack = ConcatFromSequence <axis = 0, new_axis = 1> (list)
             t = Transpose (stack) u = Transpose <perm = [1,0]> (t)
             y = If (c) <then_branch = yes () => (float[3] a) { a = Squeeze (u, zero) },
                         else_branch = no () => (float[2,3] b) { b = Neg (u) }>
           }""",
        'trial: {"c": false}',
    ),
    "declarations in a branch that must fail": case(
        17,
        """g (float[4,5] x, float[5,4] z, bool c) => (float[?,?] y) <int64 once = {1}> {
             y = If (c) <then_branch = yes () => (float[4,5] a) { a = Neg (x) }, else_branch = no () => (b) {
               b = Loop (once, c, x) <body = step (int64 i, bool on, float[5,4] state) => (bool go, float[5,4] next) {
                 go = Identity (on) next = Sub (state, z)
               }>
             }>
           }""",
        'trial: {"c": true}',
    ),
    "an idle Loop's stack has its declared shape": case(
        17,
        """g () => (float[?,?] stack) <int64 trips = {3}, bool go = {0}, float[1,1,1,2] start = {1,1}> {
             last, stack = Loop (trips, go, start) <body = step (int64 i, bool on, float[2] state)
               => (bool still, float[2] next, float[2] row) { still = Not (on) next = Neg (state) row = Abs (state) }>
           }""",
        "trial: {}",
    ),
    "exact: a failing branch that stays in float16": case(
        17,
        """g (float16[6] x, int64[2] like) => (float16[?,?] y) <int64 one = {1}, int64[1] three = {3}> {
             two = Shape (like) size = Abs (two) dims = Concat <axis = 0> (size, three)
             r = Reshape (x, dims) width = Shape <start = 1> (r) c = Equal (one, width)
             y = If (c) <else_branch = no () => (b) { b = Neg (r) }, then_branch = yes () => (a) {
               axis = Constant <value = int64[1] {1}> () a = Squeeze (r, axis)
             }>
           }""",
        "verb: opt --exact",
        "compare: exact",
        "trial: {}",
    ),
    "an inlined body still returns its own input": """# trial: {}
        # at-most: Identity=0
        <ir_version: 8, opset_import: ["" : 17, "local" : 1]>
        g (float[2] x) => (float[2] y) { y = local.twice (x) }
        <domain: "local", opset_import: ["" : 17]>
        twice (x) => (y) {
          trips = Constant <value = int64 {2}> () go = Constant <value = bool {1}> ()
          y = Loop (trips, go, x) <body = step (int64 i, bool on, float[2] a) => (bool on, float[2] b) { b = Sin (a) }>
        }""",
    "packed values of undeclared width": case(
        23,
        """g (float[2,3,8] q, float[2,5,8] k, float[2,5,W] v) => (float[2,3,8] y)
             <int64[4] heads = {0,0,2,4}, int64[3] packed = {0,0,8}> {
             q4 = Reshape (q, heads) qt = Transpose <perm = [0,2,1,3]> (q4)
             k4 = Reshape (k, heads) kt = Transpose <perm = [0,2,1,3]> (k4)
             v4 = Reshape (v, heads) vt = Transpose <perm = [0,2,1,3]> (v4)
             mixed = Attention (qt, kt, vt) back = Transpose <perm = [0,2,1,3]> (mixed) y = Reshape (back, packed)
           }""",
        'trial: {"W": 8}',
    ),
    "packed values whose width is computed": case(
        23,
        """g (float[2,3,8] q, float[2,5,8] k, float[2,5,4] x) => (float[?,?,?] y) <int64[3] twice = {1,1,2}> {
             sizes = Shape (x) ones = Div (sizes, sizes) repeats = Mul (ones, twice) v = Tile (x, repeats)
             y = Attention <q_num_heads = 2, kv_num_heads = 2> (q, k, v)
           }""",
        "trial: {}",
        "shape: v=[2,5,8]",
    ),
    "running statistics change on every trip": case(
        15,
        """g (float[2,2,3] x) => (float[?,2] means)
             <float[2] ones = {1,1}, float[2] mean = {-1,2}, float[2] var = {2,3}, int64 n = {2}> {
             means = Loop (n, "") <body = step (int64 i, bool on) => (bool go, float[2] m) {
               y, m, v = BatchNormalization <training_mode = 1> (x, ones, ones, mean, var) go = Identity (on)
             }>
           }""",
        "trial: {}",
    ),
    "a Scan allocates its results by what its body declares": case(
        14,
        """g (float[?,B,1] x, float[1,4,1,1] rows) => (float[?,?,?] y) {
             y, unread = Scan (x, rows) <num_scan_inputs = 1, scan_output_directions = [1],
               body = step (float[4,B,1] s, float[4,1,1] row) => (float[4,B,1] t, float[4,1,1] copy) {
                 mean = ReduceMean <axes = [2], keepdims = 0> (s) t = Mul (s, mean) copy = Identity (row)
               }>
           }""",
        'trial: {"B": 1, "x": [[[1]], [[2]], [[3]], [[4]]]}',
    ),
    "exact: a PRelu widens its data in a branch": case(
        11,
        """g (float16[2,2,6] x) => (int64[?] y) <bool yes = {1}, float16[1,1,1,1] slope = {15616}> {
             z = If (yes) <then_branch = t () => (float16[2,2,6] a) { a = Identity (x) },
                           else_branch = e () => (b) { b = PRelu (x, slope) }>
             y = Shape (z)
           }""",
        "verb: opt --exact",
        "trial: {}",
    ),
    "a Scan does not stack its own input": case(
        17,
        """g (float[1,B,3,6] x, float[B,1,6] s) => (float[?,?,?,?] y) {
             last, y = Scan (s, x) <num_scan_inputs = 1, scan_input_axes = [2], scan_output_directions = [1],
               body = step (float[B,1,6] p, float[1,B,6] row) => (float[B,1,6] q, float[6,1,B] turned) {
                 turned = Transpose <perm = [2,0,1]> (row) q = Identity (p)
               }>
           }""",
        'trial: {"B": 1}',
        'trial: {"B": 2}',
    ),
    "a Loop's state gains an axis": case(
        11,
        """g (int64 n, float[2,3] x) => (float[?,?,?] y) <int64 none = {0}, float[1,1,1] k = {2}> {
             y = Loop (n, "", x) <body = outer (int64 i, bool on, float[2,3] p) => (bool go, float[2,3] q) {
               same = Loop (none, "", p) <body = inner (int64 j, bool a, float[2,3] r) => (bool b, float[] s) {
                 b = Identity (a) s = Abs (r)
               }>
               q = Sub (same, k) go = Identity (on)
             }>
           }""",
        'trial: {"n": 2}',
    ),
    "negative pads stay hidden behind a Loop": case(
        17,
        """g (int64 n, float[4,1,4,1] x) => (float[?,?,?,?] y) <bool no = {0}, float[1,1,2,1] w = {3,-0.5}> {
             same = Loop (n, no, x) <body = step (int64 i, bool on, float[4,1,4,1] p) => (bool go, float[4,1,4,1] q) {
               go = Identity (on) q = Neg (p)
             }>
             y = ConvTranspose <pads = [0,-1,1,0]> (same, w)
           }""",
        'trial: {"n": 2}',
    ),
    "a broadcast of two names has neither": case(
        13,
        """g (float16[B,2] a, float16[A,B] b) => (float16[?,?] y) {
             left, right = Split <axis = 1> (a) both = Concat <axis = 1> (right, right)
             sum = Add (b, both) y = Concat <axis = 0> (sum, sum)
           }""",
        'trial: {"A": 5, "B": 1}',
    ),
    "an old negative axis hides that branches have two ranks": case(
        10,
        """g (float[2,C] x, bool c) => (float[?] y) <int64[1] all = {-1}> {
             z = If (c) <then_branch = t () => (p) { p = Squeeze <axes = [-1]> (x) },
                         else_branch = e () => (q) { q = Neg (x) }>
             y = Reshape (z, all)
           }""",
        'trial: {"c": true, "C": 1}',
    ),
    "nothing is lifted in old branches of two shapes": case(
        8,
        """g (float[1,2,4] x, float[1,2,C] z, bool c) => (float[?,?,?] y) <float[2,2,1] w = {1,2,3,4}> {
             y = If (c) <then_branch = t () => (p) { a = Conv (x, w) p = Concat <axis = 2> (z, a) },
                         else_branch = e () => (q) { q = Neg (z) }>
           }""",
        "verb: opt --prefer lift-convolutions",
        'trial: {"c": true}',
        "at-most: Conv=1",
    ),
    "a default decides no branch": case(
        11,
        """g (int64[1] axis, float[5] x) => (float[?] y)
             <int64[1] axis = {0}, int64 one = {1}, int64[1] zero = {0}, int64[1] two = {2}> {
             end = Concat <axis = 0> (two) part = Slice (x, zero, end, axis) size = Shape (part) c = Equal (size, one)
             y = If (c) <then_branch = t () => (float p) { p = Squeeze <axes = [-1]> (part) },
                         else_branch = e () => (float[?] q) { q = Identity (part) }>
           }""",
        "trial: {}",
    ),
    "a backward Slice to the largest number": case(
        17,
        """g (float[3,2] x, bool c) => (float[?,?] y)
             <int64[1] last = {-1}, int64[1] low = {-9223372036854775807}, int64[1] zero = {0}> {
             end = Abs (low) part = Slice (x, last, end, zero, last)
             y = If (c) <then_branch = t () => (float[?,2] p) { p = Neg (part) },
                         else_branch = e () => (float[?,2] q) { q = Abs (part) }>
           }""",
        'trial: {"c": true}',
    ),
    "a Split does not say how many parts": case(
        19,
        """g (float[4] x, int64 n) => (float[?] a, float[?] b) <bool no = {0}> {
             same = Loop (n, no, x) <body = step (int64 i, bool on, float[4] p) => (bool go, float[4] q) {
               go = Identity (on) q = Neg (p)
             }>
             a, b = Split (same)
           }""",
        'trial: {"n": 2}',
    ),
    "exact: Min picks a zero of constants": case(
        17,
        "g () => (double[2,3] y) <double[3] a = {-0.0,0,-0.0}, double[2,3] b = {2,2,0,0,3,1}> { y = Min (a, b) }",
        "verb: opt --exact",
        "trial: {}",
        "at-least: Min=1",
    ),
    "exact: a branch writes straight into a Scan's rows": case(
        17,
        """g (float[40,7] x, bool c) => (float[40,7] y) {
             y = Scan (x) <num_scan_inputs = 1, body = step (float[7] row) => (float[7] out) {
               out = If (c) <then_branch = t () => (p) { p = Softplus (row) },
                             else_branch = e () => (q) { q = Softplus (row) }>
             }>
           }""",
        "verb: opt --exact",
        "compare: exact",
        'trial: {"c": true}',
    ),
    "old Identity takes no sequence": case(
        11,
        """g (float[2] a, float[2] b) => (seq(float[2]) y, seq(float[2]) z) {
             y = SequenceConstruct (a, b) z = SequenceConstruct (a, b)
           }""",
        "trial: {}",
    ),
    "old Identity takes no sequence out of a branch": case(
        13,
        """g (float[2] a, float[2] b, bool c) => (seq(float[2]) y, seq(float[2]) z) {
             y = SequenceConstruct (a, b)
             z = If (c) <then_branch = t () => (p) { p = SequenceConstruct (a, b) },
                         else_branch = e () => (q) { q = SequenceConstruct (b) }>
           }""",
        'trial: {"c": true}',
    ),
    "exact: a packed factor stays near its product": case(
        17,
        f"""g (float[1,4] x, bool c, bool c2) => (float[1,3] y) {{
             y = If (c) <else_branch = e () => (a) {{ a = Constant <value = float[1,3] {{1,2,3}}> () }},
                         then_branch = t () => (b) {{
               b = If (c2) <else_branch = f () => (p) {{ p = Constant <value = float[1,3] {{4,5,6}}> () }},
                            then_branch = u () => (q) {{
                 w = Constant <value = float[4,3] {{{",".join(str(i % 7 / 7) for i in range(12))}}}> ()
                 q = MatMul (x, w)
               }}>
             }}>
           }}""",
        "verb: opt --exact",
        "compare: exact",
        'trial: {"c": true, "c2": true}',
    ),
    "a pool takes no empty channels": case(
        11,
        "g (float[2,B,C] x) => (float[?,?,?] y) { t = Transpose <perm = [1,0,2]> (x) y = GlobalAveragePool (t) }",
        'trial: {"B": 0, "C": 3}',
    ),
    "Einsum cannot transpose an empty tensor": case(
        17,
        """g (float[4,A] x, float[4,2] w) => (float[?,?] y) {
             t = Transpose (x) y = Einsum <equation = "...y,yz->...z"> (t, w)
           }""",
        'trial: {"A": 5}',
        "at-least: Transpose=1",
    ),
    "activations on doubles run in opset 18 alone": case(
        18,
        "g (double[5] x) => (double[5] y) { a = HardSwish (x) b = Mish (a) c = Selu (b) y = LeakyRelu (c) }",
        "verb: opt --opset 21",
        "trial: {}",
    ),
    "old Clip lets a half be infinite": case(
        7,
        "g (float16[2] x) => (float16[2] y) { y = Clip <min = 0.0> (x) }",
        "verb: opt --opset 22",
        'trial: {"x": [Infinity, -1]}',
    ),
    "exact: converting folds no function": case(
        7,
        "g () => (float[2,2,2] y) <float[2,2,2] x = {1,2,3,4,5,6,7,9}> { y = LogSoftmax <axis = 1> (x) }",
        "verb: opt --exact --opset 15",
        "compare: exact",
        "trial: {}",
        "at-least: LogSoftmax=1",
    ),
    "exact: Where picks a zero": case(
        17,
        """g (float[3,4,1,4] x) => (float[?,?,?,?] y) <bool yes = {1}, float[1] other = {3}> {
             t = Transpose <perm = [0,3,1,2]> (x) w = Where (yes, t, other) y = Transpose <perm = [0,2,3,1]> (w)
           }""",
        "verb: opt --exact",
        "trial: {}",
        "at-least: Transpose=2",
    ),
    "exact: a computed factor is not packed": case(
        17,
        f"""g (float[1,64] x) => (float[1,3] y) <float[3,64] w = {{{",".join(str(i % 7 / 7) for i in range(192))}}}> {{
             t = Transpose (w) y = MatMul (x, t)
           }}""",
        "verb: opt --exact",
        "compare: exact",
        "trial: {}",
        "at-most: Transpose=0",
    ),
    "exact: a Scan's rows stay aligned": case(
        17,
        """g (float[40,6] x) => (float[40,6] y) {
             y = Scan (x) <num_scan_inputs = 1, body = step (float[6] row) => (float[6] copy) {
               soft = Softplus (row) copy = Identity (soft)
             }>
           }""",
        "verb: opt --exact",
        "compare: exact",
        "trial: {}",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_result_runs_as_the_input_did(name, tmp_path):
    result = judge_case(CASES[name], tmp_path)
    again = onnxc.optimize(result, exact=name.startswith("exact"))
    assert as_proto(again) == result
