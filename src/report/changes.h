// Lists how two matched models differ.
#pragma once

#include <vector>

#include "onnxc/diff.h"
#include "report/matching.h"
#include "support/json.h"

namespace onnxc::core {

struct LocatedChange {
  Change change;
  const Node *before = nullptr, *after = nullptr;  // If it is about a node.
};

std::vector<LocatedChange> list_changes(const Model& before, const Model& after, const Matching& matching);

std::string_view name_of(ChangeKind kind);
Json to_json(const std::vector<Change>& changes);

}  // namespace onnxc::core
