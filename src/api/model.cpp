// The public Model: loading, saving, and sharing one graph between copies.
#include "onnxc/model.h"

#include <set>

#include "api/model_access.h"
#include "format/metadata.h"
#include "format/print.h"
#include "format/read.h"
#include "format/write.h"
#include "ir/clone.h"
#include "support/files.h"

namespace onnxc {
namespace {

Model wrap_loaded(core::Loaded loaded) {
  return core::ModelAccess::wrap(std::move(loaded.model), std::move(loaded.diagnostics));
}

}  // namespace

const core::Model& core::ModelAccess::read(const onnxc::Model& model) {
  if (!model.model_) throw UsageError("the model has been moved from");
  return *model.model_;
}

std::shared_ptr<core::Model> core::ModelAccess::take(onnxc::Model model) {
  if (model.model_.use_count() == 1) return std::move(model.model_);
  return clone_model(read(model));
}

Model core::ModelAccess::wrap(std::shared_ptr<Model> model, std::vector<Diagnostic> warnings) {
  require_sources_unchanged(*model);
  onnxc::Model wrapped;
  wrapped.model_ = std::move(model);
  wrapped.warnings_ = std::move(warnings);
  return wrapped;
}

std::vector<Diagnostic> Model::save(const std::filesystem::path& path, const SaveOptions& options) const {
  return core::write_file(core::ModelAccess::read(*this), core::from_path(path), options.data);
}

std::string Model::to_bytes() const { return core::serialize(core::ModelAccess::read(*this)); }

std::string Model::to_text(const PrintOptions& options) const {
  return core::print_model(core::ModelAccess::read(*this), options.elide_large_tensors);
}

int64_t Model::ir_version() const { return core::ModelAccess::read(*this).ir_version; }

int Model::opset(std::string_view domain) const {
  return core::imported_version(core::ModelAccess::read(*this).imports, domain);
}

std::map<std::string, std::string> Model::metadata() const {
  std::map<std::string, std::string> entries;
  for (const auto& [key, value] : core::metadata_props(core::ModelAccess::read(*this).extras, core::Holder::model))
    entries[key] = value;
  return entries;
}

std::vector<std::filesystem::path> Model::data_files() const {
  std::set<std::filesystem::path> paths;
  for (const std::string& path : core::ModelAccess::read(*this).data_files) paths.insert(core::to_path(path));
  return {paths.begin(), paths.end()};
}

Model load(const std::filesystem::path& path) { return wrap_loaded(core::read_file(core::from_path(path))); }

Model from_bytes(std::string bytes) { return wrap_loaded(core::read_binary(std::move(bytes))); }

Model parse(std::string text) { return wrap_loaded(core::read_text(std::move(text))); }

}  // namespace onnxc
