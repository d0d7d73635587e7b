"""EBMs inside pipelines that skl2onnx converts."""

import numpy as np
import pytest
from ebm_models import QUICK, binary, feed_of, signal, table, three, trained
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
from skl2onnx import convert_sklearn
from skl2onnx.common import data_types
from sklearn.ensemble import VotingRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import onnxc
from support.models import official_objection
from support.runtime import open_session

DATA = table()[["b", "single", "count"]]
MATRIX = DATA.to_numpy(np.float32)
ONE_INPUT = [("x", data_types.FloatTensorType([None, 3]))]


@pytest.fixture(autouse=True)
def registered():
    onnxc.ebm.sklearn.register()


def predict(estimator, inputs, feed, **settings):
    proto = convert_sklearn(estimator, "pipeline", inputs, **settings)
    assert official_objection(proto) is None
    return open_session(proto).run(None, feed)


@pytest.mark.parametrize("zipmap", [False, True])
@pytest.mark.parametrize(
    "target", [binary, three, lambda score: np.where(score > 0, "yes", "no"), lambda score: score > 0]
)
def test_a_classifier_after_a_scaler(target, zipmap):
    classifier = ExplainableBoostingClassifier(**QUICK, interactions=0)
    pipeline = make_pipeline(StandardScaler(), classifier).fit(MATRIX, target(signal(DATA)))
    labels, chances = predict(pipeline, ONE_INPUT, {"x": MATRIX}, options={"zipmap": zipmap})
    assert labels.tolist() == pipeline.predict(MATRIX).tolist()
    chances = [list(row.values()) for row in chances] if zipmap else chances
    np.testing.assert_allclose(chances, pipeline.predict_proba(MATRIX), atol=1e-6)


@pytest.mark.parametrize("opset", [13, None])
def test_two_regressors_in_one_model(opset):
    members = [
        (name, ExplainableBoostingRegressor(**QUICK, interactions=pairs)) for name, pairs in [("a", 0), ("b", 1)]
    ]
    ensemble = VotingRegressor(members).fit(MATRIX, signal(DATA))
    (predicted,) = predict(ensemble, ONE_INPUT, {"x": MATRIX}, target_opset=opset)
    np.testing.assert_allclose(predicted, ensemble.predict(MATRIX)[:, None], rtol=1e-6, atol=1e-6)


def test_inputs_of_several_types():
    model, data = trained("regression_pairs")
    inputs = [("numbers", data_types.DoubleTensorType([None, 2])), ("colour", data_types.StringTensorType([None, 1]))]
    feed = {"numbers": data[["a", "b"]].to_numpy(), "colour": feed_of(data)["colour"][:, None]}
    np.testing.assert_allclose(predict(model, inputs, feed)[0][:, 0], model.predict(data), atol=1e-6)
    with pytest.raises(onnxc.Error, match="3 features, but is given 2 columns"):
        convert_sklearn(model, "pipeline", inputs[:1])
