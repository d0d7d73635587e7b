// Reading and replacing single fields of Extras.
#include "format/metadata.h"

#include <algorithm>
#include <utility>

#include "format/fields.h"
#include "format/wire.h"
#include "ir/walk.h"

namespace onnxc::core {
namespace {

// Puts `fields`, which are encoded, in the place of those of that number.
void replace_field(Extras& extras, uint32_t number, std::string_view fields) {
  std::string wire;
  for (const Field& field : Fields(extras.wire())) {
    if (field.number() >= number) wire += std::exchange(fields, {});
    if (field.number() != number) wire += field.whole;
  }
  extras.edit() = std::move(wire += fields);
}

void replace_text(Extras& extras, uint32_t number, std::string_view text) {
  std::string field;
  if (!text.empty()) put_bytes_field(field, number, text);
  replace_field(extras, number, field);
}

// Removes one field, whose number depends on the holder, from everything in a model.
class Stripper {
 public:
  explicit Stripper(uint32_t (*field_of)(Holder)) : field_of_(field_of) {}

  void model(Model& model) const {
    strip(model.extras, Holder::model);
    for (Function* function : model.functions()) {
      strip(function->extras, Holder::function);
      for (Attribute& each : function->attribute_defaults) attribute(each);
    }
    for (Graph* root : model.roots()) for_each_graph(*root, [&](Graph& each) { graph(each); });
  }

 private:
  // True if there was something to remove.
  bool strip(Extras& extras, Holder holder) const {
    const size_t size = extras.wire().size();
    if (size > 0) replace_field(extras, field_of_(holder), {});
    return extras.wire().size() != size;
  }

  void declaration(DeclarationPtr& declared) const {
    if (!declared) return;
    Extras extras = declared->extras;
    if (strip(extras, Holder::value))
      declared = std::make_shared<const Declaration>(Declaration{declared->type, extras});
  }

  bool tensor(Tensor& tensor) const {
    Extras extras = tensor ? tensor.extras() : Extras();
    if (!strip(extras, Holder::tensor)) return false;
    tensor = Tensor(tensor.type(), tensor.dims(), tensor.storage(), std::move(extras), tensor.label());
    return true;
  }

  bool attribute(Attribute& attribute) const {
    bool changed = strip(attribute.extras, Holder::attribute);
    if (auto* one = std::get_if<Tensor>(&attribute.value)) changed |= tensor(*one);
    if (auto* list = std::get_if<std::vector<Tensor>>(&attribute.value)) {
      for (Tensor& each : *list) changed |= tensor(each);
    }
    return changed;
  }

  void graph(Graph& graph) const {
    strip(graph.extras, Holder::graph);
    for (Value* input : graph.inputs()) declaration(input->declared);
    for (int i = 0; i < graph.output_count(); ++i) declaration(graph.port(i).declared);
    for (StrayDeclaration& stray : graph.stray_declarations) declaration(stray.declared);
    for (Value* value : graph.initializers()) {
      declaration(value->declared);
      if (Tensor data = value->initializer(); tensor(data)) graph.set_initializer(value, std::move(data));
    }
    for (Node& node : graph.nodes()) {
      strip(node.extras, Holder::node);
      for (Value* output : node.outputs()) {
        if (output) declaration(output->declared);
      }
      for (size_t i = 0; i < node.attributes().size(); ++i) {
        if (Attribute copy = node.attributes()[i]; attribute(copy)) node.set_attribute(std::move(copy));
      }
    }
  }

