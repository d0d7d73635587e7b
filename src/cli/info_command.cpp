// onnxc info
#include <algorithm>

#include "cli/console.h"
#include "cli/options.h"
#include "cli/reports.h"
#include "onnxc/info.h"
#include "report/summary.h"
#include "support/text.h"

namespace onnxc::cli {
namespace {

// "6,182,016".
std::string with_separators(int64_t number) {
  std::string digits = std::to_string(number);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return digits;
}

std::string quantity_text(const Quantity& quantity, std::string (*format)(int64_t), std::string_view unit = "") {
  if (quantity.value) return format(*quantity.value);
  return quantity.formula.empty() ? "no short formula; fix the sizes with --dim" : core::cat(quantity.formula, unit);
}

// The start of its first line. Metadata may hold a whole vocabulary, which --json gives in full.
std::string shortened(const std::string& text) {
  constexpr size_t kLongest = 80;
  size_t end = std::min({text.find_first_of("\r\n"), kLongest, text.size()});
  if (end == text.size()) return text;
  while (end > 0 && (text[end] & 0xC0) == 0x80) --end;
  return core::cat(text.substr(0, end), "... (", core::format_bytes(std::ssize(text)), ")");
}

std::vector<Row> interface_rows(const ModelInfo& summary) {
  std::vector<std::string> opsets;
  for (const auto& [domain, version] : summary.opsets) {
    opsets.push_back(core::cat(domain.empty() ? "ai.onnx" : domain, ' ', version));
  }
  std::vector<Row> rows{{"format", core::cat("IR ", summary.ir_version, "; ", core::join(opsets))}};
  if (!summary.producer.empty()) rows.push_back({"producer", summary.producer});
  for (const PortInfo& port : summary.inputs) rows.push_back({"input", core::cat(port.name, ": ", port.type)});
  for (const PortInfo& port : summary.outputs) rows.push_back({"output", core::cat(port.name, ": ", port.type)});
  if (!summary.doc_string.empty()) rows.push_back({"doc", shortened(summary.doc_string)});
  for (const auto& [key, value] : summary.metadata)
    rows.push_back({"metadata", core::cat(key, ": ", shortened(value))});
  constexpr size_t kFilesShown = 8;
  for (size_t i = 0; i < std::min(summary.data_files.size(), kFilesShown); ++i) {
    const DataFileInfo& file = summary.data_files[i];
    rows.push_back({"data file", core::cat(file.path, ": ", file.bytes ? core::format_bytes(*file.bytes) : "missing")});
  }
  if (summary.data_files.size() > kFilesShown)
    rows.push_back({"", core::cat("and ", summary.data_files.size() - kFilesShown, " more")});
  return rows;
}

std::vector<Row> operator_rows(const ModelInfo& summary) {
  std::map<std::string, int64_t> counts = summary.operators;
  for (const auto& [name, macs] : summary.macs_by_operator) counts.try_emplace(name, 0);
  std::vector<std::pair<std::string, int64_t>> sorted(counts.begin(), counts.end());
  std::stable_sort(sorted.begin(), sorted.end(), [](const auto& a, const auto& b) { return a.second > b.second; });
  std::vector<Row> rows{{"operator", "nodes", "MACs"}};
  for (const auto& [name, count] : sorted) {
    const auto macs = summary.macs_by_operator.find(name);
    rows.push_back({name, with_separators(count),
                    macs == summary.macs_by_operator.end() ? "" : quantity_text(macs->second, with_separators)});
  }
  return rows;
}

std::vector<Row> total_rows(const ModelInfo& summary) {
  std::vector<Row> rows{{"nodes", with_separators(summary.nodes)}};
  if (summary.functions > 0) rows.push_back({"functions", with_separators(summary.functions)});
  rows.push_back(
      {"parameters", core::cat(with_separators(summary.parameters), " in ", core::format_bytes(summary.weight_bytes))});
  rows.push_back({"MACs", quantity_text(summary.macs, with_separators)});
  rows.push_back({"peak activations", quantity_text(summary.peak_activation_bytes, core::format_bytes, " bytes")});
  for (const std::string& note : summary.not_counted) rows.push_back({"not counted", note});
  return rows;
}

int run_info(const Arguments& arguments) {
  const InputSizes sizes = input_sizes(arguments);
  const bool is_many = arguments.operands().size() > 1;
  const auto show = [&](const std::string& path, core::Json* json) {
    const ModelInfo summary = info(read_model(path), sizes);
    if (json) {
      add_members(*json, core::to_json(summary));
      return true;
    }
    print_out(core::cat(is_many ? core::cat(printable(path), ":\n") : "", format_table(interface_rows(summary), "ll"),
                        '\n', format_table(operator_rows(summary), "lrl"), '\n',
                        format_table(total_rows(summary), "ll"), is_many ? "\n" : ""));
    return true;
  };
  return is_many ? run_on_each(arguments, "read", show) : run_on_one(arguments, show);
}

}  // namespace

Command info_command() {
  return {
      .name = "info",
      .summary = "show a model's inputs, operators, parameters, MACs and memory",
      .operands = "IN...",
      .flags = {kInputFlag, kDimFlag, kJsonFlag},
      .examples = {"onnxc info model.onnx", "onnxc info model.onnx --dim batch=1 --json"},
      .run = run_info,
  };
}

}  // namespace onnxc::cli
