// Other formats, by their first bytes.
#include "format/sniff.h"

#include <algorithm>

#include "format/fields.h"
#include "format/wire.h"
#include "support/scan.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

using namespace std::string_view_literals;

struct Magic {
  size_t offset;
  std::string_view bytes, what;
};

constexpr std::string_view kPickle = "a Python pickle, such as a PyTorch checkpoint; export it with torch.onnx.export";
constexpr std::string_view kWebPage = "an HTML page; the download probably failed";

constexpr Magic kMagics[] = {
    {0, "PK\3\4", "a zip archive, such as a PyTorch checkpoint; export it with torch.onnx.export, or unpack it"},
    {0, "\x80\2", kPickle},
    {0, "\x80\3", kPickle},
    {0, "\x80\4", kPickle},
    {0, "\x80\5", kPickle},
    {4, "\0\0\0\0{"sv, "a safetensors file, which holds weights but no graph"},
    {0, "GGUF", "a GGUF file"},
    {0, "\x89HDF", "an HDF5 file, such as a Keras model"},
    {0, "\x93NUMPY", "a NumPy array"},
    {0, "\x1f\x8b", "a gzip archive; unpack it first"},
    {257, "ustar", "a tar archive; unpack it first"},
    {4, "TFL3", "a TensorFlow Lite model"},
    {4, "ORTM", "in a runtime's own .ort format"},
    {0, "<!DOCTYPE", kWebPage},
    {0, "<!doctype", kWebPage},
    {0, "<html", kWebPage},
    {0, "{", "JSON; onnx.load and onnx.save convert a model from JSON to binary"},
    {0, "ir_version:", "protobuf text; onnx.load and onnx.save convert it to binary"},
};

std::string foreign_format(std::string_view content) {
  if (content.empty()) return "the file is empty";
  if (is_lfs_pointer(content)) return "this is a Git LFS pointer, not the model itself; fetch that with 'git lfs pull'";
  for (const Magic& magic : kMagics) {
    if (content.size() > magic.offset && content.substr(magic.offset).starts_with(magic.bytes)) {
      return cat("this is not an ONNX model: it is ", magic.what);
    }
  }
  return {};
}

}  // namespace

bool starts_like_a_model(std::string_view content) {
  const auto tag = static_cast<uint8_t>(content.empty() ? 0 : content[0]);
  return tag == varint_tag(proto::model::ir_version) || tag == bytes_tag(proto::model::producer_name) ||
         tag == bytes_tag(proto::model::graph) || tag == bytes_tag(proto::model::opset_import);
}

// Text opens with its header or a comment, and neither '<' nor '#' can open a binary model.
bool looks_like_text(std::string_view content) {
  if (content.starts_with(kByteOrderMark)) return true;
  const size_t first = content.find_first_not_of(" \t\r\n");
  return first != std::string_view::npos && (content[first] == '<' || content[first] == '#');
}

bool is_lfs_pointer(std::string_view content) {
  constexpr size_t kLargestPointer = 1024;
  return content.size() <= kLargestPointer && content.starts_with("version https://git-lfs");
}

bool is_protobuf_text_extension(std::string_view extension) {
  constexpr std::string_view kKnown[] = {".json", ".onnxjson", ".txtpb", ".textproto", ".prototxt", ".pbtxt"};
  return std::find(std::begin(kKnown), std::end(kKnown), extension) != std::end(kKnown);
}

std::string mistaken_for_binary(std::string_view content) {
  // A binary model starts with its IR version, and its weights may spell anything.
  if (content.starts_with('\x08') && content.substr(0, 9).find("\0\0\0\0{"sv) == std::string_view::npos) return {};
  std::string message = foreign_format(content);
  const std::string_view head = content.substr(0, 4096);
  const bool is_text = head.find('\0') == std::string_view::npos &&
                       (head.find("ir_version") != std::string_view::npos || head.find("=>") != std::string_view::npos);
  if (message.empty() && is_text) return "this is ONNX text, not a binary model; give it the extension .onnxtxt";
  return message;
}

std::string mistaken_for_text(std::string_view content) {
  if (content.starts_with("\xff\xfe") || content.starts_with("\xfe\xff")) return "the text is UTF-16; save it as UTF-8";
  if (content.starts_with('\x08')) return "this is a binary model, not text; give it the extension .onnx";
  return foreign_format(content);
}

}  // namespace onnxc::core
