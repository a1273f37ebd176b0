// Following a change to the directory or the configuration. Counting every job again takes long on a large site, so
// the common changes leave the meters as they are.
#include "core/accounts/ledger.h"
#include "model/text.h"

namespace sluice {
namespace {

// Nothing if the change may reach further than their terms.
std::optional<std::set<std::string>> UsersChangedBy(const pb::DirectoryChange& change, const Directory& after) {
  if (change.cleared().ByteSizeLong() > 0) return std::nullopt;
  std::set<std::string> users;
  for (const pb::Directory* side : {&change.before(), &change.after()}) {
    if (!side->qos().empty()) return std::nullopt;
    for (const pb::Association& association : side->associations()) {
      if (association.user().empty() || after.FindAssociation(KeyOf(association)) == nullptr) return std::nullopt;
      users.insert(association.user());
    }
  }
  return users;
}

}  // namespace

bool Ledger::LimitsNodes() const {
  const auto limits_nodes = [&](const auto& entry) {
    return std::ranges::any_of(entry.second.limits(),
                               [&](const pb::Limit& limit) { return index_->Find(limit.tres()) == TresIndex::kNodes; });
  };
  return std::ranges::any_of(directory_->associations(), limits_nodes) ||
         std::ranges::any_of(directory_->qos(), limits_nodes);
}

void Ledger::Follow(std::shared_ptr<const Directory> directory, const pb::DirectoryChange& change, Time now) {
  spendings_.Follow(*directory_, *directory, change.cleared(), Steady(now));
  directory_ = std::move(directory);
  const std::optional<std::set<std::string>> users = UsersChangedBy(change, *directory_);
  const bool limited_nodes = std::exchange(limits_nodes_, LimitsNodes());
  if (!users || limits_nodes_ != limited_nodes) return Recount(now);
  Resettle([&](const Party& party) { return users->contains(party.user); }, now);
}

void Ledger::Follow(const Config& before, Time now) {
  const auto index = std::make_shared<TresIndex>(*index_);
  index->Extend(config_);
  const bool has_new_tres = index->size() > index_->size();
  index_ = index;
  spendings_.Follow(*index_, before, Steady(now));
  RenumberNodes(before);
  if (has_new_tres || before.priority.half_life != config_.priority.half_life) return Recount(now);
  std::map<std::string, bool> is_reached;  // By a party's partitions.
  const auto changes = [&](std::string_view name) {
    return !KeepsTerms(before, config_, *directory_, std::string(name));
  };
  Resettle(
      [&](const Party& party) {
        const auto [entry, is_new] = is_reached.try_emplace(party.partitions);
        if (is_new) entry->second = std::ranges::any_of(Split(party.partitions, ','), changes);
        return entry->second;
      },
      now);
}

void Ledger::RenumberNodes(const Config& before) {
  std::vector<std::optional<NodeId>> new_ids;
  bool has_any_moved = false;
  for (std::uint32_t old = 0; old < before.nodes.size(); ++old)
    has_any_moved |= new_ids.emplace_back(config_.FindNode(before.nodes[old].name)) != NodeId{old};
  if (!has_any_moved) return;
  for (auto& [id, running] : running_) {
    std::vector<NodeId>& nodes = running.holding.nodes;
    std::erase_if(nodes, [&](NodeId old) { return !new_ids[old.value()]; });
    for (NodeId& node : nodes) node = *new_ids[node.value()];
  }
  for (auto& [key, meter] : meters_) meter.Renumber(new_ids);
}

void Ledger::Resettle(const std::function<bool(const Party&)>& is_reached, Time now) {
  const auto has_budget = [&](const Tab::Post& post) { return budgets_.contains(post.meter); };
  for (const auto& [party, tab] : tabs_) {
    if (!is_reached(party)) continue;
    const std::vector<Tab::Post> old = tab->posts;
    Settle(party, *tab);
    if (tab->posts != old || std::ranges::any_of(old, has_budget)) return Recount(now);
  }
  view_.reset();
  ++edition_;
}

void Ledger::Recount(Time now) {
  now = Steady(now);
  meters_.clear();
  budgets_.clear();
  alarms_.clear();
  eased_.clear();
  view_.reset();
  ++edition_;
  has_new_usage_ = true;
  for (const auto& [name, association] : directory_->associations()) {
    const Accrual* spent = spendings_.Find({MeterKey::Scope::kAssociation, association.id()});
    for (const pb::Association* above : directory_->LineageOf(spent != nullptr ? &association : nullptr))
      MeterOf({MeterKey::Scope::kAssociation, above->id()}).used.AddSpent(*spent, now);
  }
  for (const auto& [name, qos] : directory_->qos()) {
    const MeterKey key{MeterKey::Scope::kQos, qos.id()};
    if (const Accrual* spent = spendings_.Find(key)) MeterOf(key).used.AddSpent(*spent, now);
  }
  for (const auto& [party, tab] : tabs_) {
    Settle(party, *tab);
    CountSubmitted(*tab, std::exchange(tab->submitted, 0));
  }
  for (const auto& [id, running] : running_) {
    for (const Tab::Post& post : running.tab->posts) post.meter->Enter(running.holding, post.since, now);
  }
  for (const auto& [meter, budgets] : budgets_) {
    if (meter->Held(TresIndex::kJobs) > 0) SetAlarm(meter, now);
  }
}

}  // namespace sluice
