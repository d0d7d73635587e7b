"""Turns a Python function into the compiler's definition of it."""

from __future__ import annotations

import ast
import enum
import types
from collections.abc import Sequence
from typing import Any

from .._errors import Error
from .._native import ScriptDefinition, ScriptExpression, ScriptParameter, ScriptStatement, ScriptType
from ._expressions import SYMBOLS, ExpressionTranslator, Kind, key_of
from ._signature import Parameter, attribute_kind, result_types, value_type
from ._source import Outside, SourceFile, first_line, place_of
from ._tensor import to_constant
from .values import Opset

# In the order of Statement::Kind.
Step = enum.IntEnum(
    "Step", "assign branch for_range for_each while_loop break_loop continue_loop return_values define", start=0
)

_ADVICE: dict[type, str] = {
    ast.Assert: "a model cannot assert; remove this, or write an `if` that returns a flag for the caller to check",
    ast.Raise: "a model cannot raise; return a flag for the caller to check instead",
    ast.Try: "a model cannot catch errors; test the condition with `if` instead",
    ast.Global: "a script cannot assign to a global; return the value instead",
    ast.Nonlocal: "a graph cannot assign to an outer variable; return the value instead",
    ast.Import: "write imports outside the script",
    ast.ImportFrom: "write imports outside the script",
    ast.Delete: "a script has no `del`; remove it, as unused values are dropped anyway",
}


