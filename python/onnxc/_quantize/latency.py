"""The search for the fastest model within the budget.

It starts from both ends, as each finds what the other cannot. From the float model, it adds the regions that are faster
on integers even with conversions at their border. From the model whose convolutions are all on integers, where there
are no such borders, it takes away.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .choices import INTEGER_SCHEMES, Choices, Layer, Outcome, Schemes, first_possible, regions_of
from .selection import Option, best_of_each, select
from .trials import Trials

# As shares of the whole model's multiplications and of its time.
_LEAST_WORK = 0.001
_LEAST_SAVING = 0.001
# A second search, or the scheme that rounds more, has to promise this share more.
_WORTH_TRYING = 0.05
NO_FASTER = "it is no faster on integers, with the conversions at its border"
LITTLE_WORK = "it does too little of the work to matter"


def _names(region: Sequence[Layer]) -> list[str]:
    return [layer.name for layer in region]


def _with_best_ranges(trials: Trials, base: Choices, schemes: Schemes) -> Choices:
    if "static" not in schemes.values():
        return base
    candidates = [replace(base, ranges=ranges) for ranges in ("least-error", "min-max", "percentile")]
    return min(candidates, key=lambda candidate: trials.distortion(candidate.plus(schemes)))


def _adding(trials: Trials, layers: Sequence[Layer], allowed: Sequence[str], outcome: Outcome) -> Choices:
    total = sum(layer.work for layer in layers)
    regions, candidates = [], []
    for region in regions_of(layers):
        if 0 < sum(layer.work for layer in region) < _LEAST_WORK * total:
            outcome.reasons.update(dict.fromkeys(_names(region), LITTLE_WORK))
            continue
        outcome.reasons.update(dict.fromkeys(_names(region), NO_FASTER))
        by_scheme = [{layer.name: scheme for layer in region if scheme in layer.bytes} for scheme in allowed]
        if all(layer.op_type != "Conv" for layer in region):
            by_scheme = [schemes for schemes in by_scheme if schemes][:1]  # Both have the same kernel.
        regions.append(_names(region))
        candidates.append([Choices(), *(Choices(schemes) for schemes in by_scheme if schemes)])

    options = []
    for choices, savings in zip(candidates, trials.savings(list(zip(regions, candidates, strict=True))), strict=True):
        kept, least = [], _LEAST_SAVING * trials.seconds
        for candidate, saving in zip(choices[1:], savings, strict=True):
            if saving > least:
                kept.append(Option(candidate.schemes, saving))
                least = max(saving * (1 + 2 * _WORTH_TRYING), saving + least)
        options += [kept] if kept else []
    return select(trials, _with_best_ranges(trials, Choices(), best_of_each(options)), options, outcome)


def _taking_away(trials: Trials, layers: Sequence[Layer], whole: Choices, outcome: Outcome) -> Choices:
    regions = [_names(region) for region in regions_of(layers)]
    pairs = [
        (replace(whole, schemes={name: scheme for name, scheme in whole.schemes.items() if name not in region}), whole)
        for region in regions
    ]
    savings = trials.savings(list(zip(regions, pairs, strict=True)))
    options = [
        [Option({name: whole.schemes[name] for name in region}, saving)]
        for region, (saving,) in zip(regions, savings, strict=True)
        if saving > 0
    ]
    base = _with_best_ranges(trials, replace(whole, schemes={}), best_of_each(options))
    return select(trials, base, options, outcome)


def fastest(trials: Trials, all_layers: Sequence[Layer], allowed: Sequence[str]) -> Outcome:
    integer = [scheme for scheme in reversed(INTEGER_SCHEMES) if scheme in allowed]
    layers = [layer for layer in all_layers if first_possible(layer, integer)]
    outcome = Outcome()
    if not layers:
        return outcome
    found = [Choices(), _adding(trials, layers, integer, outcome)]

    if "static" in allowed and sum(layer.op_type == "Conv" and "static" in layer.bytes for layer in layers) > 1:
        schemes = {
            layer.name: first_possible(layer, integer[::-1] if layer.op_type == "Conv" else integer) or "float"
            for layer in layers
        }
        whole = Choices(schemes, integers_between=True)
        trials.say("timing the model with all convolutions on integers")
        if (ratios := trials.ratios([found[1], whole], rounds=5))[1] < ratios[0] * (1 - _WORTH_TRYING):
            found.append(_taking_away(trials, layers, whole, outcome))

    trials.say("timing the candidates")
    ratios = trials.ratios(found)
    best = min(range(len(found)), key=ratios.__getitem__)
    if ratios[best] < ratios[0] * (1 - _WORTH_TRYING / 2):
        outcome.choices = found[best]
    for choices in found:
        outcome.reasons.update(dict.fromkeys(choices.schemes, NO_FASTER))
    return outcome
