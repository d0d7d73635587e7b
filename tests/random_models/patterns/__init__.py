"""The patterns, one module per subject. Importing this package lists them all in the catalog."""

from . import (
    control,
    elementwise,
    fusions,
    indexing,
    reshaping,
    sequences,
    shapes,
    transposes,
    weights,
)

__all__ = [
    "control",
    "elementwise",
    "fusions",
    "indexing",
    "reshaping",
    "sequences",
    "shapes",
    "transposes",
    "weights",
]
