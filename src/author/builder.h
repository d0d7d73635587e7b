// Builder: appends nodes to a model, checking and inferring each at once, so that a mistake throws at its own call and
// leaves nothing behind.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

#include "author/operand.h"
#include "ir/model.h"
#include "onnxc/error.h"
#include "ops/emitter.h"
#include "shape/facts.h"

namespace onnxc::core {

constexpr std::string_view kMlDomain = "ai.onnx.ml";

// The code may be right, but cannot be written without knowing a type or an attribute's value.
class Unresolved : public Error {
 public:
  using Error::Error;
};

// An element type: known, or in an untyped function whatever `witness` turns out to have.
struct Like {
  ElemType elem = ElemType::undefined;
  Value* witness = nullptr;
  bool operator==(const Like&) const = default;
};

class Builder : public Emitter {
 public:
  explicit Builder(int opset);
  explicit Builder(std::shared_ptr<Model> model);  // Extends a model that exists.

  Model& model() const { return *model_; }
  const std::shared_ptr<Model>& shared_model() const { return model_; }
  Graph& graph() const { return position().graph(); }
  // Imports `domain`, and gives its version. Version 0 asks for the imported one, or else a fitting one.
  int import(std::string_view domain, int version);
  int default_opset(std::string_view domain) const;  // What import(domain, 0) would give.

  // While it lives, nodes go to `graph`: a function's body, or a body that a node will get later.
  class Scope {
   public:
    Scope(Builder& builder, Graph& graph);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    Builder& builder_;
  };
  bool is_visible(const Value& value) const;
  void retire(const Value* input) { retired_.push_back(input); }  // It has been removed, and may not be read again.
  bool is_nested() const { return scopes_.size() > 1; }

  Node& node(Op op, Values inputs, int outputs, Attributes attributes) override;
  Node& node(const OpName& name, Values inputs, int outputs, Attributes attributes);
  Value* constant(Tensor tensor) override;  // Equal small ones are shared.

  const Fact& fact(const Value* value) const { return facts_->of(value); }
  Facts& facts() { return *facts_; }
  ElemType elem(const Value* value) const { return fact(value).is_tensor() ? fact(value).elem : ElemType::undefined; }
  std::optional<int> rank(const Operand& operand) const;
  // Infers the main graph afresh after an edit, and gives the first contradiction outside a branch.
  std::optional<Diagnostic> infer_again();

  Like like(const Operand& typed) const;
  void set_like(const Value* value, Like like);
  // The type that `operands` share: that of the first typed one, or else the default for their category.
  Like common_like(const Operands& operands) const;
  // As a value: an untyped operand takes the type `like`, or by default its own. Null for an omitted one.
  Value* materialize(const Operand& operand, Like like = {});
  // An untyped operand as a value of its exact type, or of that of a wider category.
  Value* exactly(const Operand& operand, Category category);

  // Answers a question on types that changes which operators are written. Unknown counts as no; a yes is remembered,
  // as code written without the types would then be wrong.
  bool decide(bool yes) { return specialized |= yes, yes; }
  bool specialized = false;

  // The traced functions of one name, which are told apart by a number, so that a like one is found at once.
  struct Traces {
    int next_number = 1;
    std::unordered_multimap<size_t, int> number_by_hash;
  };
  std::unordered_map<std::string, Traces> traces;

 private:
  Node& admit(Node& node);
  void require_visible(const Values& values) const;
  void pass_on_witnesses(const Node& node);
  Graph& root() const;
  Value* convert(const Operand& untyped, Like like);

  std::shared_ptr<Model> model_;
  std::unique_ptr<Facts> facts_;
  // Writing a body calls the user's code, during which Python may run other threads. Their nodes would land in that
  // body.
  void require_own_thread() const;

  std::vector<Graph*> scopes_;
  std::thread::id writer_;  // Of the bodies that are open.
  std::vector<const Value*> retired_;
  std::unordered_map<const Value*, Value*> witnesses_;
  std::unordered_map<std::string, Value*> constants_;
};

// For messages: "'x'", "the result of Add".
std::string describe_value(const Value& value);
// Throws unless a value with this fact can have the `declared` type. `what` names the value.
void require_compatible(const Fact& fact, const Type& declared, const std::string& what);
// Without the sizes, or without the rank too.
Type rank_only(Type type);
Type unranked(Type type);

// Removes what the outputs do not need, imports what the functions use, settles the IR version and legalizes.
void finish_model(Model& model);

}  // namespace onnxc::core
