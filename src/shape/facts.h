// Facts: type and shape inference for a whole model, or one node at a time while it is being edited.
//
// Inputs of the main graph are believed, but a dimension name repeated among them proves nothing: exporters give one
// name to different sizes, and runtimes accept that. Other declarations are believed only for what cannot be derived:
// the results of unknown operators. Dimensions may be 0, and are below 2^31.
//
// A node of the main graph runs on every run, so what its success proves (a dimension is not 0, two are equal) is used
// everywhere from then on. A copy of an Expr stays true, but of() may later give a simpler form of it.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "ir/model.h"
#include "onnxc/error.h"
#include "shape/fact_table.h"

namespace onnxc::core {

class Inference;

struct FactOptions {
  bool assume_nonempty = false;  // No dimension of an input is 0.
  bool assume_names = false;     // Dimensions of inputs that have one name have one size.
  bool operator==(const FactOptions&) const = default;
};

// A node whose operands or attributes contradict its operator, so that it fails whenever it runs.
struct Contradiction {
  const Node* node;
  Diagnostic diagnostic;
  bool conditional;  // It is in a body that may never run.
};

class Facts {
 public:
  explicit Facts(const Model& model, FactOptions options = {});
  ~Facts();

  // Becomes as if newly made, but cheaper to fill. No Expr or reference from before may be used again.
  void forget();
  // The same, and frees the memory.
  void clear();

  // Infers the main graph and all graphs in it. Calls are followed into their functions, each call by itself.
  void infer_model();

  // Infers the outputs of `node` from the facts of what it reads; for control flow, also its bodies' inputs and nodes.
  // Call it in topological order, again whenever an operand was replaced. Asking again gives the same symbols,
  // so an edit must not change what an existing value holds.
  // Returns false on a contradiction in the node itself; its outputs then have at most a type.
  bool infer(const Node& node);

  // Inputs, initializers and values that were never inferred are answered on demand, the last as unknown. In a function
  // body that is inferred by itself, nothing is known of the inputs. The reference stays valid while this object lives,
  // but ask again once the value has been inferred again.
  const Fact& of(const Value* value) const {
    const FactEntry* entry = value ? (*table_)->find(value->id()) : nullptr;
    return entry && entry->epoch == *epoch_ ? entry->fact : work_out(value);
  }
  // Changes whenever something is learned, after which more may be proved of the same expressions.
  uint32_t epoch() const { return *epoch_; }

  // `value` takes over from `replaced`, which holds the same at run time: keeps the more precise of each part of their
  // facts, and for equally precise parts that of `replaced`. The caller makes sure that `value` exists only where
  // `replaced` did, as a fact from a branch does not hold outside it.
  void adopt(const Value* value, const Value* replaced);

  // For writing a body before its node exists: takes `value` to be so, until it is inferred again.
  void assume(const Value* value, Fact fact);
  void assume(const Value* value, const Type& type);
  Expr new_size();  // A dimension of which nothing is known.

  const std::vector<Contradiction>& contradictions() const;
  // `observer` is called whenever a node has been inferred, after the nodes of its bodies and of its callee. Inside a
  // function, of() then answers for the current call.
  void observe(std::function<void(const Node&)> observer);

 private:
  const Fact& work_out(const Value* value) const;
  void start(std::unique_ptr<Inference> inference);

  std::unique_ptr<Inference> inference_;
  // Its current table and epoch, so that the commonest question needs no call.
  FactTable* const* table_ = nullptr;
  const uint32_t* epoch_ = nullptr;
};

}  // namespace onnxc::core
