// Join tokens, which nodes have used them, and whose certificates are revoked.
#pragma once

#include <map>
#include <string>

#include <memory>
#include "core/journal.h"
#include "model/refusal.h"
#include "model/times.h"

namespace sluice {

// Each revocation begins a generation. It voids a node's certificates and tokens from all the generations before.
class Revocations {
 public:
  std::uint32_t generation() const { return generation_; }
  bool Void(const std::string& node, std::uint32_t generation) const {
    const auto found = first_valid_.find(node);
    return found != first_valid_.end() && generation < found->second;
  }

 private:
  friend class Enrolment;

  std::map<std::string, std::uint32_t> first_valid_;
  std::uint32_t generation_ = 0;
};

class Enrolment {
 public:
  Enrolment(const pb::StoredState& stored, Journal& journal);

  OrRefusal<> Add(pb::JoinToken token);
  OrRefusal<> Revoke(const std::string& nodes);
  const std::shared_ptr<const Revocations>& revocations() const { return revocations_; }

  // Unless the token is reusable, each node that it names may have one key certified. Asking again for the same key
  // is allowed, since the first answer may have been lost.
  Result<pb::Role> Redeem(const std::string& secret_digest, const std::string& node, const std::string& public_key,
                          Time now);

 private:
  Journal& journal_;
  std::map<std::string, pb::JoinToken> tokens_;
  std::map<std::string, std::string> certified_keys_;
  std::shared_ptr<const Revocations> revocations_;
};

}  // namespace sluice
