"""Turns Python's expressions into the compiler's. Whatever has no variable in it is evaluated on the way."""

from __future__ import annotations

import ast
import enum
from collections.abc import Sequence
from typing import Any

from .. import _native
from .._errors import Error
from .._native import ScriptExpression
from ._signature import Parameter
from ._source import Outside, place_of
from ._tensor import to_constant
from .values import Op, Opset

# In the order of Expression::Kind.
Kind = enum.IntEnum(
    "Kind",
    "constant variable unary binary comparison both either conditional list tuple subscript slice ellipsis "
    "shape length operator_call function_call keyword refusal",
    start=0,
)
NodeKey = tuple[type, int, int, int | None, int | None]

SYMBOLS: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.MatMult: "@",
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.BitXor: "^",
    ast.LShift: "<<",
    ast.RShift: ">>",
    ast.USub: "-",
    ast.UAdd: "+",
    ast.Invert: "~",
    ast.Not: "not",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Is: "is",
    ast.IsNot: "is not",
    ast.In: "in",
    ast.NotIn: "not in",
}
_INSTEAD = {
    **dict.fromkeys(["int", "float", "bool", "astype"], "op.Cast"),
    **dict.fromkeys(["enumerate", "zip", "reversed"], "`for i in range(...)` and indexing"),
    **dict.fromkeys(
        ["append", "extend", "insert"], "`items = op.SequenceInsert(items, x)`, starting from op.SequenceEmpty()"
    ),
    "min": "op.Min or op.ReduceMin",
    "max": "op.Max or op.ReduceMax",
    "sum": "op.Sum or op.ReduceSum",
    "range": "it only in a `for`, and op.Range elsewhere",
}


def key_of(node: ast.expr) -> NodeKey:
    """The same for a node and its copy."""
    return type(node), node.lineno, node.col_offset, node.end_lineno, node.end_col_offset


class Callee:
    """What a script needs to know of another in order to call it."""

    name: str
    _definition: _native.ScriptDefinition
    _parameters: list[Parameter]

    def _bind(self, positional: Sequence[Any], named: dict[str, Any]) -> dict[str, Any]:
        raise NotImplementedError


