// Arguments, and how they become the operands of one builder.
#include <algorithm>

#include "api/builder/access.h"
#include "author/indexing.h"
#include "support/text.h"

namespace onnxc::builder {
namespace {

// Along a new first axis.
core::Literal stack_literals(const core::Operands& items) {
  core::Literal all{core::Category::boolean, true};
  const core::Ints each = items[0].literal->dims();
  for (const core::Operand& item : items) all.category = std::max(all.category, item.category());
  for (const core::Operand& item : items) {
    const core::Literal& part = *item.literal;
    if (part.dims() != each) throw UsageError("the items of a list must have one shape");
    if (all.category == core::Category::string && part.size() != std::ssize(part.strings))
      throw UsageError("strings and numbers cannot be mixed");
    if (all.category == core::Category::real) {
      for (const double number : part.as_reals()) all.reals.push_back(number);
    } else {
      all.ints.insert(all.ints.end(), part.ints.begin(), part.ints.end());
      all.strings.insert(all.strings.end(), part.strings.begin(), part.strings.end());
    }
  }
  if (each.empty()) return all;
  all.nested_dims = each;
  all.nested_dims.insert(all.nested_dims.begin(), std::ssize(items));
  return all;
}

core::Literal shaped(core::Literal literal, bool is_list) {
  literal.is_list = is_list;
  return literal;
}

core::Body bind_body(const WorkspacePtr& workspace, const BodyArg& function) {
  core::Body body;
  body.write = [workspace, function](const core::Values& inputs) {
    core::Operands results;
    for (const Arg& result : results_in(function.write(Access::wrap(workspace, inputs))))
      results.push_back(to_operand(workspace, result));
    return results;
  };
  if (!function.inputs) return body;
  body.inputs.emplace();
  for (const std::string& name : *function.inputs) body.inputs->push_back({name, std::nullopt});
  return body;
}

}  // namespace

Arg Access::wrap(Arg::Content content) {
  Arg arg;
  arg.content_ = std::make_shared<const Arg::Content>(std::move(content));
  return arg;
}

const Arg::Content& Access::read(const Arg& arg) {
  static const Arg::Content kOmitted;
  return arg.content_ ? *arg.content_ : kOmitted;
}

Arg::Arg(const Value& value)
    : Arg(Access::wrap(Content{Access::read(Access::workspace(value), value), Access::workspace(value)})) {}
Arg::Arg(const Tensor& tensor) : Arg(Access::wrap(Content{Access::read(tensor)})) {}
Arg::Arg(const std::string& text) : Arg(Access::wrap(Content{core::Literal::string(text)})) {}
Arg::Arg(const std::vector<std::string>& texts) : Arg(Access::wrap(Content{core::Literal::list(texts)})) {}
Arg::Arg(const Values& values) : Arg(Args(values.begin(), values.end())) {}
Arg::Arg(const std::vector<int64_t>& numbers, bool is_list)
    : Arg(Access::wrap(Content{shaped(core::Literal::list(numbers), is_list)})) {}
Arg::Arg(std::vector<double> numbers, bool is_list)
    : Arg(Access::wrap(Content{shaped(core::Literal::list(std::move(numbers)), is_list)})) {}
Arg::Arg(const std::vector<bool>& numbers, bool is_list)
    : Arg(Access::wrap(Content{core::Literal{core::Category::boolean, is_list, {numbers.begin(), numbers.end()}}})) {}

Arg::Arg(const Type& type)
    : Arg(Access::wrap(Content{core::Operand::of(core::type_attribute({}, Access::read(type)))})) {}

Arg::Arg(std::vector<Arg> items) {
  Content list;
  for (const Arg& item : items) {
    if (!list.owner) list.owner = Access::read(item).owner;
  }
  if (items.empty()) list.operand = core::Literal::list(core::Ints{});
  list.items = std::move(items);
  *this = Access::wrap(std::move(list));
}

Arg Arg::from_body(std::function<Arg(const Values&)> write, int arity) {
  BodyArg body{std::move(write)};
  if (arity >= 0) body.inputs.emplace(arity);
  return Access::wrap(Content{.body = std::move(body)});
}

int64_t Arg::from_unsigned(uint64_t number) {
  if (number > uint64_t{INT64_MAX}) throw UsageError(core::cat(number, " does not fit int64; pass it as a tensor"));
  return static_cast<int64_t>(number);
}

Arg Arg::named(std::string name) const {
  Arg copy = *this;
  copy.name_ = std::move(name);
  return copy;
}

WorkspacePtr owner_of(const Args& arguments, std::string_view what) {
  for (const Arg& argument : arguments) {
    if (const WorkspacePtr& owner = Access::read(argument).owner) return owner;
  }
  throw UsageError(core::cat("no argument of ", what, " is a value, so its builder is not known"));
}

core::Operand to_operand(const WorkspacePtr& workspace, const Arg& arg) {
  const auto& content = Access::read(arg);
  if (content.owner && content.owner != workspace) throw UsageError("a value of another builder cannot be used here");
  if (content.body) return core::Operand::of(bind_body(workspace, *content.body));
  if (content.items.empty()) return content.operand;
  core::Operands items;
  for (const Arg& item : content.items) items.push_back(to_operand(workspace, item));
  if (std::all_of(items.begin(), items.end(), std::mem_fn(&core::Operand::is_literal))) return stack_literals(items);
  return core::make_list(*workspace, items);
}

Args results_in(const Arg& returned) {
  const Args& items = Access::read(returned).items;
  return items.empty() ? Args(1, returned) : items;
}

}  // namespace onnxc::builder
