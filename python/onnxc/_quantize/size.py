"""The search for the smallest model within the budget. Weights step down from float32 to float16, int8 and int4."""

from __future__ import annotations

from collections.abc import Sequence

from .choices import DECIDES_SIZE, STORAGE_SCHEMES, TOO_SMALL, Choices, Layer, Outcome, regions_of
from .selection import Option, best_of_each, select
from .trials import Trials


def _options(layers: Sequence[Layer], held: Choices, scheme: str) -> list[list[Option]]:
    options = []
    for region in regions_of(layers):
        gains = {
            layer.name: gain
            for layer in region
            if scheme in layer.bytes
            and (gain := layer.bytes[held.schemes.get(layer.name, "float")] - layer.bytes[scheme]) > 0
        }
        if gains:
            options.append([Option(dict.fromkeys(gains, scheme), sum(gains.values()))])
    return options


def _with_int4(trials: Trials, layers: Sequence[Layer], held: Choices, outcome: Outcome) -> Choices:
    """Only 4-bit weights are unpacked on every run. If that costs time, only embedding tables get them."""
    options = _options(layers, held, "int4")
    trials.say("timing the model with 4-bit weights")
    if options and trials.ratios([held.plus(best_of_each(options))])[0] <= 1:
        choices = select(trials, held, options, outcome)
        if trials.ratios([choices])[0] <= 1:
            return choices
    return select(
        trials, held, _options([layer for layer in layers if layer.op_type == "Gather"], held, "int4"), outcome
    )


def smallest(trials: Trials, all_layers: Sequence[Layer], allowed: Sequence[str]) -> Outcome:
    outcome = Outcome(reasons={layer.name: DECIDES_SIZE if layer.decides_size else TOO_SMALL for layer in all_layers})
    layers = [layer for layer in all_layers if not layer.decides_size]
    for scheme in (scheme for scheme in STORAGE_SCHEMES if scheme in allowed):
        held = outcome.choices
        options = _options(layers, held, scheme)
        if scheme == "int4" and len(allowed) > 1:
            outcome.choices = _with_int4(trials, layers, held, outcome)
        else:
            outcome.choices = select(trials, held, options, outcome)
        if outcome.choices != held.plus(best_of_each(options)):
            break  # The budget is spent.
    return outcome


def with_small_tables(trials: Trials, layers: Sequence[Layer], choices: Choices) -> Choices:
    """`choices` with embedding tables in int8, which costs no time, if the budget has room for that."""
    tables = [region for region in regions_of(layers) if all(layer.op_type == "Gather" for layer in region)]
    options = _options([layer for region in tables for layer in region if not layer.decides_size], choices, "int8")
    saved, whole = sum(option.gain for (option,) in options), sum(layer.bytes["float"] for layer in layers)
    smaller = choices.plus(best_of_each(options))
    return smaller if saved > 0.05 * whole and trials.passes(smaller) else choices
