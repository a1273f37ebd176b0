// Join tokens, and which nodes have used them.
#pragma once

#include <map>
#include <string>

#include "core/journal.h"
#include "model/refusal.h"
#include "model/times.h"

namespace sluice {

class Enrolment {
 public:
  Enrolment(const pb::StoredState& stored, Journal& journal);

  OrRefusal<> Add(const pb::JoinToken& token);

  // Unless the token is reusable, each node that it names may have one key certified. Asking again for the same key
  // is allowed, since the first answer may have been lost.
  Result<pb::Role> Redeem(const std::string& secret_digest, const std::string& node, const std::string& public_key,
                          Time now);

 private:
  Journal& journal_;
  std::map<std::string, pb::JoinToken> tokens_;
  std::map<std::string, std::string> certified_keys_;
};

}  // namespace sluice
