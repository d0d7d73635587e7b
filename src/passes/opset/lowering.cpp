// Questions about the node being restated, and shorthands for writing its replacement.
#include "passes/opset/lowering.h"

#include <algorithm>

#include "passes/opset/converter.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

std::string label_of(const Value* value) { return value->name.empty() ? "an operand" : quote(value->name); }

}  // namespace

void refuse(std::string reason) { throw Refusal{std::move(reason)}; }

Lowering::Lowering(Converter& converter, Node& subject, const Schema& schema)
    : Emitter(subject),
      converter_(converter),
      subject_(subject),
      schema_(schema),
      target_(subject.graph().opset()),
      scope_(subject.graph(), kWrittenOpset) {}

Knowledge& Lowering::knowledge() const { return converter_.knowledge(); }
bool Lowering::wants(int output) const {
  return subject_.output(output) && converter_.is_needed(subject_.output(output));
}
void Lowering::write_for(int opset) { set_imported_version(imports_around(subject_.graph()), "", opset); }

const Attribute* Lowering::attribute(std::string_view name) const {
  const Attribute* found = subject_.attribute(name);
  if (found && !found->reference.empty()) refuse(cat("its attribute ", quote(name), " is only known in each call"));
  return found ? found : schema_.default_attribute(name);
}

int64_t Lowering::integer(std::string_view name, int64_t fallback) const {
  const Attribute* found = attribute(name);
  return found ? found->integer() : fallback;
}

float Lowering::real(std::string_view name, float fallback) const {
  const Attribute* found = attribute(name);
  return found ? found->real() : fallback;
}

std::string Lowering::text(std::string_view name) const {
  const Attribute* found = attribute(name);
  return found ? found->string() : std::string();
}

Ints Lowering::integers(std::string_view name) const {
  const Attribute* found = attribute(name);
  return found ? found->integers() : Ints();
}

std::optional<Expr> Lowering::dim(const Value* value, int64_t axis) const {
  const std::optional<Shape>& shape = fact(value).shape;
  const std::optional<int> index = shape ? normalize_axis(axis, static_cast<int>(shape->size())) : std::nullopt;
  return index ? std::optional((*shape)[*index]) : std::nullopt;
}

std::optional<int64_t> Lowering::fixed_dim(const Value* value, int64_t axis) const {
  const std::optional<Expr> found = dim(value, axis);
  return found ? found->constant() : std::nullopt;
}

bool Lowering::is_nonempty(const Value* value) const {
  const std::optional<Shape>& shape = fact(value).shape;
  return shape && std::all_of(shape->begin(), shape->end(), [](Expr size) { return proved_less(0, size); });
}

ElemType Lowering::type_of(const Value* value) const {
  if (fact(value).elem == ElemType::undefined) refuse(cat("the type of ", label_of(value), " is not known"));
  return fact(value).elem;
}

int Lowering::rank_of(const Value* value) const {
  const std::optional<int> rank = fact(value).rank();
  if (!rank) refuse(cat("the rank of ", label_of(value), " is not known"));
  return *rank;
}

Tensor Lowering::constant_input(int i) const {
  Tensor tensor = known(input(i));
  if (!tensor) refuse(cat("its input ", quote(schema_.input(i)->name), " must be a constant there"));
  return tensor;
}

Ints Lowering::ints_input(int i) const {
  const Tensor tensor = constant_input(i);
  if (!is_integer(tensor.type())) refuse(cat("its input ", quote(schema_.input(i)->name), " does not hold integers"));
  return tensor.to_ints();
}

int64_t Lowering::front_axis(int64_t axis, const Value* value, int extra) const {
  if (axis >= 0 && !fact(value).shape) return axis;
  const std::optional<int> index = normalize_axis(axis, rank_of(value) + extra);
  if (!index) refuse(cat("axis ", axis, " is out of range"));
  return *index;
}

Node& Lowering::node(Op op, Values inputs, int outputs, Attributes attributes) {
  Node& made = Emitter::node(op, std::move(inputs), outputs, std::move(attributes));
  knowledge().learn(made);
  return made;
}

Value* Lowering::constant(Tensor tensor) { return converter_.constant(subject_.graph(), std::move(tensor)); }

Value* Lowering::as_type(Value* data, ElemType type) { return fact(data).elem == type ? data : cast(data, type); }

Value* Lowering::as_type_of(Value* data, Value* model) {
  const ElemType type = fact(model).elem;
  return type == ElemType::undefined ? emit(Op::CastLike, {data, model}) : as_type(data, type);
}

Value* Lowering::widened(Value* data) {
  const ElemType type = fact(data).elem;
  return type == ElemType::float16 || type == ElemType::bfloat16 ? cast(data, ElemType::float32) : data;
}

