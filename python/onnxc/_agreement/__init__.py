"""Agreement between a model's outputs and those of an approximation of it. Importing this needs NumPy."""

from .choice import MEASURE_NAMES
from .tally import Agreement, Criterion, MeasureFunction, Tally

__all__ = ["MEASURE_NAMES", "Agreement", "Criterion", "MeasureFunction", "Tally"]
