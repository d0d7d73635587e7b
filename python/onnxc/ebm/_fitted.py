"""Reads a fitted estimator into the JSON that interpret itself writes, without what prediction does not need."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._errors import Error

_FIELDS = ("link_", "intercept_", "feature_names_in_", "feature_types_in_", "bins_", "term_features_", "term_scores_")


def _categories(bins: Mapping[str, int], field: str) -> list[list[str]]:
    if min(bins.values(), default=1) < 1:
        raise Error(f"{field} has a category below bin 1")
    groups: list[list[str]] = [[] for _ in range(max(bins.values(), default=0))]
    for text, index in sorted(bins.items()):
        groups[index - 1].append(text)
    return groups


def _feature(model: Any, index: int) -> dict[str, object]:
    kind, levels = model.feature_types_in_[index], model.bins_[index]
    feature = {"name": model.feature_names_in_[index], "type": kind}
    if any(isinstance(level, Mapping) == (kind == "continuous") for level in levels):
        raise Error(f"bins_[{index}] does not fit a feature of type {kind!r}")
    if kind == "continuous":
        return feature | {"cuts": [np.asarray(level).tolist() for level in levels]}
    return feature | {"categories": [_categories(level, f"bins_[{index}]") for level in levels]}


def _term(model: Any, index: int) -> dict[str, object]:
    names, features = model.feature_names_in_, model.term_features_[index]
    if not all(0 <= feature < len(names) for feature in features):
        raise Error(f"term_features_[{index}] is {features}, but there are {len(names)} features")
    return {"term_features": [names[i] for i in features], "scores": np.asarray(model.term_scores_[index]).tolist()}


def describe(model: Any) -> dict[str, object]:
    for field in _FIELDS:
        if not hasattr(model, field):
            raise Error(f"this {type(model).__name__} is not a fitted Explainable Boosting Machine: it has no {field}")
    for field, other in (
        ("bins_", "feature_names_in_"),
        ("feature_types_in_", "bins_"),
        ("term_scores_", "term_features_"),
    ):
        if len(getattr(model, field)) != len(getattr(model, other)):
            raise Error(f"{field} and {other} differ in length")
    output = {"task": "regression", "link": model.link_}
    if hasattr(model, "classes_"):
        output |= {"task": "classification", "classes": np.asarray(model.classes_).tolist()}
    described = {
        "outputs": [output],
        "intercept": np.ravel(model.intercept_).tolist(),
        "features": [_feature(model, index) for index in range(len(model.bins_))],
        "terms": [_term(model, index) for index in range(len(model.term_features_))],
    }
    return {"version": "1.0", "ebm": described}