class Translator(ExpressionTranslator):
    def __init__(self, file: SourceFile, outside: Outside, opset: Opset, default_opset: Opset | None) -> None:
        super().__init__(outside, default_opset)
        self._file = file
        self._opset = opset
        self._codes: list[types.CodeType] = []

    def definition(
        self, node: ast.FunctionDef, code: types.CodeType, function: types.FunctionType | None = None
    ) -> tuple[ScriptDefinition, list[Parameter]]:
        """Python has evaluated the annotations and defaults of a `function`, but not those of a nested one."""
        annotations = function.__annotations__ if function else {}
        parameters = self._parameters(node.args, annotations, function)
        results = (
            self._annotation(node.returns, annotations.get("return", node.returns), result_types)
            if node.returns
            else []
        )
        self.result_counts[node.lineno] = len(results)
        outer = self.variables
        self.variables = outer | {*code.co_varnames, *code.co_cellvars}
        self._codes.append(code)
        body = self._block(node.body)
        self._codes.pop()
        self.variables = outer
        opset = self.default_opset.version if self.default_opset else 0
        header = node.name, ast.get_docstring(node) or "", self._opset.domain or "this", self._opset.version, opset
        return ScriptDefinition(
            *header, self._file.native, place_of(node), [each.native for each in parameters], results, body
        ), parameters

    def _annotation(self, node: ast.expr, given: object, read: Any) -> Any:
        try:
            return read(self.outside.annotation(given))
        except Exception as error:
            cause = (
                error.diagnostics[0].message if isinstance(error, Error) else f"this annotation cannot be read: {error}"
            )
        self._file.refuse(node, cause)

    def _parameters(
        self, arguments: ast.arguments, annotations: dict[str, Any], function: types.FunctionType | None
    ) -> list[Parameter]:
        if variadic := arguments.vararg or arguments.kwarg:
            self._file.refuse(variadic, "a script has a fixed number of parameters; name each, or take a Sequence")
        positional = [*arguments.posonlyargs, *arguments.args]
        defaults: dict[str, object] = {}
        if function:
            defaults = {
                node.arg: value
                for node, value in zip(positional[::-1], (function.__defaults__ or ())[::-1], strict=False)
            }
            defaults |= function.__kwdefaults__ or {}
        return [
            self._parameter(node, annotations.get(node.arg, node.annotation), defaults)
            for node in [*positional, *arguments.kwonlyargs]
        ]

    def _parameter(self, node: ast.arg, annotation: object, defaults: dict[str, object]) -> Parameter:
        kind, is_boolean = (
            self._annotation(node.annotation, annotation, attribute_kind) if node.annotation else (0, False)
        )
        if kind and self._codes:
            self._file.refuse(node, "a graph takes only tensors; it can read an attribute of the function around it")
        declared = self._annotation(node.annotation, annotation, value_type) if node.annotation and not kind else None
        try:
            default = [to_constant(defaults[node.arg])] if node.arg in defaults else []
            native = ScriptParameter(node.arg, place_of(node), declared, kind, is_boolean, default)
        except Error as error:
            self._file.refuse(node, error.diagnostics[0].message)
        return Parameter(node, native, declared, bool(kind), default)

    def _block(self, nodes: Sequence[ast.stmt]) -> list[ScriptStatement]:
        return [statement for node in nodes for statement in self._statement(node)]

    def _step(
        self,
        kind: int,
        node: ast.stmt,
        targets: Sequence[ScriptExpression] = (),
        values: Sequence[ScriptExpression] = (),
        annotation: ScriptType | None = None,
    ) -> list[ScriptStatement]:
        has_blocks = kind != Step.assign and isinstance(node, ast.If | ast.For | ast.While)
        body, orelse = (self._block(getattr(node, field)) if has_blocks else [] for field in ("body", "orelse"))
        return [ScriptStatement(kind, place_of(node), targets, values, body, orelse, annotation, None)]

    def _target(self, node: ast.expr) -> ScriptExpression:
        if isinstance(node, ast.Tuple | ast.List):
            return self.make(Kind.tuple, node, parts=[self._target(item) for item in node.elts])
        root = node
        while isinstance(root, ast.Subscript):
            root = root.value
        if isinstance(root, ast.Name) and root.id in self.variables:
            return self.expression(node)
        return self.refusal(node, "only a local variable, or elements of one, can be assigned to")

    def _statement(self, node: ast.stmt) -> list[ScriptStatement]:
        match node:
            case ast.Assign(targets=targets, value=value):
                return self._step(Step.assign, node, [*map(self._target, targets)], [self.expression(value, "group")])
            case ast.AugAssign(target=target, op=op, value=value):
                combined = self.make(
                    Kind.binary, node, SYMBOLS[type(op)], [self._target(target), self.expression(value)]
                )
                return self._step(Step.assign, node, [self._target(target)], [combined])
            case ast.AnnAssign(target=target, annotation=annotation, value=ast.expr() as value):
                # `count: int = 0` annotates a literal, which has no element type.
                declared = self._annotation(
                    annotation, annotation, lambda given: None if attribute_kind(given)[0] else value_type(given)
                )
                return self._step(
                    Step.assign, node, [self._target(target)], [self.expression(value, "group")], declared
                )
            case ast.If(test=test):
                condition = self.expression(test, "condition")
                if key_of(test) in self.constants:
                    return self._block(node.body if self.constants[key_of(test)] else node.orelse)
                return self._step(Step.branch, node, values=[condition])
            case ast.While(test=test):
                return self._step(Step.while_loop, node, values=[self.expression(test, "condition")])
            case ast.For():
                return self._for(node)
            case ast.Return(value=value):
                return self._step(
                    Step.return_values,
                    node,
                    values=[self.expression(value, "group") if value else self.make(Kind.tuple, node)],
                )
            case ast.Break() | ast.Continue():
                return self._step(Step.break_loop if isinstance(node, ast.Break) else Step.continue_loop, node)
            case ast.FunctionDef():
                return [self._nested(node)]
            case ast.Pass() | ast.AnnAssign() | ast.Expr(value=ast.Constant()):
                return []
            case ast.Expr(value=ast.Call() as call) if self.is_static(call) or self.callee_of(call) in (
                print,
                breakpoint,
            ):
                is_silent = self.callee_of(call) in (print, breakpoint)
                return [] if is_silent else self._step(Step.assign, node, values=[self.unknown_call(call)])
            case ast.Expr(value=value):
                return self._step(Step.assign, node, values=[self.expression(value)])
        advice = _ADVICE.get(type(node), f"a script has no `{type(node).__name__.lower()}` statement")
        return self._step(Step.assign, node, values=[self.refusal(node, advice)])

    def _for(self, node: ast.For) -> list[ScriptStatement]:
        items, target = node.iter, self._target(node.target)
        if not isinstance(items, ast.Call) or self.callee_of(items) is not range:
            return self._step(Step.for_each, node, [target], [self.expression(items)])
        if items.keywords or not 1 <= len(items.args) <= 3:
            return self._step(Step.assign, node, values=[self.refusal(items, "range() takes one to three arguments")])
        bounds = self.expressions(items.args)
        zero, one = (self.make(Kind.constant, items, constant=number) for number in (0, 1))
        return self._step(
            Step.for_range, node, [target], [zero, *bounds, one] if len(bounds) == 1 else [*bounds, one][:3]
        )

    def _nested(self, node: ast.FunctionDef) -> ScriptStatement:
        codes = (each for each in self._codes[-1].co_consts if isinstance(each, types.CodeType))
        code = next(
            (each for each in codes if (each.co_name, each.co_firstlineno) == (node.name, first_line(node))), None
        )
        if code is None:  # Python drops the code of a definition that cannot be reached.
            return self._step(Step.assign, node, values=[self.refusal(node, "Python has no code for this function")])[0]
        return ScriptStatement(Step.define, place_of(node), [], [], [], [], None, self.definition(node, code)[0])
