"""Shrinks a model for as long as it still fails in the same way."""
