#include "ir/op.h"

#include <algorithm>
#include <array>

namespace onnxc::core {
namespace {

struct OpSpelling {
  std::string_view domain, name;
};

constexpr std::array<OpSpelling, kOpCount> kOpSpellings{{
    {"", ""},
    {"", "Return"},
#define ONNXC_OP(domain, name) {domain, #name},
#include "ir/op_list.inc"
#undef ONNXC_OP
}};

static_assert(std::all_of(kOpSpellings.begin() + 1, kOpSpellings.end(), [](const OpSpelling& spelling) {
  return spelling.domain.empty() == is_in_standard_domain(static_cast<Op>(&spelling - kOpSpellings.data()));
}));

constexpr size_t kOpSlots = 1024;

constexpr size_t first_slot(std::string_view name) {
  size_t hash = 0;
  for (const char c : name) hash = hash * 31 + static_cast<unsigned char>(c);
  return hash % kOpSlots;
}

// An open-addressing table, built while compiling.
constexpr auto kOpTable = [] {
  std::array<Op, kOpSlots> table{};
  for (int op = static_cast<int>(Op::Return) + 1; op < kOpCount; ++op) {
    size_t slot = first_slot(kOpSpellings[op].name);
    while (table[slot] != Op::Other) slot = (slot + 1) % kOpSlots;
    table[slot] = static_cast<Op>(op);
  }
  return table;
}();

}  // namespace

std::string_view name_of(Op op) { return kOpSpellings[static_cast<size_t>(op)].name; }
std::string_view domain_of(Op op) { return kOpSpellings[static_cast<size_t>(op)].domain; }

Op find_op(std::string_view domain, std::string_view name) {
  if (domain == "ai.onnx") domain = "";
  for (size_t slot = first_slot(name); kOpTable[slot] != Op::Other; slot = (slot + 1) % kOpSlots) {
    if (name_of(kOpTable[slot]) == name && domain_of(kOpTable[slot]) == domain) return kOpTable[slot];
  }
  return Op::Other;
}

}  // namespace onnxc::core
