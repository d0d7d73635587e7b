"""Small models with seeded weights, samples for them, and a way to apply chosen schemes without a search."""

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

import onnxc
from onnxc import _native


def build(signature, body, opset=17, **weights):
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : {opset}]>\ng {signature} {{ {body} }}')
    model.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in weights.items())
    return model


def normal(*shape, seed=0):
    fan_in = np.prod(shape[1:]) if len(shape) > 2 else shape[0]
    return (np.random.default_rng([seed, *shape]).normal(size=shape) / np.sqrt(fan_in)).astype(np.float32)


def samples(*shape, count=8, seed=0):
    rng = np.random.default_rng(seed)
    return [{"x": rng.normal(size=shape).astype(np.float32)} for _ in range(count)]


def mlp(width=256, spread=None):
    """`spread` scales the hidden channels, and the second layer undoes that."""
    spread = np.ones(width, np.float32) if spread is None else spread
    return build(
        f"(float[N,{width}] x) => (float[N,{width}] hidden)",
        "a = Gemm (x, w1, b1)  r = Relu (a)  hidden = Gemm (r, w2, b2)",
        w1=normal(width, width) * spread,
        b1=normal(width) * spread,
        w2=normal(width, width, seed=1) / spread[:, None],
        b2=normal(width, seed=1),
    )


def cnn():
    """A dense, a depthwise and two pointwise convolutions, with a residual sum, a pool and a transposed convolution."""
    return build(
        "(float[1,8,H,W] x) => (float[1,8,?,?] y)",
        """a = Conv <pads = [1,1,1,1]> (x, w1, b1)  r = Relu (a)
        p = MaxPool <kernel_shape = [2,2], strides = [2,2]> (r)
        d = Conv <pads = [1,1,1,1], group = 32> (p, w2)  e = Conv (d, w3, b3)  f = LeakyRelu (e)  g = Conv (f, w4)
        s = Add (g, p)  c = Conv <pads = [2,2,2,2], dilations = [2,2]> (s, w5)
        y = ConvTranspose <strides = [2,2]> (c, w6)""",
        w1=normal(32, 8, 3, 3),
        b1=normal(32),
        w2=normal(32, 1, 3, 3),
        w3=normal(64, 32, 1, 1),
        b3=normal(64),
        w4=normal(32, 64, 1, 1),
        w5=normal(32, 32, 3, 3),
        w6=normal(32, 8, 2, 2),
    )


def session(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(onnxc.load(model).to_bytes(), options)


def error_of(original, changed, feeds):
    """The root mean square of the first output's error, over that of the output."""
    a, b = (np.concatenate([s.run(None, f)[0].ravel() for f in feeds]) for s in map(session, (original, changed)))
    return np.linalg.norm(a.astype(float) - b) / np.linalg.norm(a.astype(float))


def calibrated(model, feeds=(), *, target="onnxruntime", integers=True, int4=False):
    quantizer = _native.Quantizer(onnxc.load(model)._native, _native.QuantizerOptions(target, integers, int4))
    observing = session(onnxc.Model(quantizer.observing()))
    for feed in feeds:
        values = feed | dict(
            zip((each.name for each in observing.get_outputs()), observing.run(None, feed), strict=True)
        )
        for name in quantizer.observed_values():
            for tensor in values[name] if isinstance(values[name], list) else [values[name]]:
                quantizer.observe(name, tensor)
    return quantizer


def applied(quantizer, scheme, *, ranges="least-error", between=True):
    """The model with `scheme` on every layer that can take it."""
    schemes = {layer.name: scheme for layer in quantizer.layers() if scheme in layer.bytes}
    assert schemes
    model = onnxc.Model(quantizer.apply(_native.QuantizeChoices(schemes, ranges, between), True)).to_proto()
    onnx.checker.check_model(model)
    return model


def operators(model):
    return onnxc.info(model).operators
