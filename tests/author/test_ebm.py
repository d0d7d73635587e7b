"""Converted Explainable Boosting Machines predict what interpret does."""

import itertools
import json
import pickle
import types

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from ebm_models import QUICK, SCENARIOS, feed_of, hard_rows, trained
from interpret.glassbox import ExplainableBoostingRegressor

import onnxc
from onnxc.ebm import from_json, get_dtype_from_pandas, to_onnx
from support.command import run_onnxc
from support.models import as_proto, census, official_objection, recorded_shape
from support.runtime import open_session

pytestmark = pytest.mark.filterwarnings("ignore:JSON formats are in beta")
EVERYTHING = {"predict_proba": True, "explain": True}
MISSING = "<missing>"


def assert_agrees(proto, model, rows, feed, error=1e-6):
    """With the runtime's optimizer off and on."""
    assert official_objection(proto) is None
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    optimized = onnxruntime.InferenceSession(as_proto(proto).SerializeToString(), options, ["CPUExecutionProvider"])
    terms, prediction = model.eval_terms(rows), model.predict(rows)
    reals = [model.predict_proba(rows) if hasattr(model, "classes_") else prediction, np.atleast_3d(terms)]
    for session, count in itertools.product((open_session(proto), optimized), (len(rows), 1, 0)):
        outputs = session.run(None, {name: column[:count] for name, column in feed.items()})
        if hasattr(model, "classes_"):
            labels = outputs.pop(0)
            assert labels.tolist() == prediction[:count].tolist()
            assert labels.dtype.kind == prediction.dtype.kind.replace("U", "O")
        for actual, expected in zip(outputs, reals, strict=True):
            assert (actual.dtype, actual.shape) == (np.float32 if error > 1e-9 else np.float64, expected[:count].shape)
            np.testing.assert_allclose(actual, expected[:count], rtol=error, atol=error)


def prepared(name):
    model, data = trained(name)
    dtypes = get_dtype_from_pandas(data)
    return model, dtypes, hard_rows(model, data, dtypes)


@pytest.mark.parametrize("name", SCENARIOS)
def test_from_the_object_and_from_json(name, tmp_path):
    model, dtypes, rows = prepared(name)
    before, feed = pickle.dumps(model), feed_of(rows, MISSING)
    model.to_json(tmp_path / "model.json", detail="minimal")
    for float64, tree_form in itertools.product((False, True), repeat=2):
        options = EVERYTHING | {"float64": float64, "tree_form": tree_form, "missing_text": MISSING}
        proto = to_onnx(model, dtypes, **options)
        assert pickle.dumps(model) == before
        assert from_json(tmp_path / "model.json", dtypes, **options).to_proto() == proto
        assert_agrees(proto, model, rows, feed, 1e-12 if float64 else 1e-6)


def test_the_grid_is_used_only_where_cuts_are_even():
    counts = {name: census(to_onnx(*prepared(name)[:2])) for name in ("even_cuts", "bunched_cuts")}
    assert (counts["even_cuts"]["Min"], counts["bunched_cuts"]["Min"]) == (1, 0)


@pytest.mark.parametrize("opset", range(11, 25))
def test_every_target_opset(opset):
    for name in ("even_cuts", "multiclass_pairs"):
        model, dtypes, rows = prepared(name)
        proto = to_onnx(model, dtypes, target_opset=opset, **EVERYTHING)
        assert proto.opset_import[0].version == opset
        assert proto.ir_version == onnx.helper.find_min_ir_version_for(proto.opset_import)
        assert_agrees(proto, model, rows, feed_of(rows))


@pytest.mark.parametrize("dtype", ["float", "double"])
@pytest.mark.parametrize("name", ["bunched_cuts", "exclude", "nominal_floats", "nominal_bool", "poisson"])
def test_a_matrix_input(name, dtype):
    model, _, rows = prepared(name)
    with np.errstate(over="ignore"):
        matrix = rows.to_numpy(np.float32 if dtype == "float" else np.float64)
    for tree_form in (False, True):
        proto = to_onnx(model, ("x", dtype), tree_form=tree_form, **EVERYTHING)
        assert recorded_shape(proto, "x") == ["N", matrix.shape[1]]
        assert_agrees(proto, model, matrix, {"x": matrix})


def test_numbers_given_as_text():
    model, _ = trained("unseen_scores")
    texts = ["0.25", "-1e-1", " 2 ", "+.5", "3.", "inf", "-Infinity", "1e300", "abc", "", "1,5", None]
    texts += [repr(float(cut)) for cut in model.bins_[0][0]]
    rows = pd.DataFrame({"a": texts, "b": texts[::-1], "colour": "red"}, dtype=object)
    assert_agrees(to_onnx(model, dict.fromkeys(rows, "str"), **EVERYTHING), model, rows, feed_of(rows))
    matrix = np.stack(list(feed_of(rows).values()), axis=1)
    assert_agrees(to_onnx(model, ("x", "str"), **EVERYTHING), model, rows, {"x": matrix})


