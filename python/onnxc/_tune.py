"""Tuning: measuring the rewrites that are faster on some machines only."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._model import FilePath, Model, ModelLike, to_native
from ._optimize import Choice, optimize_with_report
from ._tuning.report import TuneReport

if TYPE_CHECKING:
    from ._running.samples import Data


def tune(
    model: ModelLike,
    data: Data,
    choices: FilePath,
    *,
    seconds: float = 120,
    threads: int = 1,
    rtol: float | None = None,
    atol: float | None = None,
    progress: Callable[[str], None] | None = None,
    **options: Any,
) -> TuneReport:
    """Time alternative forms of `model`, and write the winners to a file for `optimize(model, choices=...)`.

    It measures on the `target` if that is a runtime, and otherwise on ONNX Runtime.

    Args:
        data: sets of inputs of typical sizes, as for `verify`. The first four are used.
        choices: the file to write.
        seconds: no trial starts after this long.
        threads: as many as the model will run on.
        rtol: how far an alternative's results may differ, as for `verify`.
        atol: the absolute part of that tolerance.
        progress: is given a line of text after each trial.
        options: the keywords of `optimize`, which must be the same when the file is used.
    """
    from ._running.compare import Tolerance
    from ._tuning.trials import Tuner, runner_for

    source = Model(to_native(model))

    def optimizer(decisions: Path, result: Path, exact: bool) -> list[Choice]:
        optimized, report = optimize_with_report(
            source, choices=decisions, **(options | {"exact": True} if exact else options)
        )
        optimized.save(result)
        return report.choices

    tolerance = Tolerance(options.get("exact", False), rtol, atol)
    with runner_for(options.get("target")) as runner:
        return Tuner(optimizer, runner, threads, tolerance).tune(data, choices, seconds, progress or (lambda _: None))
