"""The optimizer under the names and arguments of onnxsim and OnnxSlim. What onnxc lacks is refused by name."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from . import _native
from ._convert import convert
from ._cut import edit, extract
from ._errors import Error, UsageError
from ._graph import GraphView
from ._model import FilePath, Model, ModelLike, load, name_list
from ._optimize import OptimizeReport, optimize_with_report

if TYPE_CHECKING:
    from onnx import ModelProto

# onnxsim names the only input None.
LooseShapes: TypeAlias = Mapping[str, Sequence[int]] | Mapping[None, Sequence[int]] | None

# The peers' other keywords. Spelling one out at its default asks for nothing, so it is accepted.
_SIMPLIFY_DEFAULTS = {
    "initializers_as_constants": True,
    "import_custom_schemas": True,
    "extra_optimizers": None,
    "custom_rewriter": None,
    "function_rewrite_rules": None,
    "input_fill": "random",
    "providers": None,
    "gemm_fusion_backend": "ort_cpu",
    "profile": None,
    "ort_profile": None,
    "merge_ort_profile": False,
    "external_data_threshold": "100MB",
}
_SLIM_DEFAULTS = dict.fromkeys(("no_shape_infer", "inspect", "dump_to_disk", "verbose"), False)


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
    output_path: FilePath | None = None,
    **others: Any,
) -> tuple[ModelProto, bool]:
    """Like `onnxsim.simplify`: return the optimized model, and False if it was checked and its results differ.

    In `overwrite_input_shapes`, a size of 0 or less leaves that dimension as it is.
    Subgraphs and dynamic shapes are always handled, whatever `include_subgraph` and `dynamic_input_shape` say.
    Functions are inlined by default. onnxsim's other arguments are accepted only at their defaults, and a size
    threshold only if it is above onnxc's own.
    """
    _refuse(
        "simplify", {"skip_shape_inference": skip_shape_inference, "custom_lib": custom_lib}, others, _SIMPLIFY_DEFAULTS
    )
    passes = name_list(skipped_optimizers) + ["fuse_bn_into_conv"] * skip_fuse_bn
    original = edit(load(model), drop_outputs=unused_output or (), freeze_defaults=not mutable_initializer)
    original, shapes, dims = _overwrite_sizes(original, _by_name(original, overwrite_input_shapes or input_shapes))
    result, report = optimize_with_report(
        original,
        input_shapes=shapes,
        dims=dims,
        opset=target_opset_version,
        keep_functions=not inline_functions,
        skip=_rules_for(passes + ["constant_folding"] * skip_constant_folding),
        only=[] if perform_optimization else _rules_for(["constant_folding"]),
    )
    if tensor_size_threshold is not None:
        _require_reachable("simplify", "tensor_size_threshold", _parse_size(tensor_size_threshold), report)
    if output_path is not None:
        result.save(output_path)
    if check_n <= 0:
        return result.to_proto(), True
    from ._verify import verify

    shapes |= _by_name(original, test_input_shapes)
    options: dict[str, Any] = {"input_shapes": shapes, "dims": dims, "rtol": check_rtol, "atol": check_atol}
    checks = (
        verify(original, result, data=input_data, seed=seed, **options) for seed in range(1 if input_data else check_n)
    )
    return result.to_proto(), all(checks)


def slim(
    model: ModelLike,
    output_model: FilePath | None = None,
    *,
    model_check: bool = False,
    model_check_inputs: Sequence[str] | None = None,
    input_shapes: Sequence[str] | Mapping[str, Sequence[int]] | None = None,
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
    dtype: str | None = None,
    no_constant_folding: bool = False,
    skip_optimizations: Sequence[str] | None = None,
    skip_fusion_patterns: Sequence[str] | None = None,
    size_threshold: int | None = None,
    save_as_external_data: bool = False,
    **others: Any,
) -> ModelProto | None:
    """Like `onnxslim.slim`: return the optimized model, or save it as `output_model`.

    Shapes are written as "x:1,3,224,224". `model_check` precedes a change of `dtype`, and raises Error on failure.
    `model_check_inputs` are shapes too. Initializers that a caller could override become constants.

    It refuses a `dtype` other than "fp16", a type after a name, and `no_shape_infer`, `inspect`, `dump_to_disk` or
    `verbose` when they are true.
    """
    _refuse("slim", {f"dtype={dtype!r}": dtype not in (None, "fp16", "float16")}, others, _SLIM_DEFAULTS)
    original = edit(load(model), freeze_defaults=True)
    if inputs or outputs:
        original = extract(original, inputs=_untyped(inputs), outputs=_untyped(outputs))
    original, shapes, dims = _overwrite_sizes(original, _parse_shapes("input_shapes", input_shapes))
    passes = (
        name_list(skip_optimizations) + name_list(skip_fusion_patterns) + ["constant_folding"] * no_constant_folding
    )
    result, report = optimize_with_report(original, input_shapes=shapes, dims=dims, skip=_rules_for(passes))
    if size_threshold is not None:
        _require_reachable("slim", "size_threshold", size_threshold, report)
    if model_check:
        from ._verify import verify

        shapes |= _parse_shapes("model_check_inputs", model_check_inputs)
        if not verify(original, result, input_shapes=shapes, dims=dims):
            raise Error("the optimized model gives other results; onnxc.optimize_verified() names the rewrite")
    if dtype:
        result = convert(result, precision="float16", convert_io=True)
    if output_model is None:
        return result.to_proto()
    result.save(output_model, external_data=save_as_external_data or None)
    return None


def _refuse(
    function: str, lacking: Mapping[str, object], others: Mapping[str, object], defaults: Mapping[str, object]
) -> None:
    changed = [name for name, value in others.items() if name not in defaults or value not in (defaults[name], None)]
    if names := [*(name for name, value in lacking.items() if value), *changed]:
        raise UsageError(f"onnxc.{function}() does not support {', '.join(names)}")


def _parse_size(text: str) -> float:
    if not (found := re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*([KMGT]?)B", text.strip().upper())):
        raise UsageError(f"tensor_size_threshold needs a size such as '1.5GB', not {text!r}")
    return float(found[1]) * 1024.0 ** ["", "K", "M", "G", "T"].index(found[2])


def _require_reachable(function: str, keyword: str, threshold: float, report: OptimizeReport) -> None:
    """A threshold is met if it is no lower than onnxc's own limit on what one fold may add."""
    if threshold < (limit := max(16 * 1024, report.before.weight_bytes // 512)):
        raise UsageError(f"onnxc.{function}() does not support a {keyword} below its own, {limit} bytes for this model")


def _rules_for(passes: Iterable[str]) -> list[str]:
    return [rule for name in passes for rule in _native.rules_for_peer_pass(name)]


def _by_name(model: Model, shapes: LooseShapes) -> dict[str, Sequence[int]]:
    inputs = [value.name for value in GraphView(model).inputs]
    if None in list(shapes or ()) and len(inputs) != 1:
        raise UsageError(f"the model has {len(inputs)} inputs, so each shape needs a name")
    return {inputs[0] if name is None else name: shape for name, shape in (shapes or {}).items()}


def _overwrite_sizes(
    model: Model, shapes: Mapping[str, Sequence[int]]
) -> tuple[Model, dict[str, Sequence[int]], dict[str, int]]:
    """The model to optimize, with its `input_shapes` and `dims`.

    The peers write over a fixed size; here it is first traced through the constants that hold it. A shape that leaves
    some dimensions as they are fixes the others by name.
    """
    whole = {name: shape for name, shape in shapes.items() if all(size > 0 for size in shape)}
    declared = {value.name: value.shape for value in GraphView(model).inputs}
    dynamic: dict[str, dict[int, str]] = {}
    dims: dict[str, int] = {}
    for name, shape in shapes.items():
        old_shape = declared.get(name)
        if name not in whole and (old_shape is None or len(old_shape) != len(shape)):
            raise UsageError(f"the model declares no input {name!r} of rank {len(shape)}, whose dimensions could stay")
        for axis, (old, new) in enumerate(zip(old_shape or (), shape, strict=False)):
            if new <= 0 or old == new or (name in whole and not isinstance(old, int)):
                continue
            if not isinstance(old, str):
                old = dynamic.setdefault(name, {})[axis] = f"was_{old}_is_{new}"
            if name not in whole and dims.setdefault(old, int(new)) != new:
                raise UsageError(f"the dimension {old!r} is given two sizes")
    return edit(model, dynamic=dynamic) if dynamic else model, whole, dims


def _parse_shapes(keyword: str, texts: Sequence[str] | Mapping[str, Sequence[int]] | None) -> dict[str, Sequence[int]]:
    if isinstance(texts, Mapping):
        return dict(texts)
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
