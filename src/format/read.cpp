// The ways in: each sets up a Source, runs the decoder, and explains a failure.
#include "format/read.h"

#include <algorithm>

#include "format/decode.h"
#include "format/parse.h"
#include "format/sniff.h"
#include "ir/locate.h"
#include "support/progress.h"
#include "support/scan.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

std::shared_ptr<Source> make_source(std::shared_ptr<const InputFile> file, const std::string& path, bool from_text) {
  return std::make_shared<Source>(Source{.path = path, .file = std::move(file), .from_text = from_text});
}

std::shared_ptr<Source> source_in_memory(std::string bytes) {
  return make_source(InputFile::in_memory(std::move(bytes)), {}, false);
}

void raise_load_errors(const Loaded& loaded) {
  std::vector<Diagnostic> errors = loaded.diagnostics;
  std::erase_if(errors, [](const Diagnostic& diagnostic) { return diagnostic.severity != Severity::error; });
  if (!errors.empty()) throw Error(std::move(errors));
}

std::string explain_damage(std::string_view content, const WireError& error) {
  if (!starts_like_a_model(content)) return "this is not an ONNX model: it does not start like one";
  if (error.missing > 0 && error.message_end == content.data() + content.size()) {
    return cat("the file is truncated: it ends at byte ", content.size(), ", in a field that starts at byte ",
               error.where - content.data(), " and needs at least ",
               counted(static_cast<int64_t>(std::min<uint64_t>(error.missing, INT64_MAX)), "more byte"));
  }
  const auto offset = reinterpret_cast<uintptr_t>(error.where) - reinterpret_cast<uintptr_t>(content.data());
  return cat("the file is damaged, or is not an ONNX model: ", error.cause,
             offset <= content.size() ? cat(" (at byte ", offset, ")") : "");
}

// Gives why the source is no model, or "".
std::string decode_model(const std::shared_ptr<Source>& source, Loaded& loaded) {
  const std::string_view content = source->file->content();
  try {
    if (Decoder(source, *loaded.model, loaded).model(content)) return {};
  } catch (const WireError& error) {
    return explain_damage(content, error);
  }
  return cat("there is no graph: the file, which ends at byte ", content.size(),
             ", is truncated or holds something other than an ONNX model, such as a single tensor");
}

Loaded load_source(const std::shared_ptr<Source>& source, std::shared_ptr<const std::string> text, OnFault on_fault) {
  const Activity activity("reading");
  Loaded loaded{std::make_unique<Model>(), {}, {}};
  Model& model = *loaded.model;
  model.source_path = source->path;
  model.source_text = std::move(text);
  const std::string_view content = source->file->content();
  const std::string failure = decode_model(source, loaded);
  source->file->require_unchanged();
  if (!failure.empty()) {
    const std::string mistake = mistaken_for_binary(content);
    throw Error(diagnose(model, mistake.empty() ? failure : mistake));
  }
  // Imports follow the graph, so a file cut just there still decodes.
  if (!source->from_text && model.ir_version >= 3 && model.imports.empty()) {
    loaded.diagnostics.push_back(diagnose(model, cat("the model has no opset_import; the file, which ends at byte ",
                                                     content.size(), ", may be truncated")));
  }
  for (const auto& [location, data] : source->data_files) {
    if (!data.path.empty()) model.data_files.push_back(data.path);
    if (data.file && data.file->is_mapped()) model.mapped_files.push_back(data.file);
  }
  if (source->file->is_mapped()) model.mapped_files.push_back(source->file);
  source->file->release(std::ssize(content));
  if (on_fault == OnFault::raise) raise_load_errors(loaded);
  return loaded;
}

Loaded load_text(std::string text, const std::string& path, OnFault on_fault, decltype(model_text_to_wire)* to_wire) {
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  const Activity activity("reading");
  std::string message;
  try {
    message = to_wire(text, path);
  } catch (const Error&) {
    const std::string mistake = mistaken_for_text(text);
    if (mistake.empty()) throw;
    throw Error(Diagnostic{.message = mistake, .file = path});
  }
  return load_source(make_source(InputFile::in_memory(std::move(message)), path, true),
                     std::make_shared<const std::string>(std::move(text)), on_fault);
}

}  // namespace

bool is_text_path(std::string_view path) {
  const std::string extension = extension_of(path);
  return extension == ".onnxtxt" || extension == ".onnxtext";
}

Loaded read_file(const std::string& path, OnFault on_fault) {
  // A save may replace the model and its data between our opening of the one and of the other. If the model is still
  // the same once its data files are open, they are its own.
  for (std::shared_ptr<const InputFile> file = InputFile::open(path);;) {
    Loaded loaded = is_text_path(path) ? read_text(std::string(file->content()), path, on_fault)
                                       : load_source(make_source(file, path, false), nullptr, on_fault);
    file->require_unchanged();
    if (loaded.model->data_files.empty() || is_stream(path)) return loaded;
    std::shared_ptr<const InputFile> again = InputFile::open(path);
    if (have_same_content(*file, *again)) return loaded;
    file = std::move(again);
  }
}

Loaded read_binary(std::string bytes, const std::string& path, OnFault on_fault) {
  return load_source(make_source(InputFile::in_memory(std::move(bytes)), path, false), nullptr, on_fault);
}

Loaded read_text(std::string text, const std::string& path, OnFault on_fault) {
  return load_text(std::move(text), path, on_fault, model_text_to_wire);
}

Loaded read_functions(std::string text, const std::string& path) {
  return load_text(std::move(text), path, OnFault::raise, function_list_to_wire);
}

void require_sources_unchanged(const Model& model) {
  for (const auto& file : model.mapped_files) file->require_unchanged();
}

Attribute read_attribute(Model& model, std::string bytes) {
  const auto source = source_in_memory(std::move(bytes));
  Loaded faults;
  Attribute attribute = Decoder(source, model, faults).attribute(source->file->content());
  raise_load_errors(faults);
  return attribute;
}

Tensor read_tensor(std::string bytes) {
  const auto source = source_in_memory(std::move(bytes));
  return PartDecoder(source).tensor(source->file->content()).content;
}

Type read_type(std::string_view bytes) { return PartDecoder(source_in_memory({})).type(bytes); }

}  // namespace onnxc::core
