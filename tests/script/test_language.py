"""Constructs whose model and eager run must both give what Python and NumPy give."""

import numpy as np
import pytest

from script.judge import assert_trials, program

X = np.float32([1.5, -2, 4])
M = np.arange(6, dtype=np.float32).reshape(2, 3)
K = np.int32([-7, 0, 5])
YES, NO = np.array(True), np.array(False)
T = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


def n(value):
    return np.array(value, np.int64)


def f(value):
    return np.array(value, np.float32)


def check(text, *trials, **names):
    """A trial is the inputs, then the results, as two lists."""
    return assert_trials(program(text, **names).main, trials)


EXPRESSIONS = {
    "x % x[0]": np.fmod(X, X[0]),
    "x % 2": np.fmod(X, 2),
    "x // 2": X // 2,
    "1 / x + 2.0**x": 1 / X + 2**X,
    "not x > 0": X <= 0,
    "+x * -(-2) * (1 / 2)": X,
    "x * math.pi + np.float32(2)": X * np.float32(np.pi) + 2,
    "np.float32([1, 2, 3]) - x": np.float32([1, 2, 3]) - X,
    "np.int32(2)": np.int32(2),
    "k // -2 ^ ~k": K // -2 ^ ~K,
    "abs(k) / 2": np.int32([3, 0, 2]),
    "x / len(x)": X / 3,
    "t.shape[-1] / 3": n(1),
    "op.Reshape(t, (t.shape[0], -1))": T.reshape(2, -1),
    "[x[0], 2]": f([1.5, 2]),
    "t[:, :]": T,
    "t[None, ..., 0]": T[None, ..., 0],
    "t[0, 1:, k[1]]": T[0, 1:, 0],
    "t[[1, 0], :, [0, 3]]": T[[1, 0]][:, :, [0, 3]],
    "x[x > 0]": X[X > 0],
    "t[t > 20]": T[T > 20],
    "[0.5, 2, 8][k[1] + 1] * x": 2 * X,
    "op.TopK(x, [2])[1]": n([2, 0]),
    "op.Dropout(x)": X,
    "op.Cast(x, to=INT64)": n([1, -2, 4]),
    "Relu(x)": np.maximum(X, 0),
    "op.Where(x > 0, x, 0)": np.maximum(X, 0),
    "op.Constant(value=np.float64(2))": np.float64(2),
    "op.ConstantOfShape([2], value=7)": n([7, 7]),
    "op.Transpose(t, perm=[i for i in range(3)][::-1])": T.T,
    "op.LeakyRelu(x, **{'alpha': 0.5})": f([1.5, -1, 4]),
    "k[1] or k[2]": np.int32(5),
    "1 if k[0] else 0.5": f(1),
    "k[2] in (4, 5)": YES,
    "x[0] < x[2] < 3": NO,
    "opset_ai_onnx_ml3.Binarizer(x, threshold=2.0)": f([0, 0, 1]),
}


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_expression(expression):
    text = f"@script()\ndef main(x: FLOAT[3], k: INT32[3], t: FLOAT[2, 3, 4]):\n    return {expression}"
    check(text, ([X, K, T], [EXPRESSIONS[expression]]))


def test_updates_change_no_other_name():
    text = """
        @script()
        def main(m: FLOAT[2, 3], i: INT64):
            a = b = m
            a[i] = 9
            a[0, 1:] += m[1, :2]
            b[1][0], b[0][2] = b[0][2], b[1][0]
            return m, a, b
    """
    check(text, ([M, n(1)], [M, f([[0, 4, 6], [9, 9, 9]]), f([[0, 1, 3], [2, 4, 5]])]))


def test_unpacking_shapes_and_rows():
    text = """
        PAIR = (1, 0.5)
        @script()
        def main(m: FLOAT["R", 3]):
            rows, columns = m.shape
            total, weight = PAIR
            for a, b, c in m:
                total += (a + b * c) * weight
            return rows * columns, total
    """
    check(text, ([M], [n(6), f(13.5)]), ([M[:0]], [n(0), f(1)]))


def test_a_literal_has_the_models_type_on_a_path_where_it_met_no_tensor():
    text = """
        @script()
        def main(k: INT32[3], c: BOOL):
            y = 7
            if c:
                y = k[2]
            return y / 2, op.Abs(y)
    """
    check(text, ([K, YES], [np.int32(2), np.int32(5)]), ([K, NO], [np.int32(3), np.int32(7)]))


