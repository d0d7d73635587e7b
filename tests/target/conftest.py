import functools
from contextlib import ExitStack

import pytest

from onnxc._probe.measure import Prober
from onnxc._probe.samples import Trial
from onnxc._running.runner import Runner


@pytest.fixture(scope="package")
def outcome():
    """outcome(runtime, model, feed) is "right" if that runtime gives what ONNX Runtime does, or else says why not."""
    with ExitStack() as stack:
        runner = functools.cache(lambda runtime: stack.enter_context(Runner(runtime)))
        yield lambda runtime, model, feed: Prober(runner(runtime), runner("onnxruntime")).outcome(Trial(model, feed))
