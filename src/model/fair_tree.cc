#include "model/fair_tree.h"

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "model/accounts.h"

namespace sluice {
namespace {

using Positions = std::vector<std::size_t>;

class Ranking {
 public:
  Ranking(std::span<const pb::Association* const> associations,
          const std::function<double(const pb::Association&)>& usage_of)
      : associations_(associations), results_(associations.size()) {
    for (std::size_t at = 0; at < associations.size(); ++at) {
      children_[ParentNameOf(*associations[at])].push_back(at);
      usage_.push_back(usage_of(*associations[at]));
      users_ += IsUser(at) ? 1 : 0;
    }
    unranked_ = rank_ = users_;
  }

  std::vector<FairShare> Run() && {
    for (const std::size_t root : Positions(children_[""])) {
      results_[root].usage = 1;
      Walk(Compare(root), false);
    }
    return std::move(results_);
  }

 private:
  bool IsUser(std::size_t at) const { return !associations_[at]->user().empty(); }
  bool Defers(std::size_t at) const { return SharesOf(*associations_[at]) == kParentShares; }
  // Rounding must not part what is equal.
  float LevelOf(std::size_t at) const { return static_cast<float>(results_[at].level); }

  // An account with Fairshare=parent stands aside, and its children take its place.
  void Gather(std::size_t account, std::size_t stand_in, Positions& siblings) {
    for (const std::size_t child : children_[associations_[account]->account()]) {
      if (Defers(child)) results_[child] = results_[stand_in];
      Defers(child) && !IsUser(child) ? Gather(child, stand_in, siblings) : siblings.push_back(child);
    }
  }

  // Works out the levels of an account's children, and returns them.
  Positions Compare(std::size_t account) {
    constexpr double kUnused = std::numeric_limits<double>::infinity();
    Positions siblings;
    Gather(account, account, siblings);
    double all_shares = 0;
    for (const std::size_t at : siblings) all_shares += Defers(at) ? 0 : SharesOf(*associations_[at]);
    for (const std::size_t at : siblings) {
      FairShare& result = results_[at];
      result.usage = usage_[account] > 0 ? usage_[at] / usage_[account] : 0;
      if (Defers(at)) {
        result.level = kUnused;
      } else if (const double shares = SharesOf(*associations_[at]); shares > 0) {
        result.shares = shares / all_shares;
        result.level = result.usage > 0 ? result.shares / result.usage : kUnused;
      }
    }
    return siblings;
  }

  // `tied`: the first user that is met shares the rank of the last one.
  void Walk(Positions siblings, bool tied) {
    std::ranges::sort(siblings, std::greater{}, [&](std::size_t at) { return std::pair(LevelOf(at), IsUser(at)); });
    for (auto at = siblings.begin(); at != siblings.end();) {
      const float level = LevelOf(*at);
      if (at != siblings.begin()) tied = level == LevelOf(*(at - 1));
      if (IsUser(*at)) {
        if (!tied) rank_ = unranked_;
        results_[*at++].factor = rank_ / users_;
        --unranked_;
        continue;
      }
      Positions cousins;  // The children of accounts that tie are ranked as one list.
      for (; at != siblings.end() && LevelOf(*at) == level; ++at)
        std::ranges::copy(Compare(*at), std::back_inserter(cousins));
      Walk(std::move(cousins), tied);
    }
  }

  std::span<const pb::Association* const> associations_;
  std::unordered_map<std::string_view, Positions> children_;
  std::vector<double> usage_;
  std::vector<FairShare> results_;
  double users_ = 0;
  double unranked_;
  double rank_;
};

}  // namespace

std::vector<FairShare> RankByFairTree(std::span<const pb::Association* const> associations,
                                      const std::function<double(const pb::Association&)>& usage_of) {
  return Ranking(associations, usage_of).Run();
}

}  // namespace sluice
