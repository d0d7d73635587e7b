"""Checks many cases in a worker process, and gathers the failures into groups with one small example each."""

import math
import time
from collections import Counter
from dataclasses import dataclass, field
from functools import partial

import onnx

from . import oracle
from .check import DROPPED, Verdict, check, complete, without_feeds_that_break_the_standard
from .commands import command
from .generate import generate
from .graphs import graphs
from .shrink import shrink
from .worker import Stage, Worker, WorkerDiedError, enter

# Rules that fire in most models, and so say little about a failure.
_HOUSEKEEPING = ("dead", "unused", "duplicate", "identity", "common")


@dataclass
class Finding:
    verdict: Verdict
    text: str
    numbers: list


@dataclass
class Tally:
    kinds: Counter = field(default_factory=Counter)
    fired: Counter = field(default_factory=Counter)
    findings: dict = field(default_factory=dict)  # By kind, then the rules or operators involved.

    @property
    def checked(self):
        return self.kinds.total() - self.kinds[DROPPED]


def _run_showing_all_values(case):
    """A kernel that reads past an empty tensor may survive in the original only because the tensor is a view."""
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    inner = {name for node in model.graph.node for name in node.output} - {"", *(v.name for v in model.graph.output)}
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in sorted(inner))
    enter(Stage.ORIGINAL)
    oracle.run(model.SerializeToString(), case.feeds)


def _check_case(recipe, case, optimizer, *, screens_feeds=False):
    if screens_feeds:
        case = without_feeds_that_break_the_standard(case)
        _run_showing_all_values(case)
    if not case or not case.feeds:
        return Verdict(DROPPED, "no inputs can be made")
    return check(case, optimizer) if optimizer else command(recipe.command).check(case)


def _check_number(recipe, number, optimizer, *, screens_feeds=False):
    return _check_case(recipe, generate(recipe, number), optimizer, screens_feeds=screens_feeds)


def _run_original(encoded, feeds):
    return [None if isinstance(outputs, Exception) else outputs for outputs in oracle.run(encoded, feeds)]


def _verdict_on_death(death):
    if death.stage == Stage.TESTER:
        raise death
    if death.stage == Stage.ORIGINAL:
        return Verdict(DROPPED, f"ONNX Runtime died on the original: {death}")
    if death.stage == Stage.RESULT:
        return Verdict("result does not run", f"ONNX Runtime died: {death}")
    return Verdict("hang" if death.hung else "crash", str(death))


class Campaign:
    def __init__(self, recipe, worker, optimizer=None):
        self.recipe, self.worker, self.optimizer = recipe, worker, optimizer
        self.tally = Tally()

    def test(self, number, *, shrinking=True):
        verdict = self._ask(_check_number, number)
        self.tally.kinds[verdict.kind] += 1
        self.tally.fired.update(verdict.fired)
        if verdict.failed and shrinking:
            self._record(number, verdict)
        return verdict

    def _ask(self, function, subject):
        try:
            return self.worker.call(function, self.recipe, subject, self.optimizer)
        except WorkerDiedError as death:
            if death.stage != Stage.RESULT:
                return _verdict_on_death(death)
        # Inputs that break the standard are otherwise found only after a run, which the runtime did not survive.
        try:
            return self.worker.call(partial(function, screens_feeds=True), self.recipe, subject, self.optimizer)
        except WorkerDiedError as death:
            return _verdict_on_death(death)

    def _run(self, encoded, feeds):
        try:
            return self.worker.call(_run_original, encoded, feeds)
        except WorkerDiedError:
            return [None]

    def _record(self, number, verdict):
        case = generate(self.recipe, number)
        if verdict.kind != "hang":
            case = shrink(
                case,
                lambda candidate: self._ask(_check_case, candidate).kind == verdict.kind,
                self._run,
            )
            again = self._ask(_check_case, case)
            verdict = again if again.failed else verdict
        operators = sorted({node.op_type for graph in graphs(case.model.graph) for node in graph.node} - {"Constant"})
        rules = [rule for rule in verdict.fired if not any(word in rule for word in _HOUSEKEEPING)]
        key = (verdict.kind, *(rules or operators))
        if key not in self.tally.findings:
            completed = self.worker.call(complete, case)
            case = case if isinstance(completed, str) else completed[0]
            what = f"{verdict.kind}: {verdict.detail} (rules: {', '.join(verdict.fired) or 'none'})"
            self.tally.findings[key] = Finding(verdict, case.to_text(what, self.recipe.command), [])
        self.tally.findings[key].numbers.append(number)


def run_campaign(
    recipe,
    count,
    *,
    first=0,
    optimizer=None,
    timeout=30,
    most_shrunk=50,
    progress=None,
    seconds=math.inf,
):
    """Test cases from number `first` on, until `count` of them have proved to be valid models that run, or time is up.

    `optimizer` stands in for the recipe's command, to test the tester.
    """
    with Worker(timeout) as worker:
        campaign, number, failures = Campaign(recipe, worker, optimizer), first, 0
        deadline = time.monotonic() + seconds
        while campaign.tally.checked < count and time.monotonic() < deadline:
            if campaign.tally.kinds[DROPPED] > 200 + 10 * campaign.tally.checked:
                raise RuntimeError("most generated models do not run on this ONNX Runtime")
            failures += campaign.test(number, shrinking=failures < most_shrunk).failed
            number += 1
            if progress:
                progress(campaign.tally)
        return campaign.tally
