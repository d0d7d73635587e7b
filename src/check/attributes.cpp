// A node's attributes: names, kinds, references, and values that must come from a fixed list.
#include <algorithm>

#include "check/checks.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// The words that an attribute may hold, in any version of the operator. Op::Other stands for every operator.
struct Vocabulary {
  Op op;
  std::string_view attribute, words;
};

constexpr Vocabulary kVocabularies[] = {
    {Op::BitShift, "direction", "LEFT RIGHT"},
    {Op::DepthToSpace, "mode", "DCR CRD"},
    {Op::Gelu, "approximate", "none tanh"},
    {Op::GridSample, "mode", "linear nearest cubic bilinear bicubic"},
    {Op::GridSample, "padding_mode", "zeros border reflection"},
    {Op::GRU, "direction", "forward reverse bidirectional"},
    {Op::LSTM, "direction", "forward reverse bidirectional"},
    {Op::RNN, "direction", "forward reverse bidirectional"},
    {Op::NegativeLogLikelihoodLoss, "reduction", "none sum mean"},
    {Op::SoftmaxCrossEntropyLoss, "reduction", "none sum mean"},
    {Op::Pad, "mode", "constant reflect edge wrap"},
    {Op::Resize, "mode", "nearest linear cubic"},
    {Op::Resize, "nearest_mode", "round_prefer_floor round_prefer_ceil floor ceil"},
    {Op::Resize, "keep_aspect_ratio_policy", "stretch not_larger not_smaller"},
    {Op::Resize, "coordinate_transformation_mode",
     "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric tf_half_pixel_for_nn "
     "tf_crop_and_resize"},
    {Op::RoiAlign, "mode", "avg max"},
    {Op::ScatterElements, "reduction", "none add mul max min mean"},
    {Op::ScatterND, "reduction", "none add mul max min mean"},
    {Op::Other, "auto_pad", "NOTSET SAME_UPPER SAME_LOWER VALID"},
};

void check_word(const Node& node, const Attribute& attribute, Findings& findings) {
  if (attribute.string().empty()) return;  // Runtimes take it for the default.
  for (const Vocabulary& vocabulary : kVocabularies) {
    if (vocabulary.attribute != attribute.name || (vocabulary.op != node.op() && vocabulary.op != Op::Other)) continue;
    const std::vector<std::string> words = split(vocabulary.words, ' ');
    if (std::find(words.begin(), words.end(), attribute.string()) != words.end()) return;
    findings.add(Gravity::fatal, node,
                 cat(quote(attribute.name), " of ", node.op_type(), " cannot be ", quote(attribute.string())),
                 cat("it must be ", one_of(words)));
  }
}

void check_cast_target(const Node& node, const Attribute& to, Findings& findings) {
  if (to.integer() > 0 && to.integer() < kElemTypeCount) return;
  findings.add(Gravity::fatal, node,
               cat("'to' of ", node.op_type(), " is ", to.integer(), ", which is no element type"),
               cat("it must be from 1 (float) to ", kElemTypeCount - 1));
}

// Where the name belongs instead: most often a model was relabelled with another opset.
std::string hint_for_attribute(const Schema& schema, const std::string& name) {
  for (size_t i = 0; i < schema.inputs.size(); ++i) {
    if (schema.inputs[i].name == name) return cat("in this opset, ", quote(name), " is input ", i);
  }
  for (const Schema& other : schema_versions(schema.op)) {
    if (other.since > schema.since && other.attribute(name)) return cat("it arrived in opset ", other.since);
  }
  std::vector<std::string> names;
  for (const AttributeSchema& known : schema.attributes) names.emplace_back(known.name);
  return names.empty() ? "it has no attributes" : cat("its attributes are: ", join(names));
}

bool lacks_message(const Attribute& attribute) {
  return (attribute.kind == AttrKind::tensor || attribute.kind == AttrKind::graph ||
          attribute.kind == AttrKind::sparse_tensor || attribute.kind == AttrKind::type) &&
         attribute.reference.empty() && std::holds_alternative<std::monostate>(attribute.value);
}

