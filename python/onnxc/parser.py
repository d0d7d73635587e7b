"""A stand-in for `onnx.parser`. As there, only the syntax is checked, and the results are onnx's messages."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeVar

from . import _native
from ._onnx_errors import PARSING, raising_as
from ._optional import require

if TYPE_CHECKING:
    from onnx import FunctionProto, GraphProto, ModelProto, NodeProto
    from onnx.parser import ParseError

__all__ = ["ParseError", "parse_function", "parse_graph", "parse_model", "parse_node"]

_Message = TypeVar("_Message", "FunctionProto", "GraphProto", "ModelProto", "NodeProto")


def _onnx() -> Any:
    require("onnx", "onnxc.parser")
    import onnx

    return onnx


def _parse(text: str, part: _native.TextPart, message: _Message) -> _Message:
    with raising_as(PARSING):
        message.ParseFromString(_native.parse_part(text.removeprefix("\ufeff"), part))
    message.DiscardUnknownFields()  # They hold the lines and columns.
    return message


def parse_model(model_text: str) -> ModelProto:
    message: ModelProto = _onnx().ModelProto()
    return _parse(model_text, _native.TextPart.model, message)


def parse_graph(graph_text: str) -> GraphProto:
    message: GraphProto = _onnx().GraphProto()
    return _parse(graph_text, _native.TextPart.graph, message)


def parse_function(function_text: str) -> FunctionProto:
    message: FunctionProto = _onnx().FunctionProto()
    return _parse(function_text, _native.TextPart.function, message)


def parse_node(node_text: str) -> NodeProto:
    message: NodeProto = _onnx().NodeProto()
    return _parse(node_text, _native.TextPart.node, message)


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "ParseError":
            return _onnx().parser.ParseError
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
