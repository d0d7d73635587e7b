// Binds onnxc/extract.h, partition.h, merge.h and edit.h.
#include "api/peer_passes.h"
#include "bindings/bindings.h"
#include "onnxc/edit.h"
#include "onnxc/extract.h"
#include "onnxc/merge.h"
#include "onnxc/partition.h"

namespace onnxc::bindings {
namespace {

using NameList = std::vector<std::string>;

Model extract_piece(const Model& model, const NameList& inputs, const NameList& outputs, const NameList& before,
                    const std::string& body) {
  return extract(model, {inputs, outputs, before, body});
}

Model merge_all(const std::vector<Model>& models, const std::vector<std::pair<std::string, std::string>>& connections,
                const NameList& outputs, const NameList& prefixes) {
  return merge(models, {connections, outputs, prefixes});
}

Partition partition_supported(const Model& model, const NameList& operators, nb::handle supports, int64_t min_nodes) {
  SupportOptions options{.operators = operators, .min_nodes = min_nodes};
  if (!supports.is_none()) {
    options.supports = [supports](const NodeView& node) {
      const nb::gil_scoped_acquire locked;
      return nb::cast<bool>(supports(NodeView(node)));
    };
  }
  Unlocked unlocked;
  return partition_by_support(model, options);
}

Partition partition_stages(const Model& model, int count, bool by_flops) {
  return partition_into_stages(model, count, by_flops ? Balance::flops : Balance::weight_bytes);
}

void save_partition(const Partition& partition, const std::filesystem::path& folder,
                    std::optional<bool> external_data) {
  partition.save(folder, save_options(external_data));
}

void bind_partitions(nb::module_& module) {
  nb::class_<Part>(module, "Part")
      .def_ro("model", &Part::model)
      .def_ro("target", &Part::target)
      .def_ro("file", &Part::file)
      .def_ro("inputs", &Part::inputs)
      .def_ro("outputs", &Part::outputs)
      .def_ro("nodes", &Part::nodes)
      .def_ro("weight_bytes", &Part::weight_bytes)
      .def_ro("flops", &Part::flops);
  nb::class_<HostNode>(module, "HostNode").def_ro("node", &HostNode::node).def_ro("reason", &HostNode::reason);
  nb::class_<Partition>(module, "Partition")
      .def_ro("inputs", &Partition::inputs)
      .def_ro("outputs", &Partition::outputs)
      .def_ro("parts", &Partition::parts)
      .def_ro("host_nodes", &Partition::host_nodes)
      .def("warnings", [](const Partition& partition) { return to_python(partition.warnings); })
      .def("manifest", &Partition::manifest)
      .def("save", save_partition, nb::arg(), nb::arg().none(), ReleaseGil())
      .def(
          "merge", [](const Partition& partition) { return merge(partition); }, ReleaseGil());
  module.def("partition_for_target", &partition_for_target, ReleaseGil());
  module.def("partition_by_support", partition_supported, nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
  module.def("partition_into_stages", partition_stages, ReleaseGil());
  module.def("load_partition", &load_partition, ReleaseGil());
}

}  // namespace

void bind_cut(nb::module_& module) {
  bind_partitions(module);
  nb::class_<EditOptions>(module, "EditOptions")
      .def(nb::init<>())
      .def_rw("rename", &EditOptions::rename)
      .def_rw("add_outputs", &EditOptions::add_outputs)
      .def_rw("drop_outputs", &EditOptions::drop_outputs)
      .def_rw("freeze", &EditOptions::freeze)
      .def_rw("freeze_defaults", &EditOptions::freeze_defaults)
      .def_rw("input_types", &EditOptions::input_types)
      .def_rw("output_types", &EditOptions::output_types)
      .def_rw("input_order", &EditOptions::input_order)
      .def_rw("output_order", &EditOptions::output_order)
      .def_rw("metadata", &EditOptions::metadata)
      .def_rw("doc_string", &EditOptions::doc_string, nb::arg("value").none())
      .def_rw("strip_names", &EditOptions::strip_names)
      .def_rw("strip_docs", &EditOptions::strip_docs)
      .def_rw("strip_metadata", &EditOptions::strip_metadata)
      .def("add_dynamic", [](EditOptions& options, const std::string& input, int64_t axis, const std::string& name) {
        options.dynamic.push_back({input, axis, name});
      });
  module.def("edit", &edit, ReleaseGil());
  module.def("extract", extract_piece, ReleaseGil());
  module.def("merge", merge_all, ReleaseGil());
  module.def("rules_for_peer_pass", [](const std::string& pass) { return core::rules_for_peer_pass(pass); });
}

}  // namespace onnxc::bindings
