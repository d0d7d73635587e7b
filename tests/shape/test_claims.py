"""No size that inference writes, as a number or a formula, is false when the model runs."""

import contextlib
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context

import onnx
import pytest

from random_models.generate import Recipe, generate
from shape.claims import RUNTIME_ERRORS, SIZES_DEPEND_ON_DATA, check_claims, inferred, unresolved_tensors
from support.paths import corpus_models, stored_feeds


def check_case(result, case):
    try:
        return check_claims(result, case.model, case.feeds, may_fail=True)
    except RUNTIME_ERRORS:  # ONNX Runtime does not load it.
        return 0
    except AssertionError as error:
        raise AssertionError(case.to_text(str(error))) from None


def test_claims_about_random_models(long_run):
    count, compared = 20_000 if long_run else 400, 0
    cases = filter(None, (generate(Recipe(seed=3, reuses_names=False), number) for number in range(count)))
    finished = False
    while not finished:
        # ONNX Runtime crashes on some empty tensors, so it gets a process of its own.
        with contextlib.suppress(BrokenProcessPool), ProcessPoolExecutor(1, get_context("spawn")) as runner:
            for case in cases:
                compared += runner.submit(check_case, inferred(case.model), case).result()
            finished = True
    assert compared > 5 * count


@pytest.mark.parametrize("path", corpus_models(), ids=lambda path: path.stem)
def test_claims_about_exported_models(path):
    assert check_claims(inferred(path), onnx.load(path), stored_feeds(path)) > 0


@pytest.mark.skipif(not corpus_models(), reason="there is no corpus")
def test_nearly_all_tensors_of_exported_models_get_formulas():
    paths = [path for path in corpus_models() if not path.name.startswith(SIZES_DEPEND_ON_DATA)]
    counts = [unresolved_tensors(inferred(path, assume_names=True)) for path in paths]
    assert sum(len(names) for names, _ in counts) <= 0.01 * sum(total for _, total in counts)
