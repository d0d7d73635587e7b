// The versions of the operator sets that a model or function imports.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ir/extras.h"

namespace onnxc::core {

// As the file has it: `domain` may be "ai.onnx", and may be listed twice.
struct OpsetImport {
  std::string domain;
  int64_t version = 0;
  Extras extras;
};
using OpsetImports = std::vector<OpsetImport>;

inline bool same_domain(std::string_view a, std::string_view b) {
  const auto is_standard = [](std::string_view domain) { return domain.empty() || domain == "ai.onnx"; };
  return is_standard(a) ? is_standard(b) : a == b;
}

// 0 if `domain` is not imported. Of two entries the later counts, as in runtimes and the official checker.
inline int imported_version(const OpsetImports& imports, std::string_view domain) {
  for (auto entry = imports.rbegin(); entry != imports.rend(); ++entry) {
    if (same_domain(domain, entry->domain)) return static_cast<int>(std::clamp<int64_t>(entry->version, 0, INT32_MAX));
  }
  return 0;
}

inline void set_imported_version(OpsetImports& imports, std::string_view domain, int version) {
  bool found = false;
  for (OpsetImport& entry : imports) {
    if (!same_domain(entry.domain, domain)) continue;
    entry.version = version;
    found = true;
  }
  if (!found) imports.push_back({std::string(domain), version, {}});
}

}  // namespace onnxc::core
