#include "core/steps/node_room.h"

#include <fmt/format.h>

#include "model/text.h"

namespace sluice {
namespace {

// Steps share out only GPUs. Any other resource of the job's is open to all of them.
OrRefusal<std::optional<Gres>> GpusIn(const Result<std::vector<Gres>>& list, const pb::Job& job) {
  if (!list) return Refuse(Refusal::INVALID_GRES, list.error());
  std::optional<Gres> gpus;
  for (const Gres& gres : *list) {
    if (gres.name != kGpu &&
        std::ranges::count(job.allocation().shares(0).gres(), gres.name, &pb::GresShare::name) == 0) {
      return Refuse(Refusal::INVALID_GRES, "the job has no " + Excerpt(gres.name));
    }
    if (gres.name != kGpu) continue;
    if (gpus || gres.count > kMaxCount)
      return Refuse(Refusal::INVALID_GRES, "a step can ask for one type of GPU, and no more than its job has");
    gpus = gres;
  }
  return gpus;
}

}  // namespace

OrRefusal<StepNeeds> NeedsOf(const Config& config, const pb::Job& job, const pb::StepRequest& request) {
  const pb::Resources& asked = request.resources();
  const pb::Resources& of_job = job.request().resources();
  const pb::Resources& shape = request.whole_job() ? of_job : asked;
  if (std::max({asked.tasks(), asked.cpus_per_task(), asked.tasks_per_node(), asked.cpus_per_gpu()}) > kMaxCount ||
      (asked.has_tasks() && asked.tasks() == 0)) {
    return Refuse(Refusal::TOO_MANY_CPUS, fmt::format("a count must be from 1 to {}", kMaxCount));
  }
  StepNeeds needs;
  needs.task_gpus = TRY(GpusIn(ParseGpuList(shape.gpus_per_task()), job));
  if (needs.task_gpus && needs.task_gpus->count == 0) needs.task_gpus.reset();
  needs.cpus_per_task = std::max(asked.has_cpus_per_task() ? asked.cpus_per_task() : of_job.cpus_per_task(), 1U);
  needs.overcommit = asked.overcommit() || of_job.overcommit();
  needs.counts_memory = config.memory_is_consumable;
  needs.all_memory = true;
  if (request.whole_job()) return needs;

  needs.exact = request.sharing() == pb::StepRequest::EXACT;
  if (asked.threads_per_core() > 0) needs.threads_per_core = asked.threads_per_core();
  if (asked.tasks_per_core() == 1 && needs.cpus_per_task == 1) needs.threads_per_core = 1;
  needs.most_tasks_per_node =
      std::min(asked.tasks_per_node() > 0 ? asked.tasks_per_node() : kMaxCount, config.max_tasks_per_node);
  needs.memory = asked.has_memory() ? asked.memory() : job.size().memory();
  needs.all_memory = !asked.has_memory() && needs.memory.per() == pb::Memory::NODE;
  if (needs.memory.megabytes() > kMaxMegabytes) return Refuse(Refusal::TOO_MUCH_MEMORY);
  needs.step_gpus = TRY(GpusIn(ParseGpuList(asked.gpus()), job));
  needs.node_gpus = TRY(
      GpusIn(asked.gpus_per_node().empty() ? ParseGresList(asked.gres()) : ParseGpuList(asked.gpus_per_node()), job));
  if (EqualsIgnoreCase(asked.gres(), "none") || (needs.step_gpus && needs.step_gpus->count == 0)) {
    needs.node_gpus = Gres{std::string(kGpu), "", 0};
    needs.step_gpus = needs.task_gpus = std::nullopt;
  }
  if (needs.task_gpus) needs.step_gpus.reset();
  return needs;
}

NodeRoom::NodeRoom(const NodeConfig& node, const pb::Share& of_job)
    : node_(&node), of_job_(&of_job), taken_(of_job.usable_cpus()), free_memory_(of_job.memory_megabytes()) {
  for (const pb::GresShare& gres : of_job.gres()) {
    if (gres.name() != kGpu) continue;
    for (const std::uint32_t index : gres.indexes()) cards_.push_back({gres.type(), index});
  }
}

void NodeRoom::Occupy(const pb::StepShare& held) {
  for (const std::uint32_t slot : held.slots()) taken_[slot] = true;
  free_memory_ -= std::min(free_memory_, held.share().memory_megabytes());
  for (const pb::GresShare& gres : held.share().gres()) {
    for (Card& card : cards_) card.free = card.free && !Contains(gres.indexes(), card.index);
  }
}

std::vector<std::uint32_t> NodeRoom::FreeSlots(const StepNeeds& needs) const {
  std::vector<std::uint32_t> slots;
  for (std::uint32_t slot = 0; slot < taken_.size(); ++slot) {
    if (!taken_[slot] && slot % SlotsPerCore() < needs.threads_per_core) slots.push_back(slot);
  }
  return slots;
}

std::uint64_t NodeRoom::FreeGpus(const std::string& type) const {
  return static_cast<std::uint64_t>(std::ranges::count_if(
      cards_, [&](const Card& card) { return card.free && (type.empty() || card.type == type); }));
}

OrRefusal<std::uint32_t> NodeRoom::MostTasks(const StepNeeds& needs) const {
  const std::string& name = of_job_->node();
  const std::uint64_t cpus = FreeSlots(needs).size();
  std::uint64_t most = needs.overcommit && cpus > 0 ? kMaxCount : cpus / needs.cpus_per_task;
  if (most == 0 || (!needs.exact && Contains(taken_, true))) {
    return Refuse(Refusal::TOO_MANY_CPUS, fmt::format("the job has {} CPUs on {}", of_job_->usable_cpus(), name));
  }

  bool enough_gpus = needs.node_gpus ? FreeGpus(needs.node_gpus->type) >= needs.node_gpus->count : true;
  if (needs.task_gpus) most = std::min(most, FreeGpus(needs.task_gpus->type) / needs.task_gpus->count);
  if (needs.step_gpus) enough_gpus &= FreeGpus(needs.step_gpus->type) > 0;
  if (!needs.node_gpus && !needs.task_gpus && !needs.step_gpus) enough_gpus = FreeGpus("") == cards_.size();
  if (most == 0 || !enough_gpus)
    return Refuse(Refusal::INVALID_GRES, fmt::format("the job has {} GPUs on {}", cards_.size(), name));

  const Megabytes each = needs.memory.megabytes();
  bool enough_memory = needs.all_memory ? free_memory_ == of_job_->memory_megabytes() : free_memory_ >= each;
  if (!needs.all_memory && each > 0 && needs.memory.per() == pb::Memory::CPU && !needs.overcommit) {
    most = needs.counts_memory ? std::min(most, free_memory_ / (each * needs.cpus_per_task)) : most;
    enough_memory = most > 0;
  }
  if (needs.counts_memory && !enough_memory) {
    return Refuse(Refusal::TOO_MUCH_MEMORY,
                  fmt::format("the job has {} of memory on {}", FormatMegabytes(of_job_->memory_megabytes()), name));
  }
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(most, needs.most_tasks_per_node));
}

