"""Measures what a runtime loads and computes correctly, and writes that as a target file."""
