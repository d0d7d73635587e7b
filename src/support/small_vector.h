// SmallVector: a std::vector of plain values that holds its first few in itself.
//
// Operands, axes and shapes are nearly always short, so this saves them an allocation and a cache miss. Unlike with
// std::vector, moving one invalidates pointers to its elements.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <type_traits>
#include <vector>

namespace onnxc::core {

[[noreturn]] void fail_on_long_list();

template <class T, uint32_t kInline>
class SmallVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  using value_type = T;
  using size_type = size_t;
  using reference = T&;
  using const_reference = const T&;
  using iterator = T*;
  using const_iterator = const T*;

  SmallVector() noexcept {}  // NOLINT(modernize-use-equals-default): that would zero all the storage.
  explicit SmallVector(size_t count) { resize(count); }
  SmallVector(size_t count, T value) { resize(count, value); }
  template <std::input_iterator Iterator>
  SmallVector(Iterator first, Iterator last) {
    append(first, last);
  }
  SmallVector(std::initializer_list<T> list) { append(list.begin(), list.end()); }
  SmallVector(const std::vector<T>& list) { append(list.begin(), list.end()); }
  SmallVector(const SmallVector& other) {
    if (other.is_inline()) {
      copy_representation(other);
    } else {
      append(other.begin(), other.end());
    }
  }
  SmallVector(SmallVector&& other) noexcept { take(other); }
  SmallVector& operator=(const SmallVector& other) {
    if (this != &other) assign(other.begin(), other.end());
    return *this;
  }
  SmallVector& operator=(SmallVector&& other) noexcept {
    if (this == &other) return *this;
    release();
    take(other);
    return *this;
  }
  ~SmallVector() { release(); }

  std::vector<T> to_vector() const { return {begin(), end()}; }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  size_t capacity() const { return capacity_; }
  T* data() { return is_inline() ? reinterpret_cast<T*>(storage_.held) : storage_.allocated; }
  const T* data() const { return is_inline() ? reinterpret_cast<const T*>(storage_.held) : storage_.allocated; }
  T* begin() { return data(); }
  T* end() { return data() + size_; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }
  auto rbegin() { return std::reverse_iterator(end()); }
  auto rend() { return std::reverse_iterator(begin()); }
  auto rbegin() const { return std::reverse_iterator(end()); }
  auto rend() const { return std::reverse_iterator(begin()); }
  T& operator[](size_t i) { return data()[checked(i)]; }
  const T& operator[](size_t i) const { return data()[checked(i)]; }
  T& front() { return (*this)[0]; }
  T& back() { return (*this)[size_ - 1]; }
  const T& front() const { return (*this)[0]; }
  const T& back() const { return (*this)[size_ - 1]; }

  void reserve(size_t count) {
    if (count <= capacity_) return;
    grow(count);
    if (is_inline()) __builtin_unreachable();  // Or GCC warns of writing past the inline elements.
  }
  void clear() { size_ = 0; }
  void resize(size_t count, T value = T()) {
    reserve(count);
    if (count > size_) std::uninitialized_fill(end(), data() + count, value);
    size_ = static_cast<uint32_t>(count);
  }
  void assign(size_t count, T value) {
    clear();
    resize(count, value);
  }
  template <std::input_iterator Iterator>
  void assign(Iterator first, Iterator last) {
    clear();
    append(first, last);
  }
  void push_back(T value) {
    reserve(size() + 1);
    std::construct_at(data() + size_++, value);
  }
  T& emplace_back(T value = T()) {
    push_back(value);
    return back();
  }
  void pop_back() { size_ = checked(size_ - 1); }

  T* insert(const T* position, T value) { return insert(position, 1, value); }
  T* insert(const T* position, size_t count, T value) {
    const ptrdiff_t place = position - data(), earlier = size_;
    resize(size() + count, value);
    return move_tail_to(place, earlier);
  }
  template <std::input_iterator Iterator>
  T* insert(const T* position, Iterator first, Iterator last) {
    const ptrdiff_t place = position - data(), earlier = size_;
    append(first, last);
    return move_tail_to(place, earlier);
  }
  T* insert(const T* position, std::initializer_list<T> list) { return insert(position, list.begin(), list.end()); }
  T* erase(const T* position) { return erase(position, position + 1); }
  T* erase(const T* first, const T* last) {
    T* place = data() + (first - data());
    std::copy(place + (last - first), end(), place);
    size_ -= static_cast<uint32_t>(last - first);
    return place;
  }

  friend bool operator==(const SmallVector& a, const SmallVector& b) {
    if (a.size_ != b.size_) return false;
    // Not std::equal, whose call of memcmp takes longer than a short list.
    const T* theirs = b.data();
    for (const T& ours : a) {
      if (!(ours == *theirs++)) return false;
    }
    return true;
  }
  friend bool operator<(const SmallVector& a, const SmallVector& b) {
    return std::lexicographical_compare(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  bool is_inline() const { return capacity_ == kInline; }
  // Builds that check std::vector's bounds check these too.
  size_t checked(size_t i) const {
#ifdef _GLIBCXX_ASSERTIONS
    if (i >= size_) std::abort();
#endif
    return i;
  }
  void release() {
    if (!is_inline()) std::allocator<T>().deallocate(storage_.allocated, capacity_);
  }
  void copy_representation(const SmallVector& other) {
    size_ = other.size_;
    capacity_ = other.capacity_;
    std::memcpy(&storage_, &other.storage_, sizeof storage_);
  }
  void take(SmallVector& other) {
    copy_representation(other);
    other.size_ = 0;
    other.capacity_ = kInline;
  }
  [[gnu::noinline]] void grow(size_t count) {
    if (count > UINT32_MAX) fail_on_long_list();
    const size_t room = std::clamp<size_t>(2 * capacity(), count, UINT32_MAX);
    T* larger = std::allocator<T>().allocate(room);
    std::uninitialized_copy(begin(), end(), larger);
    release();
    storage_.allocated = larger;
    capacity_ = static_cast<uint32_t>(room);
  }
  template <class Iterator>
  void append(Iterator first, Iterator last) {
    const auto count = static_cast<size_t>(std::distance(first, last));
    reserve(size_ + count);
    for (T* place = end(); first != last; ++first) std::construct_at(place++, static_cast<T>(*first));
    size_ += static_cast<uint32_t>(count);
  }
  T* move_tail_to(ptrdiff_t place, ptrdiff_t tail) {
    std::rotate(data() + place, data() + tail, end());
    return data() + place;
  }

  uint32_t size_ = 0, capacity_ = kInline;
  union Storage {
    T* allocated = nullptr;
    alignas(T) std::byte held[sizeof(T[kInline])];
  } storage_;
};

template <class T, uint32_t kInline, class Test>
size_t erase_if(SmallVector<T, kInline>& list, Test test) {
  const size_t earlier = list.size();
  list.erase(std::remove_if(list.begin(), list.end(), test), list.end());
  return earlier - list.size();
}

template <class T, uint32_t kInline>
size_t erase(SmallVector<T, kInline>& list, std::type_identity_t<T> value) {
  return erase_if(list, [value](const T& element) { return element == value; });
}

}  // namespace onnxc::core
