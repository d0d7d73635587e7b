// Printer: writes text that the official parser reads, and notes what it had to leave out.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "format/data_layout.h"
#include "format/metadata.h"
#include "ir/model.h"

namespace onnxc::core {

struct PrintStyle {
  bool elides = false;          // Large tensors and faulty ones become {...}.
  bool one_line = false;        // So do bodies and long lists.
  bool reads_external = false;  // Otherwise an external tensor is printed as the reference that it is.
  DataLayout* layout = nullptr;
  OutputFile* file = nullptr;  // Takes the text piece by piece, all but the last.
};

class Printer {
 public:
  explicit Printer(PrintStyle style) : style_(style) {}

  void model(const Model& model);
  void node(const Node& node);

  std::string take_text() { return std::move(out_); }
  std::vector<Diagnostic> warnings(const std::string& path) const;

 private:
  // print.cpp
  void function(const Function& function);
  void graph(const Graph& graph, bool is_body);
  void locals(const Graph& graph);
  void nodes(const Graph& graph);
  void imports(const OpsetImports& imports);
  void operands(const Values& values);
  void operator_name(const Node& node);
  void attributes(const Attributes& attributes, const std::vector<std::string>& bare_names = {});
  void attribute(const Attribute& attribute);
  void attribute_value(const Attribute& attribute);
  static bool can_print(const Attribute& attribute);
  void new_line();

  // print_parts.cpp
  void name(std::string_view name);
  void string(std::string_view text);
  void entries(const Properties& entries);
  void type(const Type& type);
  void element_type(ElemType type);
  void typed_name(std::string_view name, const Declaration* declared);
  void tensor(const Tensor& tensor, std::string_view name, bool is_initializer);
  void sparse_tensor(const SparseTensor& sparse, std::string_view name, bool is_initializer);
  void tensor_head(ElemType type, const Ints& dims, std::string_view name, bool is_initializer);
  Properties external_entries(const Tensor& tensor) const;
  void elements(const Tensor& tensor);
  template <class Real>
  void real(Real value);
  [[noreturn]] void fail(std::string_view tensor_name, std::string_view fault) const;
  void spill();

  // print_losses.cpp
  enum class Loss : uint8_t {
    doc_string,
    metadata,
    denotation,
    quantization,
    training,
    devices,
    unknown_field,
    label,
    unknown_type,
    nan_payload,
    attribute,
    body_name,
    sparse,
    message_list,
  };
  void lose(Loss loss) { ++losses_[loss]; }
  void lose_extras(const Extras& extras, Holder holder);
  void lose_extras(const Extras& extras, uint32_t denotation = 0);

  PrintStyle style_;
  std::string source_path_, out_;
  int indent_ = 0;
  std::map<Loss, int64_t> losses_;
};

}  // namespace onnxc::core
