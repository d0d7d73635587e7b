"""Eager mode runs a script's own statements at their own lines, changed only where Python means something else."""

from __future__ import annotations

import ast
import copy
from collections.abc import Callable
from typing import Any

from .._native import ScriptType
from ._expressions import ExpressionTranslator, key_of
from ._operators import call_operator
from ._tensor import Tensor, TensorSequence, as_tensor, from_constant, indexed, operate, vector
from .values import Op

SiteTypes = dict[int, list[tuple[ScriptType, bool]]]
_RUN = "__onnxc__"
_WEAK_TYPES: dict[int, Callable[[Any], Any]] = {7: int, 11: float}


class _Index:
    def __getitem__(self, index: Any) -> Any:
        return index


class Run:
    """One call of a script. The changed statements call its methods."""

    index = _Index()
    vector = staticmethod(vector)

    def __init__(self, held: list[Any], site_types: Callable[[], SiteTypes]) -> None:
        self.held = held
        self.site_types = site_types

    def settle(self, value: Any, site: int) -> Any:
        """A literal takes the type that the model gives it, which may come from a path that this run did not take."""
        if not isinstance(value, int | float | str) and type(value) is not list:
            return value
        ((found, is_weak),) = self.site_types().get(site, [(None, False)])
        if found is None or not found.elem():
            return value
        if not is_weak:
            return as_tensor(value, found.elem())
        convert = _WEAK_TYPES.get(found.elem(), lambda item: item)
        return [*map(convert, value)] if isinstance(value, list) else convert(value)

    def operator(self, op: Op, outputs: int, site: int) -> Callable[..., Any]:
        def types() -> list[ScriptType]:
            return [found for found, _ in self.site_types().get(site, [])]

        return lambda *inputs, **named: call_operator(op, inputs, named, outputs, types)

    def unary(self, symbol: str, value: Any) -> Any:
        return not value if symbol == "not" and not isinstance(value, Tensor) else operate("unary", symbol, [value])

    def shape(self, value: Any) -> Any:
        return as_tensor(list(as_tensor(value).shape))

    def item(self, data: Any, index: Any) -> Any:
        return data[index] if isinstance(data, tuple | TensorSequence) else indexed("subscript", data, index)

    def updated(self, replacement: Any, data: Any, index: Any) -> Any:
        return indexed("update", data, index, replacement)


def _thawed(constant: object) -> Any:
    if isinstance(constant, dict):
        return {name: from_constant(item) for name, item in constant.items()}
    return tuple(map(from_constant, constant)) if isinstance(constant, tuple) else from_constant(constant)


def _name(name: str, context: type[ast.expr_context] = ast.Load) -> ast.Name:
    return ast.Name(name, context())


def _member(name: str) -> ast.expr:
    return ast.Attribute(_name(_RUN), name, ast.Load())


def _as_load(target: ast.expr) -> ast.expr:
    loaded = copy.deepcopy(target)
    if isinstance(loaded, ast.Name | ast.Subscript):
        loaded.ctx = ast.Load()
    return loaded


