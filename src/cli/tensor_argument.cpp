// Reads literals, .npy files and TensorProto files.
#include "cli/tensor_argument.h"

#include <algorithm>

#include "api/document.h"
#include "format/read.h"
#include "support/files.h"
#include "support/scan.h"
#include "support/text.h"

namespace onnxc::cli {
namespace {

using core::cat;
using core::ElemType;
using core::Tensor;

Tensor literal_tensor(std::string text, std::string_view flag) {
  if (text.size() >= 2 && text.starts_with('"') && text.ends_with('"'))
    return Tensor::from_strings({}, {text.substr(1, text.size() - 2)});
  const bool is_list = text.find_first_of(",[") != std::string::npos;
  std::erase_if(text, [](char c) { return c == '[' || c == ']' || c == ' '; });
  core::Ints integers;
  std::vector<double> reals;
  const bool is_empty_list = is_list && text.empty();
  for (std::string word : is_empty_list ? std::vector<std::string>() : core::split(text, ',')) {
    if (word == "true" || word == "false") word = cat(word == "true" ? 1 : 0);
    if (word.starts_with('+')) word.erase(0, 1);
    if (!core::parse_number(word, reals.emplace_back()))
      throw UsageError(cat(flag, " needs numbers, a \"text\" or @FILE, not ", core::quote(word)));
    if (int64_t number = 0; core::parse_number(word, number)) integers.push_back(number);
  }
  const core::Ints dims = is_list ? core::Ints{std::ssize(reals)} : core::Ints{};
  if (integers.size() == reals.size()) return Tensor::from_ints(ElemType::int64, dims, integers);
  return Tensor::from_doubles(ElemType::float64, dims, reals);
}

// What stands between `open` and `close` after `key`, in the Python dictionary that heads a .npy file.
std::string npy_field(std::string_view header, std::string_view key, char open, char close) {
  const size_t start = header.find(open, header.find(':', header.find(key)));
  if (start == std::string_view::npos) return "?";
  return std::string(header.substr(start + 1, header.find(close, start + 1) - start - 1));
}

ElemType npy_type(const std::string& code) {
  constexpr std::pair<std::string_view, ElemType> kCodes[] = {
      {"|b1", ElemType::boolean}, {"|i1", ElemType::int8},    {"|u1", ElemType::uint8},   {"<i2", ElemType::int16},
      {"<u2", ElemType::uint16},  {"<i4", ElemType::int32},   {"<u4", ElemType::uint32},  {"<i8", ElemType::int64},
      {"<u8", ElemType::uint64},  {"<f2", ElemType::float16}, {"<f4", ElemType::float32}, {"<f8", ElemType::float64},
  };
  for (const auto& [known, type] : kCodes) {
    if (known == code) return type;
  }
  throw Error(cat("an array of type ", core::quote(code), " cannot be read"));
}

// In Fortran order, which NumPy writes for a transposed array, the first axis varies fastest.
std::string in_c_order(std::string_view data, const core::Ints& shape, size_t width) {
  std::string ordered(data.size(), '\0');
  for (size_t source = 0; source < data.size() / width; ++source) {
    size_t rest = source, target = 0;
    for (const int64_t extent : shape) {
      target = target * extent + rest % extent;
      rest /= extent;
    }
    data.copy(&ordered[target * width], width, source * width);
  }
  return ordered;
}

Tensor npy_tensor(std::string_view content) {
  const size_t header_end = content.find('\n', content.find('}', content.find("'descr'")));
  if (header_end == std::string_view::npos) throw Error("the array's header is damaged");
  const std::string_view header = content.substr(0, header_end), data = content.substr(header_end + 1);
  std::string code = npy_field(header, "'descr'", '\'', '\'');
  const bool is_big_endian = code.starts_with('>');
  if (is_big_endian) code[0] = '<';
  const ElemType type = npy_type(code);
  TensorView view{.element_type = static_cast<int>(type), .bytes = std::as_bytes(std::span(data))};
  for (std::string word : core::split(npy_field(header, "'shape'", '(', ')'), ',')) {
    std::erase(word, ' ');
    if (!word.empty() && !core::parse_number(word, view.shape.emplace_back()))
      throw Error("the array's header is damaged");
  }
  core::tensor_from_view(view);  // Throws unless the data fits the shape.
  const size_t width = core::bit_width(type) / 8;
  std::string bytes =
      header.find("True") == std::string_view::npos ? std::string(data) : in_c_order(data, view.shape, width);
  for (char* item = bytes.data(); is_big_endian && item != bytes.data() + bytes.size(); item += width)
    std::reverse(item, item + width);
  view.bytes = std::as_bytes(std::span(bytes));
  return core::tensor_from_view(view);
}

}  // namespace

TensorView parse_tensor_argument(const std::string& text, std::string_view flag) {
  if (!text.starts_with('@')) return core::view_of_tensor(literal_tensor(text, flag));
  const std::string path = text.substr(1), content = core::read_whole_file(path);
  try {
    const Tensor tensor = content.starts_with("\x93NUMPY") ? npy_tensor(content) : core::read_tensor(content);
    if (tensor && tensor.type() != ElemType::undefined) return core::view_of_tensor(tensor);
  } catch (const Error& error) {
    throw Error(Diagnostic{.message = error.diagnostics().front().message, .file = path});
  }
  throw Error(Diagnostic{.message = "this is neither a .npy file nor a TensorProto", .file = path});
}

}  // namespace onnxc::cli
