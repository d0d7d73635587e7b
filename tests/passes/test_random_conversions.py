"""A seeded sample of what `python -m tests.random_models --command convert` checks at length."""

from random_models.campaign import run_campaign
from random_models.check import DECLINED
from random_models.generate import Recipe, golden_folders, usable_goldens


def test_random_models_keep_their_results(long_run):
    recipe = Recipe(goldens=usable_goldens(golden_folders(transposes=False)), command="convert")
    tally = run_campaign(recipe, 20_000 if long_run else 400)
    assert not tally.findings, "\n".join(finding.text for finding in tally.findings.values())
    assert tally.kinds[DECLINED] < tally.checked / 6
