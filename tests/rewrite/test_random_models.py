"""A seeded sample of what `python -m tests.random_models` checks at length."""

import pytest

from random_models.campaign import run_campaign
from random_models.generate import Recipe, golden_folders, usable_goldens


@pytest.mark.parametrize("seed", range(4))
def test_random_models_keep_their_results(seed, request):
    count = 25_000 if request.config.getoption("--long") else 500
    tally = run_campaign(Recipe(seed, goldens=usable_goldens(golden_folders(transposes=False))), count)
    assert not tally.findings, "\n".join(finding.text for finding in tally.findings.values())
