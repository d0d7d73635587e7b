"""probe(): the whole target file for one runtime."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from .._errors import UsageError
from .._optional import require_installed
from .._running.runner import Runner
from .target_file import Form, operator_key, target_text

_SECONDS_FOR_ONE_MODEL = 60
_FAULT_WORDS = {"right": False, "unknown": False, "wrong": "wrong values", "crash": "a crash", "hang": "no answer"}


def probe(runtime: str, *, only: Sequence[str] = (), progress: Callable[[str], None] = lambda _: None) -> str:
    """Measure the installed `runtime`, and return the text of a target file for it.

    Args:
        only: the operators and faults to try. The file then inherits the others from the built-in target.
        progress: called with each operator's name before it is tried.
    """
    require_installed(["onnx", "onnxruntime"], "probing a runtime")
    from .measure import Prober
    from .samples import fault_samples, graph_samples, node_samples

    nodes = {operator_key(sample.domain, sample.name): sample for sample in node_samples()}
    graphs = {
        operator_key(next(node.domain for node in trial.model.graph.node if node.op_type == name), name): trial
        for names, trial in graph_samples()
        for name in names
    }
    faults = fault_samples()
    if unknown := sorted(set(only) - {*nodes, *graphs, *faults}):
        raise UsageError(f"there is no sample of {unknown[0]!r} to try")

    def is_wanted(name: str) -> bool:
        return not only or name in only

    with Runner(runtime, timeout=_SECONDS_FOR_ONE_MODEL) as runner, Runner("onnxruntime") as reference:
        prober = Prober(runner, reference)
        members: dict[str, Any] = {"extends": runtime if only else f"habits/{runtime}"}
        operators: dict[str, list[Form]] = {}
        if runtime == "onnxruntime":
            from .registry import read_registry

            limits, listed = read_registry()
            members |= limits
            operators = {name: forms for name, forms in listed.items() if is_wanted(name)}
        else:
            members |= {"runtime_version": runner.version(), **prober.limits()}
            for name in filter(is_wanted, [*nodes, *graphs]):
                progress(name)
                if name in graphs:
                    operators[name] = prober.graph_forms(graphs[name])
                elif (forms := prober.forms(nodes[name], members["opsets"][""][1])) is not None:
                    operators[name] = forms
        members["faults"] = {}
        for name in filter(is_wanted, faults):
            progress(name)
            runner.restart()  # An earlier model may have damaged the runtime's memory.
            members["faults"][name] = _FAULT_WORDS.get(prober.outcome(faults[name]), "an error")
    return target_text(members, operators)
