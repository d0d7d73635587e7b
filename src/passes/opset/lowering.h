// Lowering: the context in which one node is restated, in place or as other nodes.
//
// New nodes are always spelled for kWrittenOpset, whatever the target, and the Converter then converts them in turn. So
// a rule is written once, and reaches every opset that its parts reach.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ops/emitter.h"
#include "ops/schema.h"
#include "passes/opset/knowledge.h"

namespace onnxc::core {

class Converter;

constexpr int kWrittenOpset = 25;

// Thrown when a node has no faithful form.
struct Refusal {
  std::string reason;
};
[[noreturn]] void refuse(std::string reason);

class Lowering : public Emitter {
 public:
  // `schema` is the version that `subject` is spelled for.
  Lowering(Converter& converter, Node& subject, const Schema& schema);

  Node& subject() const { return subject_; }
  const Schema& schema() const { return schema_; }
  int target() const { return target_; }
  Converter& converter() const { return converter_; }
  Knowledge& knowledge() const;
  Value* input(int i) const { return subject_.input(i); }
  // Whether the subject has that output, and something reads it.
  bool wants(int output) const;

  // The subject's attributes, or the schema's defaults. These refuse a reference to a function's attribute.
  const Attribute* attribute(std::string_view name) const;
  int64_t integer(std::string_view name, int64_t fallback = 0) const;
  float real(std::string_view name, float fallback = 0) const;
  std::string text(std::string_view name) const;
  Ints integers(std::string_view name) const;

  const Fact& fact(const Value* value) const { return knowledge().of(value); }
  // Nothing, or no tensor, if it is not known. A negative axis counts from the back.
  std::optional<Expr> dim(const Value* value, int64_t axis) const;
  std::optional<int64_t> fixed_dim(const Value* value, int64_t axis) const;
  Tensor known(const Value* value) const { return knowledge().constant(value); }
  bool is_nonempty(const Value* value) const;  // Proved to have elements.
  // These refuse if it is not known.
  ElemType type_of(const Value* value) const;
  int rank_of(const Value* value) const;
  Tensor constant_input(int i) const;
  Ints ints_input(int i) const;
  // Counts from the front, among the axes of `value` and `extra` more.
  int64_t front_axis(int64_t axis, const Value* value, int extra = 0) const;

  Node& node(Op op, Values inputs, int outputs, Attributes attributes) override;
  Value* constant(Tensor tensor) override;
  Value* add(Value* a, Value* b) { return emit(Op::Add, {a, b}); }
  Value* sub(Value* a, Value* b) { return emit(Op::Sub, {a, b}); }
  Value* mul(Value* a, Value* b) { return emit(Op::Mul, {a, b}); }
  Value* div(Value* a, Value* b) { return emit(Op::Div, {a, b}); }
  Value* equal(Value* a, Value* b) { return emit(Op::Equal, {a, b}); }
  Value* less(Value* a, Value* b) { return emit(Op::Less, {a, b}); }
  Value* where(Value* condition, Value* yes, Value* no) { return emit(Op::Where, {condition, yes, no}); }
  // These two add no node if the type is right already.
  Value* as_type(Value* data, ElemType type);
  Value* as_type_of(Value* data, Value* model);
  // To float if it is of half precision.
  Value* widened(Value* data);
  // Zeros, or another number, in the shape that the joined lists give.
  Value* filled(Values lists, ElemType type, double number = 0);
  // A scalar of the type of `model`.
  Value* like(Value* model, double number);
  // The sizes of the axes from `start` up to `end`, or of one axis, as a list.
  Value* sizes(Value* data, int64_t start = 0, int64_t end = INT64_MAX);
  Value* size(Value* data, int64_t axis) { return sizes(data, axis, axis == -1 ? INT64_MAX : axis + 1); }
  // 0, 1, ... up to the only element of the list `count`.
  Value* iota(Value* count);
  // Reshapes to the joined lists, in which 0 means 0.
  Value* reshape_to(Value* data, Values lists);
  // Splits an axis into `parts`, of which one may be -1, or joins `count` axes. The other axes may be empty.
  Value* split_axis(Value* data, int axis, const Ints& parts);
  Value* join_axes(Value* data, int axis, int count);
  Value* slice_axis(Value* data, int64_t axis, Value* start, Value* end);
  // A copy of the subject with other inputs. Only right if it is spelled the same for the written opset.
  Node& repeat_subject(Values inputs);
  // A Loop of `count` (a scalar) trips. `step` emits the body from the trip's number and the carried values, and
  // returns their next values, then `stacked` more. The result is the Loop's outputs.
  using LoopStep = std::function<Values(Value* trip, const Values& carried)>;
  Values loop(Value* count, const Values& initial, int stacked, const LoopStep& step);
  // Sends what is emitted from now on through another opset than kWrittenOpset. Nothing may have been emitted yet.
  void write_for(int opset);
  int written_opset() const { return opset(); }

  // The subject is to go, and these take the place of its outputs. An entry is null for an output that is not wanted.
  void replace(Values results) { replacement_ = std::move(results); }
  const Values& replacement() const { return replacement_; }

 private:
  Converter& converter_;
  Node& subject_;
  const Schema& schema_;
  int target_;
  OpsetScope scope_;
  Values replacement_;
};

// Edits the subject or replaces it. If it refuses, the Converter undoes what it did.
using LoweringRule = void (*)(Lowering& cx);

}  // namespace onnxc::core
