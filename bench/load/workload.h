// What the users of bench/scale's site ask for. Hardly any two jobs are alike.
#pragma once

#include <map>
#include <random>

#include "proto/command.pb.h"

namespace sluice {

// As in bench/scale.
inline constexpr std::uint32_t kUsers = 2000;
inline constexpr std::uint32_t kFirstUid = 60'000;

class Workload {
 public:
  std::uint32_t SomeUser() { return kFirstUid + Below(kUsers); }
  pb::Request Submission(std::uint32_t uid);
  std::uint32_t Below(std::size_t end) { return static_cast<std::uint32_t>(random_() % end); }

 private:
  // Each doubling is as likely as the next.
  std::uint32_t Between(double least, double most);
  void Shape(pb::JobRequest& request);

  std::mt19937_64 random_{std::random_device()()};
  std::map<std::uint32_t, std::string> environments_;  // By user.
};

}  // namespace sluice
