// Attributes whose numbers must lie in a range, or whose presence and lengths must fit each other.
#include <algorithm>

#include "check/checks.h"
#include "ops/views.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// Op::Other stands for every operator that has the attribute.
struct LowerBound {
  Op op;
  std::string_view attribute;
  int64_t least;
  Gravity gravity = Gravity::fatal;
};

constexpr LowerBound kLowerBounds[] = {
    {Op::Other, "strides", 1},
    {Op::Other, "dilations", 1},
    {Op::Other, "kernel_shape", 1},
    {Op::Other, "group", 1},
    {Op::Other, "blocksize", 1},
    {Op::Other, "block_size", 0},
    {Op::Other, "left_window_size", -1},
    {Op::Other, "right_window_size", -1},
    {Op::GroupNormalization, "num_groups", 1},
    {Op::Split, "num_outputs", 1},
    {Op::TfIdfVectorizer, "ngram_indexes", 0},
    {Op::ConvTranspose, "output_padding", 0},
    {Op::ConvTranspose, "output_shape", 0},
    {Op::Pad, "pads", INT64_MIN},                // It crops.
    {Op::Other, "pads", 0, Gravity::tolerated},  // Some runtimes crop.
};

void check_lower_bound(const Node& node, const Attribute& attribute, Findings& findings) {
  if (attribute.kind != AttrKind::integer && attribute.kind != AttrKind::integers) return;
  for (const LowerBound& bound : kLowerBounds) {
    if (bound.attribute != attribute.name || (bound.op != node.op() && bound.op != Op::Other)) continue;
    const Ints numbers = attribute.kind == AttrKind::integer ? Ints{attribute.integer()} : attribute.integers();
    const auto lowest = std::min_element(numbers.begin(), numbers.end());
    if (lowest == numbers.end() || *lowest >= bound.least) return;
    return findings.add(bound.gravity, node, cat(quote(attribute.name), " of ", node.op_type(), " holds ", *lowest),
                        cat("the least that it may hold is ", bound.least));
  }
}

// Of a list, or of a tensor; 0 if the attribute is absent.
int64_t length_of(const Node& node, std::string_view name) {
  const Attribute* list = node.attribute(name);
  if (!list) return 0;
  if (list->tensor()) return element_count(list->tensor().dims()).value_or(0);
  return std::ssize(list->integers()) + std::ssize(list->reals()) + std::ssize(list->strings());
}

void require_equal_lengths(const Node& node, std::initializer_list<std::string_view> names, Findings& findings) {
  const std::string_view first = *names.begin();
  for (const std::string_view name : names) {
    if (length_of(node, name) == length_of(node, first)) continue;
    return findings.add(Gravity::fatal, node,
                        cat(quote(name), " of ", node.op_type(), " has ", counted(length_of(node, name), "item"),
                            ", but ", quote(first), " has ", length_of(node, first)));
  }
}

// The only attribute whose name starts so. If there is not exactly one, that is reported.
const Attribute* only_one_of(const Node& node, std::string_view prefix, Findings& findings) {
  std::vector<const Attribute*> found;
  for (const Attribute& attribute : node.attributes()) {
    if (attribute.name.starts_with(prefix)) found.push_back(&attribute);
  }
  if (found.size() == 1) return found.front();
  findings.add(Gravity::fatal, node,
               cat(node.op_type(), " needs exactly one of the attributes ", prefix, "*, not ", found.size()));
  return nullptr;
}

void check_label_encoder(const Node& node, Findings& findings) {
  if (node.opset() < 2) return;
  const Attribute *keys = only_one_of(node, "keys_", findings), *values = only_one_of(node, "values_", findings);
  if (!keys || !values) return;
  require_equal_lengths(node, {keys->name, values->name}, findings);
  const Attribute* fallback = node.attribute("default_tensor");
  if (!fallback) return;
  const ElemType wanted = values->tensor()                     ? values->tensor().type()
                          : values->kind == AttrKind::integers ? ElemType::int64
                          : values->kind == AttrKind::reals    ? ElemType::float32
                                                               : ElemType::string;
  if (fallback->tensor().type() == wanted && fallback->tensor().dims() == Ints{1}) return;
  findings.add(Gravity::fatal, node,
               cat("'default_tensor' of LabelEncoder must be ", to_string(wanted), "[1], like its values"));
}

