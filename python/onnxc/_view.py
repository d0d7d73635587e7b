"""Drawing a model, or the difference between two, as one HTML page."""

from __future__ import annotations

import os
from pathlib import Path

from ._model import ModelLike, to_native
from ._optional import require
from ._viewer.heat import Heat as Heat
from ._viewer.page import Page as Page
from ._viewer.page import draw


def _title(model: ModelLike) -> str:
    return Path(model).name if isinstance(model, str | os.PathLike) else "model"


def view(model: ModelLike, other: ModelLike | None = None, *, heat: Heat | None = None) -> Page:
    """Draw `model`; or, given two models, draw `other` with what was removed, added and changed since `model`.

    With `heat`, nodes are coloured by a figure, and show it.
    """
    require("pygraphviz", "drawing a model")
    models = [model] if other is None else [model, other]
    earlier = None if other is None else to_native(model)
    return draw(to_native(models[-1]), " → ".join(map(_title, models)), earlier, heat)
