"""Puts the drawing of a model into the page that shows it."""

from __future__ import annotations

import html
import json
import os
from dataclasses import dataclass, field
from importlib import resources

from .. import _native
from .._files import all_or_nothing
from .boxes import nest
from .heat import Heat, warm
from .placement import Placer


@dataclass(frozen=True)
class Page:
    """A page that needs no other file and no network. It shows itself in Jupyter."""

    html: str = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page, all or nothing."""
        with all_or_nothing(path) as partial:
            partial.write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 600px; border: 1px solid #ccc"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'


def draw(model: _native.Model, title: str, earlier: _native.Model | None = None, heat: Heat | None = None) -> Page:
    drawing = json.loads(_native.drawing(model, earlier))
    root = nest(drawing)
    if heat:
        warm(root, heat)
    data = {"title": title, "notes": drawing["notes"], "root": Placer().place(root)}
    data["heatTitle"] = heat.title if heat else ""
    # Without a "<", no name can end the script element that holds the data.
    text = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    files = resources.files("onnxc._viewer")
    page, script = (files.joinpath(name).read_text(encoding="utf-8") for name in ("page.html", "page.js"))
    return Page(page.replace("@SCRIPT@", script).replace("@DATA@", text))
