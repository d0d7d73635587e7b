// The public inline_functions() and convert().
#include "onnxc/convert.h"

#include <algorithm>
#include <set>

#include "api/model_access.h"
#include "check/check.h"
#include "ir/legalize.h"
#include "ir/locate.h"
#include "passes/expand/expansions.h"
#include "passes/inline.h"
#include "passes/legalize/legalize.h"
#include "passes/opset.h"
#include "passes/precision.h"
#include "support/text.h"

namespace onnxc {
namespace {

std::string name_without_overload(const core::Function& function) {
  return to_string(core::OpName{function.name.domain, function.name.name, {}});
}

void require_known_functions(const core::Model& model, const InlineOptions& options, std::set<std::string> known) {
  for (const core::Function* function : model.functions())
    known.insert({to_string(function->name), name_without_overload(*function)});
  std::vector<std::string> names = options.except;
  if (options.only) names.insert(names.end(), options.only->begin(), options.only->end());
  for (const std::string& name : names) {
    if (known.contains(name)) continue;
    const std::string hint = core::suggest(name, {known.begin(), known.end()});
    throw Error(diagnose(model, core::cat("the model has no function ", core::quote(name), hint)));
  }
}

std::set<std::string> operators_of_kind(core::ExpansionKind kind) {
  std::set<std::string> names;
  for (int i = 0; i < core::kOpCount; ++i) {
    const core::Expansion* expansion = find_expansion(static_cast<core::Op>(i));
    if (expansion && expansion->kind == kind) names.emplace(name_of(expansion->op));
  }
  return names;
}

std::vector<core::Op> operators_to_expand(const std::vector<std::string>& names) {
  std::vector<core::Op> ops;
  const std::vector<std::string> possible = expandable_operators();
  for (const std::string& name : names) {
    ops.push_back(core::find_op("", name));
    if (std::binary_search(possible.begin(), possible.end(), name)) continue;
    if (ops.back() != core::Op::Other) throw UsageError(core::cat(name, " is not defined by other operators"));
    throw UsageError(core::cat("there is no operator ", core::quote(name), core::suggest(name, possible)));
  }
  return ops;
}

void add_warnings(std::vector<Diagnostic>& all, const std::vector<Diagnostic>& more) {
  all.insert(all.end(), more.begin(), more.end());
}

}  // namespace

Model inline_functions(Model model, const InlineOptions& options) {
  const std::set<std::string> standard =
      options.standard_functions ? operators_of_kind(core::ExpansionKind::function) : std::set<std::string>();
  if (!options.ignore_unknown_names) require_known_functions(core::ModelAccess::read(model), options, standard);
  std::vector<Diagnostic> warnings;
  if (options.check) warnings = core::require_runnable(core::ModelAccess::read(model));
  const auto is_chosen = [&](const std::string& name, const std::string& other_name) {
    const auto lists = [&](const std::vector<std::string>& names) {
      return std::any_of(names.begin(), names.end(),
                         [&](const std::string& n) { return n == name || n == other_name; });
    };
    return (!options.only || lists(*options.only)) && !lists(options.except);
  };
  const std::shared_ptr<core::Model> edited = core::ModelAccess::take(std::move(model));
  core::inline_functions(*edited, [&](const core::Function& function) {
    return is_chosen(to_string(function.name), name_without_overload(function)) &&
           (options.convert_opsets || !needs_conversion(function, edited->graph().opset()));
  });
  std::vector<core::Op> ops;
  for (const std::string& name : standard) {
    if (is_chosen(name, name)) ops.push_back(core::find_op("", name));
  }
  add_warnings(warnings, expand_operators(*edited, ops));
  legalize(*edited);
  return core::ModelAccess::wrap(edited, std::move(warnings));
}

Model convert(Model model, const ConvertOptions& options) {
  const std::vector<core::Op> expanded = operators_to_expand(options.expand);
  const bool narrows = options.precision != Precision::unchanged;
  if (!narrows && (options.convert_io || !options.keep_float.empty()))
    throw UsageError("converting inputs and outputs, or keeping nodes in float, needs float16 or bfloat16");
  const std::shared_ptr<const core::Target> target = core::Target::load(options.target);
  if (!options.opset && expanded.empty() && !narrows && !target->is_one_runtime()) return model;
  std::vector<Diagnostic> warnings;
  if (options.check) warnings = core::require_runnable(core::ModelAccess::read(model));
  const std::shared_ptr<core::Model> edited = core::ModelAccess::take(std::move(model));
  const core::FactOptions facts{options.assume_nonempty};
  add_warnings(warnings, options.opset ? convert_opset(*edited, *options.opset, facts, expanded, *target)
                                       : expand_operators(*edited, expanded, facts, *target));
  if (narrows) {
    const core::ElemType type =
        options.precision == Precision::float16 ? core::ElemType::float16 : core::ElemType::bfloat16;
    add_warnings(warnings, convert_precision(*edited, {type, options.convert_io, options.keep_float,
                                                       options.simulate_precision, target.get()}));
  }
  // A simulation is measured on another runtime, and is never deployed.
  if (target->is_one_runtime() && !options.simulate_precision)
    add_warnings(warnings, fit_to_target(*edited, *target, facts, /*allows_misfits=*/false));
  legalize(*edited);
  return core::ModelAccess::wrap(edited, std::move(warnings));
}

std::vector<std::string> expandable_operators() {
  std::set<std::string> names = operators_of_kind(core::ExpansionKind::function);
  names.merge(operators_of_kind(core::ExpansionKind::equivalent));
  return {names.begin(), names.end()};
}

}  // namespace onnxc
