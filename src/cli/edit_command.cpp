// onnxc edit
#include "cli/options.h"
#include "cli/processing_flags.h"
#include "cli/tensor_argument.h"
#include "cli/text_file.h"
#include "onnxc/edit.h"
#include "support/files.h"
#include "support/text.h"

namespace onnxc::cli {
namespace {

constexpr Flag kRenameFlag{"--rename", "OLD=NEW,...", "rename inputs, outputs or inner values"};
constexpr Flag kFreezeFlag{"--freeze", "INPUT=VALUE",
                           "make an input constant: 0.5, true, 1,2,3 or @FILE.npy (repeatable)"};
constexpr Flag kDynamicFlag{"--dynamic", "INPUT:AXIS=NAME",
                            "make a fixed dimension dynamic; * is every input (repeatable)"};
constexpr Flag kMetadataFlag{"--metadata", "KEY=VALUE",
                             "set an entry to VALUE or @FILE, or remove it if empty (repeatable)"};
constexpr Flag kInputTypeFlag{"--input-type", "INPUT=TYPE,...",
                              "change element types; * is all integer or all float inputs"};
constexpr Flag kOutputTypeFlag{"--output-type", "OUTPUT=TYPE,...", "the same for outputs"};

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
    const bool is_file = value.starts_with('@') && !value.starts_with("@@");
    const std::string content =
        is_file ? read_text_file(value.substr(1)) : value.substr(value.starts_with('@') ? 1 : 0);
    if (is_file && content.empty())
      core::fail_on_file(value.substr(1), "the file is empty, which would remove the entry");
    assign_once(options.metadata, key, content, kMetadataFlag);
  }
  for (const auto& [flag, types] :
       {std::pair{kInputTypeFlag, &options.input_types}, {kOutputTypeFlag, &options.output_types}}) {
    for (const std::string& text : arguments.list(flag.name)) {
      const auto [name, type] = split_named(text, '=', flag);
      assign_once(*types, name, type, flag);
    }
  }
  options.input_order = arguments.list("--input-order");
  options.output_order = arguments.list("--output-order");
  options.image_input = image_input_of(arguments);
  options.postprocessing = postprocessing_of(arguments);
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
  Command command{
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
              kInputTypeFlag,
              kOutputTypeFlag,
              {"--input-order", "INPUT,...", "put these inputs first, in this order"},
              {"--output-order", "OUTPUT,...", "the same for outputs"},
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
              "onnxc edit bert.onnx -o out.onnx --freeze token_type_ids=0 --input-type '*=int32'",
              "onnxc edit net.onnx -o out.onnx --image-input x --mean 0.5 --std 0.5 --softmax --top-k 5",
          },
      .run = run_edit,
  };
  for (const Flag& flag : processing_flags()) command.flags.push_back(flag);
  return command;
}

}  // namespace onnxc::cli
