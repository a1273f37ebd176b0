#include "core/steps/layout.h"

#include <fmt/format.h>

#include <map>
#include <numeric>

#include "core/steps/node_room.h"
#include "core/tres.h"
#include "model/hostlist.h"
#include "model/text.h"

namespace sluice {
namespace {

struct Chosen {
  NodeRoom* room;
  std::uint32_t most;  // Tasks.
  std::uint32_t tasks = 1;
  std::uint64_t gpus = 0;  // Its part of --gpus.
};

class Layout {
 public:
  Layout(const pb::StepRequest& request, const StepNeeds& needs, std::vector<NodeRoom> rooms)
      : request_(request), asked_(request.resources()), needs_(needs), rooms_(std::move(rooms)) {}

  OrRefusal<pb::Step> Run() {
    if (!request_.distribution().task_nodes().empty()) {
      TRY(TakeNamedTasks());
    } else if (request_.whole_job()) {
      for (NodeRoom& room : rooms_)
        chosen_.push_back({&room, room.of_job().tasks(), std::max(room.of_job().tasks(), 1U)});
    } else {
      TRY(ChooseNodes());
      TRY(DealTasks());
    }
    TRY(DealGpus());
    pb::Step step;
    for (const Chosen& node : chosen_) {
      *step.add_shares() = node.room->Take(needs_, node.tasks, node.gpus);
      step.set_tasks(step.tasks() + node.tasks);
    }
    DealRanks(step);
    return step;
  }

 private:
  OrRefusal<NodeRoom*> Named(const std::string& name) {
    const auto room = std::ranges::find(rooms_, name, [](const NodeRoom& of) { return of.of_job().node(); });
    if (room == rooms_.end()) return Refuse(Refusal::NO_SUCH_NODES, Excerpt(name) + " is not one of the job's nodes");
    return &*room;
  }

  OrRefusal<> TakeNamedTasks() {
    std::map<std::string, std::uint32_t> counts;
    for (const std::string& name : request_.distribution().task_nodes()) ++counts[name];
    for (const auto& [name, count] : counts) {
      NodeRoom* room = TRY(Named(name));
      if (TRY(room->MostTasks(needs_)) < count && !request_.whole_job()) return TooFewCpus();
      chosen_.push_back({room, count, count});
    }
    std::ranges::sort(chosen_, {}, &Chosen::room);
    return Ok{};
  }

  OrRefusal<> ChooseNodes() {
    const auto required = ExpandHostList(asked_.required_nodes());
    const auto excluded = ExpandHostList(asked_.excluded_nodes());
    if (!required || !excluded) return Refuse(Refusal::INVALID_NODE_NAME, (required ? excluded : required).error());
    if (asked_.min_nodes() > rooms_.size()) {
      return Refuse(Refusal::INVALID_NODE_COUNT, "a step can use only its job's nodes",
                    fmt::format("Only allocated {} nodes asked for {}", rooms_.size(), asked_.min_nodes()));
    }
    std::set<NodeRoom*> named;
    for (const std::string& name : *required) named.insert(TRY(Named(name)));

    std::size_t most = asked_.has_max_nodes() ? asked_.max_nodes() : named.empty() ? rooms_.size() : named.size();
    if (asked_.has_tasks() && asked_.has_tasks_per_node() && !asked_.has_max_nodes())
      most = DivideUp(asked_.tasks(), std::max(asked_.tasks_per_node(), 1U));
    most = std::min<std::size_t>({most, asked_.has_tasks() ? asked_.tasks() : kMaxCount,
                                  needs_.step_gpus ? needs_.step_gpus->count : kMaxCount});
    // With more names than nodes, they are a choice. With no more, they are all needed, and others may join them.
    const bool only_named = named.size() >= most;
    std::vector<NodeRoom*> candidates(named.begin(), named.end());
    for (NodeRoom& room : std::span(rooms_).subspan(std::min<std::size_t>(request_.first_node(), rooms_.size()))) {
      if (!only_named && !named.contains(&room) && !Contains(*excluded, room.of_job().node()))
        candidates.push_back(&room);
    }
    most = std::min(most, candidates.size());
    const std::size_t least = std::max<std::size_t>(
        1, asked_.has_min_nodes() ? std::min(asked_.min_nodes(), asked_.has_tasks() ? asked_.tasks() : kMaxCount)
           : asked_.has_tasks()   ? 1
                                  : most);

    Refusal misfit = Refuse(Refusal::NO_SUCH_NODES, "too few of the job's nodes are left to choose from");
    std::vector<Chosen> spare;
    for (NodeRoom* room : candidates) {
      const OrRefusal<std::uint32_t> tasks = room->MostTasks(needs_);
      if (!tasks && named.contains(room) && named.size() <= most) return tasks.error();
      tasks ? (chosen_.size() < most ? chosen_ : spare).push_back({room, *tasks}) : void(misfit = tasks.error());
    }
    if (chosen_.size() < least) return misfit;
    TradeUp(std::move(spare), only_named ? 0 : named.size());
    std::ranges::sort(chosen_, {}, &Chosen::room);
    return Ok{};
  }

