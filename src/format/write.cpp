// Saving: where the data goes, and the order of steps that keeps a model and its data file matching at every moment.
#include "format/write.h"

#include <algorithm>
#include <optional>

#include "format/data_readers.h"
#include "format/encode.h"
#include "format/printer.h"
#include "format/read.h"
#include "format/sniff.h"
#include "support/progress.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

constexpr int64_t kLargestMessage = INT32_MAX;

template <class Object>
Encoder encoded(const Object& object, DataLayout* layout = nullptr) {
  Encoder encoder;
  Message::root(encoder, object.extras, [&](Message& message) { encode(message, object, layout); });
  return encoder;
}

void require_loadable(const Encoder& encoder, const std::string& path) {
  if (encoder.size() <= kLargestMessage) return;
  throw Error(
      Diagnostic{.message = cat("the model takes ", format_bytes(encoder.size()),
                                ", but one ONNX message holds at most 2 GiB; its tensors must go to a data file"),
                 .file = path});
}

std::string as_string(Encoder encoder) {
  require_loadable(encoder, {});
  return std::move(encoder).to_string();
}

// Other tools go by the extension, and would misread binary data under these.
void require_supported_extension(const std::string& path) {
  const std::string extension = extension_of(path);
  if (!is_protobuf_text_extension(extension)) return;
  throw UsageError(
      Diagnostic{.message = cat("cannot write a model as ", extension, "; use .onnx for binary or .onnxtxt for text"),
                 .file = path});
}

bool holds_same_bytes(const std::string& path, const std::string& staged) {
  std::error_code failure;
  return std::filesystem::is_regular_file(to_path(path), failure) &&
         have_same_content(*InputFile::open(path), *InputFile::open(staged));
}

class Saver {
 public:
  Saver(const Model& model, const std::string& path)
      : model_(model),
        path_(path),
        folder_(folder_of(path)),
        in_place_(file_name_of(path) == file_name_of(model.source_path) &&
                  same_file(folder_ + '.', folder_of(model.source_path) + '.')) {}

  std::vector<Diagnostic> save(DataPlacement placement) {
    const bool is_automatic = placement == DataPlacement::automatic;
    if (placement == DataPlacement::external && is_stream(path_)) {
      throw UsageError(Diagnostic{.message = "a data file cannot lie beside a pipe or device", .file = path_});
    }
    if (is_data_of_source(path_)) fail_on_file(path_, "the model's weights are in this file; choose another output");
    OutputFile file(path_);
    const bool may_choose = is_automatic && !is_stream(path_);
    const bool wants_data = placement == DataPlacement::external || (may_choose && !model_.data_files.empty());
    if (wants_data || !write_embedded(file, may_choose)) write_with_data(file);
    return std::move(warnings_);
  }

 private:
  bool write_embedded(OutputFile& file, bool may_decline) {
    std::optional<Encoder> encoder;
    if (may_decline || !is_text_path(path_)) encoder = encoded(model_);
    if (may_decline && encoder->size() > kLargestMessage) return false;
    is_text_path(path_) ? write_model(file, nullptr) : write_binary(file, *encoder);
    stage(file);
    file.commit();
    return true;
  }

  void write_with_data(OutputFile& file) {
    DataLayout layout;
    layout.location = data_name(0);
    write_model(file, &layout);
    stage(file);
    if (layout.empty()) return file.commit();
    OutputFile data(path_);
    layout.write_to(data);
    const std::string staged_data = stage(data);

    // What is found out about the folder must still hold when the files are renamed.
    const std::shared_ptr<void> lock = lock_output(path_);
    const std::string location = choose_data_name(staged_data);
    if (location == layout.location) return commit_pair(file, data, layout);
    layout.location = location;
    OutputFile redirected(path_);
    write_model(redirected, &layout);
    stage(redirected);
    commit_pair(redirected, data, layout);
    if (was_redirected_) return;
    warnings_.push_back({.severity = Severity::warning,
                         .message = cat(quote(data_name(0)), " may belong to another model, so it is left as it is; ",
                                        "the weights are in ", quote(location)),
                         .file = path_});
  }

  void commit_pair(OutputFile& file, OutputFile& data, DataLayout& layout) {
    const std::string data_path = folder_ + layout.location;
    const bool replaces_data = path_exists(data_path);
    require_replaceable(data_path);
    if (replaces_data && path_exists(path_)) return replace_pair(file, data, layout);
    data.commit_as(data_path);
    try {
      file.commit();
    } catch (const Error&) {
      if (!replaces_data) remove_file(data_path);
      throw;
    }
  }

