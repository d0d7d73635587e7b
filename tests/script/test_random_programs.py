"""Compiled models and eager runs against plain Python, and the growth of a model with its program."""

import random

import numpy as np
import pytest

from script.judge import assert_equal, load, program, run, session_of
from script.programs import HEADER, PLAIN, Program
from support.models import census

BATCHES = 10


def check_program(seed):
    source = Program(seed).source()
    compiled, plain = load(HEADER + source).main, load(source, **PLAIN).main
    model = compiled.to_model_proto()
    assert census(model)["nodes"] <= 2 * len(source.split())
    session = session_of(model, optimized=seed % 2 == 0)
    numbers = random.Random(seed)
    for trial in range(5):
        a, b, *xs = (numbers.randint(-6, 12) for _ in range(6))
        inputs = [np.array(given, np.int64) for given in (a, b, xs)]
        expected = np.atleast_1d(np.array(plain(a, b, xs), np.int64))
        assert_equal(run(session, inputs), expected)
        if trial == 0:
            assert_equal(compiled(*inputs), expected)


@pytest.mark.parametrize("batch", range(BATCHES))
def test_models_agree_with_python(batch, long_run):
    for seed in range(batch, 10_000 if long_run else 300, BATCHES):
        try:
            check_program(seed)
        except Exception as error:
            raise AssertionError(f"seed {seed}:\n{Program(seed).source()}") from error


PATTERNS = {
    "guards": "if x == {k}:\n    return y\ny = y + x\n",
    "nested guards": "if x > {k}:\n    y = y + 1\n    if y == x:\n        return y\n",
    "searches": "for i in range(x):\n    if i == y:\n        return i\n    y += {k}\n",
    "loops with else": "while y < {k}:\n    y += 2\n    if y == x:\n        break\nelse:\n    y -= 1\n",
}


@pytest.mark.parametrize("pattern", PATTERNS.values(), ids=PATTERNS)
@pytest.mark.parametrize("in_loop", [False, True])
def test_size_is_linear(pattern, in_loop):
    def size(repeats):
        lines = "".join(pattern.format(k=k) for k in range(repeats)).splitlines()
        lines = ["for _ in range(x):", *(f"    {line}" for line in lines)] if in_loop else lines
        body = "".join(f"    {line}\n" for line in [*lines, "return y"])
        model = program(f"@script()\ndef main(x: INT64, y: INT64):\n{body}").main.to_model_proto()
        return census(model)["nodes"]

    small, middle, large = size(20), size(40), size(200)
    assert large - middle == 8 * (middle - small)
