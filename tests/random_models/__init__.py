"""Differential testing of the optimizer on random models; docs/random-models.md describes it."""

import sys
from pathlib import Path

# Run as a module, it must find the helpers as pytest does.
sys.path.append(str(Path(__file__).resolve().parent.parent))
