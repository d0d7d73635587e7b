"""Finds the source of a function, and evaluates the parts of it that do not depend on its variables."""

from __future__ import annotations

import ast
import builtins
import contextlib
import functools
import linecache
import types
from collections.abc import Iterator, Mapping
from typing import Any, NoReturn

from .. import _native
from ._errors import ScriptError, script_errors


def place_of(node: ast.expr | ast.stmt | ast.arg | ast.keyword) -> tuple[int, int]:
    return node.lineno, node.col_offset + 1


def first_line(node: ast.FunctionDef) -> int:
    """As a code object counts it."""
    return (node.decorator_list[0] if node.decorator_list else node).lineno


def _definitions(node: ast.AST) -> Iterator[ast.FunctionDef]:
    for field in ("body", "orelse", "finalbody", "handlers", "cases"):
        for child in getattr(node, field, ()):
            if isinstance(child, ast.FunctionDef):
                yield child
            yield from _definitions(child)


class SourceFile:
    """Parsed once, however many scripts it holds."""

    def __init__(self, name: str, lines: tuple[str, ...]) -> None:
        self.name = name
        self.lines = lines
        self.native = _native.ScriptSource(name, [line.rstrip("\r\n") for line in lines])
        self.functions: dict[tuple[str, int], ast.FunctionDef] = {}
        with contextlib.suppress(SyntaxError):
            self.functions = {(node.name, first_line(node)): node for node in _definitions(ast.parse("".join(lines)))}

    def refuse(self, node: ast.expr | ast.stmt | ast.arg, message: str) -> NoReturn:
        with script_errors():
            _native.script_refuse(self.native, place_of(node), message)
        raise AssertionError("script_refuse always raises")


_source_file = functools.lru_cache(maxsize=8)(SourceFile)


def find_source(function: types.FunctionType) -> tuple[SourceFile, ast.FunctionDef]:
    code = function.__code__
    linecache.checkcache(code.co_filename)
    file = _source_file(code.co_filename, tuple(linecache.getlines(code.co_filename, function.__globals__)))
    node = file.functions.get((code.co_name, code.co_firstlineno))
    if node is None:
        raise ScriptError(
            f"{code.co_filename}:{code.co_firstlineno}:1: error: Python has no source for {code.co_name!r}; "
            "a script must be written with `def` in a file or a notebook"
        )
    return file, node


class Outside:
    """The names around a function: its closure, its globals and the builtins."""

    def __init__(self, function: types.FunctionType, nearby: Mapping[str, Any]) -> None:
        self._globals = function.__globals__
        self.closure: dict[str, Any] = {}
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # It has not been assigned yet.
                self.closure[name] = cell.cell_contents
        # Postponed annotations may name variables that the function does not close over.
        self._nearby = nearby

    def namespace(self) -> dict[str, Any]:
        return {**self._globals, **self.closure} if self.closure else self._globals

    def evaluate(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Constant):
            return node.value
        if isinstance(node, ast.Attribute):
            return getattr(self.evaluate(node.value), node.attr)
        if isinstance(node, ast.Name):
            for scope in (self.closure, self._globals, vars(builtins)):
                if node.id in scope:
                    return scope[node.id]
            raise NameError(name=node.id)
        return eval(compile(ast.Expression(node), "<script>", "eval"), self.namespace())

    def annotation(self, given: object) -> object:
        if isinstance(given, ast.expr):
            given = eval(compile(ast.Expression(given), "<script>", "eval"), self.namespace(), self._nearby)
        while isinstance(given, str):
            given = eval(given, self.namespace(), self._nearby)
        return given

    def forget_nearby(self) -> None:
        self._nearby = {}
