// Operators and local functions, as objects that are called like functions.
#pragma once

#include <string_view>

#include "onnxc/builder/value.h"

namespace onnxc::builder {

// An operator of any domain. With `version` 0 it has the meaning that the model's opset gives it.
struct OperatorName {
  std::string_view name;
  std::string_view domain{};
  int version = 0;
};

// Appends a node to the builder of the Values among its arguments. Without a Value, or for more arguments or for
// optional results, use Builder::call.
template <class Result>
struct BasicOperator : OperatorName {
  Result operator()(const Arg& a = {}, const Arg& b = {}, const Arg& c = {}, const Arg& d = {}, const Arg& e = {},
                    const Arg& f = {}, const Arg& g = {}, const Arg& h = {}, const Arg& i = {}, const Arg& j = {},
                    const Arg& k = {}, const Arg& l = {}) const;
  // As it is in that opset: an error in a model where it differs. The first use of a domain also picks its opset.
  constexpr BasicOperator at(int opset) const { return {{name, domain, opset}}; }
};
extern template struct BasicOperator<Value>;
extern template struct BasicOperator<Values>;
using Operator = BasicOperator<Value>;
using MultiOperator = BasicOperator<Values>;

// A model-local function. Each call traces `body`, a lambda, and calls whose traces are alike share one definition.
// Outer Values that it uses become further inputs.
class Function {
 public:
  Function(std::string domain, std::string name, Arg body);
  template <class... Inputs>
  Values operator()(const Inputs&... inputs) const {
    return call({Arg(inputs)...});
  }
  Values call(const Args& inputs) const;

 private:
  std::string domain_, name_;
  Arg body_;
};

}  // namespace onnxc::builder
