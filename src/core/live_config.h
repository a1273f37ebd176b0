// slurm.conf, with what `scontrol update partition` has changed since. Such a change outlasts a restart, but not an
// edit of the partition's own line.
#pragma once

#include <map>
#include <memory>

#include "config/config.h"
#include "core/accounts/directory.h"

namespace sluice {

class LiveConfig {
 public:
  LiveConfig(const Config& from_file, const pb::StoredState& stored, Journal& journal);

  // It changes in place, and so is only for the core's thread.
  const Config& current() const { return current_; }
  // It never changes.
  const std::shared_ptr<const Config>& snapshot() const { return snapshot_; }

  // All of it, or none.
  OrRefusal<PartitionId> Update(const pb::Amendment& update, const Directory& directory);

 private:
  void Remember(const PartitionConfig& partition, std::string_view key, const std::string& value);

  Journal& journal_;
  Config current_;
  std::shared_ptr<const Config> snapshot_;
  std::map<std::string, pb::Amendment> updates_;
};

}  // namespace sluice
