// Writer: compiles the body of one function to nodes, tracking what each variable holds on the current path.
//
// A jump sets hidden flags, and forgets the variables that its target does not read. Where two paths meet, a variable
// that one of them has forgotten takes the other's type, and the statements after a possible jump are guarded by one
// If.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "author/indexing.h"
#include "author/script/carrier.h"
#include "author/script/compilation.h"

namespace onnxc::core::script {

// No name of the user's starts with '<'. A `return` sets all three flags, and a `break` the first two.
constexpr const char* kSkipped = "<skipped";
constexpr const char* kStopped = "<stopped";
constexpr const char* kReturned = "<returned";
std::string result_variable(size_t position);
inline bool is_hidden(const std::string& name) { return name.starts_with('<'); }

struct Binding;
using Variables = std::map<std::string, Binding>;

struct Binding {
  Operand operand;
  SourcePosition position;  // Of the assignment.
  // Why it cannot be read. That is an error only if it is.
  std::shared_ptr<const Diagnostic> fault;
  bool is_unresolved = false;  // The fault may go once more types are known.
  // Of a nested function: its text, and the outer variables as they were when it was defined.
  const Definition* nested = nullptr;
  std::shared_ptr<const Variables> captured;
};
bool same_binding(const Binding& a, const Binding& b);

// How much of the annotations of locals and results is enforced.
enum class Annotations : uint8_t { ignored, types, shapes };

struct WriterOptions {
  Annotations annotations = Annotations::types;
  std::vector<std::optional<Type>> results;
  SiteTypes* sites = nullptr;
  const std::map<std::string, Type>* local_types = nullptr;  // Further annotations.
  std::optional<Type> other_results;                         // For those that `results` leaves out.
};

Diagnostic diagnostic_at(const Definition& definition, SourcePosition position, std::string message);

class Writer {
 public:
  Writer(Compilation& builder, const Definition& definition, WriterOptions options);

  // One argument for each parameter.
  Operands write(const Operands& arguments, const Variables& captured = {});
  Values write_values(const Operands& arguments);
  // The variable that every `return` gives at this position, or "".
  const std::string& result_name(size_t position) const { return result_names_[position]; }

 private:
  using Action = std::function<void()>;
  struct Arm;
  struct LoopPlan;
  struct LoopRound;
  struct Carried;

  // writer.cpp
  [[noreturn]] void refuse(SourcePosition position, std::string message) const;
  void at(SourcePosition position, const Action& action) const;
  const Binding& read(const std::string& name, SourcePosition position) const;
  void bind(const std::string& name, Operand operand, SourcePosition position = {});
  const Operand& flag(const char* name) const { return variables_.at(name).operand; }
  void set_flags(const Operand& skipped, const Operand& stopped, const Operand& returned);
  void keep_only(const Names& live, const Names& also_live = {});
  void keep_for_jump_targets();
  Operand annotated(const Operand& operand, const Type& type, const std::string& what);

  // statements.cpp
  void write_block(const Block& block, const Names& live_after);
  void write_statement(const Statement& statement);
  void write_assignment(const Statement& statement);
  void write_return(const Statement& statement);
  void write_definition(const Statement& statement);
  void assign(const Expression& target, const Operands& values, const std::optional<Type>& annotation = {});
  Operands unpack(const Operand& whole, size_t count);

  // branches.cpp
  void branch(const Operand& condition, SourcePosition position, const Action& yes, const Action& no);
  Operand select(const Operand& condition, SourcePosition position, const std::function<Operand()>& yes,
                 const std::function<Operand()>& no);
  Arm write_arm(Value* condition, bool holds, const Variables& before, const Action& action);
  void join(Value* condition, SourcePosition position, const Arm& yes, const Arm& no, const Variables& before);
  Binding clash(const std::string& name, const Error& error, SourcePosition junction, const Binding& a,
                const Binding& b) const;

  // loops.cpp
  void write_loop(const Statement& loop);
  LoopPlan plan_range(const Statement& loop);
  LoopPlan plan_loop(const Statement& loop);
  LoopRound write_round(const Statement& loop, const LoopPlan& plan, const std::vector<Carried>& carried,
                        const Variables& before);
  bool widen_carried(const Statement& loop, std::vector<Carried>& carried, const LoopRound& round, Shape& open);
  LoopRound settle_loop(const Statement& loop, const LoopPlan& plan, std::vector<Carried>& carried,
                        const Variables& before);
  void add_loop_results(const Statement& loop, const LoopPlan& plan, const LoopRound& round,
                        std::vector<Carried>& carried);
  void emit_loop(const LoopPlan& plan, const LoopRound& round, const std::vector<Carried>& carried);
  void leave_loop(const Statement& loop);

  // expressions.cpp
  Operand value_of(const Expression& expression);
  Operands values_of(const Expression& expression, size_t wanted);
  Operand condition_of(const Expression& expression);
  Operand evaluate(const Expression& expression);
  Operand arithmetic(const Expression& expression);
  Operand content_of(const Expression& expression);
  Operand unwrapped(const Operand& operand);
  Operand short_circuit(const Expression& expression, size_t first, bool as_condition);
  Operand compare(const Expression& expression, const Operand& left, size_t link);
  Operand apply_comparison(const std::string& symbol, const Operand& a, const Operand& b);
  Operand subscript_of(const Expression& expression);
  Index index_of(const Expression& subscript);
  Operands call_operator_of(const Expression& call, size_t wanted);
  Operands call_function_of(const Expression& call);
  Operand graph_argument(const Binding& binding, const Expression& use);
  void note_types(const Expression& expression, const Operands& operands) const;

  Compilation& builder_;
  const Definition& definition_;
  WriterOptions options_;
  Variables variables_;
  const JumpTargets* targets_ = nullptr;  // Of the innermost loop.
  std::vector<std::string> result_names_;
  SourcePosition first_return_;
  std::set<const Value*> quotients_;  // Of two untyped integers.
};

}  // namespace onnxc::core::script
