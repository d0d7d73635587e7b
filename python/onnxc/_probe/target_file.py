"""Writes the JSON of a target file, as docs/targets.md describes it."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import Any

# One way in which a runtime takes an operator: its opsets, types and other conditions.
Form = dict[str, Any]


def operator_key(domain: str, name: str) -> str:
    return f"{domain}.{name}" if domain else name


def merge_forms(forms: Iterable[Form]) -> list[Form]:
    """Join the forms that differ only in `types`, and then those that differ only in adjacent `opsets`."""
    by_conditions: dict[str, Form] = {}
    for form in forms:
        known = by_conditions.setdefault(json.dumps({**form, "types": "types" in form}, sort_keys=True), dict(form))
        if "types" in form:
            known["types"] = sorted({*known["types"], *form["types"]})
    merged: list[Form] = []
    for form in sorted(by_conditions.values(), key=lambda form: form["opsets"]):
        first, last = form["opsets"]
        for earlier in merged:
            if earlier["opsets"][1] + 1 == first and {**earlier, "opsets": None} == {**form, "opsets": None}:
                earlier["opsets"] = [earlier["opsets"][0], last]
                break
        else:
            merged.append(form)
    return merged


def target_text(members: Mapping[str, Any], operators: Mapping[str, list[Form]]) -> str:
    """Each operator gets one line, so the library can find it in a built-in file without parsing the others."""
    lines = [f"  {json.dumps(key)}: {json.dumps(value)},\n" for key, value in {"version": 1, **members}.items()]
    entries = (f"    {json.dumps(key)}: {json.dumps(operators[key] or False)}" for key in sorted(operators))
    return "{\n" + "".join(lines) + '  "operators": {\n' + ",\n".join(entries) + "\n  }\n}\n"
