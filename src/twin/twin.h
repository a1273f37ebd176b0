// One of several controllers. It follows the log in etcd until it is elected, and then writes it.
//
// There is no way back from leading. A leader that is in any doubt restarts, and comes up as a standby.
#pragma once

#include <set>

#include "store/writer.h"
#include "twin/shared_log.h"

namespace sluice {

// It lasts as long as the process.
class Twin final : public StoreWriter::Mirror {
 public:
  struct Hooks {
    std::function<void(const pb::Authority&)> met_authority;        // Once, if the log has begun.
    std::function<Status(const std::string& path)> fetch_snapshot;  // From the leader, into that file.
    std::function<void(const std::string& trouble)> report;         // Why it cannot lead, or "".
  };

  // `tls` is for etcd.
  Twin(const Config& config, std::string host, const std::optional<TlsFiles>& tls);

  // Returns once this controller leads, with the store closed and up to date, or if that store cannot follow the log.
  Status StandBy(const std::string& store_path, const Hooks& hooks);

  // The rest is for the leader, from any thread.
  const std::string& host() const { return host_; }
  const std::string& lineage() const { return lineage_; }
  // The controllers that could take over, and this one.
  Result<std::set<std::string>> ListUp();
  // Returns only if it cannot be done.
  Error HandOver(const std::string& host);
  void Append(std::span<const pb::Batch> batches) override;
  [[noreturn]] void Resign(const std::string& why) override;

 private:
  class Standby;

  const std::string host_;
  const std::string first_host_;
  const Seconds lease_length_;
  Etcd etcd_;
  SharedLog log_;
  std::int64_t lease_ = 0;
  std::string lineage_;
};

}  // namespace sluice
