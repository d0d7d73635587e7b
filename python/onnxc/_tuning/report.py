"""What tuning returns."""

from dataclasses import dataclass

from .._html import Report
from .._optimize import Choice


@dataclass(frozen=True)
class TuneReport(Report):
    """What `tune` found."""

    ratio: float
    """The tuned model's time over that of the model that `optimize` makes without choices."""
    choices: list[Choice]
    trials: int
    is_complete: bool
    """False if the time ran out first."""
