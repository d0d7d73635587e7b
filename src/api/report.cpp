// The public info() and diff().
#include "api/model_access.h"
#include "onnxc/diff.h"
#include "onnxc/info.h"
#include "report/changes.h"
#include "report/summary.h"

namespace onnxc {

ModelInfo info(const Model& model, const InputSizes& sizes) {
  return core::summarize(core::ModelAccess::read(model), sizes);
}

std::vector<Change> diff(const Model& before, const Model& after) {
  const core::Model &a = core::ModelAccess::read(before), &b = core::ModelAccess::read(after);
  std::vector<Change> changes;
  for (core::LocatedChange& found : core::list_changes(a, b, core::Matching(a, b))) {
    changes.push_back(std::move(found.change));
  }
  return changes;
}

}  // namespace onnxc
