"""Protobuf messages, with or without the `onnx` package."""


class SerializedMessage:
    """Stands in for a message of the `onnx` package where that is not installed."""

    def __init__(self, content: bytes) -> None:
        self._content = content

    def SerializeToString(self) -> bytes:
        return self._content


def message(kind: str, content: bytes) -> object:
    try:
        import onnx
    except ModuleNotFoundError as error:
        if error.name != "onnx":
            raise
        return SerializedMessage(content)
    return getattr(onnx, kind).FromString(content)


def kind_of_class(cls: type) -> str:
    """Such as "TensorProto" for the class of one of ONNX's messages, and otherwise empty."""
    name = getattr(getattr(cls, "DESCRIPTOR", None), "full_name", "")
    return name.removeprefix("onnx.") if name.startswith("onnx.") else ""


def message_kind(value: object) -> str:
    return kind_of_class(type(value))
