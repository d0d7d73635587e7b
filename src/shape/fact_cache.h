// FactCache: the facts of a model that one pass after another reads and edits, inferred again only after an edit.
#pragma once

#include "shape/facts.h"

namespace onnxc::core {

class FactCache {
 public:
  FactCache(Model& model, FactOptions options) : model_(model), options_(options), facts_(model, options) {}

  Model& model() const { return model_; }
  const FactOptions& options() const { return options_; }

  // For the model as it is, each function's body by itself included. Valid until the next restart() or current().
  const Facts& current();
  // Whoever edits the model must say so.
  void note_edit() { is_current_ = false; }

  // Notes an edit, and frees the memory.
  void discard();

  // Empty facts, for a caller that infers every node itself. If it then has edited nothing, it calls confirm().
  Facts& restart();
  void confirm() { is_current_ = true; }

 private:
  Model& model_;
  FactOptions options_;
  Facts facts_;
  bool is_current_ = false;
};

}  // namespace onnxc::core
