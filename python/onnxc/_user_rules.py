"""Users' own rewrite rules."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from . import _native
from ._model import FilePath

RuleSource: TypeAlias = "FilePath | UserRule"
RuleSources: TypeAlias = "RuleSource | Sequence[RuleSource]"


@dataclass(frozen=True)
class MatchedValue:
    """What is proved about the value that a name in a pattern stands for."""

    name: str
    """In the model."""
    element_type: str | None
    """As in the text syntax, such as "float"."""
    shape: tuple[int | None, ...] | None
    _read: Callable[[], list[float]] | None = field(repr=False, compare=False)

    @property
    def is_constant(self) -> bool:
        """Whether it is a constant that holds numbers."""
        return self._read is not None

    def elements(self) -> list[float] | None:
        """Read a constant's numbers, in row-major order."""
        return self._read() if self._read else None


@dataclass(frozen=True)
class Match:
    """A place where a pattern was found, by the pattern's own names. What the model omits has no entry."""

    values: dict[str, MatchedValue]
    attributes: dict[str, Any]


@dataclass(frozen=True)
class UserRule:
    """A pattern and its replacement, from `load_rules` or `parse_rules`."""

    _native: _native.UserRule
    _conditions: tuple[Callable[[Match], object], ...] = ()

    @property
    def name(self) -> str:
        return self._native.name()

    def when(self, condition: Callable[[Match], object]) -> UserRule:
        """The same rule, applied only where `condition` is true too. What it raises passes through `optimize`."""
        if not callable(condition):
            raise TypeError("a rule's condition is a function that takes a Match")
        return UserRule(self._native, (*self._conditions, condition))

    def __repr__(self) -> str:
        return f"<onnxc.UserRule {self.name!r}>"


def load_rules(path: FilePath) -> list[UserRule]:
    """Read functions in the text syntax: for each rule, one in the domain "pattern" and one in "replacement"."""
    return [UserRule(rule) for rule in _native.load_rules(path)]


def parse_rules(text: str) -> list[UserRule]:
    """Like `load_rules`, from text."""
    return [UserRule(rule) for rule in _native.parse_rules(text)]


def rule_list(sources: RuleSources) -> list[UserRule]:
    rules = []
    for source in [sources] if isinstance(sources, str | os.PathLike | UserRule) else sources:
        rules += [source] if isinstance(source, UserRule) else load_rules(source)
    return rules


def native_rules(sources: RuleSources) -> list[_native.UserRule]:
    """The native module calls this for the keyword `rules`."""
    return [_native_rule(rule) for rule in rule_list(sources)]


def _native_rule(rule: UserRule) -> _native.UserRule:
    """Conditions are attached only for one call, as the garbage collector cannot see what a native rule holds."""

    def holds(found: _native.Match) -> bool:
        match = Match({name: _matched(value) for name, value in found.values.items()}, found.attributes)
        return all(condition(match) for condition in rule._conditions)

    return rule._native.when(holds) if rule._conditions else rule._native


def _matched(value: _native.MatchedValue) -> MatchedValue:
    shape = None if value.shape is None else tuple(value.shape)
    return MatchedValue(value.name, value.element_type or None, shape, value.read_constant)