def test_loop_index_beside_floats_and_narrow_bounds():
    text = """
        @script()
        def main(x: FLOAT[3], count: INT32, step: INT8[1]):
            for i in range(count, 0, step):
                x = x + i * 0.5 + i
            return x
    """
    check(text, ([X, np.array(4, np.int32), np.int8([-3])], [X + 7.5]))


def test_a_quotient_of_the_index_suits_its_neighbour():
    text = """
        @script()
        def main(x: FLOAT[3], k: INT32[3]):
            for i in range(4):
                half = i / 2
                x, k = x + half, k + half + i / 3
            return x, k
    """
    check(text, ([X, K], [X + 3, K + 3]))


def test_literals_that_no_schema_ties_to_a_double_are_exact():
    text = """
        @script()
        def scaled(x, factor: float):
            return x * op.CastLike(factor, x)

        @script()
        def main(x: DOUBLE):
            return scaled(x, 0.1), op.Pow(x, 0.1), op.Cast(0.1, to=DOUBLE)
    """
    check(text, ([np.array(3.0)], [3 * 0.1, 3**0.1, 0.1]))


def test_a_result_keeps_its_rank_through_deep_loops():
    loops = "".join("    " * depth + "for _ in range(count):\n" for depth in range(1, 7))
    check(
        f"@script()\ndef main(x: FLOAT[3], count: INT64):\n{loops}{' ' * 28}x = x + 1\n    return x",
        ([X, n(2)], [X + 64]),
    )


def test_a_sequence_passes_through_a_branch_before_identity_takes_one():
    text = """
        @script()
        def main(x: FLOAT[3]) -> FLOAT[None]:
            items = opset13.SequenceEmpty()
            for item in x:
                if item < 0:
                    continue
                items = opset13.SequenceInsert(items, item)
            return opset13.ConcatFromSequence(items, axis=0, new_axis=1)
    """
    check(text, ([X], [X[X > 0]]))


def test_variables_set_only_where_they_are_needed():
    text = """
        @script()
        def main(x: FLOAT["N"]) -> FLOAT:
            for item in x:
                if item > 3:
                    if item > 100:
                        return -1
                    found = item
                    break
            else:
                found = 0
            while True:
                last = found * 2
                if last >= 0:
                    break
            return last
    """
    check(text, ([X], [f(8)]), ([X[:2]], [f(0)]), ([X * 100], [f(-1)]))


def test_a_dead_variable_may_change_its_type():
    text = """
        @script()
        def main(x: FLOAT[3], c: BOOL):
            t = op.Shape(x)
            if c:
                t = x * 2
                x = t
            return x
    """
    check(text, ([X, YES], [X * 2]), ([X, NO], [X]))


def test_a_branch_for_later_rounds_sees_the_later_shape():
    text = """
        @script()
        def main(m: FLOAT["R", 3]) -> FLOAT[None]:
            joined = op.Constant(value_floats=[0.0])
            for i in range(len(m)):
                joined = m[i] if i == 0 else op.Concat(joined, m[i] * joined[2], axis=0)
            return joined
    """
    check(text, ([M], [f([0, 1, 2, 6, 8, 10])]))


def test_returning_a_sequence_from_a_loop():
    text = """
        @script()
        def until_negative(x):
            items = op.SequenceEmpty()
            for item in x:
                if item < 0:
                    return items
                items = op.SequenceInsert(items, item)
            return op.SequenceInsert(items, 0)

        @script()
        def main(x: FLOAT["N"]) -> FLOAT[None]:
            return op.ConcatFromSequence(until_negative(x), axis=0, new_axis=1)
    """
    check(text, ([X], [X[:1]]), ([abs(X)], [f([1.5, 2, 4, 0])]))


def test_sequence_and_optional_inputs():
    text = """
        @script()
        def main(parts: Sequence[FLOAT[3]], bias: Optional[FLOAT[3]]) -> FLOAT[3]:
            total = parts[0]
            for part in parts:
                total = total + part * len(parts)
            if bias is not None:
                total = total + bias
            return total
    """
    check(text, ([[X, X], X], [6 * X]), ([[X], None], [2 * X]))


