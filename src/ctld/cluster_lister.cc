#include "ctld/cluster_lister.h"

namespace sluice {

void ClusterLister::Ask(Caller caller, ChannelPtr replies) {
  std::unique_lock lock(mutex_);
  waiting_.emplace_back(std::move(caller), std::move(replies));
  if (std::exchange(is_at_work_, true)) return;
  lock.unlock();
  BeginRound();
}

// Each is sent a copy of all the nodes, so a round takes only a few of one user's.
ClusterLister::Askers ClusterLister::TakeAskers() {
  constexpr int kMostOfAUser = 16;
  Askers taken;
  std::unordered_map<std::uint32_t, int> by_user;
  for (auto& asker : std::exchange(waiting_, {}))
    (++by_user[asker.second->user()] <= kMostOfAUser ? taken : waiting_).push_back(std::move(asker));
  return taken;
}

void ClusterLister::BeginRound() {
  const std::lock_guard lock(mutex_);
  is_at_work_ = !waiting_.empty();
  if (!is_at_work_) return;
  engine_.Post([this, askers = TakeAskers()](Cluster& cluster, Time now) {
    return [this, askers, snapshot = TakeSnapshot(cluster, now)](const Status& stored) mutable {
      if (stored)
        return context_.workers.Post(
            [this, askers, snapshot = std::move(snapshot)]() mutable { Tell(askers, std::move(snapshot)); });
      for (const auto& [caller, replies] : askers)
        Answer(replies, ReplyWith(Refuse(Refusal::OUT_OF_REACH, "the controller is reloading its store")));
      BeginRound();
    };
  });
}

// The nodes are most of it, and are the same for many. A message may come in two parts, which the reader merges.
void ClusterLister::Tell(const Askers& askers, ClusterSnapshot snapshot) {
  constexpr std::size_t kManyNodes = 500;
  constexpr std::chrono::microseconds kRestForANode{50};
  const std::shared_ptr<const Config> config = snapshot.config;
  const std::shared_ptr<const ReservationBook> book = snapshot.book;
  pb::Reply common;
  *common.mutable_cluster() = ListCluster(std::move(snapshot));
  pb::Reply rest;
  rest.mutable_cluster()->mutable_partitions()->Swap(common.mutable_cluster()->mutable_partitions());
  rest.mutable_cluster()->mutable_reservations()->Swap(common.mutable_cluster()->mutable_reservations());
  const std::string whole = common.SerializeAsString();
  std::optional<std::string> trimmed;
  for (const auto& [caller, replies] : askers) {
    if (!caller.sight.is_whole() && !trimmed) {
      caller.sight.TrimNodes(*common.mutable_cluster());
      trimmed = common.SerializeAsString();
    }
    pb::Reply own = rest;
    MarkHidden(*config, caller, *own.mutable_cluster());
    caller.sight.TrimRest(*own.mutable_cluster(), *book);
    replies->WriteLast((caller.sight.is_whole() ? whole : *trimmed) + own.SerializeAsString());
  }
  if (config->nodes.size() < kManyNodes) return BeginRound();
  context_.io.Post([=, this] { rest_.After(kRestForANode * config->nodes.size(), [this] { BeginRound(); }); });
}

}  // namespace sluice
