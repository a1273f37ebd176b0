#include "core/accounts/spendings.h"

#include "model/text.h"
#include "model/tres_list.h"

namespace sluice {
namespace {

using Scope = MeterKey::Scope;

std::string StoreKeyOf(const MeterKey& key) {
  return (key.scope == Scope::kAssociation ? "a" : "q") + std::to_string(key.id);
}

MeterKey KeyFrom(std::string_view stored) {
  return {stored.front() == 'a' ? Scope::kAssociation : Scope::kQos,
          ParseNumber<std::uint32_t>(stored.substr(1)).value_or(0)};
}

}  // namespace

Spendings::Spendings(const Config& config, const TresIndex& index, const pb::StoredState& stored,
                     const Directory& directory, Time now)
    : config_(config), index_(&index) {
  NoteLasting(directory);
  std::optional<Time> watched_from;
  for (const pb::Record& record : stored.records()) {
    pb::Spending spending;
    if (record.kind() != pb::Record::SPENDING || !spending.ParseFromString(record.value())) continue;
    if (record.key().empty()) {
      last_reset_ = FromUnix(spending.since());
      if (spending.as_of() != 0) watched_from = FromUnix(spending.as_of());
      continue;
    }
    const MeterKey key = KeyFrom(record.key());
    Spent& spent = Touch(key);
    spent.accrual.AddSpent(index_->AmountsIn(spending.seconds()), FromUnix(spending.as_of()), now);
    if (spending.imported_time() != 0) {
      spent.imported.emplace(NothingFor(key))
          .AddSpent(index_->AmountsIn(spending.imported_seconds()), FromUnix(spending.as_of()), now);
      spent.imported_time = FromUnix(spending.imported_time());
    }
    spent.since = FromUnix(spending.since());
  }
  unsaved_.clear();
  const std::optional<Period> period = config.priority.reset_period;
  if (period) next_reset_ = StartOfPeriod(*period, watched_from.value_or(now), 1);
  reset_unsaved_ = period.has_value() != watched_from.has_value();
}

void Spendings::NoteLasting(const Directory& directory) {
  lasting_.clear();
  for (const auto& [name, qos] : directory.qos()) {
    if (HasFlag(qos, "NoDecay")) lasting_.insert(qos.id());
  }
}

Accrual Spendings::NothingFor(const MeterKey& key) const {
  return {Lasts(key) ? Seconds{0} : config_.priority.half_life, key.scope != Scope::kAssociation};
}

Time Spendings::SinceFor(const MeterKey& key) const {
  const auto found = spent_.find(key);
  return std::max(Lasts(key) ? Time{} : last_reset_, found == spent_.end() ? Time{} : found->second.since);
}

const Accrual* Spendings::Find(const MeterKey& key) const {
  const auto found = spent_.find(key);
  return found == spent_.end() ? nullptr : &found->second.accrual;
}

Spendings::Spent& Spendings::Touch(const MeterKey& key) {
  unsaved_.insert(key);
  return spent_.try_emplace(key, Spent{NothingFor(key), {}}).first->second;
}

void Spendings::Erase(const MeterKey& key) {
  if (spent_.erase(key) > 0) unsaved_.insert(key);
}

void Spendings::Charge(const MeterKey& key, const Holding& holding, Time end, Time now) {
  Touch(key).accrual.AddRun(holding.amounts, holding.usage_factor, std::max(holding.start, SinceFor(key)), end, now);
}

void Spendings::Follow(const Directory& before, const Directory& after, const pb::Directory& cleared, Time now) {
  for (const auto& [name, association] : before.associations()) {
    const MeterKey key{Scope::kAssociation, association.id()};
    if (!spent_.contains(key) || after.FindAssociation(name) != nullptr) continue;
    const std::vector<const pb::Association*> lineage = before.LineageOf(&association);
    const auto heir = std::ranges::find_if(
        lineage, [&](const auto* above) { return after.FindAssociation(KeyOf(*above)) != nullptr; });
    Touch({Scope::kAssociation, (*heir)->id()}).accrual.AddSpent(*Find(key), now);
    Erase(key);
  }
  NoteLasting(after);
  for (const auto& [name, qos] : before.qos()) {
    const MeterKey key{Scope::kQos, qos.id()};
    if (after.FindQos(name) == nullptr) Erase(key);
    if (spent_.contains(key) && HasFlag(qos, "NoDecay") != Lasts(key)) ChangeDecay(key, now);
  }
  const auto clear = [&](const MeterKey& key) { Touch(key) = {NothingFor(key), now}; };
  for (const pb::Association& named : cleared.associations()) {
    if (const pb::Association* found = after.FindAssociation(KeyOf(named))) clear({Scope::kAssociation, found->id()});
  }
  for (const pb::Qos& named : cleared.qos()) {
    if (const pb::Qos* found = after.FindQos(named.name())) clear({Scope::kQos, found->id()});
  }
}

void Spendings::Follow(const TresIndex& index, const Config& before, Time now) {
  index_ = &index;
  for (const auto& [key, spent] : spent_) {
    if (before.priority.half_life != config_.priority.half_life) ChangeDecay(key, now);
  }
  const std::optional<Period> period = config_.priority.reset_period;
  if (period == before.priority.reset_period) return;
  next_reset_ = period ? StartOfPeriod(*period, now, 1) : Time::max();
  reset_unsaved_ = true;
}

void Spendings::ChangeDecay(const MeterKey& key, Time now) {
  const auto change = [&](Accrual& accrual) {
    Accrual old = std::exchange(accrual, NothingFor(key));
    old.AddSpent(Amounts(), now, now);
    accrual.AddSpent(old, now);
  };
  Spent& spent = Touch(key);
  change(spent.accrual);
  if (spent.imported) change(*spent.imported);
}

bool Spendings::TakesImport(const MeterKey& key, Time exported) const {
  const auto found = spent_.find(key);
  return exported >= SinceFor(key) && (found == spent_.end() || exported > found->second.imported_time);
}

void Spendings::Import(const MeterKey& key, const Amounts& seconds, Time exported, Time now) {
  Spent& spent = Touch(key);
  Amounts taken_back;
  for (std::size_t tres = 0; spent.imported && tres < index_->size(); ++tres)
    taken_back.Set(tres, -spent.imported->At(tres, now));
  spent.accrual.AddSpent(taken_back, now, now);
  spent.imported.emplace(NothingFor(key)).AddSpent(seconds, exported, now);
  spent.accrual.AddSpent(*spent.imported, now);
  spent.imported_time = exported;
}

void Spendings::ResetAll(Time now) {
  for (auto at = spent_.begin(); at != spent_.end();) {
    if (const MeterKey key = at++->first; !Lasts(key)) Erase(key);
  }
  last_reset_ = StartOfPeriod(*config_.priority.reset_period, now);
  next_reset_ = StartOfPeriod(*config_.priority.reset_period, now, 1);
  reset_unsaved_ = true;
}

void Spendings::Flush(Journal& journal, Time now) {
  if (std::exchange(reset_unsaved_, false)) {
    pb::Spending all;
    all.set_since(ToUnix(last_reset_));
    if (config_.priority.reset_period) all.set_as_of(ToUnix(now));
    journal.Put(pb::Record::SPENDING, "", all.SerializeAsString());
  }
  for (const MeterKey& key : std::exchange(unsaved_, {})) {
    const auto found = spent_.find(key);
    if (found == spent_.end()) {
      journal.Erase(pb::Record::SPENDING, StoreKeyOf(key));
      continue;
    }
    pb::Spending spending;
    spending.set_as_of(ToUnix(now));
    spending.set_since(ToUnix(found->second.since));
    spending.set_imported_time(ToUnix(found->second.imported_time));
    for (std::size_t tres = 0; tres < index_->size(); ++tres) {
      if (const double seconds = found->second.accrual.At(tres, now); seconds > 0)
        AddAmount(*spending.mutable_seconds(), index_->NameOf(tres), seconds);
      if (const double seconds = found->second.imported ? found->second.imported->At(tres, now) : 0; seconds > 0)
        AddAmount(*spending.mutable_imported_seconds(), index_->NameOf(tres), seconds);
    }
    journal.Put(pb::Record::SPENDING, StoreKeyOf(key), spending.SerializeAsString());
  }
}

}  // namespace sluice
