// StoredTensor: tensor data as a file holds it, raw, in a typed field or external, and decoded only when read.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "format/source.h"
#include "format/wire.h"
#include "ir/tensor.h"

namespace onnxc::core {

// The field of TensorProto that holds `type` when it is not raw; 0 for an unknown type.
uint32_t typed_field(ElemType type);
// How many bits of raw data one entry of that field stands for, and how many entries so many elements take.
int entry_bits(ElemType type);
int64_t entry_count(ElemType type, int64_t elements);
// Whether a field of TensorProto holds or locates data, and so belongs to the storage rather than to the extras.
bool is_data_field(const Field& field);

Diagnostic tensor_diagnostic(const std::string& path, std::string_view name, std::string_view fault);

class StoredTensor final : public TensorStorage {
 public:
  // `message` is the whole TensorProto, inside `source`.
  StoredTensor(const std::shared_ptr<Source>& source, std::string_view message, ElemType type, const Ints& dims);
  // Null unless the tensor's storage is of this kind and of the tensor's own type.
  static const StoredTensor* of(const Tensor& tensor);

  Bytes read() const override;
  const std::vector<std::string>& strings() const override;

  // See data_fault().
  std::string fault() const;
  std::string_view message() const;
  const InputFile& model_file() const { return *source_->file; }
  // Null unless the data is external.
  const DataFile* data_file() const { return data_file_; }
  // Whether the data lies somewhere laid out as raw_data. If so, these give it, or throw the fault.
  bool is_contiguous() const { return contiguous_; }
  std::string_view contiguous_bytes() const;
  const InputFile& contiguous_file() const { return data_file_ ? *data_file_->file : model_file(); }

 private:
  void require_sound() const;
  std::string external_fault() const;
  std::string typed_fault() const;
  std::string locate_external(std::string_view& bytes) const;
  std::string checksum_fault(std::string_view bytes) const;
  std::vector<std::byte> decode_typed() const;
  std::string shape_text() const;

  std::shared_ptr<const Source> source_;
  std::string_view message_, bytes_;
  const DataFile* data_file_ = nullptr;
  std::unique_ptr<const std::vector<std::string>> strings_;
  int64_t count_;  // Of elements, by the shape; negative if that is invalid.
  ElemType type_;
  bool raw_ = false, contiguous_ = false;
  bool is_plain_ = false;  // Contiguous, in the model's own file and of the right size, so that it has no fault.
  mutable std::atomic<bool> is_verified_ = false;  // Against its checksum.
};

}  // namespace onnxc::core
