"""What a script function offers: its models, its FunctionProto and its eager mode."""

import inspect
import os
import subprocess
import sys

import numpy as np
import onnx
import pytest

from onnxc.script import FLOAT, INT64, Opset, ScriptError, Tensor, onnx_opset, onnx_types, opset18, values
from script.judge import assert_equal, program, run, session_of
from script.programs import HEADER, Program
from support.models import census

X = np.float32([1.5, -2, 4])
LIBRARY = '''
    @script(Opset("my.domain", 2))
    def leaky(x, floor: float, slope: float = 0.25):
        """Bends at zero."""
        return op.Max(op.LeakyRelu(x, alpha=slope), floor)

    @script(producer_name="tests")
    def main(x, y):
        bent = leaky(x, -1.0)
        return bent * y, y
'''


def test_the_function_keeps_its_description():
    leaky = program(LIBRARY).leaky
    assert (leaky.__name__, leaky.name, leaky.__doc__) == ("leaky", "leaky", "Bends at zero.")
    assert leaky.opset == values.Opset("my.domain", 2)
    assert inspect.signature(leaky) == inspect.signature(leaky.function)
    assert leaky.source.startswith("@script(") and leaky.source.endswith("floor)\n")


def test_types_and_opsets():
    assert onnx_types.FLOAT[2, "N"] is FLOAT[2, "N"]
    for name, number in onnx.TensorProto.DataType.items()[1:]:
        assert getattr(onnx_types, name).dtype == number
    for annotation, shape in [(FLOAT, []), (FLOAT[...], None), (FLOAT[None], [None]), (FLOAT[2, "N"], [2, "N"])]:
        assert annotation.to_type_proto() == onnx.helper.make_tensor_type_proto(1, shape)
    assert onnx_opset.opset1 == Opset("", 1) and onnx_opset.opset_ai_onnx_ml5 == Opset("ai.onnx.ml", 5)
    assert "Mish" in opset18 and "Gelu" not in opset18


def test_model_options():
    main = program(LIBRARY).main
    model = main.to_model_proto(
        io_types=FLOAT["N"],
        input_types=[FLOAT[3], None],
        value_infos={"bent": FLOAT[3]},
        opset_version=15,
        model_version=7,
        metadata_props={"key": "value"},
    )
    assert_equal(run(session_of(model), [X, X]), [np.maximum(X, X / 4) * X, X])
    graph = model.graph
    assert (graph.name, model.producer_name, model.model_version, model.ir_version) == ("main", "tests", 7, 10)
    assert [value.name for value in [*graph.input, *graph.output, *graph.value_info]] == [
        "x",
        "y",
        "return_val0",
        "y_1",
        "bent",
    ]
    assert [value.type for value in graph.input] == [FLOAT[3].to_type_proto(), FLOAT["N"].to_type_proto()]
    assert {entry.domain: entry.version for entry in model.opset_import} == {"": 18, "my.domain": 2}
    assert model.metadata_props[0].value == "value"


def test_the_opset_when_nothing_fixes_one():
    main = program("@script()\ndef main(x: FLOAT):\n    return x + 1").main
    assert main.to_model().opset() == 18
    assert main.to_model(opset_version=11).opset() == 11
    assert main.to_model(opset_version=23).ir_version == 11


def test_a_function_proto_is_the_one_in_models():
    module = program(LIBRARY)
    proto = module.leaky.to_function_proto()
    onnx.checker.check_function(proto)
    assert (proto.domain, proto.name, proto.input, proto.attribute) == ("my.domain", "leaky", ["x"], ["floor"])
    assert (proto.doc_string, proto.attribute_proto[0].name, proto.attribute_proto[0].f) == (
        "Bends at zero.",
        "slope",
        0.25,
    )
    assert list(module.main.to_model_proto(io_types=FLOAT[3]).functions) == [proto]
    assert {entry.domain for entry in module.main.to_function_proto().opset_import} == {"", "my.domain"}


def test_a_library(tmp_path):
    module = program(LIBRARY)
    module.export_onnx_lib([module.leaky, module.main], tmp_path / "library.onnx")
    assert [function.name for function in onnx.load(tmp_path / "library.onnx").functions] == ["leaky", "main"]


