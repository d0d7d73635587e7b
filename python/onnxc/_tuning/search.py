"""The order in which choices are tried. It knows nothing of models or runtimes."""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass

from .._optimize import Choice

Decisions = dict[tuple[str, str], bool]
"""Whether to apply a rule at a site."""

# A group whose effect is smaller than this is not worth taking apart.
_NEGLIGIBLE = 0.01


def decisions_of(choices: Iterable[Choice]) -> Decisions:
    return {(choice.rule, choice.site): choice.apply for choice in choices}


@dataclass(frozen=True)
class Change:
    """Applies a rule at some sites, or stops applying it there."""

    rule: str
    sites: tuple[str, ...]
    apply: bool

    def on(self, decisions: Decisions) -> Decisions:
        return decisions | {(self.rule, site): self.apply for site in self.sites}

    def __str__(self) -> str:
        where = self.sites[0] if len(self.sites) == 1 else f"{len(self.sites)} sites"
        return f"{'with' if self.apply else 'without'} {self.rule} at {where}"


class Search:
    """Greedy: each rule at all its sites first, and then halves of the groups that made the largest difference."""

    def __init__(self, defaults: Decisions) -> None:
        self.best: Decisions = {}
        self._queue: list[tuple[float, int, Change]] = []
        self._order = itertools.count()
        self._seen: set[tuple[str, str]] = set()
        self.keep(defaults)

    def next_change(self) -> Change | None:
        """One that would alter the best decisions so far."""
        while self._queue:
            change = heapq.heappop(self._queue)[2]
            sites = tuple(site for site in change.sites if self.best.get((change.rule, site)) is (not change.apply))
            if sites:
                return Change(change.rule, sites, change.apply)
        return None

    def keep(self, decisions: Decisions) -> None:
        """These are the best so far. A rewrite may have uncovered sites for other rules."""
        self.best = decisions
        groups: dict[tuple[bool, str], list[str]] = {}
        for (rule, site), applied in decisions.items():
            if (rule, site) not in self._seen:
                groups.setdefault((applied, rule), []).append(site)
        self._seen |= decisions.keys()
        # What is off by default has more to gain than what was turned on for winning broadly.
        for (applied, rule), sites in groups.items():
            self._push(Change(rule, tuple(sites), not applied), _NEGLIGIBLE if applied else math.inf)

    def refine(self, change: Change, effect: float, *, was_kept: bool) -> None:
        """Queue the halves of a change that altered the time by the share `effect`, as they may differ in sign."""
        if len(change.sites) > 1 and effect >= _NEGLIGIBLE:
            middle = len(change.sites) // 2
            for half in (change.sites[:middle], change.sites[middle:]):
                self._push(Change(change.rule, half, change.apply != was_kept), effect / (4 if was_kept else 1))

    def _push(self, change: Change, promise: float) -> None:
        heapq.heappush(self._queue, (-promise, next(self._order), change))
