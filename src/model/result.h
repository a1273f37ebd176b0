// How expected failures are returned.
#pragma once

#include <string>
#include <utility>
#include <variant>

namespace sluice {

struct Error {
  std::string message;
  std::string hint = {};  // What would work, where that is known.
};

template <class T, class E = Error>
class [[nodiscard]] Result {
 public:
  Result() = default;
  Result(E error) : state_(std::in_place_index<1>, std::move(error)) {}
  template <class U = T>
  requires std::is_convertible_v<U, T> Result(U&& value) : state_(std::in_place_index<0>, std::forward<U>(value)) {}

  explicit operator bool() const { return state_.index() == 0; }
  T& operator*() & { return std::get<0>(state_); }
  T&& operator*() && { return std::get<0>(std::move(state_)); }
  const T& operator*() const& { return std::get<0>(state_); }
  T* operator->() { return &std::get<0>(state_); }
  const T* operator->() const { return &std::get<0>(state_); }
  E& error() { return std::get<1>(state_); }
  const E& error() const { return std::get<1>(state_); }

 private:
  std::variant<T, E> state_;
};

struct Ok {};
using Status = Result<Ok>;

}  // namespace sluice

// The value of a Result; if it has none, the enclosing function returns its error.
#define TRY(...)                                   \
  ({                                               \
    auto tried_ = (__VA_ARGS__);                   \
    if (!tried_) return std::move(tried_.error()); \
    *std::move(tried_);                            \
  })
