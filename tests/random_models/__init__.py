"""Differential testing of the optimizer on random models; docs/random-models.md describes it."""
