// What the text syntax cannot hold, and the warnings that say so.
#include "format/fields.h"
#include "format/printer.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// A field kept only to remember that it was present, or how the standard domain was spelt.
bool says_nothing(const Field& field) {
  return field.type() == WireType::bytes ? field.payload.empty() || field.payload == "ai.onnx" : field.value == 0;
}

}  // namespace

void Printer::lose_extras(const Extras& extras, Holder holder) {
  const bool is_model = holder == Holder::model;
  for (const Field& field : Fields(extras.wire())) {
    const uint32_t number = field.number();
    const bool is_in_header = is_model ? number <= proto::model::doc_string || number == proto::model::metadata_props
                                       : holder == Holder::function && number == proto::function::doc_string;
    if (is_in_header || says_nothing(field)) continue;
    if (number == doc_string_field(holder)) {
      lose(Loss::doc_string);
    } else if (number == metadata_field(holder)) {
      lose(Loss::metadata);
    } else if (holder == Holder::graph && number == proto::graph::quantization_annotation) {
      lose(Loss::quantization);
    } else if (is_model && number == proto::model::training_info) {
      lose(Loss::training);
    } else if (is_model ? number == proto::model::configuration
                        : holder == Holder::node && number == proto::node::device_configurations) {
      lose(Loss::devices);
    } else {
      lose(Loss::unknown_field);
    }
  }
}

void Printer::lose_extras(const Extras& extras, uint32_t denotation) {
  for (const Field& field : Fields(extras.wire())) {
    if (!says_nothing(field)) lose(field.number() == denotation ? Loss::denotation : Loss::unknown_field);
  }
}

std::vector<Diagnostic> Printer::warnings(const std::string& path) const {
  // In the order of Loss.
  constexpr std::string_view kWhat[] = {
      "doc strings of graphs, nodes and values, which are left out",
      "metadata_props other than the model's own, which are left out",
      "denotations, which are left out",
      "quantization annotations, which are left out",
      "training info, which is left out",
      "device configurations, which are left out",
      "unknown fields, which are left out",
      "names of tensors in attributes that are not identifiers, which are left out",
      "unknown element types, which are written as 'undefined'",
      "the payload bits of NaNs, which become plain NaNs",
      "attributes that are sparse, of an unknown kind or without a value, which are left out",
      "names of subgraphs that are not identifiers, which are respelt",
      "sparse constants, which are written as dense ones",
      "lists of tensors, graphs or types in a form that the official parser keeps; onnxc reads them",
  };
  std::vector<Diagnostic> warnings;
  for (const auto& [loss, count] : losses_) {
    const std::string message = cat("text cannot hold ", kWhat[static_cast<int>(loss)], " (", count, ")");
    warnings.push_back({.severity = Severity::warning, .message = message, .file = path});
  }
  return warnings;
}

}  // namespace onnxc::core
