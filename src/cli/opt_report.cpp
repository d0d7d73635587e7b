// The before and after table of `onnxc opt`, its explanations, and the same as JSON.
#include "cli/opt_report.h"

#include <algorithm>
#include <cmath>

#include "cli/console.h"
#include "cli/reports.h"
#include "support/json.h"
#include "support/text.h"

namespace onnxc::cli {
namespace {

using core::cat;
using core::Json;

Row count_row(const std::string& label, int64_t before, int64_t after) {
  return {label, cat(before), cat(after), before == after ? "" : cat(after > before ? "+" : "", after - before)};
}

Row bytes_row(const std::string& label, int64_t before, int64_t after) {
  const int64_t percent =
      before == 0 ? 0 : std::llround(100.0 * static_cast<double>(after - before) / static_cast<double>(before));
  return {label, core::format_bytes(before), core::format_bytes(after),
          percent == 0 ? "" : cat(percent > 0 ? "+" : "", percent, "%")};
}

std::string size_table(const OptRun& run) {
  const ModelSize &before = run.report.before, &after = run.report.after;
  std::map<std::string, std::pair<int64_t, int64_t>> operators;
  for (const auto& [name, count] : before.operators) operators[name].first = count;
  for (const auto& [name, count] : after.operators) operators[name].second = count;
  std::vector<Row> rows{{"", "before", "after", "change"}};
  for (const auto& [name, counts] : operators) {
    // Constant nodes are weights, and leaving them out makes the changes add up to that of the nodes.
    if (counts.first != counts.second && name != "Constant")
      rows.push_back(count_row(name, counts.first, counts.second));
  }
  rows.push_back(count_row("nodes", before.nodes, after.nodes));
  rows.push_back(bytes_row("weights", before.weight_bytes, after.weight_bytes));
  rows.push_back(bytes_row("file", run.bytes_before, run.bytes_after));
  rows.push_back({"time", "", cat(std::llround(std::ceil(run.seconds * 1000)), " ms")});
  return format_table(rows, "lrrr");
}

std::string fired_table(const OptimizeReport& report) {
  std::vector<std::pair<std::string, int64_t>> fired(report.fired.begin(), report.fired.end());
  std::stable_sort(fired.begin(), fired.end(), [](const auto& a, const auto& b) { return a.second > b.second; });
  std::vector<Row> rows;
  rows.reserve(fired.size());
  for (const auto& [rule, count] : fired) rows.push_back({cat(count), rule});
  return rows.empty() ? "\nNo rule fired.\n" : cat("\nfired:\n", format_table(rows, "rl", "  "));
}

std::string declined_list(const OptimizeReport& report) {
  constexpr size_t kNodesShown = 3;
  std::map<std::string, std::map<std::string, std::vector<std::string>>> groups;
  for (const DeclinedRewrite& miss : report.declined) groups[miss.rule][miss.reason].push_back(miss.node);
  std::string text = groups.empty() ? "" : "\ndeclined:\n";
  for (const auto& [rule, reasons] : groups) {
    text += cat("  ", printable(rule), "\n");
    for (const auto& [reason, nodes] : reasons) {
      text += cat("    ", printable(reason), "\n");
      for (size_t i = 0; i < std::min(kNodesShown, nodes.size()); ++i) text += cat("      ", printable(nodes[i]), "\n");
      if (nodes.size() > kNodesShown) text += cat("      and ", nodes.size() - kNodesShown, " more\n");
    }
  }
  return text;
}

std::string pass_time_table(const OptimizeReport& report) {
  std::vector<Row> rows{{"pass", "runs", "time"}};
  for (const PassTime& pass : report.passes)
    rows.push_back({pass.name, cat(pass.runs), cat(std::round(pass.seconds * 1e4) / 10, " ms")});
  return cat("\n", format_table(rows, "lrr"));
}

Json size_json(const ModelSize& size, int64_t file_bytes) {
  return Json::object()
      .set("nodes", size.nodes)
      .set("weight_bytes", size.weight_bytes)
      .set("file_bytes", file_bytes)
      .set("operators", Json::object_of(size.operators));
}

}  // namespace

std::string opt_table(const OptRun& run, const OptimizeOptions& options) {
  const OptimizeReport& report = run.report;
  std::string text = size_table(run);
  if (run.times_passes) text += pass_time_table(report);
  if (options.explain) text += fired_table(report) + declined_list(report);
  if (options.max_rewrites && !report.last_rule.empty()) {
    text += cat("\nrewrite ", report.rewrites, ", the last: ", printable(report.last_rule), " at ",
                printable(report.last_node), "\n");
  }
  return text;
}

std::string pass_list() {
  const PassList list = passes();
  std::vector<Row> rows;
  rows.reserve(list.passes.size());
  for (const PassInfo& pass : list.passes) rows.push_back({pass.name, pass.summary});
  return cat(format_table(rows, "ll"), "\ndefault: ", list.default_list, "\n");
}

Json opt_json(const OptRun& run, const OptimizeOptions& options) {
  const OptimizeReport& report = run.report;
  Json json = Json::object();
  json.set("before", size_json(report.before, run.bytes_before)).set("after", size_json(report.after, run.bytes_after));
  json.set("seconds", run.seconds).set("rewrites", report.rewrites).set("fired", Json::object_of(report.fired));
  Json choices = Json::array();
  for (const Choice& choice : report.choices)
    choices.push(Json::object().set("rule", choice.rule).set("site", choice.site).set("apply", choice.apply));
  json.set("choices", std::move(choices));
  if (options.explain) {
    Json declined = Json::array();
    for (const DeclinedRewrite& miss : report.declined) {
      declined.push(Json::object().set("rule", miss.rule).set("node", miss.node).set("reason", miss.reason));
    }
    json.set("declined", std::move(declined));
  }
  if (run.times_passes) {
    Json times = Json::array();
    for (const PassTime& pass : report.passes)
      times.push(Json::object().set("name", pass.name).set("runs", pass.runs).set("seconds", pass.seconds));
    json.set("passes", std::move(times));
  }
  if (options.max_rewrites) json.set("last_rule", report.last_rule).set("last_node", report.last_node);
  if (!run.verification.is_null()) json.set("verification", run.verification);
  if (run.failed()) add_failure(json, {{.message = run.verification.at("reason").as_string()}});
  return json;
}

}  // namespace onnxc::cli
