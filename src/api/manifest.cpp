// A partition on disk: a folder with the parts and manifest.json.
#include <algorithm>
#include <set>

#include "api/model_access.h"
#include "cut/lookup.h"
#include "onnxc/partition.h"
#include "support/json.h"
#include "support/platform.h"
#include "support/text.h"

namespace onnxc {
namespace {

namespace fs = std::filesystem;
using core::cat;
using core::Json;
using core::quote;

constexpr const char* kManifestName = "manifest.json";
constexpr const char* kManifestFormat = "onnxc-partition";
constexpr int kManifestVersion = 1;

Json read_manifest(const fs::path& path) {
  Json manifest = core::parse_json(core::read_whole_file(path.string()), path.string());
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
  Part part{
      .model = load(folder / part_file(entry)), .target = entry.at("target").as_string(), .file = part_file(entry)};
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

// The files of the partition that is in `folder` now.
std::vector<fs::path> earlier_files(const fs::path& folder) {
  std::vector<fs::path> files;
  if (!fs::exists(folder / kManifestName)) return files;
  const Json manifest = read_manifest(folder / kManifestName);
  for (const Json& entry : manifest.at("parts").items()) {
    files.insert(files.end(), {folder / part_file(entry), folder / (part_file(entry) + ".data")});
  }
  return files;
}

void require_source_survives(const Partition& partition, const fs::path& folder, std::vector<fs::path> doomed) {
  std::set<std::string> sources;
  for (const Part& part : partition.parts) {
    if (!is_plain_file_name(part.file) || part.file == kManifestName)
      throw UsageError(cat("a part cannot be called ", quote(part.file)));
    doomed.push_back(folder / part.file);
    sources.insert(core::ModelAccess::read(part.model).source_path);
  }
  for (const fs::path& file : doomed) {
    const auto is_file = [&](const std::string& source) {
      return !source.empty() && core::same_file(source, file.string());
    };
    if (!fs::exists(file) || std::none_of(sources.begin(), sources.end(), is_file)) continue;
    throw Error(Diagnostic{.message = "the parts come from this file, and would replace it; choose another folder",
                           .file = file.string()});
  }
}

// No manifest is in place while the files change, so old and new parts are never taken for one partition.
void move_into(const fs::path& folder, const fs::path& staging, const std::vector<fs::path>& earlier) {
  const std::vector<fs::path> staged(fs::directory_iterator(staging), {});
  for (const fs::path& file : staged) core::require_replaceable((folder / file.filename()).string());
  fs::remove(folder / kManifestName);
  for (const fs::path& file : earlier) fs::remove(file);
  for (const fs::path& file : staged) {
    if (file.filename() != kManifestName) fs::rename(file, folder / file.filename());
  }
  fs::rename(staging / kManifestName, folder / kManifestName);
}

// Leaves nothing behind when saving fails.
struct FolderCleanup {
  fs::path staging, created;
  ~FolderCleanup() {
    std::error_code ignored;
    fs::remove_all(staging, ignored);
    fs::remove(created, ignored);  // Only if it is empty.
  }
};

}  // namespace

std::string Partition::manifest() const {
  Json entries = Json::array(), reasons = Json::array();
  for (const Part& part : parts) {
    Json entry = Json::object();
    entry.set("file", part.file).set("target", part.target);
    entry.set("inputs", Json::array_of(part.inputs)).set("outputs", Json::array_of(part.outputs));
    entries.push(entry.set("nodes", part.nodes).set("weight_bytes", part.weight_bytes).set("flops", part.flops));
  }
  for (const HostNode& kept : host_nodes)
    reasons.push(Json::object().set("node", kept.node).set("reason", kept.reason));
  Json root = Json::object();
  root.set("format", kManifestFormat).set("version", kManifestVersion);
  root.set("inputs", Json::array_of(inputs)).set("outputs", Json::array_of(outputs));
  return root.set("parts", std::move(entries)).set("host_nodes", std::move(reasons)).to_text();
}

void Partition::save(const fs::path& folder, const SaveOptions& options) const {
  try {
    const std::vector<fs::path> earlier = earlier_files(folder);
    require_source_survives(*this, folder, earlier);
    const bool is_new = fs::create_directories(folder);
    const FolderCleanup cleanup{core::temporary_path_beside((folder / kManifestName).string()),
                                is_new ? folder : fs::path()};
    fs::create_directory(cleanup.staging);
    for (const Part& part : parts) part.model.save(cleanup.staging / part.file, options);
    core::write_whole_file((cleanup.staging / kManifestName).string(), manifest());
    move_into(folder, cleanup.staging, earlier);
  } catch (const fs::filesystem_error& error) {
    throw Error(
        Diagnostic{.message = cat("cannot write the parts: ", error.code().message()), .file = folder.string()});
  }
}

Partition load_partition(const fs::path& path) {
  std::error_code ignored;
  const fs::path file = fs::is_directory(path, ignored) ? path / kManifestName : path;
  const Json manifest = read_manifest(file);
  Partition partition{strings_in(manifest.at("inputs")), strings_in(manifest.at("outputs"))};
  for (const Json& entry : manifest.at("parts").items())
    partition.parts.push_back(load_part(entry, file.parent_path()));
  for (const Json& entry : manifest.at("host_nodes").items()) {
    partition.host_nodes.push_back({entry.at("node").as_string(), entry.at("reason").as_string()});
  }
  require_chain(partition, manifest);
  return partition;
}

}  // namespace onnxc
