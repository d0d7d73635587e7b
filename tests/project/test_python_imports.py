"""No module of the package imports itself through others, at the top or inside a function."""

import ast
import graphlib
import importlib.util

import pytest

from support.paths import ROOT


def executed(node):
    """The nodes of a syntax tree, without those that only type checkers read."""
    yield node
    is_for_types = isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
    for child in node.orelse if is_for_types else ast.iter_child_nodes(node):
        yield from executed(child)


def import_graph(root):
    files = {".".join(path.relative_to(root).with_suffix("").parts): path for path in root.rglob("*.py")}
    modules = {name.removesuffix(".__init__") for name in files}
    graph = {}
    for name, path in files.items():
        imported = graph.setdefault(name.removesuffix(".__init__"), set())
        for node in executed(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level:
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), name.rpartition(".")[0])
                members = {f"{base}.{alias.name}" for alias in node.names if alias.name != "_native"}
                imported |= {member if member in modules else base for member in members}
    return graph


def test_the_search_finds_a_circle(tmp_path):
    (tmp_path / "p").mkdir()
    (tmp_path / "p/a.py").write_text("from .b import f")
    (tmp_path / "p/b.py").write_text("def f():\n    from . import a")
    with pytest.raises(graphlib.CycleError):
        graphlib.TopologicalSorter(import_graph(tmp_path)).prepare()


def test_the_package_has_no_circle():
    graph = import_graph(ROOT / "python")
    assert "onnxc._model" in graph["onnxc._view"]
    graphlib.TopologicalSorter(graph).prepare()
