// What ended jobs were charged, for each association and QoS by itself. It is all of the ledger that is stored.
#pragma once

#include <map>
#include <set>

#include "core/accounts/terms.h"

namespace sluice {

class Spendings {
 public:
  Spendings(const Config& config, const TresIndex& index, const pb::StoredState& stored, const Directory& directory,
            Time now);

  // Nothing yet, decaying as that one's usage does.
  Accrual NothingFor(const MeterKey& key) const;
  // The last reset. What a job ran before it does not count.
  Time SinceFor(const MeterKey& key) const;
  const Accrual* Find(const MeterKey& key) const;

  void Charge(const MeterKey& key, const Holding& holding, Time end, Time now);
  // What a deleted association spent stays with the account above it, so that a budget is not refilled that way.
  void Follow(const Directory& before, const Directory& after, const pb::Directory& cleared, Time now);

  // After a change to the configuration.
  void Follow(const TresIndex& index, const Config& before, Time now);

  // False if it has been reset since then, or has had that export or a later one.
  bool TakesImport(const MeterKey& key, Time exported) const;
  // In place of what was imported for it before.
  void Import(const MeterKey& key, const Amounts& seconds, Time exported, Time now);

  // PriorityUsageResetPeriod.
  Time next_reset() const { return next_reset_; }
  void ResetAll(Time now);

  // Once for a batch, however many jobs were charged.
  void Flush(Journal& journal, Time now);

 private:
  struct Spent {
    Accrual accrual;
    Time since;
    std::optional<Accrual> imported = {};  // The part of it that came from Slurm.
    Time imported_time = {};
  };

  Spent& Touch(const MeterKey& key);
  void Erase(const MeterKey& key);
  // Up to now it has decayed as it did, and from now on it does as it should.
  void ChangeDecay(const MeterKey& key, Time now);
  void NoteLasting(const Directory& directory);
  bool Lasts(const MeterKey& key) const {
    return key.scope != MeterKey::Scope::kAssociation && lasting_.contains(key.id);
  }

  const Config& config_;
  const TresIndex* index_;
  std::map<MeterKey, Spent> spent_;
  std::set<std::uint32_t> lasting_;  // The QoS with NoDecay.
  std::set<MeterKey> unsaved_;
  Time last_reset_;
  Time next_reset_ = Time::max();
  bool reset_unsaved_ = false;
};

}  // namespace sluice
