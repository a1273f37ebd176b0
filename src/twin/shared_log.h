// What the controllers of one cluster keep in etcd, under /sluice/CLUSTER/:
//
//   authority        The cluster's Authority, with which a new standby can call the leader.
//   head             A LogHead.
//   leader           The name of the controller that leads, under its lease.
//   log/BATCH/PIECE  A LogPiece of the commit that begins with that batch.
//   up/NAME          Under the lease of each controller that has caught up.
#pragma once

#include <map>

#include "config/config.h"
#include "net/etcd.h"
#include "proto/store.pb.h"

namespace sluice {

class SharedLog {
 public:
  // All but the entries, at one moment.
  struct Board {
    std::int64_t revision = 0;
    std::optional<pb::Authority> authority;
    std::optional<pb::LogHead> head;
    std::int64_t head_revision = 0;
    std::string leader;
    std::int64_t leaders_lease = 0;
  };

  SharedLog(Etcd& etcd, const Config& config);
  const std::string& prefix() const { return prefix_; }

  Result<Board> ReadBoard();
  void AwaitChange(const Board& board);
  // Passes on, in order and a few at a time, the batches of the board's log that follow `last_batch`.
  // Returns false if those have been trimmed.
  Result<bool> Replay(const Board& board, std::uint64_t last_batch,
                      const std::function<void(std::span<const pb::Batch>)>& apply);

  // Each of these takes effect only if the board still stands as it needs, and the next board tells.
  Status Enlist(const std::string& host, std::int64_t lease);
  Status Campaign(const Board& board, const std::string& host, std::int64_t lease);
  Status HandOver(std::int64_t own_lease, const std::string& host, std::int64_t lease);
  // Their leases, by host.
  Result<std::map<std::string, std::int64_t>> ReadEnlisted();

  // For the leader. `head` is the board's, or a new log's, and is kept from here on.
  void BeginWriting(const Board& board, pb::LogHead head, std::int64_t lease);
  // After a failure the batches may be in the log or not, and nothing more may be written.
  Status Append(std::span<const pb::Batch> batches);

  // For a controller that has all of the log, when etcd is full.
  Status Empty();

 private:
  pb::etcd::Range RangeOf(const std::string& first, const std::string& end) const;
  pb::etcd::Range BoardRange() const { return RangeOf("authority", "leader0"); }
  void AddPut(pb::etcd::Transaction& transaction, const std::string& key, std::string value,
              std::int64_t lease = 0) const;
  void RequireLeader(pb::etcd::Transaction& transaction, std::int64_t lease) const;
  void RequireRevision(pb::etcd::Transaction& transaction, const std::string& key, std::int64_t revision) const;
  // Returns the revision of the head, which it may have put.
  Result<std::int64_t> Write(pb::etcd::Transaction transaction, const std::string& new_head);
  // Returns whether a section has been closed.
  bool Advance(std::span<const pb::Batch> batches, std::size_t bytes, pb::etcd::Transaction& transaction);

  Etcd& etcd_;
  const std::string prefix_;
  const EtcdPolicy policy_;
  pb::LogHead head_;
  std::int64_t head_revision_ = 0;
  std::int64_t lease_ = 0;
  std::int64_t section_revision_ = 0;
};

}  // namespace sluice
