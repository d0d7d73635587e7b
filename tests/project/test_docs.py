"""Runs the sh and python blocks of each page in order, in a scratch folder with a copy of examples/."""

import re
import shutil
import subprocess
import sys
import types

import pytest

from support.paths import EXAMPLES, ROOT

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]


def blocks_of(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```$", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_of(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    module = types.ModuleType("page")
    monkeypatch.setitem(sys.modules, "page", module)
    for number, (language, code) in enumerate(blocks_of(page)):
        if language == "sh":
            done = subprocess.run(["bash", "-euo", "pipefail", "-c", code], input=b"", capture_output=True, check=False)
            assert done.returncode == 0, f"{code}\n{done.stderr.decode(errors='replace')}"
        else:
            source = tmp_path / f"block_{number}.py"  # A file, as scripts are compiled from their source.
            source.write_text(code, encoding="utf-8")
            exec(compile(code, source, "exec"), vars(module))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
