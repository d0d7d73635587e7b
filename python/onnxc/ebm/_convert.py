"""The two ways in: from a fitted estimator, and from its JSON."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from .. import _native
from .._errors import Error, UsageError
from .._files import file_error
from .._model import FilePath, Model
from ._fitted import describe

if TYPE_CHECKING:
    from onnx import GraphProto, ModelProto

DTypes: TypeAlias = Mapping[str, str] | tuple[str, str] | None


def _convert(document: FilePath | Mapping[str, Any], dtype: DTypes, opset: int | None, **fields: object) -> Model:
    options = _native.EbmOptions()
    options.opset = opset or 0
    if isinstance(dtype, tuple):
        if len(dtype) != 2 or not dtype[0]:
            raise UsageError("a matrix input is asked for by a pair: (name, dtype)")
        options.matrix_name, options.matrix_dtype = dtype
    else:
        options.dtypes = {name: str(spelling) for name, spelling in (dtype or {}).items()}
    for field, value in fields.items():
        setattr(options, field, value)
    if isinstance(document, Mapping):
        try:
            return Model(_native.convert_ebm(json.dumps(document).encode(), options, ""))
        except UsageError:
            raise
        except Error as error:  # Its line and column are in a text that the caller never saw.
            raise Error(error.diagnostics[0].message) from None
    try:
        text = Path(document).read_bytes()
    except OSError as error:
        raise file_error(document, f"cannot read the file: {error.strerror}") from None
    return Model(_native.convert_ebm(text, options, os.fspath(document)))


def from_json(
    source: FilePath | Mapping[str, Any],
    dtype: DTypes = None,
    *,
    name: str = "ebm",
    predict_proba: bool = False,
    explain: bool = False,
    target_opset: int | None = None,
    prediction_name: str = "prediction",
    probabilities_name: str = "probabilities",
    explain_name: str = "scores",
    missing_text: str = "nan",
    float64: bool = False,
    tree_form: bool = False,
) -> Model:
    """Convert the file of interpret's `to_json`, or the result of `to_jsonable`. It needs neither interpret nor onnx.

    The options are those of `to_onnx`. A feature that `dtype` leaves out is "double" if continuous, and else "str".
    """
    return _convert(
        source,
        dtype,
        target_opset,
        name=name,
        predict_proba=bool(predict_proba),
        explain=bool(explain),
        prediction_name=prediction_name,
        probabilities_name=probabilities_name,
        explain_name=explain_name,
        missing_text=missing_text,
        float64=bool(float64),
        tree_form=bool(tree_form),
    )


def to_onnx(
    model: Any,
    dtype: DTypes,
    name: str = "ebm",
    predict_proba: bool = False,
    explain: bool = False,
    target_opset: int | None = None,
    prediction_name: str = "prediction",
    probabilities_name: str = "probabilities",
    explain_name: str = "scores",
    context: Any = None,
    *,
    missing_text: str = "nan",
    float64: bool = False,
    tree_form: bool = False,
) -> ModelProto:
    """Convert a fitted EBM, which is left as it is.

    `dtype` maps each feature to "float", "double", "int", "bool" or "str", for one input [N] each; other keys are
    ignored. A pair (name, dtype) asks for one input [N, features] instead, and None for "double" and "str".
    The outputs are the prediction [N], a classifier's probabilities [N, classes] if `predict_proba`, and the terms'
    scores [N, terms, 1 or classes] if `explain` or for a regressor. They are float32 unless `float64`,
    but are computed in float64 either way. An output whose name a feature has gets a number, as in "scores_1".

    The string `missing_text` is a missing value, unless it is a trained category. `tree_form` writes one TreeEnsemble,
    which is faster on a single row and slower on a batch. `context` names what is inside the graph, by its functions
    `generate_variable_name` and `generate_operator_name`.
    """
    document = describe(model)
    if isinstance(dtype, Mapping):
        given = {str(feature): spelling for feature, spelling in dtype.items()}
        if missing := [feature for feature in model.feature_names_in_ if feature not in given]:
            raise UsageError(f"dtype has no entry for the feature {missing[0]!r}")
        dtype = {feature: given[feature] for feature in model.feature_names_in_}
    proto = from_json(
        document,
        dtype,
        name=name,
        predict_proba=predict_proba,
        explain=explain,
        target_opset=target_opset,
        prediction_name=prediction_name,
        probabilities_name=probabilities_name,
        explain_name=explain_name,
        missing_text=missing_text,
        float64=float64,
        tree_form=tree_form,
    ).to_proto()
    if context is not None:
        kept = {value.name: value.name for value in (*proto.graph.input, *proto.graph.output)}
        rename_inside(proto.graph, kept, context.generate_variable_name, context.generate_operator_name)
    return proto


def rename_inside(
    graph: GraphProto, ends: Mapping[str, str], name_value: Callable[[str], str], name_node: Callable[[str], str]
) -> None:
    """Name the nodes and values of a graph without bodies. `ends` gives the names of its inputs and outputs."""
    names = dict(ends)

    def renamed(old: str) -> str:
        if old not in names:
            names[old] = name_value(old)
            while names[old] in ends.values():
                names[old] += "_"
        return names[old]

    for tensor in graph.initializer:
        tensor.name = renamed(tensor.name)
    for node in graph.node:
        node.name = name_node(node.op_type)
        node.input[:] = map(renamed, list(node.input))
        node.output[:] = map(renamed, list(node.output))
