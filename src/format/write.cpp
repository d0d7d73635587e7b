// Saving: where the data goes, and the order of steps that keeps a model and its data file matching at every moment.
#include "format/write.h"

#include <algorithm>
#include <optional>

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
    layout.location = data_location();
    write_model(file, &layout);
    if (layout.empty()) {
      stage(file);
      return file.commit();
    }
    OutputFile data(folder_ + layout.location);
    layout.write_to(data);
    const std::string staged_data = stage(data);
    stage(file);
    if (path_exists(path_) && path_exists(folder_ + layout.location))
      return replace_pair(file, data, staged_data, layout);
    data.commit();
    try {
      file.commit();
    } catch (const Error&) {
      remove_file(folder_ + layout.location);
      throw;
    }
  }

  // No call renames two files at once, and the earlier model may need the earlier data. So a third model stands in
  // while the data file is replaced: the new one, reading the new data under a second name.
  void replace_pair(OutputFile& file, OutputFile& data, const std::string& staged_data, DataLayout& layout) {
    const std::string second_name = temporary_path_beside(path_);
    layout.location = file_name_of(second_name);
    OutputFile interim(path_);
    write_model(interim, &layout);
    stage(interim);
    duplicate_file(staged_data, second_name);
    try {
      interim.commit();
    } catch (const Error&) {
      remove_file(second_name);
      throw;
    }
    try {
      data.commit();
      file.commit();
    } catch (const Error& error) {
      Diagnostic diagnostic = error.diagnostics().front();
      diagnostic.notes.push_back(cat("the new model is complete, but has its data in ", quote(second_name)));
      throw Error(std::move(diagnostic));
    }
    remove_file(second_name);
  }

  // The model's name plus ".data", unless the source needs that file and is not being replaced itself.
  std::string data_location() const {
    std::string location = cat(file_name_of(path_), ".data");
    const auto is_taken = [&](const std::string& needed) { return same_file(needed, folder_ + location); };
    const auto& needed = model_.data_files;
    for (int i = 1; is_taken(model_.source_path) || (!in_place_ && std::any_of(needed.begin(), needed.end(), is_taken));
         ++i) {
      location = cat(file_name_of(path_), '.', i, ".data");
    }
    return location;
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
    if (in_place_) file.sync();
    return file.stage();
  }

  const Model& model_;
  std::string path_, folder_;
  bool in_place_;
  std::vector<Diagnostic> warnings_;
};

}  // namespace

std::vector<Diagnostic> write_file(const Model& model, const std::string& path, DataPlacement placement) {
  require_supported_extension(path);
  const Activity activity("saving");
  return Saver(model, path).save(placement);
}

std::string serialize(const Model& model) { return as_string(encoded(model)); }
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
