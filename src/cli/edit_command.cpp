// onnxc edit
#include "cli/options.h"
#include "cli/tensor_argument.h"
#include "onnxc/edit.h"
#include "support/text.h"

namespace onnxc::cli {
namespace {

constexpr Flag kRenameFlag{"--rename", "OLD=NEW,...", "rename inputs, outputs or inner values"};
constexpr Flag kFreezeFlag{"--freeze", "INPUT=VALUE",
                           "make an input constant: 0.5, true, 1,2,3 or @FILE.npy (repeatable)"};
constexpr Flag kDynamicFlag{"--dynamic", "INPUT:AXIS=NAME",
                            "make a fixed dimension dynamic; * is every input (repeatable)"};
constexpr Flag kMetadataFlag{"--metadata", "KEY=VALUE", "set an entry, or remove it if VALUE is empty (repeatable)"};

// A value may hold '=' too, so this splits at the first.
std::pair<std::string, std::string> split_assignment(const std::string& text, const Flag& flag) {
  const size_t at = text.find('=');
  if (at == std::string::npos || at == 0)
    throw UsageError(core::cat(flag.name, " needs ", flag.value, ", not ", core::quote(text)));
  return {text.substr(0, at), text.substr(at + 1)};
}

template <class Map, class Value>
void assign_once(Map& map, const std::string& key, Value value, const Flag& flag) {
  if (!map.emplace(key, std::move(value)).second)
    throw UsageError(core::cat(flag.name, " names ", core::quote(key), " twice"));
}

EditOptions edit_options(const Arguments& arguments) {
  EditOptions options;
  for (const std::string& text : arguments.list(kRenameFlag.name)) {
    const auto [from, to] = split_named(text, '=', kRenameFlag);
    assign_once(options.rename, from, to, kRenameFlag);
  }
  for (const std::string& text : arguments.values(kFreezeFlag.name)) {
    const auto [input, value] = split_assignment(text, kFreezeFlag);
    assign_once(options.freeze, input, parse_tensor_argument(value, kFreezeFlag.name), kFreezeFlag);
  }
  for (const std::string& text : arguments.list(kDynamicFlag.name)) {
    const auto [place, name] = split_named(text, '=', kDynamicFlag);
    const auto [input, axis] = split_named(place, ':', kDynamicFlag);
    options.dynamic.push_back({input, parse_integer(axis, kDynamicFlag.name, INT32_MIN), name});
  }
  for (const std::string& text : arguments.values(kMetadataFlag.name)) {
    const auto [key, value] = split_assignment(text, kMetadataFlag);
    assign_once(options.metadata, key, value, kMetadataFlag);
  }
  options.add_outputs = arguments.list("--add-outputs");
  options.drop_outputs = arguments.list("--drop-outputs");
  options.freeze_defaults = arguments.has("--freeze-defaults");
  options.doc_string = arguments.value("--doc-string");
  options.strip_names = arguments.has("--strip-names");
  options.strip_docs = arguments.has("--strip-docs");
  options.strip_metadata = arguments.has("--strip-metadata");
  return options;
}

int run_edit(const Arguments& arguments) {
  const Output output(arguments);
  const EditOptions options = edit_options(arguments);
  output.write(edit(read_model(arguments.operand(0)), options));
  return kSuccess;
}

}  // namespace

Command edit_command() {
  return {
      .name = "edit",
      .summary = "change a model's inputs, outputs, names and metadata",
      .operands = "IN",
      .flags =
          {
              kOutputFlag,
              kRenameFlag,
              {"--add-outputs", "VALUE,...", "return these values too"},
              {"--drop-outputs", "OUTPUT,...", "remove these outputs, and what only they need"},
              kFreezeFlag,
              {"--freeze-defaults", "", "make constants of the initializers that a caller could override"},
              kDynamicFlag,
              kMetadataFlag,
              {"--doc-string", "TEXT", "set the model's doc string"},
              {"--strip-names", "", "remove the names of nodes, and shorten those of inner values"},
              {"--strip-docs", "", "remove every doc string"},
              {"--strip-metadata", "", "remove every metadata entry"},
              kExternalDataFlag,
              kEmbedFlag,
          },
      .examples =
          {
              "onnxc edit model.onnx -o out.onnx --rename input.1=image --add-outputs features",
              "onnxc edit model.onnx -o out.onnx --freeze threshold=0.5 --metadata licence=MIT",
              "onnxc edit fixed.onnx -o dynamic.onnx --dynamic image:0=batch",
          },
      .run = run_edit,
  };
}

}  // namespace onnxc::cli
