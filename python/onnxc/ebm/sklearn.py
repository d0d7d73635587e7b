"""Lets skl2onnx convert pipelines that hold an EBM. Call `register()` once, before `convert_sklearn`."""

from typing import Any

import numpy as np

from .._errors import Error
from .._optional import require
from ._convert import DTypes, rename_inside, to_onnx

__all__ = ["convert_ebm_classifier", "convert_ebm_regressor", "ebm_output_shape_calculator", "register"]

_DTYPES = {"Float": "float", "Double": "double", "Int64": "int", "Boolean": "bool", "String": "str"}


def register() -> None:
    """Register the functions below for interpret's classifiers and regressors, the private ones too."""
    require("skl2onnx", "converting a pipeline")
    from interpret import glassbox, privacy
    from skl2onnx import update_registered_converter

    options = {"nocl": [True, False], "zipmap": [True, False, "columns"], "output_class_labels": [False, True]}
    for kind in (glassbox.ExplainableBoostingClassifier, privacy.DPExplainableBoostingClassifier):
        update_registered_converter(
            kind, kind.__name__, ebm_output_shape_calculator, convert_ebm_classifier, options=options
        )
    for kind in (glassbox.ExplainableBoostingRegressor, privacy.DPExplainableBoostingRegressor):
        update_registered_converter(kind, kind.__name__, ebm_output_shape_calculator, convert_ebm_regressor)


def ebm_output_shape_calculator(operator: Any) -> None:
    """A classifier gives labels [N] and probabilities [N, classes]; a regressor gives [N, 1], as skl2onnx's own do."""
    from skl2onnx.common import data_types

    rows = operator.inputs[0].get_first_dimension()
    real = data_types.DoubleTensorType if _keeps_double(operator) else data_types.FloatTensorType
    if not hasattr(operator.raw_operator, "classes_"):
        operator.outputs[0].type = real([rows, 1])
        return
    classes = np.asarray(operator.raw_operator.classes_).tolist()
    label = data_types.StringTensorType if isinstance(classes[0], str) else data_types.Int64TensorType
    operator.outputs[0].type = label([rows])
    operator.outputs[1].type = real([rows, len(classes)])


def convert_ebm_classifier(scope: Any, operator: Any, container: Any) -> None:
    _add_model(scope, operator, container, [output.full_name for output in operator.outputs])


def convert_ebm_regressor(scope: Any, operator: Any, container: Any) -> None:
    prediction = scope.get_unique_variable_name("prediction")
    _add_model(scope, operator, container, [prediction])
    _add_node(scope, container, "Flatten", [prediction], operator.outputs[0].full_name, axis=1)


def _dtype_of(variable: Any) -> str:
    kind = type(variable.type).__name__
    if kind.removesuffix("TensorType") not in _DTYPES:
        raise Error(f"the input {variable.raw_name!r} is a {kind}; an EBM takes {', '.join(_DTYPES)} tensors")
    return _DTYPES[kind.removesuffix("TensorType")]


def _keeps_double(operator: Any) -> bool:
    return all(_dtype_of(variable) == "double" for variable in operator.inputs)


def _add_node(scope: Any, container: Any, op_type: str, inputs: list[str], output: str, **attributes: int) -> None:
    name = scope.get_unique_operator_name(op_type)
    container.add_node(op_type, inputs, [output], name=name, op_version=container.target_opset, **attributes)


def _columns(scope: Any, container: Any, variable: Any) -> list[str]:
    from onnx import TensorProto

    if len(variable.type.shape) == 1:
        return [variable.full_name]
    columns = []
    for position in range(variable.type.shape[1] or 0):
        index = scope.get_unique_variable_name("position")
        columns.append(scope.get_unique_variable_name("column"))
        container.add_initializer(index, TensorProto.INT64, [], [position])
        _add_node(scope, container, "Gather", [variable.full_name, index], columns[-1], axis=1)
    return columns


def _inputs(scope: Any, operator: Any, container: Any) -> tuple[DTypes, list[str]]:
    """One matrix as it is; several inputs column by column, as their types may differ."""
    features, first = list(operator.raw_operator.feature_names_in_), operator.inputs[0]
    if len(operator.inputs) == 1 and list(first.type.shape[1:]) in ([None], [len(features)]):
        return ("features", _dtype_of(first)), [first.full_name]
    columns = [(name, _dtype_of(each)) for each in operator.inputs for name in _columns(scope, container, each)]
    if len(columns) != len(features):
        raise Error(f"the EBM has {len(features)} features, but is given {len(columns)} columns")
    return dict(zip(features, (dtype for _, dtype in columns), strict=True)), [name for name, _ in columns]


def _add_model(scope: Any, operator: Any, container: Any, outputs: list[str]) -> None:
    from onnx import helper

    from ..builder import BOOL, INT64, Builder

    dtype, inputs = _inputs(scope, operator, container)
    opset, float64 = container.target_opset, _keeps_double(operator)
    converted = to_onnx(operator.raw_operator, dtype, predict_proba=True, target_opset=opset, float64=float64)
    builder = Builder.from_model(converted)
    for position, (name, value) in enumerate(builder.outputs.items()):
        builder.remove_output(name)
        if position < len(outputs):  # Labels cannot stay booleans, as skl2onnx's ZipMap takes none.
            builder.output(name, builder.op.Cast(value, to=INT64) if value.dtype == BOOL else value)
    model = builder.build().to_proto()
    graph, opsets = model.graph, {entry.domain: entry.version for entry in model.opset_import}
    ends = dict(zip((value.name for value in (*graph.input, *graph.output)), inputs + outputs, strict=True))
    rename_inside(graph, ends, scope.get_unique_variable_name, scope.get_unique_operator_name)
    for tensor in graph.initializer:
        # Of a TensorProto it copies only the raw data, which strings do not have.
        container.add_initializer(tensor.name, tensor.data_type, list(tensor.dims), list(tensor.string_data) or tensor)
    for node in graph.node:
        attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
        container.add_node(
            node.op_type,
            list(node.input),
            list(node.output),
            op_domain=node.domain,
            op_version=opsets[node.domain],
            name=node.name,
            **attributes,
        )
