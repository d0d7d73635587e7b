"""Where tests find their files."""

import os
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
# Optional: a folder whose corpus/ holds exported models as NAME.onnx, with inputs as NAME.in0.npz, NAME.in1.npz...
SHARED = Path(os.environ.get("ONNXC_SHARED", ROOT.parent / "shared"))


def corpus_models():
    """The models of the corpus; none if it is absent."""
    return sorted(SHARED.glob("corpus/*.onnx"))


def stored_feeds(model_path):
    """The inputs that are stored beside a model."""
    return [dict(np.load(file)) for file in sorted(model_path.parent.glob(f"{model_path.stem}.in?.npz"))]
