// Reading a node's operands for a rule, checking what it requires of them, and wording what is wrong.
#include "shape/context.h"

#include <algorithm>
#include <tuple>

#include "ir/locate.h"
#include "shape/inference.h"
#include "shape/lattice.h"
#include "support/limits.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

constexpr int64_t kMaxListLength = 1 << 16;
constexpr size_t kMaxInputsInNote = 6;

// "'a' is float[2], 'b' is float[3] and 'c' is int64[1] {4}".
std::string describe_inputs(const ShapeContext& cx) {
  std::vector<std::string> parts;
  for (int i = 0; i < cx.input_count() && parts.size() < kMaxInputsInNote; ++i) {
    const Fact& fact = cx.in(i);
    if (fact.kind == TypeKind::unknown) continue;
    std::string part = cat(cx.input_name(i), " is ", to_string(fact));
    if (fact.elements && fact.elements->size() <= 8 && is_integer(fact.elem)) {
      std::vector<std::string> elements;
      for (const Expr element : *fact.elements) elements.push_back(to_string(element));
      part += cat(" {", join(elements), '}');
    }
    if (std::find(parts.begin(), parts.end(), part) == parts.end()) parts.push_back(std::move(part));
  }
  if (parts.size() < 2) return join(parts);
  const std::string last = parts.back();
  parts.pop_back();
  return cat(join(parts), " and ", last);
}

}  // namespace

ShapeContext::ShapeContext(Inference& inference, const Node& node) : inference_(inference), node_(node) {}

Algebra& ShapeContext::algebra() const { return inference_.algebra(); }
bool ShapeContext::has(int i) const { return inference_.present(node_.input(i)) != nullptr; }
const Fact& ShapeContext::in(int i) const { return inference_.of(node_.input(i)); }

const Shape* ShapeContext::shape(int i) const {
  const Fact& fact = in(i);
  return fact.shape ? &*fact.shape : nullptr;
}

const Exprs* ShapeContext::elements(int i) const {
  const Fact& fact = in(i);
  return fact.elements && fact.shape ? &*fact.elements : nullptr;
}

std::optional<Expr> ShapeContext::scalar(int i) const {
  const Exprs* all = elements(i);
  return all && all->size() == 1 ? std::optional(all->front()) : std::nullopt;
}

Tensor ShapeContext::tensor(int i) const {
  ++inference_.particulars_read;
  return in(i).value;
}

