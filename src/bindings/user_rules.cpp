// Binds onnxc/user_rules.h.
#include "onnxc/user_rules.h"

#include <nanobind/stl/function.h>
#include <nanobind/stl/variant.h>

#include "api/model_access.h"
#include "bindings/bindings.h"
#include "rewrite/user/pattern.h"

namespace onnxc::bindings {
namespace {

// Python gets a copy of the match, which it may keep.
UserRule with_condition(const UserRule& rule, std::function<bool(Match)> condition) {
  return rule.when([test = std::move(condition)](const Match& match) { return test(match); });
}

Model functions_of(const UserRule& rule) { return core::ModelAccess::wrap(core::UserRuleAccess::pattern(rule).file); }

}  // namespace

void bind_user_rules(nb::module_& module) {
  nb::class_<MatchedValue>(module, "MatchedValue")
      .def_ro("name", &MatchedValue::name)
      .def_ro("element_type", &MatchedValue::element_type)
      .def_ro("shape", &MatchedValue::shape)
      .def_ro("read_constant", &MatchedValue::read_constant);
  nb::class_<Match>(module, "Match").def_ro("values", &Match::values).def_ro("attributes", &Match::attributes);
  nb::class_<UserRule>(module, "UserRule")
      .def("name", &UserRule::name)
      .def("when", with_condition)
      .def("functions", functions_of);
  module.def("load_rules", &load_rules);
  module.def("parse_rules", &parse_rules);
}

}  // namespace onnxc::bindings
