#include "support/small_vector.h"

#include <gtest/gtest.h>

#include <random>

namespace onnxc::core {
namespace {

using Small = SmallVector<int, 3>;

template <class List>
void edit_list(List& list, unsigned kind, unsigned number) {
  const auto place = list.begin() + static_cast<ptrdiff_t>(number % (list.size() + 1));
  const int value = static_cast<int>(number % 100);
  const List other(number % 6, value + 1);
  switch (kind) {
    case 0:
      return list.push_back(list.empty() ? value : list.front());
    case 1:
      return void(list.insert(place, value));
    case 2:
      return void(list.insert(place, other.begin(), other.end()));
    case 3:
      return void(list.erase(place, list.end()));
    case 4:
      return void(list.erase(list.begin(), place));
    case 5:
      return list.resize(number % 9);
    case 6:
      return void(erase_if(list, [](int element) { return element % 3 == 0; }));
    case 7:
      return void(list = other);
    default:
      List copy = list, moved = std::move(copy);
      list = std::move(moved);
  }
}

TEST(SmallVector, FollowsStdVectorThroughRandomEdits) {
  std::mt19937 random(1);
  Small small;
  std::vector<int> plain;
  for (int step = 0; step < 20'000; ++step) {
    const unsigned kind = random() % 9, number = random();
    const Small small_before = small;
    const std::vector<int> plain_before = plain;
    edit_list(small, kind, number);
    edit_list(plain, kind, number);
    ASSERT_EQ(small.to_vector(), plain) << "step " << step;
    ASSERT_EQ(small == small_before, plain == plain_before);
    ASSERT_EQ(small < small_before, plain < plain_before);
  }
}

}  // namespace
}  // namespace onnxc::core
