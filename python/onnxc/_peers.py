"""The optimizer under the names and arguments of onnxsim and OnnxSlim. What onnxc lacks is refused by name."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from . import _native
from ._convert import convert
from ._cut import edit, extract
from ._errors import Error, UsageError
from ._graph import GraphView
from ._model import FilePath, Model, ModelLike, load, name_list
from ._optimize import optimize

if TYPE_CHECKING:
    from onnx import ModelProto

# onnxsim names the only input None.
LooseShapes: TypeAlias = Mapping[str, Sequence[int]] | Mapping[None, Sequence[int]] | None


def simplify(
    model: ModelLike,
    check_n: int = 0,
    perform_optimization: bool = True,
    skip_fuse_bn: bool = False,
    overwrite_input_shapes: LooseShapes = None,
    test_input_shapes: LooseShapes = None,
    skipped_optimizers: Sequence[str] | None = None,
    skip_constant_folding: bool = False,
    skip_shape_inference: bool = False,
    input_data: Mapping[str, Any] | None = None,
    dynamic_input_shape: bool = False,
    custom_lib: str | None = None,
    include_subgraph: bool = False,
    unused_output: Sequence[str] | None = None,
    tensor_size_threshold: str | None = None,
    mutable_initializer: bool = False,
    *,
    input_shapes: LooseShapes = None,
    target_opset_version: int | None = None,
    inline_functions: bool = True,
    check_rtol: float | None = None,
    check_atol: float | None = None,
    **others: Any,
) -> tuple[ModelProto, bool]:
    """Like `onnxsim.simplify`: return the optimized model, and False if it was checked and its results differ.

    Subgraphs and dynamic shapes are always handled, whatever `include_subgraph` and `dynamic_input_shape` say.
    """
    lacking = {"skip_shape_inference": skip_shape_inference, "custom_lib": custom_lib}
    _refuse("simplify", lacking | {"tensor_size_threshold": tensor_size_threshold}, others)
    passes = name_list(skipped_optimizers) + ["fuse_bn_into_conv"] * skip_fuse_bn
    original = edit(load(model), drop_outputs=unused_output or (), freeze_defaults=not mutable_initializer)
    shapes = _by_name(original, overwrite_input_shapes or input_shapes)
    original = _free_overwritten_sizes(original, shapes)
    result = optimize(
        original,
        input_shapes=shapes,
        opset=target_opset_version,
        keep_functions=not inline_functions,
        skip=_rules_for(passes + ["constant_folding"] * skip_constant_folding),
        only=[] if perform_optimization else _rules_for(["constant_folding"]),
    )
    if check_n <= 0:
        return result.to_proto(), True
    from ._verify import verify

    shapes |= _by_name(original, test_input_shapes)
    checks = (
        verify(original, result, data=input_data, input_shapes=shapes, rtol=check_rtol, atol=check_atol, seed=seed)
        for seed in range(1 if input_data else check_n)
    )
    return result.to_proto(), all(checks)


def slim(
    model: ModelLike,
    output_model: FilePath | None = None,
    *,
    model_check: bool = False,
    model_check_inputs: Sequence[str] | None = None,
    input_shapes: Sequence[str] | None = None,
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
    dtype: str | None = None,
    no_constant_folding: bool = False,
    skip_optimizations: Sequence[str] | None = None,
    skip_fusion_patterns: Sequence[str] | None = None,
    save_as_external_data: bool = False,
    **others: Any,
) -> ModelProto | None:
    """Like `onnxslim.slim`: return the optimized model, or save it as `output_model`.

    Shapes are written as "x:1,3,224,224". `model_check` precedes a change of `dtype`, and raises Error on failure.
    """
    known = ("no_shape_infer", "size_threshold", "inspect", "dump_to_disk", "verbose")
    _refuse(
        "slim",
        {name: others.pop(name, None) for name in known} | {f"dtype={dtype!r}": dtype not in (None, "fp16")},
        others,
    )
    original = edit(load(model), freeze_defaults=True)
    if inputs or outputs:
        original = extract(original, inputs=_untyped(inputs), outputs=_untyped(outputs))
    shapes = _parse_shapes("input_shapes", input_shapes)
    original = _free_overwritten_sizes(original, shapes)
    passes = name_list(skip_optimizations) + name_list(skip_fusion_patterns)
    result = optimize(
        original, input_shapes=shapes, skip=_rules_for(passes + ["constant_folding"] * no_constant_folding)
    )
    if model_check:
        from ._verify import verify

        if not verify(original, result, input_shapes=shapes | _parse_shapes("model_check_inputs", model_check_inputs)):
            raise Error("the optimized model gives other results; onnxc.optimize_verified() names the rewrite")
    if dtype:
        result = convert(result, precision="float16", convert_io=True)
    if output_model is None:
        return result.to_proto()
    result.save(output_model, external_data=save_as_external_data or None)
    return None


def _refuse(function: str, lacking: Mapping[str, object], unknown: Mapping[str, object]) -> None:
    if names := [*(name for name, value in lacking.items() if value), *unknown]:
        raise UsageError(f"onnxc.{function}() does not support {', '.join(names)}")


def _rules_for(passes: Iterable[str]) -> list[str]:
    return [rule for name in passes for rule in _native.rules_for_peer_pass(name)]


def _by_name(model: Model, shapes: LooseShapes) -> dict[str, Sequence[int]]:
    inputs = [value.name for value in GraphView(model).inputs]
    if None in list(shapes or ()) and len(inputs) != 1:
        raise UsageError(f"the model has {len(inputs)} inputs, so each shape needs a name")
    return {inputs[0] if name is None else name: shape for name, shape in (shapes or {}).items()}


def _free_overwritten_sizes(model: Model, shapes: Mapping[str, Sequence[int]]) -> Model:
    """The peers write over a fixed size; here it is first traced through the constants that hold it."""
    dynamic = {
        value.name: {
            axis: f"was_{old}_is_{new}"
            for axis, (old, new) in enumerate(zip(value.shape or (), shapes[value.name], strict=False))
            if isinstance(old, int) and old != new
        }
        for value in GraphView(model).inputs
        if value.name in shapes
    }
    return edit(model, dynamic=dynamic) if any(dynamic.values()) else model


def _parse_shapes(keyword: str, texts: Sequence[str] | None) -> dict[str, Sequence[int]]:
    shapes: dict[str, Sequence[int]] = {}
    for text in name_list(texts):
        name, _, dims = text.rpartition(":")
        if not name or not all(dim.isdecimal() for dim in dims.split(",")):
            raise UsageError(f"onnxc.slim() supports {keyword} only as NAME:D0,D1,..., not {text!r}")
        shapes[name] = [int(dim) for dim in dims.split(",")]
    return shapes


def _untyped(names: Sequence[str] | None) -> list[str]:
    if typed := [name for name in name_list(names) if name.endswith((":fp16", ":fp32", ":int32", ":bool"))]:
        raise UsageError(f"onnxc.slim() does not support a change of type, as in {typed[0]!r}")
    return name_list(names)
