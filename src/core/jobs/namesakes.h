// Whose turn it is among one user's jobs of one name, for the singleton dependency.
#pragma once

#include <functional>
#include <set>
#include <vector>

#include "model/family.h"
#include "model/job.h"

namespace sluice {

class Namesakes {
 public:
  // These two go around every change to a record.
  void Enter(const pb::Job& job, bool awaits_turn) {
    if (HasEnded(job.state())) return;
    const Entry entry = EntryOf(job);
    all_.insert(entry);
    if (!awaits_turn) return;
    waiters_.insert(entry);
    changed_.insert(entry.name);
  }

  void Leave(const pb::Job& job) {
    const Entry entry = EntryOf(job);
    all_.erase(entry);
    waiters_.erase(entry);
    if (FirstOf(waiters_, entry.name) != nullptr) changed_.insert(entry.name);
  }

  // The waiting jobs that it would have to let go first, as far as one that is itself waiting for the rest.
  std::vector<JobId> Ahead(const pb::Job& job) const {
    std::vector<JobId> ahead;
    const Entry own = EntryOf(job);
    for (auto at = std::make_reverse_iterator(all_.lower_bound({own.name, own.turn, JobId{0}}));
         at != all_.rend() && at->name == own.name; ++at) {
      if (!ahead.empty() && at->turn != std::prev(at)->turn && waiters_.contains(*std::prev(at))) break;
      ahead.push_back(at->job);
    }
    return ahead;
  }

  bool has_work() const { return !changed_.empty(); }

  // A waiter that no job of its name is ahead of. Each is returned once.
  std::optional<JobId> TakeFirstInLine() {
    for (; !changed_.empty(); changed_.erase(changed_.begin())) {
      const Entry* waiter = FirstOf(waiters_, *changed_.begin());
      if (waiter != nullptr && waiter->turn == FirstOf(all_, waiter->name)->turn)
        return waiters_.extract(*waiter).value().job;
    }
    return std::nullopt;
  }

 private:
  using Name = std::pair<std::uint32_t, std::size_t>;  // The user, and a hash that is far smaller than the text.
  struct Entry {
    Name name;
    JobId turn;  // A family's records share one. Whatever runs is ahead of all that wait.
    JobId job;
    friend auto operator<=>(const Entry&, const Entry&) = default;
  };

  static Entry EntryOf(const pb::Job& job) {
    return {{job.uid(), std::hash<std::string>{}(job.request().name())},
            job.state() == pb::PENDING ? FamilyIdOf(job) : JobId{0},
            JobId{job.id()}};
  }

  static const Entry* FirstOf(const std::set<Entry>& entries, Name name) {
    const auto first = entries.lower_bound({name, JobId{0}, JobId{0}});
    return first != entries.end() && first->name == name ? &*first : nullptr;
  }

  std::set<Entry> all_;
  std::set<Entry> waiters_;
  std::set<Name> changed_;
};

}  // namespace sluice