def test_graph_bodies():
    text = """
        @script()
        def main(x: FLOAT[3], count: INT64, c: BOOL) -> (FLOAT[3], FLOAT[None, 3], FLOAT[3], FLOAT[3]):
            scale = x
            if c:
                scale = x * 0 + 2

            @graph()
            def body(i: INT64, going: BOOL, state: FLOAT[3]) -> (BOOL, FLOAT[3], FLOAT[3]):
                if i == 1:
                    return going, state, -state
                return going, state * scale, state

            @graph()
            def double(item):
                return item * 2

            @graph()
            def running(total, item):
                return total + item, total

            last, history = op.Loop(count, None, x, body=body)
            _, sums = op.Scan(0.0, x, body=running, num_scan_inputs=1, scan_input_directions=[1])
            return last, history, op.SequenceMap(op.SequenceConstruct(x), body=double)[0], sums
    """
    sums = f([0, 4, 2])
    check(text, ([X, n(2), YES], [2 * X, f([X, -2 * X]), 2 * X, sums]), ([X, n(0), NO], [X, M[:0], 2 * X, sums]))


@pytest.mark.parametrize("opset", [9, 11, 13, 15, 18, 21, 23])
def test_control_flow_in_every_form_of_opset(opset):
    text = f"""
        @script(default_opset=opset{opset})
        def main(m: FLOAT[2, 3], count: INT64) -> FLOAT:
            total = 0
            for i in range(count):
                if m[1, i] >= 4:
                    return total - 0.5
                total += m[-1, :2][i]
            return total
    """
    model = check(text, ([M, n(3)], [f(2.5)]), ([M, n(1)], [f(3)]))
    assert [entry.version for entry in model.opset_import] == [opset]


def names_of(model):
    return sorted(function.name for function in model.functions)


def test_an_untyped_function_is_shared_by_its_calls():
    text = """
        @script()
        def first_above(x, limit: float = 0.0, mode: str = "value", weights: Sequence[float] = (1.0, 2.0)):
            for item in x:
                if item > limit:
                    x = item * weights if mode == "value" else x
                    break
            else:
                x = x * 0.1
            return x[:2]

        @script()
        def main(x: FLOAT[3], y: DOUBLE[3]):
            return first_above(x, 2), first_above(y, 9), first_above(x, mode="head")
    """
    model = check(text, ([X, X.astype(float)], [f([4, 8]), X[:2].astype(float) * 0.1, X[:2]]))
    assert names_of(model) == ["first_above"]


def test_a_function_is_written_again_where_types_or_attributes_demand_it():
    text = """
        @script()
        def rest(a, b):
            return a % b

        @script()
        def scaled(x, factor: float):
            return x * factor

        @script()
        def forwarded(x, factor: float):
            return scaled(x, factor)

        @script()
        def turned(x, axis: int, bias=None):
            y = op.Softmax(x, axis=axis - 1)
            return y if bias is None else y + bias

        @script()
        def early(x):
            for item in x:
                if item < 0:
                    return x * item
            return x

        @script()
        def main(x: DOUBLE[3], k: INT32[3]):
            return rest(x, x * 0 + 3), rest(k, k * 0 + 3), forwarded(x, 0.1), scaled(k, 2.0), turned(x * 0, 1), early(x)
    """
    x = X.astype(float)
    model = check(text, ([x, K], [np.fmod(x, 3), K % 3, x * 0.1, K * 2, np.full(3, 1 / 3), x * -2]))
    assert names_of(model) == ["early", "forwarded", "rest", "rest_2", "scaled", "scaled_2", "turned"]


def test_untyped_functions_before_cast_like():
    text = """
        @script()
        def halve(x, shift: int = 1):
            return x * 0.5 + shift

        @script(default_opset=opset11)
        def main(x: FLOAT[3]):
            return halve(x)
    """
    check(text, ([X], [X / 2 + 1]))


def test_a_callee_may_be_annotated_loosely():
    text = """
        @script()
        def head(x: FLOAT) -> FLOAT:
            return x[:2] * 2

        @script()
        def main(x: FLOAT[3], k: INT32[3]):
            return head(x), head(k)
    """
    check(text, ([X, K], [X[:2] * 2, K[:2] * 2]))


def test_globals_and_closures_are_read_once():
    text = """
        GAIN, TABLE, DEBUG = 2, np.float32([1, 2, 3]), None

        def make(offset):
            @script()
            def main(x: FLOAT[3]):
                if DEBUG:
                    assert undefined(x)
                return x * GAIN + TABLE + offset
            return main

        main = make(10)
        GAIN, DEBUG = 5, True
        TABLE[:] = 0
    """
    check(text, ([X], [X * 2 + f([11, 12, 13])]))
