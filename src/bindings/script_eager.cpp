// One step of a script in eager mode.
#include "author/arithmetic.h"
#include "author/call.h"
#include "author/indexing.h"
#include "author/script/eager.h"
#include "bindings/script_values.h"
#include "format/write.h"

namespace onnxc::bindings {
namespace {

using core::script::EagerStep;

// Python's operators mean the same in every opset, and this one has them for the most types.
constexpr int kEagerOpset = 21;

// The operands of one step. A type stands for a sequence. Lists those that become inputs of the step's model.
class EagerOperands {
 public:
  EagerOperands(EagerStep& step, const nb::list& given) : step_(step), given_(given) {}

  core::Operand next_attribute() { return script_operand(given_[next_++]); }
  core::Operand next() {
    const nb::object item = given_[next_];
    if (!nb::isinstance<ScriptTensor>(item) && !nb::isinstance<ScriptType>(item)) return next_attribute();
    fed.push_back(next_++);
    if (nb::isinstance<ScriptType>(item)) return step_.input(nb::cast<const ScriptType&>(item).type);
    return step_.input(nb::cast<const ScriptTensor&>(item).tensor);
  }
  size_t left() const { return given_.size() - next_; }

  std::vector<size_t> fed;

 private:
  EagerStep& step_;
  const nb::list& given_;
  size_t next_ = 0;
};

// A list of results, or else the model that a runtime must run, the operands to feed it, and which results are weak.
nb::object finish_eager_step(EagerStep& step, const EagerOperands& operands, const core::Operands& results) {
  if (const std::optional<core::Operands> computed = step.run(results)) {
    nb::list list;
    for (const core::Operand& result : *computed) list.append(script_constant(result));
    return list;
  }
  const std::string bytes = core::serialize(*step.model(results));
  return nb::make_tuple(nb::bytes(bytes.data(), bytes.size()), operands.fed, results[0].is_untyped());
}

// The last operands are the named ones.
nb::object eager_call(const std::string& domain, const std::string& name, int version, bool is_unchecked,
                      const nb::list& given, const std::vector<std::string>& names, int outputs) {
  EagerStep step(domain.empty() ? version : kEagerOpset);
  EagerOperands operands(step, given);
  core::Call call{{domain, name, {}}, {}, {}, outputs, version, is_unchecked};
  while (operands.left() > names.size()) call.positional.push_back(operands.next());
  const core::Schema* schema = core::find_schema(core::find_op(domain, name), version);
  for (const std::string& key : names)
    call.named.push_back({key, schema && !schema->attribute(key) ? operands.next() : operands.next_attribute()});
  const core::Values results = core::call_operator(step.builder(), call);
  return finish_eager_step(step, operands, {results.begin(), results.end()});
}

// `layout` has ':' for a slice, which takes three operands, '.' for an ellipsis, and 'i' for anything else.
core::Index eager_index(EagerOperands& operands, std::string_view layout) {
  using enum core::IndexItem::Kind;
  core::Index index;
  for (const char c : layout) {
    index.push_back(c == ':'   ? core::IndexItem{slice, operands.next(), operands.next(), operands.next()}
                    : c == '.' ? core::IndexItem{ellipsis}
                               : core::IndexItem{select, operands.next()});
  }
  return index;
}

core::Operand eager_result(core::Builder& builder, const std::string& action, const std::string& detail,
                           EagerOperands& operands) {
  core::Operands items{operands.next()};
  if (action == "unary") return core::unary(builder, core::parse_unary(detail).value(), items[0]);
  if (action == "binary") return core::binary(builder, core::parse_binary(detail).value(), items[0], operands.next());
  if (action == "subscript") return core::subscript(builder, items[0], eager_index(operands, detail));
  if (action == "update") {
    const core::Index index = eager_index(operands, detail);
    return core::updated(builder, items[0], index, operands.next());
  }
  if (action == "cast") return builder.materialize(items[0], {static_cast<core::ElemType>(std::stoi(detail))});
  while (operands.left() > 0) items.push_back(operands.next());
  return core::make_list(builder, items);
}

nb::object eager_operation(const std::string& action, const std::string& detail, const nb::list& given) {
  EagerStep step(kEagerOpset);
  EagerOperands operands(step, given);
  return finish_eager_step(step, operands, {eager_result(step.builder(), action, detail, operands)});
}

}  // namespace

void bind_script_eager(nb::module_& module) {
  module.def("eager_call", eager_call);
  module.def("eager_operation", eager_operation);
}

}  // namespace onnxc::bindings
