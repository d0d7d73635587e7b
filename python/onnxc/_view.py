"""Drawing a model, or the difference between two, as one HTML page."""

from __future__ import annotations

import html
import json
import os
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path

from . import _native
from ._files import all_or_nothing
from ._model import FilePath, ModelLike, to_native
from ._optional import require
from ._viewer.boxes import nest
from ._viewer.heat import Heat as Heat
from ._viewer.heat import warm
from ._viewer.placement import Placer


@dataclass(frozen=True)
class Page:
    """A page that needs no other file and no network. It shows itself in Jupyter."""

    html: str = field(repr=False)

    def save(self, path: FilePath) -> None:
        """Write the page, all or nothing."""
        with all_or_nothing(path) as partial:
            partial.write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 600px; border: 1px solid #ccc"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'


def _title(model: ModelLike) -> str:
    return Path(model).name if isinstance(model, str | os.PathLike) else "model"


def view(model: ModelLike, other: ModelLike | None = None, *, heat: Heat | None = None) -> Page:
    """Draw `model`; or, given two models, draw `other` with what was removed, added and changed since `model`.

    With `heat`, nodes are coloured by a figure, and show it.
    """
    require("pygraphviz", "drawing a model")
    models = [model] if other is None else [model, other]
    earlier = None if other is None else to_native(model)
    drawing = json.loads(_native.drawing(to_native(models[-1]), earlier))
    root = nest(drawing)
    if heat:
        warm(root, heat)
    data = {"title": " → ".join(map(_title, models)), "notes": drawing["notes"], "root": Placer().place(root)}
    data["heatTitle"] = heat.title if heat else ""
    # Without a "<", no name can end the script element that holds the data.
    text = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    files = resources.files("onnxc._viewer")
    page, script = (files.joinpath(name).read_text(encoding="utf-8") for name in ("page.html", "page.js"))
    return Page(page.replace("@SCRIPT@", script).replace("@DATA@", text))
