"""Trying users' rules on random inputs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from ._errors import Error, UsageError
from ._html import Report
from ._model import Model, load
from ._optimize import optimize, optimize_with_report
from ._optional import require_installed
from ._running.compare import Tolerance, compare
from ._running.runnable import Feed, Outcome
from ._running.runner import RunFailure, Runner, is_unknown_operator
from ._user_rules import RuleSources, UserRule, rule_list

if TYPE_CHECKING:
    from ._running.rule_trials import RuleTrial

_TRIALS = 48


@dataclass(frozen=True)
class RuleVerdict(Report):
    """The result of `verify_rules` for one rule. It is true if the rule passed."""

    rule: str
    verdict: Literal["passed", "wrong", "unverified"]
    trials: int
    """On how many sets of inputs both sides ran and were compared."""
    reason: str | None = None

    def __bool__(self) -> bool:
        return self.verdict == "passed"


def verify_rules(
    rules: RuleSources, *, rtol: float | None = None, atol: float | None = None, seed: int = 0
) -> list[RuleVerdict]:
    """Apply each rule to its own pattern, at random shapes and attributes, and compare both on ONNX Runtime.

    Args:
        rules: rules, or files of them.
        rtol: the relative tolerance; by default that of the output's type.
        atol: the absolute tolerance; by default `rtol` times the output's largest magnitude.
        seed: for the random choices.
    """
    require_installed(["onnx", "onnxruntime"], "verifying rules")
    if seed < 0:
        raise UsageError("the seed must be 0 or more")
    tolerance = Tolerance(False, rtol, atol)
    with Runner() as runner:
        return [_verify_rule(runner, rule, tolerance, seed) for rule in rule_list(rules)]


def _run(runner: Runner, model: bytes, feed: Feed) -> Outcome:
    try:
        with runner.load(model, optimized=False) as session:
            return Outcome(session.run(feed))
    except RunFailure as failure:
        return Outcome(error=str(failure))


def _verify_rule(runner: Runner, rule: UserRule, tolerance: Tolerance, seed: int) -> RuleVerdict:
    from ._running.rule_trials import RuleTrials

    trials = RuleTrials(Model(rule._native.functions()).to_proto(), rule.name, seed)
    rewritten: list[tuple[RuleTrial, bytes | Error]] = []
    doubt = "no inputs were found on which the pattern is valid; declare their types and shapes"
    for trial in trials:
        try:
            result, report = optimize_with_report(load(trial.model), rules=rule, only=rule.name, explain=True)
            if rule.name in report.fired:
                defined = trials.with_definitions(result.to_proto())
                rewritten.append((trial, optimize(load(defined), max_rewrites=0).to_bytes()))
            else:
                reasons = (miss.reason for miss in report.declined if miss.rule == rule.name)
                doubt = f"it never applied: {next(reasons, 'the pattern was not found')}"
        except Error as error:
            rewritten.append((trial, error))
        if len(rewritten) == _TRIALS:
            break

    compared = 0
    for trial, after in rewritten:
        want = _run(runner, trial.model, trial.feed)
        got = (
            _run(runner, after, trial.feed) if isinstance(after, bytes) else Outcome(error=after.diagnostics[0].message)
        )
        if want.error:
            doubt = f"the pattern does not run: {want.error}"
        elif isinstance(after, bytes) and is_unknown_operator(got.error):
            doubt = f"define the replacement's own operators as functions in the rules' file: {got.error}"
        elif fault := _fault(want, got, tolerance):
            return RuleVerdict(rule.name, "wrong", compared + 1, f"on {trial.description}: {fault}")
        else:
            compared += 1
    return RuleVerdict(rule.name, "passed", compared) if compared else RuleVerdict(rule.name, "unverified", 0, doubt)


def _fault(want: Outcome, got: Outcome, tolerance: Tolerance) -> str | None:
    if got.error:
        return got.error
    differences = (compare(name, value, got.outputs[name], tolerance) for name, value in want.outputs.items())
    return next((f"output '{one.name}': {one.problem}" for one in differences if one.problem), None)
