"""A seeded sample of what `python -m tests.random_models --command NAME` checks at length."""

import pytest

from random_models.campaign import run_campaign
from random_models.generate import Recipe


@pytest.mark.parametrize("command", ["dynamic", "extract", "partition", "merge"])
def test_random_models_keep_their_results(command, request):
    count = 20_000 if request.config.getoption("--long") else 150
    tally = run_campaign(Recipe(command=command), count)
    assert not tally.findings, "\n".join(finding.text for finding in tally.findings.values())
    assert tally.kinds["passed"] > count / 2
