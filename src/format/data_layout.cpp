// Placing tensors in a data file.
#include "format/data_layout.h"

#include "support/progress.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// Shape inference in other tools cannot read external tensors, and needs only small ones.
constexpr int64_t kSmallestExternal = 1024;

// Runtimes map large tensors, which takes page alignment. Padding small ones so far would waste space.
int64_t alignment_for(int64_t size) { return size >= 65536 ? 4096 : 64; }

}  // namespace

Properties DataLayout::place(const Tensor& tensor) {
  if (tensor.type() == ElemType::string) return {};
  Payload payload = Payload::raw_data(tensor);
  const int64_t size = payload.size;
  if (size < kSmallestExternal) return {};
  const void* identity = payload.file ? static_cast<const void*>(payload.piece.data()) : tensor.storage().get();
  const int64_t alignment = alignment_for(size);
  const auto [entry, is_new] = offsets_.try_emplace({identity, size}, (size_ + alignment - 1) / alignment * alignment);
  if (is_new) {
    constexpr int64_t kAbsurdSize = int64_t{1} << 60;
    if (size > kAbsurdSize - size_) throw Error("the model's tensors are too large for any file");
    size_ = entry->second + size;
    payloads_.emplace_back(entry->second, std::move(payload));
  }
  return {{"location", location}, {"offset", cat(entry->second)}, {"length", cat(size)}};
}

void DataLayout::write_to(OutputFile& out) const {
  const Activity activity("saving", size_);
  for (const auto& [offset, payload] : payloads_) {
    out.write(std::string(offset - out.size(), '\0'));
    payload.write_to(out);
  }
}

}  // namespace onnxc::core
