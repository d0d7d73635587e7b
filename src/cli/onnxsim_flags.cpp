// One table says what becomes of each of onnxsim's flags.
#include "cli/onnxsim_flags.h"

#include <algorithm>

#include "api/peer_passes.h"
#include "cli/options.h"
#include "onnxc/graph_view.h"
#include "support/text.h"

namespace onnxc::cli {
namespace {

using core::cat;
using Words = std::vector<std::string>;

enum class Meaning : uint8_t {
  implied,  // `opt` always does what it asks for.
  refused,
  renamed,  // A switch.
  skipped,  // A switch that skips the pass in `text`.
  // These take all words up to the next flag.
  values,
  shapes,
  passes,
};

struct OnnxsimFlag {
  std::string_view name;
  Meaning meaning;
  std::string_view text;  // The flag of `opt`, or what to do instead.
};

constexpr OnnxsimFlag kOnnxsimFlags[] = {
    {"--overwrite-input-shape", Meaning::shapes, "--input"},
    {"--input-shape", Meaning::shapes, "--input"},
    {"--test-input-shape", Meaning::shapes, "--verify-input"},
    {"--unused-output", Meaning::values, "--drop-outputs"},
    {"--target-opset", Meaning::values, "--opset"},
    {"--save-as-external-data", Meaning::renamed, "--external-data"},
    {"--skip-optimization", Meaning::passes},
    {"--skip-optimizer", Meaning::passes},
    {"--skip-fuse-bn", Meaning::skipped, "fuse_bn_into_conv"},
    {"--skip-constant-folding", Meaning::skipped, "constant_folding"},
    {"--mutable-initializer", Meaning::implied},
    {"--no-large-tensor", Meaning::implied},
    {"--include-subgraph", Meaning::implied},
    {"--dynamic-input-shape", Meaning::implied},
    {"--enable-fuse-bn", Meaning::implied},
    {"--skip-shape-inference", Meaning::refused, "the rules rest on shape inference"},
    {"--input-data-path", Meaning::refused, "use --verify --data FILE.npz"},
    {"--custom-lib", Meaning::refused, "unknown operators pass through without their library"},
    {"--enable-onnxruntime-optimization", Meaning::refused, "onnxc uses its own rules alone"},
    {"--list-default-optimizers", Meaning::refused, "see 'onnxc rules'"},
};

const OnnxsimFlag* find_onnxsim_flag(std::string_view name) {
  const auto* found = std::find_if(std::begin(kOnnxsimFlags), std::end(kOnnxsimFlags),
                                   [&](const auto& flag) { return flag.name == name; });
  return found == std::end(kOnnxsimFlags) ? nullptr : found;
}

class OnnxsimTranslation {
 public:
  explicit OnnxsimTranslation(const Words& words) : word_(words.begin()), end_(words.end()) {}

  Words run() {
    const std::vector<Flag> own = opt_command().flags;
    while (word_ != end_ && *word_ != "--") {
      const std::string& word = *word_++;
      const auto takes_next = [&](const Flag& flag) {
        return !flag.value.empty() && (flag.name == word || flag.alias == word);
      };
      if (const OnnxsimFlag* flag = find_onnxsim_flag(std::string_view(word).substr(0, word.find('=')))) {
        translate(*flag, word);
      } else if (word == "-" || !word.starts_with('-')) {
        add_operand(word);
      } else {
        out_.push_back(word);
        if (word_ != end_ && std::any_of(own.begin(), own.end(), takes_next)) out_.push_back(*word_++);
      }
    }
    for (const auto& [flag, shape] : shapes_) add_shape(flag, named_shape(shape));
    out_.insert(out_.end(), word_, end_);
    return out_;
  }

 private:
  void add_operand(const std::string& word) {
    operands_.push_back(word);
    const bool is_number = !word.empty() && word.find_first_not_of("0123456789") == std::string::npos;
    if (operands_.size() != 3 || !is_number) return out_.push_back(word);
    if (parse_integer(word, "the number of checks") > 0) out_.emplace_back("--verify");
  }

