#include "core/nodes/enrolment.h"

#include <fmt/core.h>

#include "model/hostlist.h"
#include "model/text.h"

namespace sluice {

namespace {

OrRefusal<std::vector<std::string>> NodeNamesIn(const std::string& list) {
  Result<std::vector<std::string>> names = ExpandHostList(list);
  if (!names) return Refuse(Refusal::INVALID_NODE_NAME, names.error());
  if (names->empty() || !std::ranges::all_of(*names, IsNodeName))
    return Refuse(Refusal::INVALID_NODE_NAME, "name the nodes, as in cpu[01-64]");
  return *std::move(names);
}

}  // namespace

Enrolment::Enrolment(const pb::StoredState& stored, Journal& journal) : journal_(journal) {
  Revocations revoked;
  for (const pb::Record& record : stored.records()) {
    if (record.kind() == pb::Record::TOKEN) tokens_[record.key()].ParseFromString(record.value());
    if (record.kind() == pb::Record::TOKEN_USE) certified_keys_[record.key()] = record.value();
    if (record.kind() != pb::Record::REVOCATION) continue;
    const std::uint32_t generation = ParseNumber<std::uint32_t>(record.value()).value_or(0);
    revoked.first_valid_[record.key()] = generation;
    revoked.generation_ = std::max(revoked.generation_, generation);
  }
  revocations_ = std::make_shared<const Revocations>(std::move(revoked));
}

OrRefusal<> Enrolment::Revoke(const std::string& nodes) {
  const std::vector<std::string> names = TRY(NodeNamesIn(nodes));
  Revocations revoked = *revocations_;
  ++revoked.generation_;
  for (const std::string& name : names) {
    revoked.first_valid_[name] = revoked.generation_;
    journal_.Put(pb::Record::REVOCATION, name, std::to_string(revoked.generation_));
    journal_.expelled.push_back(name);
  }
  revocations_ = std::make_shared<const Revocations>(std::move(revoked));
  return Ok{};
}

OrRefusal<> Enrolment::Add(pb::JoinToken token) {
  TRY(NodeNamesIn(token.nodes()));
  token.set_generation(revocations_->generation());
  if (token.role() != pb::COMPUTE && token.role() != pb::LOGIN) return Refuse(Refusal::OTHER, "a token needs a role");
  tokens_[token.secret_digest()] = token;
  journal_.Put(pb::Record::TOKEN, token.secret_digest(), token.SerializeAsString());
  return Ok{};
}

Result<pb::Role> Enrolment::Redeem(const std::string& secret_digest, const std::string& node,
                                   const std::string& public_key, Time now) {
  const auto found = tokens_.find(secret_digest);
  if (found == tokens_.end()) return Error{"this cluster did not issue that token"};
  const pb::JoinToken& token = found->second;
  if (token.has_expiry_time() && now > FromUnix(token.expiry_time())) return Error{"the token has expired"};
  if (!Contains(*ExpandHostList(token.nodes()), node)) {
    return Error{fmt::format("the token is for {}, not for {}", Excerpt(token.nodes()), Excerpt(node))};
  }
  if (revocations_->Void(node, token.generation())) return Error{"the token was made before " + node + " was revoked"};
  if (token.reusable()) return token.role();
  const auto [use, first] = certified_keys_.emplace(secret_digest + node, public_key);
  if (use->second != public_key) return Error{node + " has already used this token"};
  if (first) journal_.Put(pb::Record::TOKEN_USE, use->first, public_key);
  return token.role();
}

}  // namespace sluice
