// Structured control flow for C++: the language of Python's onnxc.script, written as a tree. And the way back, from a
// model to the source of a Python script.
//
//   using namespace onnxc::script;
//   const Expr x = var("x");
//   Function halve("halve", {{"x", "float"}}, {while_(x > 1, {assign(x, x / 2)}), return_({x})});
//   halve.to_model().save("halve.onnx");
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "onnxc/model.h"

namespace onnxc {

namespace core::script {
struct Access;
struct Definition;
struct Expression;
struct Statement;
}  // namespace core::script

// The model as a Python script whose function `main` compiles to an equivalent one. If it has weights they are saved to
// `weights_file`, which the script names as `weights_reference`: an absolute path, or one from the script's folder.
std::string to_script(const Model& model, const std::filesystem::path& weights_file,
                      const std::string& weights_reference);

namespace script {

// A literal has no element type until it meets a tensor.
class Expr {
 public:
  Expr();  // An omitted input.
  Expr(bool literal);
  Expr(int literal);
  Expr(int64_t literal);
  Expr(double literal);
  Expr(const char* literal);
  Expr operator[](const Expr& index) const;

 private:
  friend struct core::script::Access;
  std::shared_ptr<const core::script::Expression> expression_;
};

Expr var(std::string name);
Expr list(const std::vector<Expr>& items);
// Several results for return_(), or several targets for assign().
Expr tuple(const std::vector<Expr>& items);

// An attribute, or an input by its name in the schema.
struct Named {
  std::string name;
  Expr value;
};
// An operator of the standard domain, at the model's opset.
Expr op(std::string name, const std::vector<Expr>& inputs, const std::vector<Named>& named = {});

// Element by element, as in a Python script.
Expr operator+(const Expr& a, const Expr& b);
Expr operator-(const Expr& a, const Expr& b);
Expr operator*(const Expr& a, const Expr& b);
Expr operator/(const Expr& a, const Expr& b);
Expr operator%(const Expr& a, const Expr& b);
Expr operator==(const Expr& a, const Expr& b);
Expr operator!=(const Expr& a, const Expr& b);
Expr operator<(const Expr& a, const Expr& b);
Expr operator<=(const Expr& a, const Expr& b);
Expr operator>(const Expr& a, const Expr& b);
Expr operator>=(const Expr& a, const Expr& b);
Expr operator-(const Expr& a);
Expr operator!(const Expr& a);
// On conditions. The model evaluates `b` only if it has to.
Expr operator&&(const Expr& a, const Expr& b);
Expr operator||(const Expr& a, const Expr& b);

class Stmt {
 private:
  friend struct core::script::Access;
  Stmt() = default;
  std::shared_ptr<const core::script::Statement> statement_;
};
using Block = std::vector<Stmt>;

// The target is a variable, an element of one, or a tuple of those.
Stmt assign(const Expr& target, const Expr& value);
Stmt if_(const Expr& condition, const Block& then, const Block& otherwise = {});
// A loop's `otherwise` runs unless the loop is left by break_().
Stmt while_(const Expr& condition, const Block& body, const Block& otherwise = {});
Stmt for_range(const Expr& index, const Expr& start, const Expr& stop, const Expr& step, const Block& body,
               const Block& otherwise = {});
Stmt for_each(const Expr& row, const Expr& tensor, const Block& body, const Block& otherwise = {});
Stmt break_();
Stmt continue_();
Stmt return_(const std::vector<Expr>& results);

struct Input {
  std::string name;
  std::string type;  // In the text syntax, such as "float[N,3]". A function that is only called may leave it empty.
};

class Function {
 public:
  Function(std::string name, const std::vector<Input>& inputs, const Block& body);
  // A call, which makes this a local function of the caller's model.
  Expr operator()(const std::vector<Expr>& arguments) const;
  // The types of the outputs are inferred.
  Model to_model(int opset = 18) const;

 private:
  std::shared_ptr<const core::script::Definition> definition_;
};

}  // namespace script
}  // namespace onnxc
