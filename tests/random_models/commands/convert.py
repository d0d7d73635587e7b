"""`onnxc convert`: to older and newer opsets, with operators written out, and to float16."""

import warnings

import onnx

from .. import oracle
from ..check import DECLINED, DROPPED, Verdict, breaks_the_standard, compare, complete, structural_fault
from ..graphs import graphs
from ..reference import on_reference
from ..worker import Stage, enter

_OLDEST_ON_RUNTIME = 7
_REFUSALS = (" has no form in opset ", " cannot be expanded in opset ", "only if every node stays float")


def options(rng, model):
    import onnxc

    draw = rng.random()
    if draw < 0.3:
        return {"precision": "float16"}
    chosen = {"opset": rng.randint(_OLDEST_ON_RUNTIME, oracle.OPSETS[-1])}
    if draw < 0.45:
        present = {node.op_type for graph in graphs(model.graph) for node in graph.node}
        chosen["expand"] = sorted(present.intersection(onnxc.expandable_operators()))
    elif draw < 0.55:
        chosen["through"] = rng.choice([1, 5, 6, 29])  # The runtime cannot judge these, so the model comes back.
    return chosen


def _convert(encoded, options):
    """Unchecked, so that a model which ONNX Runtime runs against the standard is converted and compared too."""
    import onnxc

    options = dict(options, check=False)
    if through := options.pop("through", None):
        encoded = onnxc.convert(encoded, opset=through, target="onnx", check=False).to_bytes()
    return onnxc.convert(encoded, verify=False, **options).to_bytes()


def _convert_measured(encoded, feeds):
    import onnxc

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", onnxc.ModelWarning)
        return onnxc.convert_verified(encoded, precision="float16", data=feeds, check=False).to_bytes()


def _judge(case, expected, convert):
    enter(Stage.OPTIMIZER)
    try:
        result = convert()
    except Exception as error:  # Whatever the command raises is a finding.
        is_rightful = any(phrase in str(error) for phrase in _REFUSALS)
        return Verdict(DECLINED if is_rightful else "refused", f"{type(error).__name__}: {error}")
    enter(Stage.RESULT)
    left = {node.op_type for graph in graphs(onnx.ModelProto.FromString(result).graph) for node in graph.node}
    if unexpanded := left.intersection(case.options.get("expand", ())):
        return Verdict("not expanded", ", ".join(unexpanded))
    precision = case.options.get("precision")
    return structural_fault(case, result) or compare(
        case, expected, oracle.run(result, case.feeds), on_reference(result), precision=precision
    )


def check(case):
    completed = complete(case)
    if isinstance(completed, str):
        return Verdict(DROPPED, completed)
    case, expected = completed
    original = case.model.SerializeToString()
    verdict = _judge(case, expected, lambda: _convert(original, case.options))
    # ONNX Runtime lets some operands pass that do not fit, and folding may show them to the official checker.
    if verdict.kind == "invalid result" and breaks_the_standard(case):
        return Verdict(DROPPED, "the inputs break the standard")
    # Without measuring, float16 promises a model that runs. Measuring takes a process, so it is left for the models
    # whose values need it.
    if "precision" in case.options and verdict.kind in ("wrong values", "wrong shapes"):
        return _judge(case, expected, lambda: _convert_measured(original, case.feeds))
    return verdict