def test_the_text_nan_is_missing_unless_it_was_trained():
    model, dtypes, rows = prepared("text_dtypes")
    rows = rows[rows["word"].notna()]
    assert "nan" in model.bins_[0][0] and rows["colour"].isna().any()
    assert_agrees(to_onnx(model, dtypes, **EVERYTHING), model, rows, feed_of(rows))


@pytest.mark.parametrize(
    ("name", "older"), [("nominal_bool", {"0": "False", "1": "True"}), ("integer_categories", {"7": "7.0"})]
)
def test_the_spellings_of_older_models(name, older):
    model, dtypes, _ = prepared(name)
    today = to_onnx(model, dtypes)
    assert older.keys() <= model.bins_[1][0].keys()
    model.bins_[1] = [{older.get(text, text): index for text, index in level.items()} for level in model.bins_[1]]
    assert to_onnx(model, dtypes) == today


def test_outputs_and_their_names():
    def names(model, *arguments, **options):
        return [output.name for output in to_onnx(model, None, *arguments, **options).graph.output]

    classifier, regressor = trained("binary")[0], trained("regression")[0]
    assert names(classifier) == ["prediction"]
    assert names(classifier, explain=True) == names(regressor, predict_proba=True) == ["prediction", "scores"]
    assert names(classifier, "model", True, True, None, "y", "p", "s") == ["y", "p", "s"]
    assert names(trained("named_like_outputs")[0], predict_proba=True) == ["prediction_1", "probabilities_1"]


def test_a_context_names_the_inside():
    model, dtypes, rows = prepared("pairs")
    numbers = itertools.count()
    context = types.SimpleNamespace(
        generate_variable_name=lambda _: f"value{next(numbers)}",
        generate_operator_name=lambda _: f"node{next(numbers)}",
    )
    proto = to_onnx(model, dtypes, context=context, **EVERYTHING)
    assert all(node.name.startswith("node") for node in proto.graph.node)
    assert all(tensor.name.startswith("value") for tensor in proto.graph.initializer)
    assert_agrees(proto, model, rows, feed_of(rows))


def test_pandas_dtypes():
    columns = {
        "float": [np.float16([1]), np.float32([1]), pd.array([1], "Float32")],
        "double": [
            [1.0],
            np.uint64([1]),
            pd.array([None], "Int64"),
            pd.array([None], "boolean"),
            pd.Categorical([0.5]),
        ],
        "int": [[1], np.int32([1]), np.uint8([1]), pd.array([1], "Int16"), pd.Categorical([1])],
        "bool": [[True], pd.array([True], "boolean")],
        "str": [["a"], pd.Series(["a"], dtype=object), pd.array(["a"], "string"), pd.Categorical(["a"])],
    }
    for dtype, each in columns.items():
        assert get_dtype_from_pandas(pd.DataFrame(dict(enumerate(each)))) == {str(i): dtype for i in range(len(each))}
    with pytest.raises(ValueError, match="'when'"):
        get_dtype_from_pandas(pd.DataFrame({"when": pd.to_datetime(["2020-01-01"])}))


def test_the_command(tmp_path):
    model, _, rows = prepared("triples")
    source, target = tmp_path / "model.json", tmp_path / "model.onnx"
    model.to_json(source)
    run_onnxc("ebm", source, "-o", target, "--predict-proba", "--explain", "--dtype", "count=int")
    assert_agrees(as_proto(target), model, rows, feed_of(rows))
    flags = ["--float64", "--tree-form", "--opset", "21", "--name", "risk", "--missing-text", "?"]
    piped = run_onnxc("ebm", "-", "-o", "-", *flags, stdin=source.read_bytes(), binary=True).stdout
    options = {"float64": True, "tree_form": True, "target_opset": 21, "name": "risk", "missing_text": "?"}
    assert piped == from_json(source, **options).to_bytes()


@pytest.mark.parametrize(
    ("content", "message"),
    [(b'{"version": "1.0",\n "ebm": {', "model.json:2:"), (b"[]", "must be an object"), (pickle.dumps({}), "pickle")],
    ids=["cut short", "a list", "a pickle"],
)
def test_files_that_are_no_model(content, message, tmp_path):
    (tmp_path / "model.json").write_bytes(content)
    assert message in run_onnxc("ebm", tmp_path / "model.json", "-o", tmp_path / "out.onnx", status=1).stderr
    assert not (tmp_path / "out.onnx").exists()


