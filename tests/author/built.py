"""Checks and runs what a builder or a flow has written."""

import numpy as np

from support.models import as_proto, official_objection
from support.runtime import run_model


def checked(written):
    proto = as_proto(written.build())
    assert official_objection(proto) is None
    return proto


def run(written, **feed):
    """The outputs, in order."""
    return list(run_model(checked(written), [{name: np.asarray(value) for name, value in feed.items()}])[0].values())


def operators(written):
    return [node.op_type for node in checked(written).graph.node]


def floats(*elements):
    return np.array(elements, np.float32)