std::vector<NodeRoom::Card> NodeRoom::PickGpus(const StepNeeds& needs, std::uint32_t tasks,
                                               std::uint64_t step_gpus) const {
  Gres wanted = needs.node_gpus.value_or(Gres{.count = cards_.size()});
  if (needs.step_gpus && !needs.node_gpus) wanted = {.type = needs.step_gpus->type, .count = step_gpus};
  if (needs.task_gpus && !needs.node_gpus)
    wanted = {.type = needs.task_gpus->type, .count = needs.task_gpus->count * tasks};
  std::vector<Card> picked;
  for (const Card& card : cards_) {
    if (card.free && picked.size() < wanted.count && (wanted.type.empty() || card.type == wanted.type))
      picked.push_back(card);
  }
  return picked;
}

bool NodeRoom::IsNear(std::uint32_t slot, const Card& card) const {
  return std::ranges::any_of(node_->gres, [&](const GresPool& pool) {
    const std::size_t device = card.index - pool.first_index;
    return pool.name == kGpu && card.index >= pool.first_index && device < pool.near_cores.size() &&
           Contains(pool.near_cores[device], of_job_->cores(static_cast<int>(slot / SlotsPerCore())));
  });
}

pb::StepShare NodeRoom::Take(const StepNeeds& needs, std::uint32_t tasks, std::uint64_t step_gpus) const {
  pb::StepShare held;
  pb::Share& share = *held.mutable_share();
  const std::vector<Card> cards = PickGpus(needs, tasks, step_gpus);
  for (const Card& card : cards) {
    if (share.gres().empty() || share.gres().rbegin()->type() != card.type) share.add_gres()->set_type(card.type);
    pb::GresShare& gres = *share.mutable_gres()->rbegin();
    gres.set_name(std::string(kGpu));
    gres.add_indexes(card.index);
    gres.set_count(gres.count() + 1);
  }

  // Each task has first choice of the CPUs near its own GPU.
  std::vector<std::uint32_t> slots = FreeSlots(needs);
  const std::size_t needed = std::min<std::size_t>(slots.size(), std::size_t{tasks} * needs.cpus_per_task);
  for (std::size_t task = 0; task * needs.cpus_per_task < needed && !cards.empty(); ++task) {
    const Card& card = cards[task * cards.size() / tasks];
    const auto first = slots.begin() + static_cast<std::ptrdiff_t>(task * needs.cpus_per_task);
    std::sort(first, slots.end());
    std::stable_partition(first, slots.end(), [&](std::uint32_t slot) { return IsNear(slot, card); });
  }
  if (needs.exact) slots.resize(needed);
  held.mutable_slots()->Assign(slots.begin(), slots.end());

  share.set_node(of_job_->node());
  share.set_tasks(tasks);
  share.set_usable_cpus(static_cast<std::uint32_t>(slots.size()));
  share.set_cpus(needs.exact ? share.usable_cpus() : of_job_->cpus());
  const std::uint64_t times = needs.memory.per() == pb::Memory::CPU   ? slots.size()
                              : needs.memory.per() == pb::Memory::GPU ? cards.size()
                                                                      : 1;
  share.set_memory_megabytes(needs.all_memory
                                 ? of_job_->memory_megabytes()
                                 : std::min(needs.memory.megabytes() * times,
                                            needs.counts_memory ? free_memory_ : of_job_->memory_megabytes()));
  held.set_limits_memory(share.memory_megabytes() > 0 && share.memory_megabytes() < of_job_->memory_megabytes());
  return held;
}

}  // namespace sluice
