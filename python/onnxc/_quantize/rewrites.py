"""Tunes the float model as `opt --tune` does, so that integers have to beat the best float form of each region."""

from __future__ import annotations

from .._running.runner import RunFailure
from .._tuning.search import Search
from .._tuning.trials import is_gain, race
from .choices import Choices
from .trials import Trials

# Of the time that is left.
_SHARE = 0.25


def tune_float_layers(trials: Trials) -> list[str]:
    """Leaves the fastest rewrites that meet the budget in force, and returns the rules that differ from the default."""
    end = trials.seconds_left() * (1 - _SHARE)
    defaults = trials.choose_rewrites({})
    search, best = Search(defaults), trials.runner.load(trials.model(Choices()))
    while (change := search.next_change()) and trials.seconds_left() > end:
        trials.say(f"timing the float model {change}")
        try:
            decisions = trials.choose_rewrites(change.on(search.best))
            candidate = trials.runner.load(trials.model(Choices()))
            timing = race(trials.runner, best, candidate, trials.feeds)
            wins = is_gain(timing) and min(each.bound for each in trials.agreements(candidate)) >= trials.agree
        except RunFailure:
            continue
        if wins:
            best, candidate = candidate, best
            search.keep(decisions)
        candidate.close()
        search.refine(change, abs(1 - timing.ratio), was_kept=wins)
    best.close()
    changed = {key: apply for key, apply in search.best.items() if defaults.get(key) != apply}
    trials.choose_rewrites(changed)
    return sorted({rule for (rule, site), apply in changed.items() if apply or (rule, site) in defaults})