class _Rewriter(ast.NodeTransformer):
    def __init__(self, translated: ExpressionTranslator) -> None:
        self._translated = translated
        self._result_count = 0
        self._temporaries = 0
        self.held: list[Any] = []

    def _hold(self, value: object) -> ast.expr:
        self.held.append(value)
        return ast.Subscript(_member("held"), ast.Constant(len(self.held) - 1), ast.Load())

    def _call(self, method: str, *arguments: ast.expr | int | str) -> ast.expr:
        return ast.Call(
            _member(method), [each if isinstance(each, ast.expr) else ast.Constant(each) for each in arguments], []
        )

    def visit(self, node: ast.AST) -> Any:
        if not isinstance(node, ast.expr):
            return super().visit(node)
        key = key_of(node)
        if key in self._translated.constants:
            return ast.copy_location(self._hold(_thawed(self._translated.constants[key])), node)
        changed = super().visit(node)
        if (
            key in self._translated.sites
            and not isinstance(node, ast.Call)
            and not isinstance(getattr(node, "ctx", None), ast.Store)
        ):
            changed = self._call("settle", changed, self._translated.sites[key])
        return ast.copy_location(changed, node)

    def _several(self, node: ast.expr, count: int) -> Any:
        """Where a tuple is several values, and an operator is asked for `count` results."""
        if key_of(node) in self._translated.constants or not isinstance(node, ast.Tuple | ast.List | ast.Call):
            return self.visit(node)
        if isinstance(node, ast.Call):
            return ast.copy_location(self.visit_Call(node, count), node)
        return self.generic_visit(node) if count or isinstance(node, ast.Tuple) else self.visit(node)

    def _condition(self, node: ast.expr) -> Any:
        if key_of(node) in self._translated.constants:
            return self.visit(node)
        if isinstance(node, ast.BoolOp):
            node.values = [self._condition(value) for value in node.values]
        elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            node.operand = self._condition(node.operand)
        else:
            return self.visit(node)
        return node

    def _index(self, node: ast.expr) -> ast.expr:
        index = self.generic_visit(node) if isinstance(node, ast.Tuple) else self.visit(node)
        return ast.Subscript(_member("index"), index, ast.Load())  # type: ignore[arg-type]

    def _block(self, nodes: list[ast.stmt]) -> list[ast.stmt]:
        changed = [self.visit(node) for node in nodes]
        return [statement for each in changed for statement in (each if isinstance(each, list) else [each])]

    def _store(self, target: ast.expr, value: ast.expr) -> list[ast.stmt]:
        if isinstance(target, ast.Subscript):
            data = self.visit(_as_load(target.value))
            return self._store(
                target.value, self._call("updated", value, data, self._index(copy.deepcopy(target.slice)))
            )
        if not isinstance(target, ast.Tuple | ast.List):
            return [ast.Assign([_name(target.id, ast.Store) if isinstance(target, ast.Name) else target], value)]
        if all(isinstance(item, ast.Name) for item in target.elts):
            return [ast.Assign([target], value)]
        names = [self._temporary() for _ in target.elts]
        first = ast.Assign([ast.Tuple([_name(name, ast.Store) for name in names], ast.Store())], value)
        return [
            first,
            *(each for item, name in zip(target.elts, names, strict=True) for each in self._store(item, _name(name))),
        ]

    def _temporary(self) -> str:
        self._temporaries += 1
        return f"{_RUN}{self._temporaries}"

    def _assignment(self, node: ast.stmt, targets: list[ast.expr], value: ast.expr) -> list[ast.stmt]:
        statements: list[ast.stmt] = []
        if len(targets) > 1:
            name = self._temporary()
            statements, value = self._store(_name(name), value), _name(name)
        statements += [statement for target in targets for statement in self._store(target, value)]
        return [ast.copy_location(statement, node) for statement in statements]

    def visit_Assign(self, node: ast.Assign) -> list[ast.stmt]:
        return self._assignment(
            node, node.targets, self._several(node.value, len(getattr(node.targets[0], "elts", [])))
        )

    def visit_AugAssign(self, node: ast.AugAssign) -> list[ast.stmt]:
        return self._assignment(
            node, [node.target], ast.BinOp(self.visit(_as_load(node.target)), node.op, self.visit(node.value))
        )

    def visit_AnnAssign(self, node: ast.AnnAssign) -> list[ast.stmt]:
        return (
            self._assignment(node, [node.target], self.visit(node.value))
            if node.value
            else [ast.copy_location(ast.Pass(), node)]
        )

    def visit_Return(self, node: ast.Return) -> ast.stmt:
        node.value = node.value and self._several(node.value, self._result_count if self._result_count > 1 else 0)
        return node

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        """What `print` is given is ordinary Python."""
        return self.generic_visit(node) if key_of(node.value) in self._translated.callees else node

    def visit_If(self, node: ast.If | ast.While) -> ast.stmt:
        node.test, node.body, node.orelse = self._condition(node.test), self._block(node.body), self._block(node.orelse)
        return node

    visit_While = visit_If

    def visit_For(self, node: ast.For) -> ast.stmt:
        node.iter, node.body, node.orelse = self.visit(node.iter), self._block(node.body), self._block(node.orelse)
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.FunctionDef:
        outer, self._result_count = self._result_count, self._translated.result_counts.get(node.lineno, 0)
        names = [ast.arg(each.arg) for each in (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs)]
        node.args = ast.arguments([], names, None, [], [], None, [])
        node.body, node.decorator_list, node.returns = self._block(node.body), [], None
        self._result_count = outer
        return node

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        node.test, node.body, node.orelse = self._condition(node.test), self.visit(node.body), self.visit(node.orelse)
        return node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        if not isinstance(node.op, ast.Not | ast.Invert):
            return self.generic_visit(node)
        return self._call("unary", "not" if isinstance(node.op, ast.Not) else "~", self.visit(node.operand))

    def visit_List(self, node: ast.List | ast.Tuple) -> ast.expr:
        return self._call("vector", ast.List([self.visit(item) for item in node.elts], ast.Load()))

    visit_Tuple = visit_List

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        return self._call("item", self.visit(node.value), self._index(node.slice))

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        return self._call("shape", self.visit(node.value)) if node.attr == "shape" else node

    def visit_Call(self, node: ast.Call, outputs: int = 0) -> ast.expr:
        key = key_of(node)
        callee = self._translated.callees.get(key)
        if isinstance(callee, Op):
            node.func = self._call("operator", self._hold(callee), outputs, self._translated.sites.get(key, -2))
        elif callee is not None:
            node.func = self._hold(callee._run)
        node.args = [self.visit(argument) for argument in node.args]
        node.keywords = [self.visit(keyword) for keyword in node.keywords]
        return node


def eager_function(
    node: ast.FunctionDef, file: str, translated: ExpressionTranslator
) -> tuple[Callable[..., Any], list[Any]]:
    """A function that takes each parameter by position and then a Run, and the values for that Run to hold."""
    rewriter = _Rewriter(translated)
    changed = rewriter.visit_FunctionDef(copy.deepcopy(node))
    changed.args.args.append(ast.arg(_RUN))
    made: dict[str, Any] = {}
    exec(
        compile(ast.fix_missing_locations(ast.Module([changed], [])), file, "exec"),
        translated.outside.namespace(),
        made,
    )
    return made[node.name], rewriter.held
