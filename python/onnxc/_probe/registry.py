"""ONNX Runtime's operators, read from its own registry of CPU kernels."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import onnx
from onnx import helper

from .target_file import Form, merge_forms, operator_key

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime
from onnxruntime.capi import _pybind_state as state

_OPEN_ENDED = 2**31 - 1
_DOMAINS = ("", "ai.onnx.ml", "com.microsoft")
_EXPANDED_TYPES = ("float", "double", "float16", "bfloat16", "int32", "int64", "int8", "uint8", "bool")
_OLDEST_OPSET = 7


def read_registry() -> tuple[dict[str, Any], dict[str, list[Form]]]:
    """The members of a target file, and its operators."""
    newest = {domain: _newest_opset(domain) for domain in _DOMAINS}
    schemas = defaultdict(list)
    for schema in sorted(state.get_all_operator_schema(), key=lambda schema: schema.since_version):
        schemas[schema.domain, schema.name].append(schema)
    kernels = defaultdict(list)
    for kernel in state.get_all_opkernel_def():
        if kernel.provider == "CPUExecutionProvider":
            kernels[kernel.domain, kernel.op_name].append(kernel)

    operators = {}
    for (domain, name), versions in schemas.items():
        if domain not in newest:
            continue
        forms: list[Form] = []
        ends = [later.since_version - 1 for later in versions[1:]] + [newest[domain]]
        for schema, end in zip(versions, ends, strict=True):
            opsets = [schema.since_version, min(end, newest[domain])]
            if opsets[0] > opsets[1] or schema.deprecated:
                continue
            native = [_kernel_form(k, schema, opsets) for k in kernels[domain, name] if _serves(k, schema)]
            forms += [*native, *_expanded_forms(schema, opsets, native)]
        if forms:
            operators[operator_key(domain, name)] = merge_forms(forms)
    operators["Constant"] = [{"opsets": [1, newest[""]]}]  # It becomes an initializer, so it has no kernel.
    members = {
        "runtime_version": onnxruntime.__version__,
        "opsets": {domain: [1 if domain else _OLDEST_OPSET, last] for domain, last in newest.items()},
        "max_ir_version": max(v for v in range(3, onnx.IR_VERSION + 1) if _loads(_identity({"": 13}, v))),
    }
    return members, operators


def _serves(kernel: Any, schema: Any) -> bool:
    """A kernel without a last version serves only the version at which it starts."""
    first, last = kernel.version_range
    return bool(first == schema.since_version or first < schema.since_version <= last != _OPEN_ENDED)


def _element_types(type_strings: list[str]) -> list[str]:
    found = (re.search(r"tensor\((\w+)\)", text) for text in type_strings if "map(" not in text)
    return sorted({match[1].lower() for match in found if match})


def _kernel_form(kernel: Any, schema: Any, opsets: list[int]) -> Form:
    """A type variable is stated at the first parameter that has it, where the kernel narrows it."""
    form: Form = {"opsets": opsets}
    allowed = {c.type_param_str: _element_types(c.allowed_type_strs) for c in schema.type_constraints}
    pending = {name: _element_types(types) for name, types in kernel.type_constraints.items()}
    for member, parameters in (("input_types", schema.inputs), ("output_types", schema.outputs)):
        for position, parameter in enumerate(parameters):
            types = pending.pop(parameter.typeStr, None)
            if types and member == "input_types" and position == 0:
                form["types"] = types
            elif types and not set(types) >= set(allowed.get(parameter.typeStr, ())):
                form.setdefault(member, {})[str(position)] = types
    return form


def _expanded_forms(schema: Any, opsets: list[int], native: list[Form]) -> Iterator[Form]:
    """Where there is no kernel, the runtime inlines the operator's function body, if it has one for that opset."""
    if schema.domain or not onnx.defs.has(schema.name, opsets[0]) or any("types" not in form for form in native):
        return
    standard = onnx.defs.get_schema(schema.name, opsets[0])
    if not (standard.has_function or standard.has_context_dependent_function):  # type: ignore[attr-defined]
        return
    covered = {name for form in native for name in form["types"]}
    if "float" in covered:
        covered.add("float16")
    for name in _EXPANDED_TYPES:
        if name in covered or f"tensor({name})" not in standard.inputs[0].types:
            continue
        for opset in range(max(opsets[0], _OLDEST_OPSET), opsets[1] + 1):
            if any(_loads(_single_node(standard, opset, name, rank)) for rank in (None, 4)):
                yield {"opsets": [opset, opset], "types": [name], "expanded": True}


def _single_node(schema: onnx.defs.OpSchema, opset: int, first_type: str, rank: int | None) -> onnx.ModelProto:
    inputs = []
    for parameter in schema.inputs[: schema.min_input]:
        choices = [name for name in (first_type, "float", "int64") if f"tensor({name})" in parameter.types]
        name = (choices or _element_types(list(parameter.types)))[0]
        shape = None if rank is None else [None] * rank
        inputs.append(helper.make_tensor_value_info(parameter.name, getattr(onnx.TensorProto, name.upper()), shape))
    results = [f"result{i}" for i in range(schema.min_output)]
    required = {key: 1 for key, a in schema.attributes.items() if a.required and a.type == a.type.INT}
    node = helper.make_node(schema.name, [value.name for value in inputs], results, **required)  # type: ignore[arg-type]
    graph = helper.make_graph([node], "probe", inputs, [helper.make_empty_tensor_value_info(r) for r in results])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)


def _identity(imports: dict[str, int], ir_version: int) -> onnx.ModelProto:
    graph = onnx.parser.parse_graph("probe (float[1] x) => (float[1] y) { y = Neg (x) }")
    opsets = [helper.make_opsetid(domain, version) for domain, version in imports.items()]
    return helper.make_model(graph, opset_imports=opsets, ir_version=ir_version)


def _newest_opset(domain: str) -> int:
    versions = range(1, onnx.defs.onnx_opset_version() + 1) if domain != "com.microsoft" else [1]
    return max(version for version in versions if _loads(_identity({"": 13, domain: version}, 10)))


def _loads(model: onnx.ModelProto) -> bool:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    try:
        onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    except Exception:  # Its exception types share no other base.
        return False
    return True
