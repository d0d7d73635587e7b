"""ONNX Runtime finds the same integer kernels in an optimized model as in the original."""

import numpy as np
import onnx
import onnxruntime
import pytest

import onnxc
from support.models import as_proto

FIRST, SECOND = (", ".join(map(str, row)) for row in np.random.default_rng(0).integers(-127, 128, (2, 16)))
CHANNELS_LAST = f"""<ir_version: 8, opset_import: ["" : 17]>
g (float[1,64,64,4] x) => (float[1,64,64,4] y)
  <int8[4,4,1,1] w1 = {{{FIRST}}}, int8[4,4,1,1] w2 = {{{SECOND}}},
   float s1 = {{0.5}}, float s2 = {{2}}, float s3 = {{4}}, float ws = {{0.01}},
   int8 z = {{3}}, int8 z1 = {{0}}, int8 z2 = {{0}}> {{
  first = Transpose <perm = [0,3,1,2]> (x)
  q1 = QuantizeLinear (first, s1, z)  d1 = DequantizeLinear (q1, s1, z)
  f1 = DequantizeLinear (w1, ws, z1)  c1 = Conv (d1, f1)
  q2 = QuantizeLinear (c1, s2, z)  d2 = DequantizeLinear (q2, s2, z)
  f2 = DequantizeLinear (w2, ws, z2)  c2 = Conv (d2, f2)
  q3 = QuantizeLinear (c2, s3, z)  d3 = DequantizeLinear (q3, s3, z)
  y = Transpose <perm = [0,2,3,1]> (d3) }}"""


@pytest.mark.parametrize("avoids_saturation", ["0", "1"])
def test_int8_convolutions_between_transposes_run_on_integers(tmp_path, avoids_saturation):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "fused.onnx")
    options.add_session_config_entry("session.x64quantprecision", avoids_saturation)
    onnxruntime.InferenceSession(onnxc.optimize(as_proto(CHANNELS_LAST)).SerializeToString(), options)
    assert [node.op_type for node in onnx.load(tmp_path / "fused.onnx").graph.node].count("QLinearConv") == 2
