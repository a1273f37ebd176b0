// What the users of bench/scale's site ask for. Hardly any two jobs are alike.
#pragma once

#include <map>
#include <random>

#include "proto/command.pb.h"

namespace sluice {

// As in bench/scale.
inline constexpr std::uint32_t kUsers = 2000;
inline constexpr std::uint32_t kFirstUid = 60'000;
inline constexpr std::uint32_t kFlooder = kFirstUid + kUsers - 1;

class Workload {
 public:
  // Of the first `users`. Only the last of all is the flooder.
  std::uint32_t SomeUser(std::uint32_t users = kUsers - 1) { return kFirstUid + Below(users); }
  pb::Request Submission(std::uint32_t uid);
  static pb::Request QueueListing();
  // What a command asks, such as "squeue -j".
  pb::Request RequestOf(std::string_view command, std::uint32_t uid, std::uint32_t last_job);
  std::uint32_t Below(std::size_t end) { return static_cast<std::uint32_t>(random_() % end); }

 private:
  // Each doubling is as likely as the next.
  std::uint32_t Between(double least, double most);
  void Shape(pb::JobRequest& request);

  std::mt19937_64 random_{std::random_device()()};
  std::map<std::uint32_t, std::string> environments_;  // By user.
};

}  // namespace sluice
