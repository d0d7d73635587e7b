"""Trains small Explainable Boosting Machines, and makes the rows that are hardest for a converter."""

import copy
import functools
import warnings

import numpy as np
import pandas as pd
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor, merge_ebms
from interpret.privacy import DPExplainableBoostingClassifier, DPExplainableBoostingRegressor

ROWS = 300
QUICK = {"outer_bags": 1, "max_rounds": 12, "smoothing_rounds": 4, "interaction_smoothing_rounds": 2, "n_jobs": 1}
NOMINAL = {"level": "nominal", "rate": "nominal", "flag": "nominal", "size": ["S", "M", "L"]}


def table(seed=0, rows=ROWS):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "a": np.where(random.random(rows) < 0.1, np.nan, random.normal(size=rows)),
            "b": random.uniform(-3, 3, rows),
            "c": random.lognormal(0, 4, rows),
            "single": random.normal(size=rows).astype(np.float32),
            "count": random.integers(-5, 50, rows),
            "short": random.integers(0, 9, rows).astype(np.int32),
            "truth": random.random(rows) < 0.5,
            "constant": np.ones(rows),
            "colour": pd.Series(random.choice(np.array(["red", "grün", "", None], object), rows), dtype=object),
            "word": pd.Series(random.choice(["x", "y", "nan"], rows), dtype="str"),
            "kind": pd.Categorical(random.choice(["p", "q", "r"], rows)),
            "size": pd.Series(random.choice(["S", "M", "L"], rows), dtype=object),
            "level": random.choice([-1, 0, 7, 10**15], rows),
            "rate": random.choice([0.1, 123456789.0, -0.0, 1e-7, 2.5e20, np.nan], rows),
            "flag": random.random(rows) < 0.5,
        }
    )


def signal(data):
    """A number that depends on every column, and on the product of the first two."""
    ranks = [
        pd.Series(pd.factorize(column, sort=True)[0]).rank(pct=True).to_numpy() - 0.5 for _, column in data.items()
    ]
    return sum(np.sin(5 * rank) for rank in ranks) + 8 * ranks[0] * ranks[1]


def fit(columns, target, kind=None, seed=0, **settings):
    data = table(seed)[columns.split()]
    y = target(signal(data))
    kind = kind or (ExplainableBoostingRegressor if y.dtype.kind == "f" else ExplainableBoostingClassifier)
    private = kind.__name__.startswith("DP")
    defaults = {"max_rounds": 12, "n_jobs": 1} if private else QUICK | {"interactions": 0}
    types = [NOMINAL.get(name, "nominal" if private and data[name].dtype == object else None) for name in data]
    types = [each or "continuous" for each in types] if private else types
    return kind(feature_types=types, random_state=seed, **(defaults | settings)).fit(data, y), data


def binary(score):
    return (score > 0).astype(np.int64)


def three(score):
    return np.digitize(score, [-0.5, 0.5]) * 10


def real(score):
    return score


def edited(edit, columns="a b colour", target=binary, **settings):
    model, data = fit(columns, target, **({"interactions": [(0, 1)]} | settings))
    edit(model)
    return model, data


def merged():
    (first, data), (second, _) = (fit("a b colour", binary, seed=seed, interactions=[(0, 1)]) for seed in (1, 2))
    return merge_ebms([first, second]), data


def zero_scores(model):
    model.intercept_ = model.intercept_ * 0
    model.term_scores_ = [np.where(scores > 0, 0.0, scores) * (i == 0) for i, scores in enumerate(model.term_scores_)]


def random_scores(model):
    """Every bin differs, those of unseen values too."""
    model.term_scores_ = [np.random.default_rng(0).normal(size=scores.shape) for scores in model.term_scores_]


def share_a_bin(model):
    model.bins_[2] = [{**level, "blue": level["red"]} for level in model.bins_[2]]


def named_like_outputs():
    data = table()[["a", "b", "c"]].set_axis(["prediction", "probabilities", "scores"], axis=1)
    return ExplainableBoostingClassifier(**QUICK, interactions=0).fit(data, binary(signal(data))), data


def positive(objective):
    return lambda: fit("a b", np.exp, objective=objective, interactions=[(0, 1)])


