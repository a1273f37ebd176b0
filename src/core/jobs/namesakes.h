// Whose turn it is among one user's jobs of one name, for the singleton dependency.
#pragma once

#include <algorithm>
#include <set>
#include <unordered_map>

#include "model/family.h"
#include "model/job.h"

namespace sluice {

class Namesakes {
 public:
  // These two go around every change to a record.
  void Enter(const pb::Job& job, bool awaits_turn) {
    if (HasEnded(job.state())) return;
    const Entry entry = EntryOf(job);
    Note(entry, true);
    if (!awaits_turn) return;
    Index(job.uid());
    waiters_.insert(entry);
    changed_.insert(entry.name);
  }
  void Leave(const pb::Job& job) {
    const Entry entry = EntryOf(job);
    Note(entry, false);
    waiters_.erase(entry);
    if (FirstOf(waiters_, entry.name) != nullptr) changed_.insert(entry.name);
  }

  // The waiting jobs that it would have to let go first, as far as one that is itself waiting for the rest.
  std::vector<JobId> Ahead(const pb::Job& job) const {
    Index(job.uid());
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

  // Few users ever ask for a singleton. Until one does, their comings and goings are only jotted down.
  struct Jottings {
    struct Line {
      std::size_t name;
      JobId turn;
      JobId job;
      bool is_present;
      auto key() const { return std::tuple(name, turn, job); }
    };

    // Leaves the last word on each entry, if that is that it is present.
    void Tidy() {
      std::ranges::reverse(lines);
      std::ranges::stable_sort(lines, {}, &Line::key);
      const auto are_one = [](const Line& a, const Line& b) { return a.key() == b.key(); };
      lines.erase(std::unique(lines.begin(), lines.end(), are_one), lines.end());
      std::erase_if(lines, [](const Line& line) { return !line.is_present; });
      lines.shrink_to_fit();
      goings = 0;
    }

    std::vector<Line> lines;
    std::size_t goings = 0;
    bool is_indexed = false;
  };

  void Note(const Entry& entry, bool is_present) {
    constexpr std::size_t kLinesForAGoing = 6;
    Jottings& jottings = jottings_[entry.name.first];
    if (jottings.is_indexed) return is_present ? void(all_.insert(entry)) : void(all_.erase(entry));
    // Doubling would leave most of the room empty, since the next tidying comes long before it is used.
    std::vector<Jottings::Line>& lines = jottings.lines;
    if (lines.size() == lines.capacity()) lines.reserve(lines.size() + (lines.size() / 4) + 4);
    lines.push_back({entry.name.second, entry.turn, entry.job, is_present});
    if (!is_present && ++jottings.goings * kLinesForAGoing > lines.size()) jottings.Tidy();
  }
  void Index(std::uint32_t uid) const {
    Jottings& jottings = jottings_[uid];
    if (jottings.is_indexed) return;
    jottings.Tidy();
    for (const Jottings::Line& line : jottings.lines) all_.insert({{uid, line.name}, line.turn, line.job});
    jottings = {.is_indexed = true};
  }

  static Entry EntryOf(const pb::Job& job) {
    return {{job.uid(), std::hash<std::string>{}(job.request().name())},
            job.state() == pb::PENDING ? FamilyIdOf(job) : JobId{0},
            JobId{job.id()}};
  }
  static const Entry* FirstOf(const std::set<Entry>& entries, Name name) {
    const auto first = entries.lower_bound({name, JobId{0}, JobId{0}});
    return first != entries.end() && first->name == name ? &*first : nullptr;
  }

  mutable std::unordered_map<std::uint32_t, Jottings> jottings_;
  mutable std::set<Entry> all_;
  std::set<Entry> waiters_;
  std::set<Name> changed_;
};

}  // namespace sluice
