import os
from collections.abc import Callable

from ._graph import NodeView, TensorView
from ._model import Model

class Part:
    model: Model
    target: str
    file: str
    inputs: list[str]
    outputs: list[str]
    nodes: int
    weight_bytes: int
    flops: float

class HostNode:
    node: str
    reason: str

class Partition:
    inputs: list[str]
    outputs: list[str]
    parts: list[Part]
    host_nodes: list[HostNode]
    def manifest(self) -> str: ...
    def save(self, folder: str | os.PathLike[str], external_data: bool | None, /) -> None: ...
    def merge(self) -> Model: ...

class EditOptions:
    rename: dict[str, str]
    add_outputs: list[str]
    drop_outputs: list[str]
    freeze: dict[str, TensorView]
    freeze_defaults: bool
    metadata: dict[str, str]
    doc_string: str | None
    strip_names: bool
    strip_docs: bool
    strip_metadata: bool
    def add_dynamic(self, input: str, axis: int, name: str, /) -> None: ...

def partition_by_support(
    model: Model, operators: list[str], supports: Callable[[NodeView], bool] | None, min_nodes: int, /
) -> Partition: ...
def partition_into_stages(model: Model, count: int, by_flops: bool, /) -> Partition: ...
def load_partition(path: str | os.PathLike[str], /) -> Partition: ...
def edit(model: Model, options: EditOptions, /) -> Model: ...
def extract(model: Model, inputs: list[str], outputs: list[str], before: list[str], body: str, /) -> Model: ...
def merge(models: list[Model], connections: list[tuple[str, str]], outputs: list[str], /) -> Model: ...
def rules_for_peer_pass(name: str, /) -> list[str]: ...