SCENARIOS = {
    "binary": lambda: fit("a b c colour", binary),
    "multiclass": lambda: fit("a b colour", three),
    "multiclass_pairs": lambda: fit("a b colour", three, interactions=[(0, 1), (0, 2)]),
    "pairs": lambda: fit("a b c colour", binary, interactions=3),
    "triples": lambda: fit(
        "a b colour count", binary, interactions=[(0, 1), (0, 1, 2), (3, 1, 0)], max_interaction_bins=8
    ),
    "regression": lambda: fit("a b colour", real),
    "regression_pairs": lambda: fit("a b colour", real, interactions=2),
    "merged": merged,
    "ordinal": lambda: fit("b size", binary, interactions=[(0, 1)]),
    "integer_categories": lambda: fit("b level", binary, interactions=[(0, 1)]),
    "nominal_floats": lambda: edited(random_scores, "b rate"),
    "nominal_bool": lambda: fit("b flag", binary, interactions=[(0, 1)]),
    "numeric_dtypes": lambda: fit("single count short truth", binary, interactions=[(0, 1)]),
    "text_dtypes": lambda: fit("word kind colour", binary, interactions=[(0, 1)]),
    "string_labels": lambda: fit("a b", lambda score: np.array(["no", "yes"])[binary(score)]),
    "multiclass_string_labels": lambda: fit("a b", lambda score: np.array(["ä", "b", "c"], object)[three(score) // 10]),
    "bool_labels": lambda: fit("a b", lambda score: score > 0),
    "one_class": lambda: fit("a b", lambda score: np.full(len(score), 7)),
    "exclude": lambda: fit("a b c", binary, exclude=[(0,), (2,)], interactions=[(0, 1)]),
    "remove_terms": lambda: edited(lambda model: model.remove_terms([0, 2]).sweep(features=False)),
    "no_terms": lambda: edited(lambda model: model.remove_terms([0, 1, 2, 3])),
    "no_cuts": lambda: fit("constant b", binary, interactions=[(0, 1)]),
    "zero_score": lambda: edited(zero_scores),
    "unseen_scores": lambda: edited(random_scores),
    "shared_bin": lambda: edited(share_a_bin),
    "even_cuts": lambda: edited(random_scores, "b count"),
    "bunched_cuts": lambda: edited(random_scores, "c truth a"),
    "private_classifier": lambda: fit("b count size", binary, DPExplainableBoostingClassifier),
    "private_regressor": lambda: fit("b count size", real, DPExplainableBoostingRegressor),
    "poisson": positive("poisson_deviance"),
    "gamma": positive("gamma_deviance"),
    "tweedie": positive("tweedie_deviance:variance_power=1.5"),
    "rmse_log": positive("rmse_log"),
    "vlogit": lambda: edited(lambda model: setattr(model, "link_", "vlogit"), target=three),
    "named_like_outputs": named_like_outputs,
}


@functools.cache
def _trained(name):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return SCENARIOS[name]()


def trained(name):
    """A model of one's own, and its training data."""
    return copy.deepcopy(_trained(name))


def _hard_values(model, feature, dtype):
    if dtype == "str":
        return ["never seen", "", "blue", None]
    if dtype == "bool":
        return [False, True]
    if model.feature_types_in_[feature] != "continuous":
        return [3, -2] if dtype == "int" else [0.0, 0.1 + 2e-17, 123456789.5, np.inf, np.nan]
    cuts = np.concatenate([[0.0], *model.bins_[feature]])
    if dtype == "int":
        return [*np.floor(cuts), *np.ceil(cuts), 2**62, -(2**62)]
    cuts = cuts.astype(np.float32 if dtype == "float" else np.float64)
    largest = np.finfo(cuts.dtype).max
    return [
        *cuts,
        *np.nextafter(cuts, np.inf),
        *np.nextafter(cuts, -np.inf),
        np.nan,
        np.inf,
        -np.inf,
        largest,
        -largest,
    ]


NUMPY_TYPES = {"float": np.float32, "double": np.float64, "int": np.int64, "bool": bool, "str": object}


def hard_rows(model, data, dtypes):
    """The training values, with those on and beside each cut, missing, infinite and unseen ones, in random company."""
    random, columns = np.random.default_rng(0), {}
    for feature, (name, column) in enumerate(data.items()):
        kind = NUMPY_TYPES[dtypes[name]]
        columns[name] = np.concatenate(
            [column.to_numpy(kind), np.array(_hard_values(model, feature, dtypes[name]), kind)]
        )
    rows = max(map(len, columns.values()))
    shuffled = {name: random.permutation(np.resize(column, rows)) for name, column in columns.items()}
    return pd.DataFrame({name: pd.Series(column, dtype=column.dtype) for name, column in shuffled.items()})


def feed_of(rows, missing_text="nan"):
    return {
        name: np.array([missing_text if pd.isna(text) else text for text in column], object)
        if column.dtype == object
        else column.to_numpy()
        for name, column in rows.items()
    }
