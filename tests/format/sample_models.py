"""Models for the tests of the formats, built with the official package."""

import numpy as np
import onnx
from onnx import AttributeProto, TensorProto, helper, numpy_helper

HEADER = '<ir_version: 10, opset_import: ["" : 21]>\n'


def field(number, payload):
    """One length-delimited field of the wire format."""
    return varint(number << 3 | 2) + varint(len(payload)) + payload


def varint(value):
    value &= 2**64 - 1
    out = bytearray()
    while value >= 0x80:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*out, value])


def holding(*tensors):
    """A model that returns its initializers."""
    outputs = [helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims) for tensor in tensors]
    graph = helper.make_graph([], "g", [], outputs, tensors)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)


def weighted(seed=0, sizes=(300, 100_000, 5)):
    """Weights below and above each threshold of the writer; the seed changes them all."""
    random = np.random.default_rng(seed)
    return holding(*(numpy_helper.from_array(random.random(n, np.float32), f"w{i}") for i, n in enumerate(sizes)))


def save_external(model, path, location=None):
    copy = onnx.ModelProto.FromString(model.SerializeToString())
    onnx.save(copy, path, save_as_external_data=True, location=location or f"{path.name}.data")
    return path


def weights_of(model):
    return {tensor.name: numpy_helper.to_array(tensor).tobytes() for tensor in model.graph.initializer}


def every_type(raw):
    """A tensor of each element type, with an odd count so that packed types end in a partial byte."""
    tensors = [helper.make_tensor("string", TensorProto.STRING, [3], [b"", b'q"\\\n#', "é".encode()])]
    for name, code in TensorProto.DataType.items():
        if code in (TensorProto.UNDEFINED, TensorProto.STRING):
            continue
        values = [1, 0, 1, 1, 0] if name.startswith(("UINT", "BOOL", "FLOAT8E8")) else [1, -2, 0, -1, 1]
        array = np.array(values).astype(helper.tensor_dtype_to_np_dtype(code))
        if "COMPLEX" in name:
            array = array * array.dtype.type(1 + 0.5j)
        tensor = numpy_helper.from_array(array, name) if raw else helper.make_tensor(name, code, [5], array)
        tensors.append(tensor)
    return holding(*tensors)


def sparse(name="sparse"):
    values = helper.make_tensor(name, TensorProto.FLOAT, [2], [1.5, -2])
    return helper.make_sparse_tensor(values, helper.make_tensor("at", TensorProto.INT64, [2, 2], [0, 1, 1, 2]), [2, 3])


def every_feature():
    """Uses each field of each message, whether or not text can hold it."""
    model = onnx.parser.parse_model("""
        <ir_version: 11, opset_import: ["" : 21, "ai.onnx" : 21, "local" : 1], producer_name: "", model_version: 0,
         doc_string: "about", metadata_props: ["k": "v", "k": ""]>
        main (float[N,0,?,-1,"a + b",""] x, float[2] d = {1, 2}, seq(map(int64, optional(float[]))) s,
              sparse_tensor(int8[3]) p, opaque(my.domain, thing) o, bool c) => (float y, float[2] d)
          <float[1] w = {3}, float[] t, float[7] gone, float[1] w, float x, float[] t>
        {
          [first] t, "", u = local.f:v2 <i = 0, f = 0.0, s = "", none: ints = [], tp = seq(float[2])> (x, "", w)
          y = If (c) <then_branch = a () => (y) { y = Neg (t) }, else_branch = b (float x) => (x) {}>
        }
        <domain: "local", overload: "v2", opset_import: ["" : 21], doc_string: "d">
        f <i, f: float = 2.5> (float[] a, b, c) => (a, r, r) <float r> { r = Elu <alpha: float = @f> (a) }""")
    graph, node = model.graph, model.graph.node[0]
    graph.node[1].domain = "ai.onnx"
    graph.sparse_initializer.append(sparse())
    body = helper.make_graph([helper.make_node("Abs", ["x"], ["z"])], "listed", [], [onnx.ValueInfoProto(name="z")])
    lists = {"tensors": [graph.initializer[0]] * 2, "graphs": [body] * 2, "types": [graph.input[0].type] * 2}
    for name, value in {**lists, "sparse": sparse(), "sparses": [sparse()], "bytes": [b"\xff\0"]}.items():
        node.attribute.append(helper.make_attribute(name, value))
    node.attribute.add(name="zero_left_out", type=AttributeProto.INT)
    node.attribute.add(name="no_kind", ints=[-1])
    node.attribute.add(name="two_values", type=AttributeProto.FLOAT, f=2, i=2)
    node.attribute.add(name="nan", type=AttributeProto.FLOAT).MergeFromString(b"\x15\x01\x00\xc0\x7f")
    node.device_configurations.add(configuration_id="pair").sharding_spec.add(tensor_name="t", device=[0, 1])
    model.configuration.add(name="pair", num_devices=2)
    graph.quantization_annotation.add(tensor_name="t").quant_parameter_tensor_names.add(key="SCALE_TENSOR", value="w")
    model.training_info.add(algorithm=body).update_binding.add(key="w", value="z")
    graph.initializer.add(name="future", data_type=99, dims=[3], raw_data=b"ab", data_location=TensorProto.DEFAULT)
    graph.initializer[1].segment.end = 1
    declared = graph.input[0].type
    declared.denotation = "IMAGE"
    declared.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    for holder in (graph, node, graph.input[0], graph.initializer[0], model.functions[0]):
        holder.doc_string = "doc"
        holder.metadata_props.add(key="key", value="value")
    shape = declared.tensor_type.shape
    unknown = field(100, b"later") + varint(101 << 3) + varint(-5)
    for message in (model, graph, node, node.attribute[0], graph.input[0], graph.initializer[0], model.functions[0]):
        message.MergeFromString(unknown)
    for message in (declared, declared.tensor_type, shape, shape.dim[0], model.opset_import[0]):
        message.MergeFromString(unknown)
    return model
