// slurm.conf, with what scontrol has changed since. Such a change outlasts a restart, but not an edit of the line that
// it amends.
#pragma once

#include "config/amendments.h"
#include "config/config.h"
#include "core/journal.h"

namespace sluice {

// A configuration that could take the place of the present one.
struct Revision {
  Config config;
  Amendments amendments;
};

class LiveConfig {
 public:
  LiveConfig(const Config& from_files, const pb::StoredState& stored, Journal& journal);

  // It changes in place, and so is only for the core's thread.
  const Config& current() const { return current_; }
  // It never changes.
  const std::shared_ptr<const Config>& snapshot() const { return snapshot_; }
  const Amendments& amendments() const { return amendments_; }

  void Adopt(Revision revision);

 private:
  Journal& journal_;
  Amendments amendments_;
  Config current_;
  std::shared_ptr<const Config> snapshot_;
};

// Without those whose lines have been edited, added or removed since.
Amendments StillStanding(Amendments amendments, const Config& from_files);
Result<Revision> Revise(const Config& base, Amendments amendments);

}  // namespace sluice
