// Calls to an etcd cluster, through whichever member answers.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <vector>

#include "net/certificates.h"
#include "proto/etcd.pb.h"

namespace sluice {

// Every call blocks, and any thread may make one. A call that a member does not answer goes to the next, so it may be
// carried out twice, or although it fails.
class Etcd {
 public:
  using Patience = std::chrono::milliseconds;

  // `members` are HOST:PORT. Within `tls`, what is empty is not used.
  Etcd(const std::vector<std::string>& members, const std::optional<TlsFiles>& tls);
  ~Etcd();

  Result<pb::etcd::Pairs> Read(const pb::etcd::Range& range);
  Result<pb::etcd::Outcome> Transact(const pb::etcd::Transaction& transaction);
  // Returns when a key in the range has changed since that revision, or after a second.
  void AwaitChange(const pb::etcd::Range& range, std::int64_t revision);

  Result<pb::etcd::Lease> Grant(Seconds length);
  Result<pb::etcd::Lease> Renew(std::int64_t lease);
  Status Revoke(std::int64_t lease);

  // Drops the values that were replaced or deleted up to that revision.
  Status Compact(std::int64_t revision);
  // Once it has been past its quota, etcd takes nothing more until it is compacted, defragmented and told so.
  static bool IsFull(const Error& error);
  Status Reclaim(std::int64_t revision);

 private:
  struct Member;
  using IsLast = std::function<bool(const std::string& reply)>;

  template <class Reply>
  Result<Reply> Call(const char* method, const google::protobuf::MessageLite& request, Patience patience);

  std::vector<Member> members_;
  std::atomic<std::size_t> favourite_ = 0;
};

}  // namespace sluice