def test_a_function_proto_holds_the_callees_that_have_no_general_form():
    text = """
        @script()
        def along(x, axis: int):
            return op.Softmax(x, axis=axis - 1)

        @script()
        def main(x):
            return along(x, 1)
    """
    module = program(text)
    assert [node.op_type for node in module.main.to_function_proto().node] == ["Softmax"]
    with pytest.raises(ScriptError, match="'axis' must be known"):
        module.along.to_function_proto()


def test_operators_without_a_schema():
    text = """
        @script()
        def main(x: FLOAT[3]) -> FLOAT[3]:
            return Opset("com.microsoft", 1).QuickGelu(x, alpha=2.0) + 1
    """
    main = program(text).main
    expected = [X / (1 + np.exp(-2 * X)) + 1]
    assert_equal(run(session_of(main.to_model_proto()), [X]), expected)
    assert_equal(main(X), expected)


def test_an_operator_that_only_the_runtime_has_in_this_opset():
    text = """
        @script()
        def main(x: FLOAT[3]) -> FLOAT[3]:
            return opset14.unchecked("LayerNormalization")(x, x * 0 + 1, epsilon=0.0)
    """
    main = program(text).main
    assert main.to_model_proto().graph.node[-1].op_type == "LayerNormalization"
    assert_equal(main(X), [(X - X.mean()) / X.std()])


def test_early_exits_cost_few_nodes():
    text = """
        @script()
        def main(x: FLOAT, c: BOOL, count: INT64):
            if c:
                return x
            for _ in range(count):
                x = x * x
                if c:
                    break
            return x
    """
    counts = census(program(text).main.to_model_proto())
    assert (counts["If"], counts["Loop"], counts["Not"]) == (1, 1, 1)


def test_an_array_is_stored_once():
    main = program("@script()\ndef main(x: FLOAT[99]):\n    return x * W + W", W=np.ones(99, np.float32)).main
    assert len(main.to_model_proto().graph.initializer) == 1


def test_eager_mode_goes_step_by_step(capsys):
    text = """
        @script()
        def main(x, count: int = 2):
            for i in range(count):
                x = x + 1
                print(i, x.shape, x.value[0])
            return op.Gather(x, count)
    """
    main = program(text).main
    assert main(X) == 6
    assert capsys.readouterr().out == "0 (3,) 2.5\n1 (3,) 3.5\n"
    with pytest.raises(ScriptError) as raised:
        main(X, count=3)
    assert [entry.lineno + 1 for entry in raised.traceback if entry.name == "main"] == [7]


def test_operators_outside_a_script():
    result = opset18.Relu(X)
    assert (result.shape, result.dtype, result.value.tolist()) == ((3,), np.float32, [1.5, 0, 4])
    assert isinstance(X + result, Tensor)
    assert_equal(opset18.Cast(X, to=INT64).value, [np.int64([1, -2, 4])])
    assert_equal(opset18.ConcatFromSequence([X, X], axis=0).value, [np.tile(X, 2)])
    assert_equal(opset18.Det(np.eye(2, dtype=np.float32) * 2).value, [np.float32(4)])
    narrow = opset18.Cast(X, to=onnx.TensorProto.BFLOAT16)
    assert_equal(opset18.Cast(narrow.value, to=1).value, [X])


def test_compiling_is_repeatable_and_needs_neither_onnx_nor_numpy(tmp_path):
    ending = "import sys\nsys.stdout.buffer.write(main.to_model_proto().SerializeToString())"
    source = f"{HEADER}{Program(3, statements=40).source()}{ending}"
    (tmp_path / "usual.py").write_text(source)
    (tmp_path / "alone.py").write_text(f"import sys\nsys.modules.update(onnx=None, numpy=None)\n{source}")
    outputs = [
        subprocess.run(
            [sys.executable, tmp_path / name],
            env={**os.environ, "PYTHONHASHSEED": seed},
            capture_output=True,
            check=True,
        ).stdout
        for name, seed in [("usual.py", "1"), ("alone.py", "2")]
    ]
    assert outputs[0] == outputs[1] != b""
