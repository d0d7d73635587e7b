// Value, and the arguments that operators take.
#pragma once

#include <concepts>
#include <functional>
#include <initializer_list>
#include <type_traits>
#include <utility>

#include "onnxc/builder/types.h"

namespace onnxc::core {
class Value;
class Workspace;
}  // namespace onnxc::core

namespace onnxc::builder {

class Arg;
class Builder;

// An input, a constant or an operator's result. It keeps its builder alive.
class Value {
 public:
  std::string name() const;
  Type type() const;  // All that is proved of it.
  Builder builder() const;
  // Of the node that computes it; "" and none for an input or an initializer. Omitted operands are empty.
  std::string op_type() const;
  std::vector<std::optional<Value>> operands() const;
  bool is(const Value& other) const { return value_ == other.value_; }

  // Names are unique: a value that had this one gets another, unless it is an input.
  Value rename(const std::string& name) const;
  // States a type that inference cannot tell, such as that of a custom operator's result.
  Value declare(const Type& type) const;
  // Along axis 0, by an integer, a tensor of integers or a mask; or an element of a sequence.
  Value operator[](const Arg& index) const;

 private:
  friend struct Access;
  Value() = default;
  std::shared_ptr<core::Workspace> workspace_;
  core::Value* value_ = nullptr;
};
using Values = std::vector<Value>;

namespace detail {
template <size_t>
using NthValue = Value;
template <class F, size_t... I>
constexpr bool takes_values(std::index_sequence<I...> /*positions*/) {
  return std::is_invocable_v<const F&, NthValue<I>...>;
}
// How many Values `F` takes; -1 if it is not such a function.
template <class F, int N = 0>
constexpr int arity() {
  if constexpr (takes_values<F>(std::make_index_sequence<N>())) {
    return N;
  } else if constexpr (N < 12) {
    return arity<F, N + 1>();
  } else {
    return -1;
  }
}
template <class F>
concept Lambda = requires {
  &F::operator();
}
|| std::is_function_v<std::remove_pointer_t<F>>;
template <class F>
concept BodyFunction = Lambda<F> &&(std::is_invocable_v<const F&, const Values&> || arity<F>() >= 0);
}  // namespace detail

// An input or an attribute of an operator.
//
// A literal takes the element type of the tensor that it meets, or else is int64, float, bool or string. A list in
// braces is a vector, or a matrix if it is nested; for an operator with any number of inputs, a list that holds Values
// gives the inputs. A lambda is a body: it takes a Value for each input, or one `const Values&`, returns a Value, a
// literal or a vector of either, and may use outer Values. It may be called more than once.
class Arg {
 public:
  Arg() = default;  // Omitted.
  Arg(const Value& value);
  Arg(const Tensor& tensor);
  Arg(const Type& type);
  Arg(DType dtype) : Arg(static_cast<int64_t>(dtype)) {}
  Arg(const std::string& text);
  Arg(const char* text) : Arg(std::string(text)) {}
  template <class T>
  requires std::is_arithmetic_v<T> Arg(T number) : Arg(std::vector<Widened<T>>{widen(number)}, false) {}
  template <class T>
  requires std::is_arithmetic_v<T> Arg(const std::vector<T>& numbers) : Arg(widen_all(numbers), true) {}
  Arg(const std::vector<std::string>& texts);
  Arg(const Values& values);
  Arg(std::vector<Arg> items);
  Arg(std::initializer_list<Arg> items) : Arg(std::vector<Arg>(items)) {}
  template <detail::BodyFunction F>
  Arg(F body) : Arg(from_function(std::move(body))) {}

  // As an attribute, or as the input of that name in the operator's schema. See operator""_a.
  Arg named(std::string name) const;

 private:
  friend struct Access;
  struct Content;
  template <class T>
  using Widened =
      std::conditional_t<std::is_floating_point_v<T>, double, std::conditional_t<std::same_as<T, bool>, bool, int64_t>>;

  Arg(const std::vector<bool>& numbers, bool is_list);
  Arg(const std::vector<int64_t>& numbers, bool is_list);
  Arg(std::vector<double> numbers, bool is_list);
  static Arg from_body(std::function<Arg(const Values&)> write, int arity);
  static int64_t from_unsigned(uint64_t number);

  template <class T>
  static Widened<T> widen(T number) {
    if constexpr (std::is_unsigned_v<T> && sizeof(T) == sizeof(uint64_t)) return from_unsigned(number);
    return static_cast<Widened<T>>(number);
  }
  template <class T>
  static std::vector<Widened<T>> widen_all(const std::vector<T>& numbers) {
    std::vector<Widened<T>> wide(numbers.size());
    for (size_t i = 0; i < wide.size(); ++i) wide[i] = widen<T>(numbers[i]);
    return wide;
  }
  template <class F, size_t... I>
  static Arg spread_inputs(F body, std::index_sequence<I...> /*positions*/) {
    return from_body([body]([[maybe_unused]] const Values& inputs) { return Arg(body(inputs[I]...)); }, sizeof...(I));
  }
  template <class F>
  static Arg from_function(F body) {
    if constexpr (std::is_invocable_v<const F&, const Values&>) {
      return from_body([body](const Values& inputs) { return Arg(body(inputs)); }, -1);
    } else {
      return spread_inputs(std::move(body), std::make_index_sequence<detail::arity<F>()>());
    }
  }

  std::shared_ptr<const Content> content_;
  std::string name_;
};
using Args = std::vector<Arg>;

struct Keyword {
  const char* name;
  Arg operator=(const Arg& value) const { return value.named(name); }
};
// Names an argument: "perm"_a = {1, 0}. The result is const so that `= {0}` cannot be taken for a copy.
constexpr const Keyword operator""_a(const char* name, size_t /*length*/) { return {name}; }

// Element by element, with broadcasting. One operand must be a Value. Integer / truncates; integer % has the sign of
// the divisor, and float % that of the dividend. &, |, ^ and ~ are logical on booleans and bitwise on integers.
Value operator+(const Arg& a, const Arg& b);
Value operator-(const Arg& a, const Arg& b);
Value operator*(const Arg& a, const Arg& b);
Value operator/(const Arg& a, const Arg& b);
Value operator%(const Arg& a, const Arg& b);
Value operator&(const Arg& a, const Arg& b);
Value operator|(const Arg& a, const Arg& b);
Value operator^(const Arg& a, const Arg& b);
Value operator==(const Arg& a, const Arg& b);
Value operator!=(const Arg& a, const Arg& b);
Value operator<(const Arg& a, const Arg& b);
Value operator<=(const Arg& a, const Arg& b);
Value operator>(const Arg& a, const Arg& b);
Value operator>=(const Arg& a, const Arg& b);
Value operator-(const Value& a);
Value operator~(const Value& a);
Value operator!(const Value& a);

}  // namespace onnxc::builder