void check_against_schema(const Node& node, const Attribute& attribute, const Schema& schema, Findings& findings) {
  const AttributeSchema* wanted = schema.attribute(attribute.name);
  if (!wanted) {
    // The standard reserves names with two underscores for tools, and lets LayerNormalization have any.
    if (attribute.name.starts_with("__")) return;
    findings.add(node.is(Op::LayerNormalization) ? Gravity::remark : Gravity::fatal, node,
                 cat(node.op_type(), " has no attribute ", quote(attribute.name), " in opset ", node.opset()),
                 hint_for_attribute(schema, attribute.name));
  } else if (attribute.kind != wanted->kind) {
    // The text syntax lets a reference leave its kind out.
    if (!attribute.reference.empty() && attribute.kind == AttrKind::undefined) return;
    findings.add(Gravity::fatal, node,
                 cat(quote(attribute.name), " of ", node.op_type(), " must be ", to_string(wanted->kind), ", not ",
                     to_string(attribute.kind)));
  } else if (lacks_message(attribute)) {
    findings.add(Gravity::fatal, node, cat(quote(attribute.name), " of ", node.op_type(), " has no value"));
  } else if (attribute.kind == AttrKind::string) {
    check_word(node, attribute, findings);
  } else if (node.is(Op::Cast) && attribute.name == "to" && attribute.reference.empty()) {
    check_cast_target(node, attribute, findings);
  }
}

void check_reference(const Node& node, const Attribute& attribute, Findings& findings) {
  const std::string subject = cat(quote(attribute.name), " refers to the attribute ", quote(attribute.reference));
  const Function* function = node.graph().function();
  if (!function) return findings.add(Gravity::fatal, node, cat(subject, ", but the node is not in a function"));
  if (!findings.is_strict()) return;
  const std::vector<std::string> names = attribute_names_of(*function);
  if (std::find(names.begin(), names.end(), attribute.reference) != names.end()) return;
  findings.add(Gravity::remark, node, cat(subject, ", which the function lacks", suggest(attribute.reference, names)));
}

void check_repeats(const Node& node, Findings& findings) {
  std::vector<std::string_view> names;
  names.reserve(node.attributes().size());
  for (const Attribute& attribute : node.attributes()) names.emplace_back(attribute.name);
  std::sort(names.begin(), names.end());
  const auto repeated = std::adjacent_find(names.begin(), names.end());
  if (repeated == names.end()) return;
  findings.add(Gravity::fatal, node, cat("the attribute ", quote(*repeated), " is given twice"));
}

void check_constant_has_one_value(const Node& node, const Schema& schema, Findings& findings) {
  const auto is_value = [&](const Attribute& attribute) { return schema.attribute(attribute.name) != nullptr; };
  const int64_t values = std::count_if(node.attributes().begin(), node.attributes().end(), is_value);
  if (values == 1 || node.has_attribute_references() || findings.is_broken(node)) return;
  findings.add(Gravity::fatal, node, cat("Constant needs exactly one value, not ", values));
}

}  // namespace

void check_attributes(const Node& node, const Schema* schema, Findings& findings) {
  if (node.attributes().size() > 1) check_repeats(node, findings);
  for (const Attribute& attribute : node.attributes()) {
    if (attribute.name.empty()) {
      findings.add(Gravity::fatal, node, "an attribute has no name");
      continue;
    }
    if (!attribute.reference.empty()) {
      check_reference(node, attribute, findings);
    } else if (attribute.kind_omitted && node.model().ir_version >= 2) {
      findings.add(Gravity::tolerated, node, cat("the attribute ", quote(attribute.name), " does not state its type"));
    }
    if (schema) check_against_schema(node, attribute, *schema, findings);
  }
  if (!schema) return;
  for (const AttributeSchema& wanted : schema->attributes) {
    if (!wanted.required || node.attribute(wanted.name)) continue;
    findings.add(Gravity::fatal, node,
                 cat(node.op_type(), " needs the attribute ", quote(wanted.name), " (", to_string(wanted.kind), ')'));
  }
  if (node.is(Op::Constant)) check_constant_has_one_value(node, *schema, findings);
}

}  // namespace onnxc::core