void check_attention_caches(const Node& node, Findings& findings) {
  const auto gives = [&](int i) { return i < node.output_count() && node.output(i); };
  if ((node.input(4) == nullptr) != (node.input(5) == nullptr)) {
    findings.add(Gravity::fatal, node, "Attention takes 'past_key' and 'past_value' together or not at all");
  } else if (node.input(6) && (node.input(4) || gives(1) || gives(2))) {
    findings.add(Gravity::tolerated, node, "'nonpad_kv_seqlen' of Attention does not go with a past or present cache");
  } else if (node.opset() >= 25 && gives(1) != gives(2)) {
    findings.add(Gravity::tolerated, node, "Attention gives 'present_key' and 'present_value' together or not at all");
  }
}

}  // namespace

void check_attribute_values(const Node& node, Findings& findings) {
  for (const Attribute& attribute : node.attributes()) {
    if (!attribute.reference.empty()) continue;
    check_lower_bound(node, attribute, findings);
    const bool names_type = attribute.name == "dtype" || (attribute.name == "to" && node.is(Op::BitCast));
    if (names_type && (attribute.integer() <= 0 || attribute.integer() >= kElemTypeCount)) {
      findings.add(Gravity::fatal, node,
                   cat(quote(attribute.name), " of ", node.op_type(), " is ", attribute.integer(),
                       ", which is no element type"));
    }
  }
  if (node.has_attribute_references()) return;
  switch (node.op()) {
    case Op::ConvTranspose:
      if (const std::string_view mode = op::Conv(node).auto_pad(); mode.empty() || mode == "NOTSET") return;
      if (node.attribute("pads"))
        findings.add(Gravity::tolerated, node, "ConvTranspose has both 'pads' and 'auto_pad'");
      return;
    case Op::Split:
      if (node.opset() >= 18 && !node.input(1) && !node.attribute("num_outputs"))
        findings.add(Gravity::tolerated, node, "Split needs the sizes of its parts or 'num_outputs'");
      return;
    case Op::AveragePool:
    case Op::LpPool:
    case Op::MaxPool:
    case Op::MaxUnpool:
      for (const std::string_view name : {"strides", "dilations"}) {
        if (length_of(node, name) > 0 && node.attribute("kernel_shape"))
          require_equal_lengths(node, {"kernel_shape", name}, findings);
      }
      return;
    case Op::BatchNormalization:
      if (node.opset() < 14 || node.output_count() == 1 || op::BatchNormalization(node).training_mode()) return;
      return findings.add(Gravity::tolerated, node, "BatchNormalization gives statistics only with 'training_mode'");
    case Op::Attention:
      return check_attention_caches(node, findings);
    case Op::LabelEncoder:
      return check_label_encoder(node, findings);
    case Op::OneHotEncoder:
      only_one_of(node, "cats_", findings);
      return;
    case Op::CategoryMapper:
      if (node.attribute("cats_int64s")) return require_equal_lengths(node, {"cats_int64s", "cats_strings"}, findings);
      return findings.add(Gravity::fatal, node, "CategoryMapper needs the attribute 'cats_int64s'");
    case Op::TreeEnsemble:
      require_equal_lengths(node,
                            {"nodes_splits", "nodes_featureids", "nodes_modes", "nodes_truenodeids", "nodes_trueleafs",
                             "nodes_falsenodeids", "nodes_falseleafs"},
                            findings);
      return require_equal_lengths(node, {"leaf_weights", "leaf_targetids"}, findings);
    default:
      return;
  }
}

}  // namespace onnxc::core
