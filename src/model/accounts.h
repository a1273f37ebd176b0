#pragma once

#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "proto/accounts.pb.h"

namespace sluice {

inline constexpr std::string_view kRootAccount = "root";
inline constexpr std::string_view kNormalQos = "normal";
inline constexpr std::uint32_t kParentShares = 0x7FFFFFFF;  // Fairshare=parent.

using AssociationKey = std::tuple<std::string, std::string, std::string>;  // User, account, partition.

// What tells a record from the others of its kind.
inline AssociationKey KeyOf(const pb::Association& of) { return {of.user(), of.account(), of.partition()}; }
inline const std::string& KeyOf(const pb::Account& account) { return account.name(); }
inline const std::string& KeyOf(const pb::User& user) { return user.name(); }
inline const std::string& KeyOf(const pb::Qos& qos) { return qos.name(); }

// The account directly above it. Root has none.
inline const std::string& ParentNameOf(const pb::Association& of) {
  return of.user().empty() ? of.parent() : of.account();
}
inline std::uint32_t SharesOf(const pb::Association& of) { return of.has_shares() ? of.shares() : 1; }
inline double UsageFactorOf(const pb::Qos& qos) { return qos.has_usage_factor() ? qos.usage_factor() : 1; }

// A group limit binds an account as a whole. Any other passes down to each of its members.
inline bool IsGroupLimit(const pb::Limit& limit) { return limit.kind() < pb::Limit::MAX_JOBS; }
inline bool AreAlike(const pb::Limit& a, const pb::Limit& b) { return a.kind() == b.kind() && a.tres() == b.tres(); }

// "account physics", or "user ada in account physics"
std::string Describe(const pb::Association& association);

// In an association's list of QoS, a plain name replaces the parent's list, and "+name" and "-name" adjust it.
// An empty name replaces it with nothing.
inline bool Adjusts(std::string_view entry) { return entry.starts_with('+') || entry.starts_with('-'); }
inline std::string QosNamedBy(const std::string& entry) { return entry.substr(Adjusts(entry) ? 1 : 0); }
// The QoS that an association may use, in order of name, given those of its parent.
std::vector<std::string> InheritQos(std::vector<std::string> parents, const pb::Association& association);

}  // namespace sluice
