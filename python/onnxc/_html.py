"""The compact tables in which Jupyter shows reports."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

_MOST_ROWS = 20
_LONGEST_TEXT = 300
_CELL = 'style="text-align: left; vertical-align: top"'


class Report:
    """Gives a report a form in Jupyter: its public fields, without those that are empty."""

    def _repr_html_(self) -> str:
        verdict = (": passed" if self else ": failed") if hasattr(self, "__bool__") else ""
        shown = {name: value for name, value in _fields(self).items() if not _is_empty(value)}
        return f"<b>{type(self).__name__}{verdict}</b>{as_html(shown)}"


def _is_empty(value: object) -> bool:
    return value is None or (isinstance(value, str | Mapping | list | tuple) and not value)


def _fields(record: object) -> dict[str, Any]:
    return {name.replace("_", " "): value for name, value in vars(record).items() if not name.startswith("_")}


def _is_record(value: object) -> bool:
    return hasattr(value, "__dataclass_fields__")


def _text(value: object) -> str:
    import html

    if isinstance(value, float):
        return f"{value:.5g}"
    if hasattr(value, "dtype") and hasattr(value, "shape"):
        value = f"{value.dtype}{list(value.shape)}"
    # A name that is not UTF-8 holds lone surrogates, which a notebook cannot store.
    text = "" if value is None else str(value).encode(errors="replace").decode()
    return html.escape(text[:_LONGEST_TEXT]) + "…" * (len(text) > _LONGEST_TEXT)


def _table(rows: Sequence[Sequence[object]], total: int, heading: Sequence[str] = ()) -> str:
    lines = ["".join(f"<th {_CELL}>{_text(name)}</th>" for name in heading)] if heading else []
    lines += ["".join(f"<td {_CELL}>{as_html(cell)}</td>" for cell in row) for row in rows]
    if total > len(rows):
        lines.append(f"<td {_CELL}>and {total - len(rows)} more</td>")
    return f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"


def as_html(value: Any) -> str:
    """Every text is escaped, as it may come from a model."""
    if _is_record(value):
        value = _fields(value)
    if isinstance(value, Mapping):
        return _table(list(value.items())[:_MOST_ROWS], len(value))
    if not isinstance(value, list | tuple):
        return _text(value)
    items = value[:_MOST_ROWS]
    if items and all(map(_is_record, items)):
        records = [_fields(item) for item in items]
        columns = [name for name in records[0] if not all(_is_empty(record.get(name)) for record in records)]
        return _table([[record.get(name) for name in columns] for record in records], len(value), columns)
    if all(isinstance(item, int | float) for item in items):
        return ", ".join(map(_text, items)) + ", …" * (len(value) > len(items))
    return _table([item if isinstance(item, tuple) else [item] for item in items], len(value))