  // The first nodes may be too small for the tasks, where later ones are not. The first `pinned` must stay.
  void TradeUp(std::vector<Chosen> spare, std::size_t pinned) {
    std::ranges::stable_sort(spare, std::greater{}, &Chosen::most);
    const std::span<Chosen> tradable = std::span(chosen_).subspan(pinned);
    for (const Chosen& larger : spare) {
      if (tradable.empty() || Room() >= asked_.tasks()) return;
      Chosen& weakest = *std::ranges::min_element(tradable, {}, &Chosen::most);
      if (larger.most > weakest.most) weakest = larger;
    }
  }

  std::uint64_t Room() const {
    return std::accumulate(chosen_.begin(), chosen_.end(), std::uint64_t{0},
                           [](std::uint64_t sum, const Chosen& node) { return sum + node.most; });
  }

  OrRefusal<> DealTasks() {
    const std::uint64_t total =
        asked_.has_tasks() ? asked_.tasks() : chosen_.size() * std::max(asked_.tasks_per_node(), 1U);
    if (Room() < total) return TooFewCpus();
    for (std::uint64_t left = total - chosen_.size(); left > 0;) {
      const std::uint64_t helping =
          request_.distribution().pack() ? left : std::max<std::uint64_t>(left / chosen_.size(), 1);
      for (Chosen& node : chosen_) {
        const auto more = static_cast<std::uint32_t>(std::min<std::uint64_t>({left, helping, node.most - node.tasks}));
        node.tasks += more;
        left -= more;
      }
    }
    return Ok{};
  }

  OrRefusal<> DealGpus() {
    if (!needs_.step_gpus) return Ok{};
    for (std::uint64_t left = needs_.step_gpus->count, before = 0; left > 0;) {
      if (std::exchange(before, left) == left)
        return Refuse(Refusal::INVALID_GRES, "the step's nodes have too few of the job's GPUs");
      for (Chosen& node : chosen_) {
        if (left == 0 || node.gpus == node.room->FreeGpus(needs_.step_gpus->type)) continue;
        ++node.gpus;
        --left;
      }
    }
    return Ok{};
  }

  void DealRanks(pb::Step& step) const {
    const pb::Distribution& distribution = request_.distribution();
    std::uint32_t rank = 0;
    std::map<std::string_view, pb::StepShare*> share_on;
    for (pb::StepShare& held : *step.mutable_shares()) share_on[held.share().node()] = &held;
    for (const std::string& name : distribution.task_nodes()) share_on.at(name)->add_ranks(rank++);
    while (rank < step.tasks()) {
      for (pb::StepShare& held : *step.mutable_shares()) {
        const std::uint32_t left = held.share().tasks() - static_cast<std::uint32_t>(held.ranks_size());
        for (std::uint32_t turn = distribution.plane() == 0 ? left : std::min(left, distribution.plane()); turn > 0;
             --turn)
          held.add_ranks(rank++);
      }
    }
  }

  Refusal TooFewCpus() const {
    return Refuse(
        Refusal::TOO_MANY_CPUS,
        fmt::format("the job has room for {} such tasks on those nodes; ask the job for more, or add --overcommit",
                    Room()));
  }

  const pb::StepRequest& request_;
  const pb::Resources& asked_;
  const StepNeeds& needs_;
  std::vector<NodeRoom> rooms_;
  std::vector<Chosen> chosen_;
};

}  // namespace

OrRefusal<pb::Step> LayOutStep(const Config& config, const pb::Job& job, const pb::StepRequest& request,
                               std::span<const pb::Step* const> others) {
  const StepNeeds needs = TRY(NeedsOf(config, job, request));
  std::vector<NodeRoom> rooms;
  std::map<std::string_view, std::size_t> position;
  for (const pb::Share& share : job.allocation().shares()) {
    position[share.node()] = rooms.size();
    rooms.emplace_back(config[*config.FindNode(share.node())], share);
  }
  pb::Step step = TRY(Layout(request, needs, rooms).Run());
  if (!request.overlap() && !others.empty()) {
    for (const pb::Step* other : others) {
      if (other->overlap()) continue;
      for (const pb::StepShare& held : other->shares()) rooms[position.at(held.share().node())].Occupy(held);
    }
    OrRefusal<pb::Step> beside_others = Layout(request, needs, std::move(rooms)).Run();
    if (!beside_others) {
      const Refusal::Code code = beside_others.error().code();
      return Refuse(Refusal::BUSY, code == Refusal::TOO_MUCH_MEMORY
                                       ? "other steps hold the job's memory; give each step a --mem, or add --overlap"
                                   : code == Refusal::INVALID_GRES
                                       ? "other steps hold the job's GPUs; give each step its --gpus, or add --overlap"
                                       : "other steps hold the job's CPUs; with --exact a step takes only what it "
                                         "needs, and with --overlap it shares");
    }
    step = *std::move(beside_others);
  }

  Tres tres;
  std::vector<std::string> names;
  for (const pb::StepShare& held : step.shares()) {
    tres.Add(held.share());
    names.push_back(held.share().node());
  }
  step.set_node_list(FoldHostList(names));
  step.set_tres(FormatTres(tres, 0, config));
  step.set_cpus_per_task(needs.cpus_per_task);
  step.set_gpus_per_task(needs.task_gpus ? static_cast<std::uint32_t>(needs.task_gpus->count) : 0);
  step.set_overlap(request.overlap());
  return step;
}

}  // namespace sluice
