"""Makes a failing case small: first its feeds and options, and then its model, with the search of `onnxc reduce`."""

import onnx

import onnxc
from onnxc._reducing.cuts import Case as Reduced
from onnxc._reducing.search import Shrinker

from . import oracle


def _untyped(model):
    """The tester declares the outputs anew from a run, which a wrong inference must not be able to spoil."""
    for output in model.graph.output:
        output.ClearField("type")
    del model.graph.value_info[:]
    return model


def _with_fewer_options(case, still_fails):
    for gone in list(case.options):
        candidate = case._replace(options={name: value for name, value in case.options.items() if name != gone})
        case = candidate if still_fails(candidate) else case
    return case


def shrink(case, still_fails, run=oracle.run, attempts=400):
    """`still_fails(case)` judges a candidate, and `run` stands in for ONNX Runtime where that may crash."""
    singles = (case._replace(feeds=[feed]) for feed in case.feeds)
    case = _with_fewer_options(next(filter(still_fails, singles), case), still_fails)
    if len(case.feeds) != 1:
        return case

    def as_case(reduced):
        return case._replace(model=_untyped(reduced.model.to_proto()), feeds=[reduced.feed])

    def values_of(reduced):
        model = reduced.model.to_proto()
        names = [name for node in model.graph.node for name in node.output if name]
        del model.graph.output[:]
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
        (values,) = run(model.SerializeToString(), [reduced.feed])
        return dict(zip(names, values, strict=True)) if isinstance(values, list) else {}

    start = Reduced(onnxc.load(case.model), case.feeds[0])
    result = Shrinker(start, lambda reduced: still_fails(as_case(reduced)), values_of, most_attempts=attempts).run()
    return case if result is start else _with_fewer_options(as_case(result), still_fails)
