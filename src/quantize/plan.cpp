#include "quantize/plan.h"

#include <algorithm>

#include "onnxc/error.h"
#include "support/hash.h"
#include "support/text.h"

namespace onnxc::core::quantize {
namespace {

constexpr std::string_view kPlanFormat = "onnxc quantization plan";
constexpr int kPlanVersion = 1;
constexpr std::array<std::string_view, 3> kRangeMethodNames{"least-error", "percentile", "min-max"};

template <class Enum>
Enum parse_name(std::string_view name, std::span<const std::string_view> names, std::string_view what) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end())
    throw UsageError(cat("there is no ", what, " ", quote(name), "; choose from ", join(names)));
  return static_cast<Enum>(found - names.begin());
}

template <class Enum>
Enum read_name(const Json& json, Enum (*parse)(std::string_view)) {
  try {
    return parse(json.as_string());
  } catch (const UsageError& error) {
    json.fail(error.diagnostics().front().message);
  }
}

}  // namespace

Scheme parse_scheme(std::string_view name) { return parse_name<Scheme>(name, kSchemeNames, "scheme"); }

RangeMethod parse_range_method(std::string_view name) {
  return parse_name<RangeMethod>(name, kRangeMethodNames, "way to choose ranges");
}

std::string fingerprint_of(const Layers& layers) {
  uint64_t hash = 0;
  for (const Layer& layer : layers) hash = mix(hash, sample_hash(layer.weight()));
  return cat(hash);
}

Json to_json(const Plan& plan, const Layers& layers) {
  Json schemes = Json::object();
  for (const Layer& layer : layers) {
    const auto found = plan.choices.schemes.find(layer.name);
    schemes.set(layer.name, name_of(found == plan.choices.schemes.end() ? Scheme::unchanged : found->second));
  }
  Json json = Json::object();
  json.set("format", kPlanFormat).set("version", kPlanVersion).set("target", plan.target).set("opset", plan.opset);
  json.set("fingerprint", plan.fingerprint).set("statistics", plan.statistics.empty() ? Json() : plan.statistics);
  json.set("equalize", plan.equalize).set("ranges", kRangeMethodNames[static_cast<size_t>(plan.choices.ranges)]);
  json.set("integers_between", plan.choices.integers_between).set("layers", std::move(schemes));
  if (!plan.rewrites.empty()) json.set("rewrites", core::to_json(plan.rewrites));
  return json;
}

Plan read_plan(const Json& json) {
  const Json* format = json.find("format");
  if (!format || format->as_string() != kPlanFormat) json.fail("this is not a plan that onnxc quantize wrote");
  if (const Json& version = json.at("version"); version.as_int() != kPlanVersion)
    version.fail(cat("the plan has version ", version.as_int(), ", but this onnxc reads version ", kPlanVersion));
  const std::vector<std::string> known{"format",   "version", "target",           "opset",  "fingerprint", "statistics",
                                       "equalize", "ranges",  "integers_between", "layers", "rewrites"};
  for (const std::string& key : json.keys()) {
    if (std::ranges::count(known, key) == 0) json.at(key).fail(cat("a plan has no ", quote(key), suggest(key, known)));
  }
  const Json& statistics = json.at("statistics");
  Plan plan{.target = json.at("target").as_string(),
            .opset = static_cast<int>(json.at("opset").as_int()),
            .fingerprint = json.at("fingerprint").as_string(),
            .statistics = statistics.is_null() ? "" : statistics.as_string(),
            .equalize = json.at("equalize").as_bool(),
            .choices = {{}, read_name(json.at("ranges"), parse_range_method), json.at("integers_between").as_bool()}};
  const Json& layers = json.at("layers");
  for (const std::string& name : layers.keys()) plan.choices.schemes[name] = read_name(layers.at(name), parse_scheme);
  if (const Json* rewrites = json.find("rewrites")) plan.rewrites = read_choice_list(*rewrites);
  return plan;
}

}  // namespace onnxc::core::quantize