@pytest.mark.parametrize(
    ("path", "wrong", "message"),
    [
        ("version", "2.0", "version is '2.0'"),
        ("ebm.outputs.0.link", "probit", r"outputs\[0\].link is 'probit'"),
        ("ebm.outputs.0.task", "ranking", r"outputs\[0\].task"),
        ("ebm.outputs.0.classes", [0, 1, 2], "classes has 3 items"),
        ("ebm.outputs.0.classes", [0, "1"], r"classes\[1\]"),
        ("ebm.intercept", 0.5, "intercept must be a list"),
        ("ebm.intercept", [], "intercept must have 1 item"),
        ("ebm.features.0", {}, r"features\[0\] has no field"),
        ("ebm.features.0.type", "date", r"features\[0\].type"),
        ("ebm.features.1.name", "a", r"features\[1\].name repeats"),
        ("ebm.features.0.cuts.0.1", -99, r"features\[0\].cuts\[0\]\[1\]"),
        ("ebm.features.0.cuts", [], "no cuts or categories"),
        ("ebm.features.2.categories.0.0", "red", "repeats the category 'red'"),
        ("ebm.terms.0.term_features", ["z"], r"terms\[0\].term_features\[0\] is 'z'"),
        ("ebm.terms.0.scores", [0], r"terms\[0\].scores has 1 item"),
        ("ebm.terms.3.scores.1", [0], r"terms\[3\].scores\[1\] has 1 item"),
        ("ebm.terms.0.scores.2", None, r"terms\[0\].scores\[2\] must be a number"),
    ],
)
def test_a_malformed_model_is_refused_by_field(path, wrong, message):
    holder = document = json.loads(json.dumps(trained("unseen_scores")[0].to_jsonable("minimal")))
    *way, last = (int(key) if key.isdigit() else key for key in path.split("."))
    for key in way:
        holder = holder[key]
    holder[last] = wrong
    with pytest.raises(onnxc.Error, match=message):
        from_json(document)


def test_wrong_calls(tmp_path):
    model, dtypes, _ = prepared("binary")
    assert to_onnx(model, dtypes | {"label": "int"}) == to_onnx(model, dtypes)
    calls = {
        "not a fitted": lambda: to_onnx(type(model)(), dtypes),
        "no entry for the feature 'b'": lambda: to_onnx(model, {"a": "double"}),
        "the dtype of 'a' is 'half'": lambda: to_onnx(model, dtypes | {"a": "half"}),
        "at least 11": lambda: to_onnx(model, dtypes, target_opset=9),
        "at least 20": lambda: to_onnx(model, dtypes | {"a": "str"}, target_opset=16),
        "did you mean 'colour'": lambda: from_json(model.to_jsonable("minimal"), {"color": "str"}),
        "cannot read": lambda: from_json(tmp_path / "absent.json"),
    }
    for message, call in calls.items():
        with pytest.raises(onnxc.Error, match=message):
            call()


def nominal_model(values, dtype=None):
    rows = pd.DataFrame({"code": pd.Series(values * 10, dtype=dtype)})
    model = ExplainableBoostingRegressor(feature_types=["nominal"], interactions=0, **QUICK)
    return model.fit(rows, np.arange(len(rows)) % len(values) * 1.0), rows


@pytest.mark.parametrize("tree_form", [False, True])
def test_integer_categories_that_a_double_cannot_tell_apart(tree_form):
    model, rows = nominal_model([10**16, 10**16 + 1, 2**53, -(2**63), 0])
    rows.loc[len(rows)] = 2**53 + 1
    proto = to_onnx(model, get_dtype_from_pandas(rows), tree_form=tree_form, **EVERYTHING)
    assert_agrees(proto, model, rows, {"code": rows["code"].to_numpy()})
    with pytest.raises(onnxc.Error, match="cannot hold exactly; give it the dtype str"):
        to_onnx(model, {"code": "double"})


@pytest.mark.filterwarnings("ignore:Missing values detected")
@pytest.mark.parametrize("values", [[True, False, None], [1.0, 2.5, None]])
def test_numbers_and_blanks_in_a_column_of_objects(values):
    model, rows = nominal_model(values, object)
    assert get_dtype_from_pandas(rows) == {"code": "double"}
    assert_agrees(to_onnx(model, {"code": "double"}, **EVERYTHING), model, rows, {"code": rows["code"].to_numpy(float)})
    with pytest.raises(ValueError, match="mixes text"):
        get_dtype_from_pandas(pd.DataFrame({"code": [*values, "text"]}))
