// What the command cannot show: lenient loading, lone parts, metadata and the faults of tensors.
#include <gtest/gtest.h>

#include "format/metadata.h"
#include "format/print.h"
#include "format/printer.h"
#include "format/read.h"
#include "format/tensor_data.h"
#include "format/wire.h"
#include "format/write.h"
#include "ir/clone.h"
#include "ir/verify.h"

namespace onnxc::core {
namespace {

Loaded load_graph_text(const std::string& graph, OnFault on_fault = OnFault::raise) {
  return read_text("<ir_version: 10, opset_import: [\"\" : 21]>\n" + graph, "m.onnxtxt", on_fault);
}

std::string fault_of_initializer(const std::string& text) {
  return data_fault(load_graph_text("g () => () <" + text + "> {}").model->graph().initializers()[0]->initializer());
}

TEST(Format, LenientLoadingGivesASoundGraph) {
  const Loaded loaded = load_graph_text(
      "g (x) => (y, never) {\n a = Add (ghost, b)\n b = Neg (a)\n y = Abs (ghost)\n y = Abs (b) }", OnFault::report);
  std::vector<int> lines;
  for (const Diagnostic& diagnostic : loaded.diagnostics) lines.push_back(diagnostic.line);
  EXPECT_EQ(lines, (std::vector<int>{6, 3, 2, 3}));
  EXPECT_EQ(loaded.placeholders.size(), 3U);
  EXPECT_EQ(broken_invariant(*loaded.model), "");
}

TEST(Format, BodyInputsShadowOuterNamesOnlyInside) {
  const Loaded loaded =
      load_graph_text("g (x) => (z) { y = Loop (x) <body = b (x) => (y) { y = Neg (x) }> z = Add (x, y) }");
  const Graph& graph = loaded.model->graph();
  const Graph& body = *graph.first_node()->graph_attribute("body");
  EXPECT_EQ(body.first_node()->input(0), body.inputs()[0]);
  EXPECT_EQ(graph.last_node()->inputs(), (Values{graph.inputs()[0], graph.first_node()->output()}));
  EXPECT_TRUE(loaded.diagnostics.empty());
}

TEST(Format, FaultyDataLoadsAndIsReported) {
  EXPECT_EQ(fault_of_initializer("float[2] w = {1, 2}"), "");
  EXPECT_EQ(fault_of_initializer("int4[3] w = {1, 2}"), "");
  EXPECT_EQ(fault_of_initializer("float[2,2] w = {1, 2, 3}"), "holds 3 values, but float[2,2] needs 4");
  EXPECT_EQ(fault_of_initializer("int64 w = {1, -2}"), "holds 2 values, but int64[] needs 1");
  EXPECT_EQ(fault_of_initializer("string[2] w = {\"a\"}"), "holds 1 value, but string[2] needs 2");
  EXPECT_NE(fault_of_initializer("float[-1] w = {}"), "");
  EXPECT_NE(fault_of_initializer("float[4611686018427387904,4] w = {}"), "");
  const Tensor short_raw = read_tensor("\x08\x02\x10\x01\x4a\x03xyz");
  EXPECT_EQ(data_fault(short_raw), "holds 3 bytes, but float[2] needs 8");
  EXPECT_THROW(short_raw.bytes(), Error);
}

TEST(Format, DataThatCannotBeDecodedIsAFault) {
  const auto int64_of = [](const std::string& varint) {
    std::string message = "\x10\x07";
    put_bytes_field(message, 7, varint);
    return read_tensor(message);
  };
  EXPECT_EQ(int64_of(std::string(9, '\xff') + '\x01').to_ints(), Ints{-1});
  EXPECT_EQ(data_fault(int64_of(std::string(10, '\xff') + '\x01')), "holds a value that is cut short or too long");
  EXPECT_EQ(data_fault(int64_of("\x01\xff")), "holds a value that is cut short or too long");
}

TEST(Format, LonePartsRoundTrip) {
  Model model;
  EXPECT_EQ(read_attribute(model, serialize(Attribute("perm", Ints{1, -1}))).integers(), (Ints{1, -1}));
  EXPECT_EQ(read_tensor(serialize(Tensor::int64_scalar(-7))).to_ints(), Ints{-7});
  EXPECT_EQ(to_string(read_type(serialize(parse_type("seq(float[N,3])")))), "seq(float[N,3])");
}

TEST(Format, AnAttributeWithoutAKindKeepsItsValueWhateverTheOrderOfItsFields) {
  Model model;
  const Attribute first = read_attribute(model, "\x40\x02\x18\x07");  // The list [2], then the integer 7.
  EXPECT_EQ(first.integers(), Ints{2});
  EXPECT_EQ(read_attribute(model, serialize(first)).integers(), Ints{2});
}

TEST(Format, AnEditedFieldReplacesAnEmptyOne) {
  const Loaded loaded = load_graph_text("g (x) => (y) { [] y = Neg (x) }");
  Node& node = *loaded.model->graph().first_node();
  node.name = "named";
  node.set_op(OpName{"custom", "Neg", ""});
  const Loaded again = read_binary(serialize(*clone_model(*loaded.model)));
  EXPECT_EQ(print_node(*again.model->graph().first_node()), "[named] y = custom.Neg (x)");
}

TEST(Format, MetadataIsSetAndStripped) {
  const Loaded loaded = load_graph_text("g (float x) => (y) { y = Neg (x) }");
  Model& model = *loaded.model;
  const std::string plain = serialize(model);
  Extras& extras = model.graph().first_node()->extras;
  set_metadata_prop(extras, Holder::node, "key", "old");
  set_metadata_prop(extras, Holder::node, "key", "new");
  set_doc_string(extras, Holder::node, "negates");
  set_model_field(model, ModelField::doc_string, "about");

  const Loaded again = read_binary(serialize(model));
  const Extras& read = again.model->graph().first_node()->extras;
  EXPECT_EQ(metadata_props(read, Holder::node), (Properties{{"key", "new"}}));
  EXPECT_EQ(doc_string(read, Holder::node), "negates");
  EXPECT_EQ(model_field(*again.model, ModelField::doc_string), "about");
  Printer printer({});
  printer.model(model);
  EXPECT_EQ(printer.warnings("m.onnxtxt").size(), 2U);

  strip_doc_strings(model);
  strip_metadata_props(model);
  EXPECT_EQ(serialize(model), plain);
}

TEST(Format, NamesInAnnotationsArePinned) {
  const Loaded loaded = load_graph_text("g (x, scale) => (x) {}");
  std::string entry, annotation;
  put_bytes_field(entry, 2, "scale");
  put_bytes_field(annotation, 1, "x");
  put_bytes_field(annotation, 2, entry);
  put_bytes_field(loaded.model->graph().extras.edit(), 14, annotation);

  const Loaded again = read_binary(serialize(*loaded.model));
  EXPECT_EQ(again.model->pinned_names, (std::vector<std::string>{"scale", "x"}));
  drop_name_references(*again.model);
  EXPECT_TRUE(read_binary(serialize(*again.model)).model->pinned_names.empty());
}

}  // namespace
}  // namespace onnxc::core