  void translate(const OnnxsimFlag& flag, const std::string& word) {
    if (flag.meaning == Meaning::refused)
      throw UsageError(cat("onnxsim's ", flag.name, " is not supported: ", flag.text));
    Words values;
    if (word != flag.name) values.push_back(word.substr(flag.name.size() + 1));
    const bool is_threshold = flag.name == "--no-large-tensor" && operands_.size() >= 2;
    while ((flag.meaning >= Meaning::values || is_threshold) && word == flag.name && word_ != end_ &&
           (!word_->starts_with('-') || word_->starts_with("-1,"))) {
      values.push_back(*word_++);
    }
    if (flag.meaning < Meaning::values && !values.empty())
      throw UsageError(cat(flag.name, " is supported only without a value"));
    if (values.empty() && (flag.meaning == Meaning::values || flag.meaning == Meaning::shapes))
      throw UsageError(cat(flag.name, " needs a value"));

    if (flag.meaning == Meaning::renamed) out_.emplace_back(flag.text);
    if (flag.meaning == Meaning::skipped) add_rules("--skip", flag.text);
    if (flag.meaning == Meaning::passes && values.empty()) add_rules("--only", "constant_folding");
    if (flag.text == "--verify-input") out_.emplace_back("--verify");
    for (const std::string& value : values) {
      if (flag.meaning == Meaning::passes) add_rules("--skip", value);
      if (flag.meaning == Meaning::values) out_.push_back(cat(flag.text, '=', value));
      if (flag.meaning == Meaning::shapes) shapes_.emplace_back(flag.text, value);
    }
  }

  void add_rules(std::string_view flag, std::string_view pass) {
    for (const std::string& rule : core::rules_for_peer_pass(pass)) out_.push_back(cat(flag, '=', rule));
  }

  std::vector<ValueView> model_inputs() const {
    std::vector<ValueView> inputs;
    if (!operands_.empty() && operands_.front() != "-") inputs = GraphView(read_model(operands_.front())).inputs();
    std::erase_if(inputs, [](const ValueView& input) { return input.tensor().has_value(); });
    return inputs;
  }

  // To onnxsim, a size of 0 or less means that the dimension stays as it is. The others are then fixed by their names.
  void add_shape(std::string_view flag, const std::string& shape) {
    const auto [name, dims] = split_named(shape, ':', kInputFlag);
    std::vector<int64_t> sizes;
    for (const std::string& dim : dims.empty() ? Words() : core::split(dims, ','))
      sizes.push_back(parse_integer(dim, flag, INT64_MIN));
    if (flag != kInputFlag.name || std::all_of(sizes.begin(), sizes.end(), [](int64_t size) { return size > 0; })) {
      return out_.push_back(cat(flag, '=', shape));
    }
    const std::vector<ValueView> inputs = model_inputs();
    const auto input = std::find_if(inputs.begin(), inputs.end(),
                                    [&, wanted = name](const auto& each) { return each.name() == wanted; });
    const auto declared = input == inputs.end() ? std::nullopt : input->shape();
    if (!declared || declared->size() != sizes.size())
      throw UsageError(cat("the model's file declares no input that fits ", shape));
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
      const Dimension& dim = (*declared)[axis];
      if (sizes[axis] <= 0 || dim == Dimension(sizes[axis])) continue;
      const auto* symbol = std::get_if<std::string>(&dim);
      if (!symbol)
        throw UsageError(
            cat("axis ", axis, " of ", core::quote(name), " needs a name first: use 'onnxc edit --dynamic'"));
      out_.push_back(cat(kDimFlag.name, '=', *symbol, '=', sizes[axis]));
    }
  }

  // A shape without a name is that of the only input.
  std::string named_shape(const std::string& shape) const {
    if (shape.find(':') != std::string::npos) return shape;
    const std::vector<ValueView> inputs = model_inputs();
    if (inputs.size() != 1) throw UsageError(cat("say which input has this shape: NAME:", shape));
    return cat(inputs.front().name(), ':', shape);
  }

  Words::const_iterator word_, end_;
  Words out_, operands_;
  std::vector<std::pair<std::string_view, std::string>> shapes_;
};

}  // namespace

std::vector<std::string> translate_onnxsim_flags(const std::vector<std::string>& words) {
  return OnnxsimTranslation(words).run();
}

}  // namespace onnxc::cli