  uint32_t (*field_of_)(Holder);
};

}  // namespace

uint32_t doc_string_field(Holder holder) {
  using namespace proto;
  constexpr uint32_t kFields[] = {model::doc_string,      graph::doc_string,  function::doc_string, node::doc_string,
                                  value_info::doc_string, tensor::doc_string, attribute::doc_string};
  return kFields[static_cast<int>(holder)];
}

uint32_t metadata_field(Holder holder) {
  using namespace proto;
  constexpr uint32_t kFields[] = {model::metadata_props,
                                  graph::metadata_props,
                                  function::metadata_props,
                                  node::metadata_props,
                                  value_info::metadata_props,
                                  tensor::metadata_props,
                                  0};
  return kFields[static_cast<int>(holder)];
}

Properties entries_in(std::string_view message, uint32_t number) {
  Properties entries;
  for (const Field& field : Fields(message)) {
    if (field.tag != bytes_tag(number)) continue;
    entries.emplace_back(find_bytes(field.payload, proto::entry::key), find_bytes(field.payload, proto::entry::value));
  }
  return entries;
}

std::string doc_string(const Extras& extras, Holder holder) {
  return std::string(find_bytes(extras.wire(), doc_string_field(holder)));
}

void set_doc_string(Extras& extras, Holder holder, std::string_view text) {
  replace_text(extras, doc_string_field(holder), text);
}

Properties metadata_props(const Extras& extras, Holder holder) {
  return entries_in(extras.wire(), metadata_field(holder));
}

void set_metadata_props(Extras& extras, Holder holder, const Properties& properties) {
  if (holder == Holder::attribute) return;
  std::string fields;
  for (const auto& [key, value] : properties) {
    std::string entry;
    put_bytes_field(entry, proto::entry::key, key);
    put_bytes_field(entry, proto::entry::value, value);
    put_bytes_field(fields, metadata_field(holder), entry);
  }
  replace_field(extras, metadata_field(holder), fields);
}

void set_metadata_prop(Extras& extras, Holder holder, std::string_view key, std::string_view value) {
  Properties properties = metadata_props(extras, holder);
  const auto found =
      std::find_if(properties.begin(), properties.end(), [&](const auto& entry) { return entry.first == key; });
  (found == properties.end() ? properties.emplace_back(key, "") : *found).second = value;
  set_metadata_props(extras, holder, properties);
}

std::string model_field(const Model& model, ModelField field) {
  return std::string(find_bytes(model.extras.wire(), static_cast<uint32_t>(field)));
}

void set_model_field(Model& model, ModelField field, std::string_view text) {
  replace_text(model.extras, static_cast<uint32_t>(field), text);
}

int64_t model_version(const Model& model) {
  int64_t version = 0;
  for (const Field& field : Fields(model.extras.wire())) {
    if (field.tag == varint_tag(proto::model::model_version)) version = field.integer();
  }
  return version;
}

void set_model_version(Model& model, int64_t version) {
  std::string field;
  if (version != 0) put_varint_field(field, proto::model::model_version, version);
  replace_field(model.extras, proto::model::model_version, field);
}

void strip_doc_strings(Model& model) { Stripper(doc_string_field).model(model); }

void strip_metadata_props(Model& model) { Stripper(metadata_field).model(model); }

bool drop_stale_sharding(Node& node) {
  const auto is_stale = [&](const Field& spec) {
    if (spec.tag != bytes_tag(proto::device::sharding_spec)) return false;
    std::string_view name;
    for (const Field& field : Fields(spec.payload)) {
      if (field.tag == bytes_tag(proto::device::tensor_name)) name = field.payload;
    }
    const auto is_named = [&](const Value* value) { return value && value->name == name; };
    return std::ranges::none_of(node.inputs(), is_named) && std::ranges::none_of(node.outputs(), is_named);
  };
  std::string configurations;
  bool dropped = false;
  for (const Field& configuration : Fields(node.extras.wire())) {
    if (configuration.tag != bytes_tag(proto::node::device_configurations)) continue;
    std::string kept;
    for (const Field& field : Fields(configuration.payload)) kept += is_stale(field) ? "" : field.whole;
    dropped |= kept.size() != configuration.payload.size();
    put_bytes_field(configurations, proto::node::device_configurations, kept);
  }
  if (dropped) replace_field(node.extras, proto::node::device_configurations, configurations);
  return dropped;
}

void drop_name_references(Model& model) {
  Stripper([](Holder holder) {
    return holder == Holder::model   ? proto::model::training_info
           : holder == Holder::graph ? proto::graph::quantization_annotation
           : holder == Holder::node  ? proto::node::device_configurations
                                     : 0;
  }).model(model);
  model.pinned_names.clear();
}

}  // namespace onnxc::core
