"""Quantizing with samples: calibrate, search, and check the very model that will be written."""

from __future__ import annotations

import re
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .. import _native
from .._agreement import MeasureFunction
from .._errors import Error
from .._model import Model, ModelLike, load
from .._running.opening import model_inputs
from .._running.runner import RUNTIMES, Runner
from .._running.samples import Data, read_samples
from .choices import STORAGE_SCHEMES, Choices, Outcome, regions_of
from .latency import NO_FASTER, fastest
from .rewrites import tune_float_layers
from .size import smallest, with_small_tables
from .trials import Trials

# How much slower than the original a result may measure; it is about the noise.
SLOWEST = 1.03
_INTEGER_KERNEL = re.compile("QLinear|Integer|QGemm|DynamicQuantizeMatMul|NBits")


@dataclass(frozen=True)
class Measured:
    model: Model
    outcome: Outcome
    figures: dict[str, Any]
    """Fields of the QuantizeReport."""
    notes: list[str]


def _require_repeatable(trials: Trials) -> None:
    verdict = trials.verdict(Choices())
    if verdict.bound >= trials.agree:
        return
    own = min(trials.agreements(trials.original), key=lambda agreement: agreement.bound)
    if own.bound < trials.agree:
        raise Error(
            f"the model agrees with itself only to {own.mean:.4f}, so nothing can meet {trials.agree}. "
            "If it draws random numbers, give samples that turn the noise off, or a measure that ignores it"
        )
    raise Error(f"even in float, the optimized model agrees only to {verdict.bound:.6f}; ask for less than that")


def quantize_measured(
    source: ModelLike,
    quantizer: _native.Quantizer,
    data: Data,
    *,
    agree: float,
    goal: str,
    measure: str | MeasureFunction | None,
    allowed: Sequence[str],
    say: Callable[[str], None],
    all_errors: bool,
    deadline: float,
) -> Measured:
    """With `all_errors`, the error of each quantized region is measured even if the search did not need it."""
    notes, runtime = [], quantizer.runtime()
    if runtime not in RUNTIMES:
        notes.append(f"models cannot be run on {runtime} here, so the choices follow ONNX Runtime's times and answers")
    with (
        Runner(runtime if runtime in RUNTIMES else "onnxruntime") as runner,
        tempfile.TemporaryDirectory(prefix="onnxc-") as scratch,
    ):
        trials = Trials(quantizer, runner, Path(scratch), agree, deadline, say)
        trials.calibrate(source, read_samples(data, model_inputs(source), finite=True), measure)
        _require_repeatable(trials)
        layers = quantizer.layers()
        tuned = tune_float_layers(trials) if goal == "latency" else []
        outcome = (fastest if goal == "latency" else smallest)(trials, layers, allowed)
        if goal == "latency" and "int8" in allowed:
            outcome.choices = with_small_tables(trials, layers, outcome.choices)
        for region in regions_of(layers) if all_errors else ():
            held = outcome.choices.schemes
            own = {layer.name: held[layer.name] for layer in region if layer.name in held}
            if own:
                outcome.errors.update(dict.fromkeys(own, trials.distortion(replace(outcome.choices, schemes=own))))

        say("timing the result")
        model = trials.model(outcome.choices)
        with runner.load(model) as session:
            timing = runner.time([trials.original, session], trials.feeds, seconds=0.5)
            agreements = trials.agreements(session)
        ratio = timing[1].ratio
        is_slower = ratio > SLOWEST and timing[1].is_slower and list(allowed) != ["int4"]
        if is_slower or min(agreement.bound for agreement in agreements) < agree:
            cause = f"took {ratio:.2f} of the time" if is_slower else "did not give the same answers twice"
            notes.append(f"the best candidate {cause}, so the model is written as it came")
            outcome.reasons.update(dict.fromkeys(outcome.choices.schemes, NO_FASTER))
            model, outcome.choices, ratio = load(source), Choices(), 1
            agreements = trials.agreements(trials.original)
            trials.choose_rewrites({})
        elif tuned:
            notes.append(f"measuring also changed where these rules apply to float layers: {', '.join(tuned)}")

        kernels: Counter[str] = Counter()
        if runner.runtime == "onnxruntime" and outcome.choices.schemes:
            profile = runner.profile(model, trials.feeds[:1], rounds=1)
            kernels.update(filter(_INTEGER_KERNEL.search, (kernel.op_type.split(".")[-1] for kernel in profile)))
            if not kernels and not set(outcome.choices.schemes.values()) <= set(STORAGE_SCHEMES):
                notes.append(f"{runner.title} used no integer kernel for the result")
        figures = {
            "runtime": f"{runner.title} {runner.version()}",
            "seconds_before": timing[0].seconds,
            "seconds_after": timing[0].seconds * ratio,
            "calibration_samples": trials.calibrated,
            "held_out_samples": trials.held_out.count,
            "agreements": agreements,
            "integer_kernels": dict(kernels.most_common()),
        }
        return Measured(model, outcome, figures, notes)