  // No call renames two files at once, and the earlier model may need the earlier data. So a third model stands in
  // while the data file is replaced: the new one, reading the new data under a second name.
  void replace_pair(OutputFile& file, OutputFile& data, DataLayout& layout) {
    const std::string data_path = folder_ + layout.location, second_name = temporary_path_beside(path_);
    layout.location = file_name_of(second_name);
    OutputFile interim(path_);
    write_model(interim, &layout);
    stage(interim);
    duplicate_file(data.stage(), second_name);
    try {
      interim.commit();
    } catch (const Error&) {
      remove_file(second_name);
      throw;
    }
    try {
      data.commit_as(data_path);
      file.commit();
    } catch (const Error& error) {
      Diagnostic diagnostic = error.diagnostics().front();
      diagnostic.notes.push_back(cat("the new model is complete, but has its data in ", quote(second_name)));
      throw Error(std::move(diagnostic));
    }
    remove_file(second_name);
  }

  std::string data_name(int attempt) const {
    return attempt == 0 ? cat(file_name_of(path_), ".data") : cat(file_name_of(path_), '.', attempt, ".data");
  }

  bool is_data_of_source(const std::string& path) const {
    const auto is_it = [&](const std::string& needed) { return same_file(needed, path); };
    return path_exists(path) && std::any_of(model_.data_files.begin(), model_.data_files.end(), is_it);
  }

  // The first name that is free, or whose file can be replaced with no loss: only the model being replaced reads it, or
  // no model does and it holds the very bytes that are being written.
  std::string choose_data_name(const std::string& staged_data) {
    std::optional<DataReaders> folder;
    for (int attempt = 0;; ++attempt) {
      const std::string path = folder_ + data_name(attempt);
      if (!path_exists(path)) return data_name(attempt);
      if (same_file(path, model_.source_path)) continue;
      if (!folder) folder.emplace(folder_);
      const std::vector<std::string> readers = folder->of(path);
      const bool is_own = readers == std::vector{file_name_of(path_)};
      // A source in another folder is not among the readers.
      const bool source_is_elsewhere = !model_.source_path.empty() && path_exists(model_.source_path) &&
                                       !same_file(folder_ + '.', folder_of(model_.source_path) + '.');
      if (source_is_elsewhere && is_data_of_source(path)) continue;
      was_redirected_ = is_own;
      if (is_own || (readers.empty() && holds_same_bytes(path, staged_data))) return data_name(attempt);
    }
  }

  void write_model(OutputFile& file, DataLayout* layout) {
    if (!is_text_path(path_)) return write_binary(file, encoded(model_, layout));
    Printer printer({.reads_external = true, .layout = layout, .file = &file});
    printer.model(model_);
    file.write(printer.take_text());
    warnings_ = printer.warnings(path_);
  }

  void write_binary(OutputFile& file, const Encoder& encoder) const {
    require_loadable(encoder, path_);
    encoder.write_to(file);
  }

  // Any other output can be made again after a power cut; the only copy of a model cannot.
  const std::string& stage(OutputFile& file) const {
    require_sources_unchanged(model_);
    if (in_place_) file.sync();
    return file.stage();
  }

  const Model& model_;
  std::string path_, folder_;
  bool in_place_;
  bool was_redirected_ = false;  // Whether the model being replaced had the same data file, under an unusual name.
  std::vector<Diagnostic> warnings_;
};

}  // namespace

std::vector<Diagnostic> write_file(const Model& model, const std::string& path, DataPlacement placement) {
  require_supported_extension(path);
  const Activity activity("saving");
  try {
    return Saver(model, path).save(placement);
  } catch (const Error&) {
    require_sources_unchanged(model);  // If one has changed, that is the cause.
    throw;
  }
}

std::string serialize(const Model& model) {
  std::string bytes = as_string(encoded(model));
  require_sources_unchanged(model);
  return bytes;
}

std::string serialize(const Graph& graph) { return as_string(encoded(graph)); }
std::string serialize(const Function& function) { return as_string(encoded(function)); }
std::string serialize(const Attribute& attribute) { return as_string(encoded(attribute)); }

std::string serialize(const Type& type) {
  Encoder encoder;
  Message::root(encoder, type.extras, [&](Message& message) { encode(message, type); });
  return as_string(std::move(encoder));
}

std::string serialize(const Tensor& tensor) {
  Encoder encoder;
  Message::root(encoder, tensor.extras(), [&](Message& message) { encode(message, tensor, tensor.label(), nullptr); });
  return as_string(std::move(encoder));
}

}  // namespace onnxc::core
