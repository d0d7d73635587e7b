// Compilation: the builder of one model, and the local functions that its calls have made so far.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "author/builder.h"
#include "author/script/syntax.h"

namespace onnxc::core::script {

// What a function is compiled for. An attribute that has no constant is a reference.
struct Argument {
  Type type;
  std::optional<Operand> constant;  // For an input it can only be None.
};
using Arguments = std::vector<Argument>;

// The type of an expression, for eager mode. A weak one has the exact type of its category.
struct SiteType {
  Type type;
  bool is_weak = false;
};
using SiteTypes = std::map<int, std::vector<SiteType>>;

// One local function.
struct Instance {
  const Definition* definition = nullptr;
  Function* function = nullptr;  // Null if it did not compile.
  std::vector<Type> results;
  bool is_general = false;      // It is what to_function_proto gives.
  bool is_specialized = false;  // It would be written otherwise if less were known of its arguments.
  bool needs_doubles = false;   // It would notice that a float attribute is rounded to 32 bits.
};

class Compilation : public Builder {
 public:
  explicit Compilation(int opset) : Builder(opset) {}

  // A call uses the function's general form wherever that means the same as a form written for its arguments.
  Operands call(const Definition& callee, const Operands& arguments);
  // Throws if the function cannot be written without knowing its arguments.
  const Instance& general_form(const Definition& definition);
  const Instance& instance(const Definition& definition, const Arguments& arguments, SiteTypes* sites = nullptr);

  // Drops what is not used, and gives the functions their final names.
  void finish();

  Value* constant(Tensor tensor) override;  // Large ones are shared too.

  // For writing one function alone, which can call only general forms: any other is written in line.
  bool only_general_calls = false;

 private:
  const Instance& choose(const Definition& callee, const Arguments& given);
  const Instance* try_instance(const Definition& definition, const Arguments& arguments);
  Node& call_node(const Instance& chosen, const Operands& operands, const Arguments& given);
  void write_instance(Instance& made, const Arguments& arguments, SiteTypes* sites);
  void name_functions();

  std::map<std::string, Instance> instances_;
  std::vector<const Instance*> in_order_;
  Function* current_ = nullptr;
  bool needs_doubles_ = false;
  std::map<std::pair<const Function*, const TensorStorage*>, Value*> large_constants_;
};

// `given` as the value of an attribute parameter: an int becomes a float where one is wanted.
Operand attribute_argument(const Parameter& parameter, const Operand& given);

}  // namespace onnxc::core::script
