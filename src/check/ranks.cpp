// The ranks that the standard prescribes for inputs. Runtimes often take a list of one for a scalar or the reverse, so
// only `check` objects.
#include "check/checks.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

struct RankRule {
  Op op;
  int input, least, most;
};

constexpr int kAnyRank = INT32_MAX;

constexpr RankRule kRankRules[] = {
    {Op::AffineGrid, 1, 1, 1},
    {Op::Col2Im, 1, 1, 1},
    {Op::Col2Im, 2, 1, 1},
    {Op::ConstantOfShape, 0, 1, 1},
    {Op::Dropout, 1, 0, 0},
    {Op::Dropout, 2, 0, 0},
    {Op::Expand, 1, 1, 1},
    {Op::ImageDecoder, 0, 1, 1},
    {Op::MaxUnpool, 2, 1, 1},
    {Op::OneHot, 1, 0, 1},
    {Op::OneHot, 2, 1, 1},
    {Op::ReverseSequence, 0, 2, kAnyRank},
    {Op::ReverseSequence, 1, 1, 1},
    {Op::RotaryEmbedding, 0, 3, 4},
    {Op::STFT, 1, 0, 1},
    {Op::STFT, 3, 0, 0},
    {Op::StringNormalizer, 0, 1, 2},
    {Op::TensorScatter, 2, 1, 1},
    {Op::TfIdfVectorizer, 0, 1, 2},
    {Op::TreeEnsemble, 0, 2, 2},
    {Op::Unpack, 1, 0, 0},
};

}  // namespace

void check_ranks(const Node& node, const Facts& facts, Findings& findings) {
  for (const RankRule& rule : kRankRules) {
    const Value* input = node.is(rule.op) ? node.input(rule.input) : nullptr;
    const std::optional<int> rank = input ? facts.of(input).rank() : std::nullopt;
    if (!rank || (*rank >= rule.least && *rank <= rule.most)) continue;
    const std::string wanted = rule.most == kAnyRank     ? cat("at least ", rule.least)
                               : rule.most == rule.least ? cat(rule.least)
                                                         : cat(rule.least, " or ", rule.most);
    return findings.add(Gravity::formality, node,
                        cat(describe_value(*input, facts), ", but ", node.op_type(), " needs a rank of ", wanted));
  }
}

}  // namespace onnxc::core
