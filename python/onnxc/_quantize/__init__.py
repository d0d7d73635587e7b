"""Quantization. The library rewrites graphs and rounds weights; this package runs the models and searches."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal, overload

from .. import _native
from .._errors import UsageError
from .._model import FilePath, Model, ModelLike, ModelSource, in_form_of, load, name_list, to_native, transform
from .._optional import require
from .._report import info
from .._view import Heat, view
from .choices import INTEGER_SCHEMES, STORAGE_SCHEMES, Layer, Outcome
from .report import QuantizedLayer, QuantizeReport
from .unmeasured import NOTE, choose_unmeasured

if TYPE_CHECKING:
    from onnx import ModelProto

    from .._agreement import MeasureFunction
    from .._running.samples import Data

__all__ = ["QuantizeReport", "QuantizedLayer", "apply_quantization_plan", "quantize", "quantize_with_report"]


_SEARCH_SECONDS = 220


@transform
def quantize(
    model: ModelLike,
    data: Data = None,
    *,
    agree: float | None = None,
    target: FilePath = "portable",
    goal: Literal["latency", "size"] = "latency",
    measure: str | MeasureFunction | None = None,
    schemes: Sequence[str] | None = None,
    seconds: float = _SEARCH_SECONDS,
    save_plan: FilePath | None = None,
    save_view: FilePath | None = None,
    progress: Callable[[str], None] | None = None,
) -> Model:
    """The model, optimized, and quantized as far as that makes it faster or smaller within the agreement asked for.

    Args:
        data: sets of inputs: a folder of .npz files, or any iterable of paths or of mappings from names to arrays.
            Without it nothing is run or judged, and only what needs no ranges is done.
        agree: the least agreement with the original's outputs, on held-out samples; 0.99 by default.
        target: the runtime that the result is for, by name or as a target file.
        measure: "cosine", "top-class", "mask", "spectrum", "equal", or a function of the expected outputs, the actual
            outputs and the inputs that returns one score or several. By default each output gets one that fits it.
        schemes: the only ones to use, of "static", "dynamic", "float16", "int8" and "int4".
        seconds: about how long to search. With less, regions are tried in larger groups; the budget always holds.
        save_plan: where to write the decisions, for `apply_quantization_plan`.
        save_view: where to write a drawing of the float model, with each layer's share of the error.
        progress: is called with a line about each step.
    """
    return _quantize(model, data, agree, target, goal, measure, schemes, seconds, save_plan, save_view, progress)[0]


@overload
def quantize_with_report(model: ModelSource, data: Data = None, **options: Any) -> tuple[Model, QuantizeReport]: ...
@overload
def quantize_with_report(model: ModelProto, data: Data = None, **options: Any) -> tuple[ModelProto, QuantizeReport]: ...
def quantize_with_report(model: ModelLike, data: Data = None, **options: Any) -> tuple[Any, QuantizeReport]:
    """As `quantize`, with what it did and measured."""
    result, report = _quantize(model, data, **options)
    return in_form_of(model, result), report


@transform
def apply_quantization_plan(model: ModelLike, plan: FilePath) -> Model:
    """Quantize as the file `plan` says, without running anything. Nothing checks the agreement of an edited plan."""
    return Model(_native.apply_quantization_plan(to_native(model), plan))


def _allowed_schemes(goal: str, schemes: Sequence[str] | None) -> list[str]:
    if goal not in ("latency", "size"):
        raise UsageError(f"the goal is latency or size, not {goal!r}")
    useful = [*INTEGER_SCHEMES, "int8"] if goal == "latency" else list(STORAGE_SCHEMES)
    known = INTEGER_SCHEMES + STORAGE_SCHEMES
    for scheme in name_list(schemes):
        if scheme not in known:
            raise UsageError(f"there is no scheme {scheme!r}; choose from {', '.join(known)}")
        if scheme not in useful:
            raise UsageError(f"the scheme {scheme} goes with the goal {'size' if goal == 'latency' else 'latency'}")
    return [scheme for scheme in useful if not schemes or scheme in name_list(schemes)]


def _describe_layers(layers: Sequence[Layer], outcome: Outcome, allowed: Sequence[str]) -> list[QuantizedLayer]:
    total = sum({layer.region: outcome.errors.get(layer.name, 0) for layer in layers}.values())
    described = []
    for layer in layers:
        scheme = outcome.choices.schemes.get(layer.name, "float")
        obstacle = next((layer.obstacles[each] for each in allowed if each in layer.obstacles), "it would be no faster")
        reason = outcome.reasons.get(layer.name, obstacle) if scheme == "float" else ""
        error = outcome.errors[layer.name] / total if layer.name in outcome.errors and total else None
        described.append(QuantizedLayer(layer.name, layer.op_type, tuple(layer.weight_shape), scheme, reason, error))
    return described


def _quantize(
    model: ModelLike,
    data: Data = None,
    agree: float | None = None,
    target: FilePath = "portable",
    goal: Literal["latency", "size"] = "latency",
    measure: str | MeasureFunction | None = None,
    schemes: Sequence[str] | None = None,
    seconds: float = _SEARCH_SECONDS,
    save_plan: FilePath | None = None,
    save_view: FilePath | None = None,
    progress: Callable[[str], None] | None = None,
) -> tuple[Model, QuantizeReport]:
    allowed, say = _allowed_schemes(goal, schemes), progress or (lambda _: None)
    if data is None and (agree is not None or measure is not None or save_view is not None):
        raise UsageError("agreement and errors can only be measured on samples; give them with --data")
    if agree is not None and not 0 <= agree <= 1:
        raise UsageError(f"the agreement must be from 0 to 1, as in 0.99, not {agree:g}")
    if not 0 < seconds < 1e9:
        raise UsageError(f"the search needs a positive number of seconds, not {seconds:g}")
    if data is not None:
        require("numpy", "quantizing with samples")
    if save_view is not None:
        require("pygraphviz", "drawing a model")

    deadline = time.monotonic() + seconds
    say("optimizing")
    original = load(model)
    may_use_int4 = "int4" in allowed and (data is not None or allowed == ["int4"])
    options = _native.QuantizerOptions(str(target), goal == "latency", may_use_int4)
    quantizer = _native.Quantizer(original._native, options)
    if data is None:
        outcome, figures, notes = choose_unmeasured(quantizer.layers(), goal, allowed), {}, [NOTE]
        result = Model(quantizer.apply(outcome.choices.native(), True))
    else:
        from .measured import quantize_measured

        budget = 0.99 if agree is None else agree
        found = quantize_measured(
            model,
            quantizer,
            data,
            agree=budget,
            goal=goal,
            measure=measure,
            allowed=allowed,
            say=say,
            all_errors=save_view is not None,
            deadline=deadline,
        )
        result, outcome, figures, notes = found.model, found.outcome, found.figures, found.notes

    layers = _describe_layers(quantizer.layers(), outcome, allowed)
    if not layers:
        notes.append("nothing was quantized: no layer has a float weight, as in a model that is quantized already")
    elif not outcome.choices.schemes:
        notes.append(
            f"nothing was quantized: no layer lowers the {goal} within the budget, so the model is only optimized"
        )
    if save_plan is not None:
        quantizer.save_plan(save_plan, outcome.choices.native())
    if save_view is not None:
        errors = {layer.name: layer.error for layer in layers if layer.error is not None}
        view(Model(quantizer.prepared()), heat=Heat("error", errors, format="{:.1%}", additive=False)).save(save_view)
    sizes = info(original).weight_bytes, info(result).weight_bytes
    return result, QuantizeReport(goal, str(target), *sizes, layers, notes=notes, **figures)
