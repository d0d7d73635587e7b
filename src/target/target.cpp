#include "target/target.h"

#include <algorithm>

#include "support/text.h"
#include "target/target_file.h"

namespace onnxc::core {
namespace {

// Results are compared on this runtime, so every target avoids what it does unless its file says otherwise.
constexpr const char* kReferenceHabits = "habits/onnxruntime";

std::optional<bool> find_switch(const TargetSettings::Switches& switches, std::string_view name) {
  const auto found = switches.find(name);
  return found == switches.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

std::shared_ptr<const Target> Target::load(const std::string& name_or_path) {
  return std::make_shared<const Target>(read_target_file(name_or_path));
}

const Target& Target::portable() {
  static const Target target(built_in_target_file("portable"));
  return target;
}

std::vector<std::string> Target::built_in_names() { return built_in_target_names(); }

Target::Target(std::shared_ptr<const TargetFile> file) : file_(std::move(file)) {
  for (const std::string& member : file_->settings.members) members_.push_back(load(member));
}

const std::string& Target::name() const { return file_->name; }

std::string Target::title() const {
  const TargetSettings& settings = file_->settings;
  if (settings.title.empty()) return name();
  return cat(settings.title, settings.runtime_version.empty() ? "" : " ", settings.runtime_version);
}

bool Target::is_one_runtime() const { return file_->settings.has_operators; }

OpsetRange Target::opsets(std::string_view domain) const {
  const auto& ranges = primary().file_->settings.opsets;
  const auto found = ranges.find(domain);
  return found == ranges.end() ? OpsetRange{} : found->second;
}

std::optional<int> Target::max_ir_version() const { return primary().file_->settings.max_ir_version; }
bool Target::needs_static_shapes() const { return primary().file_->settings.static_shapes; }
bool Target::has_functions() const { return primary().file_->settings.functions; }
bool Target::has_symbolic_shapes() const { return primary().file_->settings.symbolic_shapes; }
bool Target::was_run() const { return primary().file_->settings.was_run; }

Support Target::support(Op op, int opset, ElemType type) const {
  return support({std::string(domain_of(op)), std::string(name_of(op)), {}}, opset, type);
}

Support Target::support(const OpName& name, int opset, ElemType type) const {
  const auto has_type = [&](ElemType wanted, ElemTypeSet set) {
    return wanted == ElemType::undefined || contains(set, wanted);
  };
  if (is_group()) {
    if (find_op(name.domain, name.name) == Op::Other) return Support::none;
    Support worst = primary().support(name, opset, type);
    for (const auto& member : members_) {
      if (!member->opsets(name.domain).contains(opset) || !has_type(type, member->file_->settings.types)) continue;
      const Support own = member->support(name, opset, type);
      if (own != Support::unsure) worst = std::min(worst, own);
    }
    return worst;
  }
  const TargetSettings& settings = file_->settings;
  if (!opsets(name.domain).contains(opset) || !has_type(type, settings.types)) return Support::none;
  const OperatorForms* forms = file_->find_operator(to_string(name));
  if (!is_one_runtime()) return find_op(name.domain, name.name) == Op::Other ? Support::none : Support::native;
  if (!forms) return settings.lists_all_operators ? Support::none : Support::unsure;
  Support best = Support::none;
  for (const OperatorForm& form : *forms) {
    if (!form.opsets.contains(opset)) continue;
    const auto first = form.input_types.find(0);
    const ElemTypeSet types = first == form.input_types.end() ? kAllTypes : first->second;
    if (has_type(type, types)) best = std::max(best, form.support());
    if (!has_type(type, settings.tried_types)) best = std::max(best, Support::unsure);
    if (settings.widens_float16 && type == ElemType::float16 && !form.expanded && contains(types, ElemType::float32))
      best = std::max(best, Support::widened);
  }
  return best;
}

bool Target::avoids(std::string_view form) const {
  if (const std::optional<bool> stated = find_switch(file_->settings.avoids, form)) return *stated;
  if (is_group()) return std::ranges::any_of(members_, [&](const auto& member) { return member->avoids(form); });
  return find_switch(built_in_target_file(kReferenceHabits)->settings.avoids, form).value_or(false);
}

bool Target::prefers(std::string_view form) const {
  if (const std::optional<bool> stated = find_switch(file_->settings.prefers, form)) return *stated;
  return find_switch(portable().file_->settings.prefers, form).value_or(false);
}

bool Target::has_fault(std::string_view fault) const {
  if (is_group()) return std::ranges::any_of(members_, [&](const auto& member) { return member->has_fault(fault); });
  return find_switch(file_->settings.faults, fault).value_or(false);
}

}  // namespace onnxc::core
