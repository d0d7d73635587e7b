"""The Python half of `onnxc opt --tune`, which passes its flags, `optimizer_command` and `choices_to_write`."""

from functools import partial
from pathlib import Path

from .._optimize import Choice
from .._running.compare import Tolerance
from .._tuning.trials import Tuner, runner_for
from ._flags import Flags
from ._optimizer import run_optimizer


def main(flags: Flags) -> int:
    def optimizer(decisions: Path, result: Path, exact: bool) -> list[Choice]:
        more = [f"--choices={decisions}", *(["--exact"] if exact else [])]
        return [Choice(**choice) for choice in run_optimizer(flags, result, *more)["choices"]]

    with runner_for(flags.target) as runner:
        tuner = Tuner(optimizer, runner, flags.threads, Tolerance(flags.exact, flags.rtol, flags.atol))
        report = tuner.tune(flags.data, flags.choices_to_write, flags.tune_seconds, partial(print, flush=True))
    ending = "" if report.is_complete else "; the time ran out, and a larger --tune-seconds may find more"
    print(f"tuned: {report.ratio:.3f} of the untuned time on {runner.title}{ending}")
    print(f"to make the same model without measuring: --choices {flags.choices_to_write}")
    return 0
