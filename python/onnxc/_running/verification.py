"""The result of comparing two models."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._agreement import Agreement
from .._html import Report
from .compare import Difference


@dataclass(frozen=True)
class Trial:
    """One set of inputs."""

    inputs: dict[str, str]
    """The type and shape of each, as text."""
    outputs: list[Difference]
    error: str | None = None
    """Why the second model did not run."""
    skipped: str | None = None
    """Why the first model did not run on these generated inputs, which then prove nothing."""
    sample: str | None = None
    """The file that the inputs came from."""

    @property
    def failed(self) -> bool:
        return self.error is not None or any(output.problem for output in self.outputs)


@dataclass(frozen=True)
class Layer(Difference):
    """How an inner value of the first model compares with the one that matches it in the second."""

    partner: str
    """Its name in the second model."""
    op_type: str
    relative_error: float
    """The norm of the difference over the norm of the first model's value."""
    reaches_output: bool
    """Whether the difference carries through to an output that is beyond the tolerance."""
    changed_weights: tuple[str, ...] = ()
    """The constants of its node that hold other numbers in the second model. Only the first to diverge has them."""


@dataclass(frozen=True)
class Verification(Report):
    """The result of `verify`. It is true if the models agree."""

    trials: list[Trial]
    first_divergence: Layer | None = None
    """The earliest inner value whose difference reaches an output."""
    layers: list[Layer] = field(default_factory=list)
    """With `layers=True`, every value that has a match, in the order in which they are computed."""
    agreements: list[Agreement] = field(default_factory=list)
    """With a `measure` or `agree`, the scores that decide instead of the tolerance."""
    required_agreement: float = 0
    untested: list[str] = field(default_factory=list)
    """Outputs that were always empty or NaN, or did not respond to generated inputs. Their agreement proves little."""

    @property
    def passed(self) -> bool:
        agrees = all(agreement.mean >= self.required_agreement for agreement in self.agreements)
        return agrees and not any(trial.failed for trial in self.trials)

    def __bool__(self) -> bool:
        return self.passed