std::optional<Ints> ShapeContext::ints(int i) const {
  const Fact& fact = in(i);
  if (fact.elements) return fact.constant_elements();
  if (!fact.value || !is_signed_integer(fact.elem) || fact.value.size() > kMaxListLength) return std::nullopt;
  try {
    return tensor(i).to_ints();
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<std::vector<double>> ShapeContext::reals(int i) const {
  if (const std::optional<Ints> numbers = ints(i)) return std::vector<double>(numbers->begin(), numbers->end());
  const Fact& fact = in(i);
  if (!fact.value || !is_float(fact.elem) || fact.value.size() > kMaxTrackedElements) return std::nullopt;
  try {
    return tensor(i).to_doubles();
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<Exprs> ShapeContext::list(int i) {
  if (const Exprs* known = elements(i)) return *known;
  if (const std::optional<Ints> numbers = ints(i)) return Exprs(numbers->begin(), numbers->end());
  const Shape* dims = shape(i);
  const int64_t length = dims ? product(*dims).constant().value_or(INT64_MAX) : INT64_MAX;
  if (length > int64_t{2} * kMaxRank) return std::nullopt;
  Exprs entries(length);
  for (Expr& entry : entries) entry = unknown_element(algebra(), ElemType::int64);
  return entries;
}

std::optional<Exprs> ShapeContext::list(int i, std::string_view attribute_name) {
  if (has(i)) return list(i);
  const Ints numbers = ints_attribute(attribute_name);
  return Exprs(numbers.begin(), numbers.end());
}

Shape ShapeContext::shape_of_rank(int i, int rank) {
  const Shape* dims = shape(i);
  if (!dims) return unknown_shape(rank);
  if (rank_of(*dims) != rank) {
    fail(cat(node_.op_type(), " needs ", input_name(i), " to have rank ", rank, ", not ", dims->size()));
  }
  return *dims;
}

const Shape* ShapeContext::shape_of_min_rank(int i, int rank) {
  const Shape* dims = shape(i);
  if (dims && rank_of(*dims) < rank) {
    fail(cat(node_.op_type(), " needs ", input_name(i), " to have at least rank ", rank, ", not ", dims->size()));
  }
  return dims;
}

const Attribute* ShapeContext::attribute(std::string_view name) const {
  return inference_.resolve(node_.attribute(name));
}

bool ShapeContext::has_unknown_attribute() const {
  return std::any_of(node_.attributes().begin(), node_.attributes().end(), [&](const Attribute& written) {
    const Attribute* resolved = inference_.resolve(&written);
    return resolved && !resolved->reference.empty();
  });
}

int64_t ShapeContext::int_attribute(std::string_view name, int64_t fallback) const {
  const Attribute* found = attribute(name);
  if (!found) found = default_attribute(op(), opset(), name);
  return found ? found->integer() : fallback;
}

std::string_view ShapeContext::string_attribute(std::string_view name) const {
  const Attribute* found = attribute(name);
  if (!found) found = default_attribute(op(), opset(), name);
  return found ? found->string() : std::string_view();
}

Ints ShapeContext::ints_attribute(std::string_view name, Ints fallback) const {
  const Attribute* found = attribute(name);
  if (!found) return fallback;
  return found->integers();
}

int64_t ShapeContext::positive_attribute(std::string_view name, int64_t fallback) {
  const int64_t number = int_attribute(name, fallback);
  if (number < 1) fail(cat(node_.op_type(), " needs a positive ", quote(name), ", not ", number));
  return number;
}

ElemType ShapeContext::type_attribute(std::string_view name, ElemType fallback) const {
  const int64_t number = int_attribute(name, 0);
  if (number == 0) return fallback;
  return number > 0 && number < kElemTypeCount ? static_cast<ElemType>(number) : ElemType::undefined;
}

Fact& ShapeContext::out(int i) {
  if (i == 0) return first_;
  if (others_.empty()) others_.resize(std::max(node_.output_count(), 1));
  return others_[std::min<size_t>(i, others_.size()) - 1];
}

void ShapeContext::set_type(ElemType type, int i) {
  out(i).kind = TypeKind::tensor;
  out(i).elem = type;
}

// Every dimension in a fact is provably not negative, which is what lets Div and Reshape use it.
Expr ShapeContext::as_dimension(Expr dim, int axis) {
  const Interval range = bounds(dim);
  if (range.high < 0) {
    fail(cat("axis ", axis, " of the result of ", node_.op_type(), " would have the negative size ", to_string(dim)));
  }
  if (dim.is_constant()) return dim.offset() > INT64_MAX / 2 ? unknown() : dim;
  if (range.low >= 0) return dim;
  assume(dim, at_least(0));
  return maximum(dim, 0);
}

void ShapeContext::set_shape(Shape shape, int i) {
  if (shape.size() > kMaxRank) return;
  for (int axis = 0; axis < rank_of(shape); ++axis) shape[axis] = as_dimension(shape[axis], axis);
  out(i).shape = std::move(shape);
}

void ShapeContext::copy_shape(int input, int output) { out(output).shape = in(input).shape; }

void ShapeContext::set_elements(Exprs elements, int i) {
  Fact& fact = out(i);
  if (!fact.shape || elements.size() > kMaxTrackedElements) return;
  const bool constant = std::all_of(fact.shape->begin(), fact.shape->end(), [](Expr e) { return e.is_constant(); });
  if (constant && product(*fact.shape) == static_cast<int64_t>(elements.size())) fact.elements = std::move(elements);
}

Expr ShapeContext::unknown() { return algebra().new_symbol(kAnyDimension); }

Expr ShapeContext::unknown(Interval range) {
  range = overlap(range, {0, std::max(range.low, kMaxDimension)});
  return range.low >= range.high ? Expr(range.low) : algebra().new_symbol(range);
}

Shape ShapeContext::unknown_shape(size_t rank) {
  Shape dims(rank);
  for (Expr& dim : dims) dim = unknown();
  return dims;
}

int ShapeContext::axis(int64_t axis, size_t rank) {
  const auto limit = static_cast<int64_t>(rank);
  if (axis < -limit || axis >= limit) {
    fail(cat("axis ", axis, " of ", node_.op_type(), " is out of range for rank ", rank),
         rank == 0 ? "a scalar has no axis" : cat("the axis must be from ", -limit, " to ", limit - 1));
  }
  return static_cast<int>(axis < 0 ? axis + limit : axis);
}

Ints ShapeContext::axes(Ints axes, size_t rank) {
  for (int64_t& entry : axes) entry = axis(entry, rank);
  return axes;
}

// Another runtime may skip a node that nothing reads.
bool ShapeContext::may_learn() const { return inference_.is_certain() && !node_.is_unread(); }

void ShapeContext::assume(Expr e, Interval range) {
  if (!e.is_constant() && may_learn()) algebra().learn_bounds(e, range);
}

void ShapeContext::assume_equal(Expr a, Expr b) {
  if (a != b && may_learn()) algebra().learn_equal(a, b);
}

Expr ShapeContext::require_equal(Expr a, Expr b, std::string_view what) {
  if (a == b) return a;
  if (proved_different(a, b)) {
    fail(cat(node_.op_type(), " needs ", what, ", but they are ", to_string(a), " and ", to_string(b)));
  }
  assume_equal(a, b);
  return more_useful(a, b);
}

Shape ShapeContext::broadcast_shapes(const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  for (size_t back = 1; back <= std::min(a.size(), b.size()); ++back) {
    const Expr x = a[a.size() - back], y = b[b.size() - back];
    Expr& dim = result[result.size() - back];
    dim = broadcast(x, y);
    if (x == y || x == 1 || y == 1) continue;
    if (!broadcast_forces_equal(x, y)) continue;
    if (proved_different(x, y)) {
      fail(cat("the inputs of ", node_.op_type(), " do not broadcast on axis ", result.size() - back, ": ",
               to_string(x), " and ", to_string(y)),
           "counted from the last axis, sizes must be equal or 1");
    }
    assume_equal(x, y);
  }
  return result;
}

std::string ShapeContext::input_name(int i) const {
  const Value* input = node_.input(i);
  return input && !input->name.empty() ? quote(input->name) : cat("input ", i);
}

void ShapeContext::fail(std::string message, std::string_view hint) const {
  Diagnostic diagnostic = diagnose(node_, std::move(message));
  std::string note = describe_inputs(*this);
  if (!hint.empty()) note += cat(note.empty() ? "" : "; ", hint);
  if (!note.empty()) diagnostic.notes.push_back(std::move(note));
  throw Failure{std::make_shared<const Diagnostic>(std::move(diagnostic))};
}

Expr more_useful(Expr a, Expr b) {
  if (a.is_constant() || b.is_constant()) return a.is_constant() ? a : b;
  const auto cost = [](Expr e) {
    return std::tuple(has_trait(e, kDerived), has_trait(e, kAnonymous), e.terms()->size);
  };
  return cost(b) < cost(a) ? b : a;
}

Shape joined_dims(Shape front, const Shape& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

}  // namespace onnxc::core
