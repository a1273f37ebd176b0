// Usage summed by the hour, the day and the thirty days, all counted from 1970 in UTC. A report of any length then
// reads only a few of each.
#pragma once

#include <absl/container/btree_map.h>

#include <array>
#include <map>
#include <string>

#include "proto/history.pb.h"
#include "proto/job.pb.h"

namespace sluice {

inline constexpr std::int64_t kHour = 3600;
inline constexpr std::array<std::int64_t, 3> kRollUpSpans = {720 * kHour, 24 * kHour, kHour};

class RollUps {
 public:
  // What an attempt that has ended held in each span.
  void AddSpans(const pb::Job& job);
  // What an attempt held within the window, as one sum. One that runs counts as far as `until`.
  void AddWithin(const pb::Job& job, std::int64_t since, std::int64_t until);
  void Add(std::string_view account, std::string_view user, std::string_view tres, std::int64_t seconds);

  std::size_t size() const { return size_; }
  // In the order of the table.
  void CopyTo(google::protobuf::RepeatedPtrField<pb::RollUp>& rows) const;

 private:
  using Holder = std::pair<std::string, std::string>;                // Account and user.
  using Slot = std::tuple<std::int64_t, std::int64_t, std::string>;  // Span, start and TRES.
  using Sums = absl::btree_map<Slot, std::int64_t>;

  void Add(Sums& sums, Slot slot, std::int64_t seconds);

  std::map<Holder, Sums> by_holder_;  // A job adds to a dozen sums, all of one holder.
  std::size_t size_ = 0;
};

}  // namespace sluice
