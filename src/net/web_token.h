// The tokens by which users sign in over HTTP. They are JSON Web Tokens, with the claims that Slurm's clients read.
#pragma once

#include "net/certificates.h"

namespace sluice {

inline constexpr Seconds kLongestWebToken = std::chrono::days{366};

// Nothing is stored: the key follows from the authority's, so every controller knows every token.
class WebTokens {
 public:
  explicit WebTokens(const pb::Authority& authority);

  std::string Make(const std::string& user, Time now, Seconds lifetime) const;
  struct Claims {
    std::string user;
    Time expiry;
  };
  Result<Claims> Check(std::string_view token, Time now) const;

 private:
  const std::string key_;
};

}  // namespace sluice
