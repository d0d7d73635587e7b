// Decoder: builds the IR from protobuf messages. The text parser produces such messages too, so this is the only
// reader.
//
// A field that the IR does not model goes to the extras, and so does a modelled one that is present but empty.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "format/read.h"
#include "format/scopes.h"
#include "format/source.h"
#include "format/wire.h"

namespace onnxc::core {

// A message that has a name, and in text a position.
template <class T>
struct Named {
  std::string_view name;
  SourcePosition position;
  T content;
};

// Decodes what holds no graph.
class PartDecoder {
 public:
  explicit PartDecoder(std::shared_ptr<Source> source) : source_(std::move(source)) {}

  Type type(std::string_view message, int depth = 0);
  Named<DeclarationPtr> value_info(std::string_view message);
  // A tensor's name is its label unless it names a Value.
  Named<Tensor> tensor(std::string_view message, bool names_value = false);
  Named<SparseTensor> sparse_tensor(std::string_view message, bool names_value = false);
  static OpsetImport opset_import(std::string_view message);

  Source& source() const { return *source_; }
  // True if the field is the text parser's note of a position.
  bool takes_position(const Field& field, SourcePosition& position) const;

 private:
  void fill_type(Type& type, std::string_view message, int depth);
  std::shared_ptr<Source> source_;
  // Most values share their declaration with many others; the key is the message after the name.
  std::unordered_map<std::string_view, DeclarationPtr> declarations_;
};

// The value of a modelled field. If it is empty, the extras remember that the field was there.
std::string_view take_text(const Field& field, Extras& extras);
int64_t take_integer(const Field& field, Extras& extras);

// Decodes graphs, and what holds them, into `model`. Faults of naming are added to `result`.
class Decoder {
 public:
  Decoder(std::shared_ptr<Source> source, Model& model, Loaded& result)
      : parts_(std::move(source)), model_(model), result_(result) {}

  // False if the message has no graph.
  bool model(std::string_view message);
  // Without an owner, a graph in it is a root of its own.
  Attribute attribute(std::string_view message, Node* owner = nullptr);

 private:
  using Messages = std::vector<std::string_view>;
  void function(std::string_view message);
  void root_graph(Graph& graph, std::string_view message);
  void graph(Graph& graph, std::string_view message);
  Graph* body(std::string_view message, Node* owner);
  template <class Data>
  void initializer(Graph& graph, Named<Data> named);
  void node(Graph& graph, std::string_view message);
  void connect_inputs(Node& node, size_t first);
  void output(Graph& graph, Named<DeclarationPtr> named);
  void value_infos(Graph& graph, const Messages& messages);
  void attribute_item(Attribute& attribute, const Field& field, Node* owner);

  PartDecoder parts_;
  Model& model_;
  Loaded& result_;
  Scopes* scopes_ = nullptr;
  int depth_ = 0;
  Messages stack_;  // The operands and attributes of the nodes being decoded, outermost first.
};

}  // namespace onnxc::core
