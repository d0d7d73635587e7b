// Doc strings, metadata_props and the producer, which the IR keeps undecoded in Extras.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ir/model.h"

namespace onnxc::core {

// Whose Extras it is; field numbers differ by message. `value` is a Declaration.
enum class Holder : uint8_t { model, graph, function, node, value, tensor, attribute };

using Properties = std::vector<std::pair<std::string, std::string>>;

// For the rest of src/format: the holder's field numbers, 0 if it has none, and the entries under a number.
uint32_t doc_string_field(Holder holder);
uint32_t metadata_field(Holder holder);
Properties entries_in(std::string_view message, uint32_t number);

// An absent field reads as "" or 0, and setting one to that removes it.
std::string doc_string(const Extras& extras, Holder holder);
void set_doc_string(Extras& extras, Holder holder, std::string_view text);

// Attributes have none.
Properties metadata_props(const Extras& extras, Holder holder);
void set_metadata_props(Extras& extras, Holder holder, const Properties& properties);
// Replaces the entry of that key, or adds one.
void set_metadata_prop(Extras& extras, Holder holder, std::string_view key, std::string_view value);

enum class ModelField : uint8_t { producer_name = 2, producer_version = 3, domain = 4, doc_string = 6 };
std::string model_field(const Model& model, ModelField field);
void set_model_field(Model& model, ModelField field, std::string_view text);
int64_t model_version(const Model& model);
void set_model_version(Model& model, int64_t version);

// Removes every doc string, or every metadata_props entry, at any depth.
void strip_doc_strings(Model& model);
void strip_metadata_props(Model& model);

// Removes what Model::pinned_names protects: training info, quantization annotations and sharding of nodes.
void drop_name_references(Model& model);
// Removes the sharding of tensors that are no longer inputs or outputs of the node, and says whether there was any.
bool drop_stale_sharding(Node& node);

}  // namespace onnxc::core
