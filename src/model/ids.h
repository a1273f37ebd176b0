#pragma once

#include <compare>
#include <cstdint>
#include <functional>

namespace sluice {

// Each kind of id is its own type, so that a node cannot be passed where a job is meant.
template <class Tag>
class Id {
 public:
  constexpr explicit Id(std::uint32_t value) : value_(value) {}
  constexpr std::uint32_t value() const { return value_; }
  friend constexpr auto operator<=>(Id, Id) = default;

 private:
  std::uint32_t value_;
};

using JobId = Id<struct JobTag>;
using NodeId = Id<struct NodeTag>;  // A position in the configuration. Names are what is stored and sent.
using PartitionId = Id<struct PartitionTag>;

}  // namespace sluice

template <class Tag>
struct std::hash<sluice::Id<Tag>> {
  std::size_t operator()(sluice::Id<Tag> id) const noexcept { return id.value(); }
};
