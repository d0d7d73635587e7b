// Binds onnxc/optimize.h.
#include "onnxc/optimize.h"

#include "bindings/bindings.h"

namespace onnxc::bindings {
namespace {

std::pair<Model, OptimizeReport> optimize_and_report(const Model& model, const OptimizeOptions& options) {
  OptimizeReport report;
  Model result = optimize(model, options, &report);
  return {std::move(result), std::move(report)};
}

}  // namespace

void bind_optimize(nb::module_& module) {
  nb::class_<ModelSize>(module, "ModelSize")
      .def_ro("nodes", &ModelSize::nodes)
      .def_ro("weight_bytes", &ModelSize::weight_bytes)
      .def_ro("operators", &ModelSize::operators);
  nb::class_<DeclinedRewrite>(module, "DeclinedRewrite")
      .def_ro("rule", &DeclinedRewrite::rule)
      .def_ro("node", &DeclinedRewrite::node)
      .def_ro("reason", &DeclinedRewrite::reason);
  nb::class_<Choice>(module, "Choice")
      .def(nb::init<std::string, std::string, bool>(), nb::arg("rule"), nb::arg("site"), nb::arg("apply"))
      .def_ro("rule", &Choice::rule)
      .def_ro("site", &Choice::site)
      .def_ro("apply", &Choice::apply);
  nb::class_<OptimizeReport>(module, "OptimizeReport")
      .def_ro("before", &OptimizeReport::before)
      .def_ro("after", &OptimizeReport::after)
      .def_ro("fired", &OptimizeReport::fired)
      .def_ro("declined", &OptimizeReport::declined)
      .def_ro("choices", &OptimizeReport::choices)
      .def_ro("rewrites", &OptimizeReport::rewrites)
      .def_ro("last_rule", &OptimizeReport::last_rule)
      .def_ro("last_node", &OptimizeReport::last_node)
      .def_ro("seconds", &OptimizeReport::seconds);
  nb::class_<RuleInfo>(module, "RuleInfo")
      .def_ro("name", &RuleInfo::name)
      .def_ro("summary", &RuleInfo::summary)
      .def_ro("exact", &RuleInfo::exact);
  module.def("optimize", optimize_and_report, ReleaseGil());
  module.def("rules", [] { return rules(); });
}

}  // namespace onnxc::bindings