class ExpressionTranslator:
    def __init__(self, outside: Outside, default_opset: Opset | None) -> None:
        self.outside = outside
        self.default_opset = default_opset
        self.variables: frozenset[str] = frozenset()
        # For eager mode, which must see the same globals and ask for the types of expressions.
        self.constants: dict[NodeKey, object] = {}
        self.callees: dict[NodeKey, Any] = {}
        self.sites: dict[NodeKey, int] = {}
        self.result_counts: dict[int, int] = {}  # By the line of each `def`.
        self._converted: dict[int, tuple[object, object]] = {}

    def make(
        self,
        kind: int,
        node: ast.expr | ast.stmt,
        text: str = "",
        parts: Sequence[ScriptExpression] = (),
        constant: object = None,
    ) -> ScriptExpression:
        has_site = (
            isinstance(node, ast.Name | ast.BinOp | ast.BoolOp | ast.IfExp | ast.Compare) and kind != Kind.constant
        )
        site = self._site(node) if has_site else -1  # type: ignore[arg-type]
        return ScriptExpression(kind, place_of(node), text, parts, constant, "", 0, None, False, site)

    def _site(self, node: ast.expr) -> int:
        return self.sites.setdefault(key_of(node), len(self.sites))

    def refusal(self, node: ast.expr | ast.stmt, cause: str | Exception) -> ScriptExpression:
        """An error only if the compiler gets there."""
        if isinstance(cause, NameError):
            cause = f"Unbound name: {cause.name}; a script can use only what is defined before it"
        elif isinstance(cause, Error):
            cause = cause.diagnostics[0].message
        elif isinstance(cause, Exception):
            cause = f"evaluating this raised {type(cause).__name__}: {cause}"
        return self.make(Kind.refusal, node, cause)

    def callee_of(self, call: ast.Call) -> Any:
        """None if it is unknown, or is a method of something that must be computed first."""
        function = call.func
        is_method = (
            isinstance(function, ast.Attribute) and isinstance(function.value, ast.Call) and function.attr.islower()
        )
        if is_method or not self.is_static(function):
            return None
        try:
            return self.outside.evaluate(function)
        except Exception:
            is_operator = isinstance(function, ast.Name) and function.id[0].isupper()
            return _BareOperator(function.id, self.default_opset) if is_operator else None  # type: ignore[attr-defined]

    def is_static(self, node: ast.AST, bound: frozenset[str] = frozenset()) -> bool:
        if isinstance(node, ast.Name):
            return node.id in bound or node.id not in self.variables
        if isinstance(node, ast.Constant):
            return True
        if isinstance(node, ast.ListComp | ast.GeneratorExp | ast.SetComp | ast.DictComp | ast.Lambda):
            inner = list(ast.walk(node))
            bound |= {each.id for each in inner if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
            bound |= {each.arg for each in inner if isinstance(each, ast.arg)}
        if not all(self.is_static(child, bound) for child in ast.iter_child_nodes(node)):
            return False
        return not isinstance(node, ast.Call) or not isinstance(self.callee_of(node), Op | Callee)

    def constant(self, node: ast.expr, value: object, *, keeps_dtype: bool = False) -> tuple[ScriptExpression, object]:
        # An array that is named twice is stored once.
        is_shared = hasattr(value, "__len__")
        if not is_shared or id(value) not in self._converted:
            self._converted[id(value)] = value, to_constant(value, keeps_dtype=keeps_dtype)
        constant = self._converted[id(value)][1]
        return self.make(Kind.constant, node, constant=constant), constant

    def _static(self, node: ast.expr, role: str) -> ScriptExpression:
        try:
            value = self.outside.evaluate(node)
            if isinstance(value, tuple) and role == "group":
                parts = [self.constant(node, item) for item in value]
                self.constants[key_of(node)] = tuple(constant for _, constant in parts)
                return self.make(Kind.tuple, node, parts=[part for part, _ in parts])
            if isinstance(value, tuple) and role == "index":
                return self.refusal(
                    node, "write the items of this index out, or make it a list to select along one axis"
                )
            value = bool(value) if role == "condition" else value
            expression, self.constants[key_of(node)] = self.constant(node, value, keeps_dtype=role == "value")
        except Exception as error:
            return self.refusal(node, error)
        return expression

    def expression(self, node: ast.expr, role: str = "") -> ScriptExpression:
        """The role is "condition", "index", "group" where a tuple is several values, or the name of a keyword."""
        if self.is_static(node):
            return self._static(node, role)
        match node:
            case ast.Name(id=name):
                return self.make(Kind.variable, node, name)
            case ast.BinOp(left=left, op=op, right=right):
                return self.make(Kind.binary, node, SYMBOLS[type(op)], self.expressions([left, right]))
            case ast.UnaryOp(op=op, operand=operand):
                return self.make(Kind.unary, node, SYMBOLS[type(op)], self.expressions([operand]))
            case ast.Compare(left=left, ops=ops, comparators=others):
                return self.make(
                    Kind.comparison, node, ",".join(SYMBOLS[type(op)] for op in ops), self.expressions([left, *others])
                )
            case ast.BoolOp(op=op, values=values):
                parts = [self.expression(value, role if role == "condition" else "") for value in values]
                return self.make(Kind.both if isinstance(op, ast.And) else Kind.either, node, parts=parts)
            case ast.IfExp(test=test, body=body, orelse=orelse):
                return self.make(
                    Kind.conditional,
                    node,
                    parts=[self.expression(test, "condition"), *self.expressions([body, orelse])],
                )
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return self.make(
                    Kind.list if isinstance(node, ast.List) else Kind.tuple, node, parts=self.expressions(items)
                )
            case ast.Subscript(value=data, slice=index):
                items = index.elts if isinstance(index, ast.Tuple) else [index]
                return self.make(Kind.subscript, node, parts=[self.expression(data), *map(self._index_item, items)])
            case ast.Attribute(value=data, attr="shape"):
                return self.make(Kind.shape, node, parts=[self.expression(data)])
            case ast.Attribute(attr=name):
                return self.refusal(node, f"a tensor has .shape but no .{name} in a script; use an operator")
            case ast.Call():
                return self._call(node)
        return self.refusal(node, f"this kind of expression ({type(node).__name__}) cannot hold a variable in a script")

    def expressions(self, nodes: Sequence[ast.expr]) -> list[ScriptExpression]:
        return [self.expression(node) for node in nodes]

    def _index_item(self, node: ast.expr) -> ScriptExpression:
        if isinstance(node, ast.Slice):
            bounds = [
                self.expression(each) if each else self.make(Kind.constant, node)
                for each in (node.lower, node.upper, node.step)
            ]
            return self.make(Kind.slice, node, parts=bounds)
        is_ellipsis = isinstance(node, ast.Constant) and node.value is ...
        return self.make(Kind.ellipsis, node) if is_ellipsis else self.expression(node, "index")

    def _keywords(self, call: ast.Call) -> dict[str, ScriptExpression]:
        named = {}
        for keyword in call.keywords:
            if keyword.arg is not None:
                named[keyword.arg] = self.expression(keyword.value, "value" if keyword.arg == "value" else "")
                continue
            if not self.is_static(keyword.value):
                raise Error("what follows ** cannot hold a variable; name each argument")
            constants = {}
            for name, value in self.outside.evaluate(keyword.value).items():
                named[name], constants[name] = self.constant(keyword.value, value)
            self.constants[key_of(keyword.value)] = constants
        return named

    def _call(self, call: ast.Call) -> ScriptExpression:
        callee = self.callee_of(call)
        positional = self.expressions(call.args)
        if (callee is len or callee is abs) and len(positional) == 1 and not call.keywords:
            return self.make(Kind.length if callee is len else Kind.unary, call, "abs", positional)
        if not isinstance(callee, Op | Callee):
            return self.unknown_call(call)
        self.callees[key_of(call)] = callee
        try:
            named = self._keywords(call)
            bound = callee._bind(positional, named) if isinstance(callee, Callee) else {}
        except Exception as error:
            return self.refusal(call, error)
        if isinstance(callee, Op):
            parts = [*positional, *(self.make(Kind.keyword, call, name, [value]) for name, value in named.items())]
            version = 0 if isinstance(callee, _BareOperator) else callee.opset.version
            return ScriptExpression(
                Kind.operator_call,
                place_of(call),
                callee.name,
                parts,
                None,
                callee.opset.domain,
                version,
                None,
                callee._is_unchecked,
                self._site(call),
            )
        parts = [
            bound.get(each.node.arg) or self.make(Kind.constant, call, constant=each.default[0])
            for each in callee._parameters
        ]
        return ScriptExpression(
            Kind.function_call, place_of(call), "", parts, None, "", 0, callee._definition, False, -1
        )

    def unknown_call(self, call: ast.Call) -> ScriptExpression:
        function = call.func
        name = function.attr if isinstance(function, ast.Attribute) else ast.unparse(function)
        if isinstance(function, ast.Name) and name in self.variables:
            return self.refusal(
                call, f"{name!r} cannot be called here; define it outside, and decorate it with @script()"
            )
        if (isinstance(function, ast.Attribute) and name in _INSTEAD) or (
            self.callee_of(call) is not None and name in _INSTEAD
        ):
            return self.refusal(call, f"{name}() cannot be used like this in a script; write {_INSTEAD[name]} instead")
        if not self.is_static(function):
            return self.refusal(call, f"a tensor has no method {name}() in a script; use an operator")
        try:
            self.outside.evaluate(function)
        except Exception as error:
            return self.refusal(function, error)
        return self.refusal(
            call, f"{ast.unparse(function)!r} is not a script function; decorate it with @script(), or use an operator"
        )


class _BareOperator(Op):
    """An operator that is named without an opset, and takes the function's."""

    def __init__(self, name: str, opset: Opset | None) -> None:
        super().__init__(opset or Opset("", _native.script_newest_opset("")), name)