Value* Lowering::filled(Values lists, ElemType type, double number) {
  const Tensor value = Tensor::scalar(type, number).reshaped({1});
  return emit(Op::ConstantOfShape, {concat(std::move(lists), 0)}, {{"value", value}});
}

Value* Lowering::like(Value* model, double number) {
  const ElemType type = fact(model).elem;
  if (type == ElemType::string || is_complex(type)) refuse(cat("it has no form for ", to_string(type)));
  return type == ElemType::undefined ? as_type_of(scalar(ElemType::float64, number), model) : scalar(type, number);
}

Value* Lowering::sizes(Value* data, int64_t start, int64_t end) {
  Attributes range;
  if (start != 0) range.emplace_back("start", start);
  if (end != INT64_MAX) range.emplace_back("end", end);
  return emit(Op::Shape, {data}, std::move(range));
}

Value* Lowering::iota(Value* count) { return emit(Op::Range, {int64(0), squeeze(count, {0}), int64(1)}); }

Value* Lowering::reshape_to(Value* data, Values lists) {
  Value* shape = lists.size() == 1 ? lists.front() : concat(std::move(lists), 0);
  return emit(Op::Reshape, {data, shape}, {{"allowzero", 1}});
}

Value* Lowering::split_axis(Value* data, int axis, const Ints& parts) {
  int64_t given = 1;
  for (const int64_t part : parts) given *= part == -1 ? 1 : part;
  if (given <= 0) refuse("a count among its attributes is not positive");
  Values lists;
  if (axis > 0) lists.push_back(ints(Ints(axis, 0)));  // Each 0 copies a size.
  for (const int64_t part : parts) lists.push_back(part == -1 ? div(size(data, axis), ints({given})) : ints({part}));
  if (axis + 1 == rank_of(data) && proved_less(0, *dim(data, axis)))
    return emit(Op::Reshape, {data, concat(std::move(lists), 0)});
  if (axis > 0) lists.front() = sizes(data, 0, axis);
  lists.push_back(sizes(data, axis + 1));
  return reshape_to(data, std::move(lists));
}

Value* Lowering::join_axes(Value* data, int axis, int count) {
  Value* joined = size(data, axis);
  for (int i = 1; i < count; ++i) joined = mul(joined, size(data, axis + i));
  // Where the joined size is 0, so is the first of its factors if the others are not, and a 0 copies that one.
  bool copies_rightly = axis + count == rank_of(data);
  for (int i = 1; copies_rightly && i < count; ++i) copies_rightly = proved_less(0, *dim(data, axis + i));
  if (copies_rightly) return emit(Op::Reshape, {data, concat({ints(Ints(axis, 0)), joined}, 0)});
  return reshape_to(data, {sizes(data, 0, axis), joined, sizes(data, axis + count)});
}

Node& Lowering::repeat_subject(Values inputs) {
  return node(subject_.op(), std::move(inputs), subject_.output_count(), subject_.attributes());
}

Value* Lowering::slice_axis(Value* data, int64_t axis, Value* start, Value* end) {
  return emit(Op::Slice, {data, start, end, ints({axis})});
}

Values Lowering::loop(Value* count, const Values& initial, int stacked, const LoopStep& step) {
  // Before opset 11 a Loop must carry a value.
  if (initial.empty() && target_ < 11) {
    const Values outputs = loop(count, {count}, stacked, [&](Value* trip, const Values& carried) {
      Values results = step(trip, {});
      results.insert(results.begin(), emit(Op::Identity, carried));
      return results;
    });
    return {outputs.begin() + 1, outputs.end()};
  }
  Node& after = position();
  Values inputs = {count, scalar(ElemType::boolean, 1)};
  inputs.insert(inputs.end(), initial.begin(), initial.end());
  Node& owner = Emitter::node(Op::Loop, inputs, static_cast<int>(initial.size()) + stacked, {});
  Graph& body = owner.model().new_graph(&owner);
  body.name = "step";
  owner.set_attribute({"body", &body});
  for (const Value* input : inputs) {
    // A tensor keeps its shape from trip to trip; a sequence grows.
    const Fact& first = fact(input);
    const Fact each = first.inner ? Fact::container(first.kind, Fact::tensor(first.inner->elem))
                                  : Fact::tensor(first.elem, first.shape);
    knowledge().assume(body.add_input({}, declare(to_type(each))), each);
  }
  set_position(body.return_node());
  Values results = step(body.inputs()[0], Values(body.inputs().begin() + 2, body.inputs().end()));
  results.insert(results.begin(), emit(Op::Identity, {body.inputs()[1]}));
  for (Value* result : results) {
    const Fact& last = fact(result);
    const Type element = Type::tensor(last.inner ? last.inner->elem : last.elem);
    body.add_output(result, {{}, declare(last.inner ? Type::container(last.kind, element) : element)});
  }
  set_position(after);
  knowledge().learn(owner);
  return owner.outputs();
}

}  // namespace onnxc::core
