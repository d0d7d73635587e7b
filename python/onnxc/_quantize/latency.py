"""The search for the fastest model within the budget.

It starts from both ends, as each finds what the other cannot. From the float model, it adds the regions that are faster
on integers even with conversions at their border. From the model whose convolutions are all on integers, where there
are no such borders, it takes away.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .choices import INTEGER_SCHEMES, Choices, Layer, Outcome, Schemes, first_possible, regions_of
from .selection import TOO_INACCURATE, Option, best_of_each, select
from .trials import Trials

# As shares of the whole model's multiplications and of its time.
_LEAST_WORK = 0.001
_LEAST_SAVING = 0.001
# Static ranges round more than dynamic ones, and mixing the two costs conversions, so they must save this much more.
_STATIC_ADVANTAGE = 1.4
# A second search has to promise this share more.
_WORTH_TRYING = 0.05
NO_FASTER = "it is no faster on integers, with the conversions at its border"
LITTLE_WORK = "it does too little of the work to matter"


def _names(region: Sequence[Layer]) -> list[str]:
    return [layer.name for layer in region]


def _alternatives(region: Sequence[Layer], allowed: Sequence[str]) -> list[Schemes]:
    """The ways to put a region on integers, the most accurate first."""
    preferences = [("dynamic-rows", "dynamic"), ("dynamic",)] if "dynamic" in allowed else []
    # A static matrix product has the same kernel as a dynamic one.
    if "static" in allowed and not (preferences and all(_is_dynamic_product(layer) for layer in region)):
        preferences.append(("static",))
    found: list[Schemes] = []
    for preference in preferences:
        schemes = {layer.name: scheme for layer in region if (scheme := first_possible(layer, preference))}
        if schemes and schemes not in found:
            found.append(schemes)
    return found


def _is_dynamic_product(layer: Layer) -> bool:
    return layer.op_type != "Conv" and "dynamic" in layer.bytes


def _worthwhile(candidates: Sequence[Choices], savings: Sequence[float], least: float) -> list[Option]:
    """Of a region's alternatives, those that save more than the more accurate ones do."""
    options = [Option(candidate.schemes, saving) for candidate, saving in zip(candidates, savings, strict=True)]
    if "dynamic-rows" in options[0].schemes.values():
        # It does all that the next one does and more, whatever noisy times say.
        plain = max(options[0].gain, options[1].gain)
        options[:2] = replace(options[0], gain=min(options[0].gain, 0.9 * plain)), replace(options[1], gain=plain)
    kept: list[Option] = []
    for option in options:
        if option.gain > least:
            kept.append(option)
            least = option.gain * (1 if "dynamic-rows" in option.schemes.values() else _STATIC_ADVANTAGE)
    return kept


def _with_best_ranges(trials: Trials, base: Choices, schemes: Schemes) -> Choices:
    if "static" not in schemes.values():
        return base
    candidates = [replace(base, ranges=ranges) for ranges in ("least-error", "min-max", "percentile")]
    # Clipping does its harm on rare samples, which a probe may miss, so it has to win clearly.
    handicaps = {"least-error": 1.1, "min-max": 1, "percentile": 1.3}
    return min(candidates, key=lambda each: trials.distortion(each.plus(schemes)) * handicaps[each.ranges])


def _adding(trials: Trials, layers: Sequence[Layer], allowed: Sequence[str], outcome: Outcome) -> Choices:
    total = sum(layer.work for layer in layers)
    regions, candidates = [], []
    for region in regions_of(layers):
        if 0 < sum(layer.work for layer in region) < _LEAST_WORK * total:
            outcome.reasons.update(dict.fromkeys(_names(region), LITTLE_WORK))
            continue
        outcome.reasons.update(dict.fromkeys(_names(region), NO_FASTER))
        regions.append(_names(region))
        candidates.append([Choices(), *map(Choices, _alternatives(region, allowed))])

    savings = trials.savings(list(zip(regions, candidates, strict=True)))
    options = [
        kept
        for choices, saved in zip(candidates, savings, strict=True)
        if (kept := _worthwhile(choices[1:], saved, _LEAST_SAVING * trials.seconds))
    ]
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

    # What was too inaccurate there is no better among more integer layers.
    layers = [
        layer for layer in layers if layer.name in found[1].schemes or outcome.reasons[layer.name] != TOO_INACCURATE
    ]
    convolutions = sum(layer.op_type == "Conv" and "static" in layer.bytes for layer in layers)
    if "static" in allowed and convolutions > 1 and trials.seconds_left() > 40 * trials.seconds_per_probe():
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
