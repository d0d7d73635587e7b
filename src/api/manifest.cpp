// A partition on disk: a folder with the parts and manifest.json.
#include <algorithm>
#include <set>

#include "api/model_access.h"
#include "cut/lookup.h"
#include "format/data_readers.h"
#include "onnxc/partition.h"
#include "support/files.h"
#include "support/json.h"
#include "support/text.h"

namespace onnxc {
namespace {

namespace fs = std::filesystem;
using core::cat;
using core::from_path;
using core::Json;
using core::quote;
using core::to_path;

constexpr const char* kManifestName = "manifest.json";
constexpr const char* kManifestFormat = "onnxc-partition";
constexpr int kManifestVersion = 1;

Json read_manifest(const fs::path& path) {
  Json manifest = core::parse_json(core::read_whole_file(from_path(path)), from_path(path));
  const Json* format = manifest.kind() == Json::Kind::object ? manifest.find("format") : nullptr;
  if (!format || format->kind() != Json::Kind::string || format->as_string() != kManifestFormat) {
    manifest.fail("this is not the manifest of a partition");
  }
  const Json& version = manifest.at("version");
  if (version.as_int() != kManifestVersion) {
    version.fail(
        cat("the manifest is of version ", version.as_int(), ", and this onnxc reads version ", kManifestVersion));
  }
  return manifest;
}

bool is_plain_file_name(const std::string& name) {
  return !name.empty() && name != "." && name != ".." &&
         name.find_first_of(std::string_view("/\\:\0", 4)) == std::string::npos;
}

const std::string& part_file(const Json& entry) {
  const Json& file = entry.at("file");
  if (!is_plain_file_name(file.as_string())) file.fail("a part must be a file beside the manifest");
  return file.as_string();
}

std::vector<std::string> strings_in(const Json& list) {
  std::vector<std::string> strings;
  for (const Json& item : list.items()) strings.push_back(item.as_string());
  return strings;
}

// The names are taken from the part itself, which may have been optimized or replaced since.
Part load_part(const Json& entry, const fs::path& folder) {
  Part part{.model = load(folder / to_path(part_file(entry))),
            .target = entry.at("target").as_string(),
            .file = part_file(entry)};
  const core::Graph& graph = core::ModelAccess::read(part.model).graph();
  part.inputs = core::names_of(graph.true_inputs());
  part.outputs = core::names_of(graph.outputs());
  part.nodes = entry.at("nodes").as_int();
  part.weight_bytes = entry.at("weight_bytes").as_int();
  part.flops = entry.at("flops").is_null() ? 0 : entry.at("flops").as_double();
  return part;
}

void require_chain(const Partition& partition, const Json& manifest) {
  if (partition.parts.empty()) manifest.at("parts").fail("there are no parts");
  std::set<std::string> known(partition.inputs.begin(), partition.inputs.end());
  for (size_t i = 0; i < partition.parts.size(); ++i) {
    const Part& part = partition.parts[i];
    for (const std::string& input : part.inputs) {
      if (known.contains(input)) continue;
      manifest.at("parts").items()[i].fail(
          cat(part.file, " needs ", quote(input), ", which is neither an input nor an output of an earlier part"));
    }
    known.insert(part.outputs.begin(), part.outputs.end());
  }
  for (const std::string& output : partition.outputs) {
    if (!known.contains(output)) manifest.at("outputs").fail(cat("no part has the output ", quote(output)));
  }
}

// The files of the partition that is in `folder` now: its parts, and the data files that only they read.
std::vector<fs::path> earlier_files(const fs::path& folder) {
  std::vector<fs::path> files;
  if (!fs::exists(folder / kManifestName)) return files;
  const Json manifest = read_manifest(folder / kManifestName);
  const core::DataReaders readers(from_path(folder / ""));
  for (const Json& entry : manifest.at("parts").items()) {
    const std::string& part = part_file(entry);
    files.push_back(folder / to_path(part));
    const fs::path data = folder / to_path(part + ".data");
    const std::vector<std::string> models = readers.of(from_path(data));
    // An interrupted save may have left a part's data without the part.
    if (models == std::vector{part} || (models.empty() && manifest.find("folder"))) files.push_back(data);
  }
  return files;
}

void require_data_is_free(const fs::path& folder, const std::vector<fs::path>& earlier,
                          const std::vector<fs::path>& staged) {
  const std::set<fs::path> replaceable(earlier.begin(), earlier.end());
  for (const fs::path& file : staged) {
    const fs::path target = folder / file.filename();
    if (file.extension() != ".data" || replaceable.contains(target) || !fs::exists(target)) continue;
    core::fail_on_file(from_path(target), "this file may belong to another model; remove it, or choose another folder");
  }
}

void require_source_survives(const Partition& partition, const fs::path& folder, std::vector<fs::path> doomed) {
  std::set<std::string> sources;
  for (const Part& part : partition.parts) {
    if (!is_plain_file_name(part.file) || part.file == kManifestName)
      throw UsageError(cat("a part cannot be called ", quote(part.file)));
    doomed.push_back(folder / to_path(part.file));
    sources.insert(core::ModelAccess::read(part.model).source_path);
  }
  for (const fs::path& file : doomed) {
    const auto is_file = [&](const std::string& source) {
      return !source.empty() && core::same_file(source, from_path(file));
    };
    if (!fs::exists(file) || std::none_of(sources.begin(), sources.end(), is_file)) continue;
    core::fail_on_file(from_path(file), "the parts come from this file, and would replace it; choose another folder");
  }
}

// Leaves nothing behind when saving fails.
struct FolderCleanup {
  fs::path staging, created;
  ~FolderCleanup() {
    std::error_code ignored;
    if (!staging.empty()) fs::remove_all(staging, ignored);
    if (!created.empty()) fs::remove(created, ignored);  // Only if it is empty.
  }
};

Json manifest_of(const Partition& partition) {
  Json entries = Json::array(), reasons = Json::array();
  for (const Part& part : partition.parts) {
    Json entry = Json::object();
    entry.set("file", part.file).set("target", part.target);
    entry.set("inputs", Json::array_of(part.inputs)).set("outputs", Json::array_of(part.outputs));
    entries.push(entry.set("nodes", part.nodes).set("weight_bytes", part.weight_bytes).set("flops", part.flops));
  }
  for (const HostNode& kept : partition.host_nodes)
    reasons.push(Json::object().set("node", kept.node).set("reason", kept.reason));
  Json root = Json::object();
  root.set("format", kManifestFormat).set("version", kManifestVersion);
  root.set("inputs", Json::array_of(partition.inputs)).set("outputs", Json::array_of(partition.outputs));
  return root.set("parts", std::move(entries)).set("host_nodes", std::move(reasons));
}

// Models go before their data and come after it, so that none ever lies beside the data of another.
void replace_parts(const fs::path& folder, const std::vector<fs::path>& earlier, std::vector<fs::path> staged) {
  for (const fs::path& file : earlier) core::remove_file(from_path(file));
  std::sort(staged.begin(), staged.end(), std::greater());
  for (const fs::path& file : staged) core::duplicate_file(from_path(file), from_path(folder / file.filename()));
}

// No call replaces several files at once. So while the parts are replaced, the manifest names the hidden folder in
// which the new ones were written.
void save_parts(const Partition& partition, const fs::path& folder, const SaveOptions& options) {
  const std::string manifest = from_path(folder / kManifestName);
  const fs::path staging = to_path(core::temporary_path_beside(manifest));
  FolderCleanup cleanup{staging, fs::create_directories(folder) ? folder : fs::path()};
  const std::shared_ptr<void> lock = core::lock_output(manifest);
  const std::vector<fs::path> earlier = earlier_files(folder);
  require_source_survives(partition, folder, earlier);
  fs::create_directory(staging);
  for (const Part& part : partition.parts) part.model.save(staging / to_path(part.file), options);
  const std::vector<fs::path> staged(fs::directory_iterator(staging), {});
  for (const fs::path& file : staged) core::require_replaceable(from_path(folder / file.filename()));
  require_data_is_free(folder, earlier, staged);

  core::write_whole_file(manifest, manifest_of(partition).set("folder", from_path(staging.filename())).to_text());
  cleanup.staging.clear();
  try {
    replace_parts(folder, earlier, staged);
    core::write_whole_file(manifest, partition.manifest());
  } catch (const Error& error) {
    Diagnostic diagnostic = error.diagnostics().front();
    diagnostic.notes.push_back(cat("the new partition is complete, but has its parts in ", quote(from_path(staging))));
    throw Error(std::move(diagnostic));
  }
  cleanup.staging = staging;
}

fs::path folder_of_parts(const Json& manifest, const fs::path& beside) {
  const Json* hidden = manifest.find("folder");
  if (hidden && !is_plain_file_name(hidden->as_string())) hidden->fail("the folder must lie beside the manifest");
  return hidden ? beside / to_path(hidden->as_string()) : beside;
}

}  // namespace

std::string Partition::manifest() const { return manifest_of(*this).to_text(); }

void Partition::save(const fs::path& folder, const SaveOptions& options) const {
  try {
    save_parts(*this, folder, options);
  } catch (const fs::filesystem_error& error) {
    core::fail_on_file(from_path(folder), cat("cannot write the parts: ", error.code().message()));
  }
}

Partition load_partition(const fs::path& path) {
  std::error_code ignored;
  const fs::path file = fs::is_directory(path, ignored) ? path / kManifestName : path;
  const Json manifest = read_manifest(file);
  Partition partition{strings_in(manifest.at("inputs")), strings_in(manifest.at("outputs"))};
  const fs::path folder = folder_of_parts(manifest, file.parent_path());
  for (const Json& entry : manifest.at("parts").items()) partition.parts.push_back(load_part(entry, folder));
  for (const Json& entry : manifest.at("host_nodes").items()) {
    partition.host_nodes.push_back({entry.at("node").as_string(), entry.at("reason").as_string()});
  }
  require_chain(partition, manifest);
  return partition;
}

}  // namespace onnxc
