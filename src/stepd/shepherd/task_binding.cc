#include "stepd/shepherd/task_binding.h"

#include <fmt/format.h>
#include <linux/mempolicy.h>
#include <sys/syscall.h>

#include <array>

#include "model/binding.h"
#include "model/hostlist.h"
#include "model/text.h"
#include "stepd/job_user.h"

namespace sluice {
namespace {

using Cpus = std::vector<pb::Cpu>;
using Numbers = std::set<std::uint32_t>;
using Level = std::uint32_t (pb::Cpu::*)() const;

Numbers Project(const Cpus& cpus, Level level) {
  Numbers numbers;
  for (const pb::Cpu& cpu : cpus) numbers.insert((cpu.*level)());
  return numbers;
}

template <class Range, class Wanted>
Cpus Within(const Range& cpus, Level level, const Wanted& wanted) {
  Cpus within;
  std::ranges::copy_if(cpus, std::back_inserter(within),
                       [&](const pb::Cpu& cpu) { return Contains(wanted, (cpu.*level)()); });
  return within;
}

class Binder {
 public:
  Binder(const StepPart& part, const TaskSetup& setup) : part_(part), setup_(setup) {
    for (const std::uint32_t slot : part.held().slots())
      of_step_.push_back(part.tenancy.spec.slots(static_cast<int>(slot)));
    const std::size_t each = std::min<std::size_t>(part.step().cpus_per_task(), of_step_.size());
    for (std::size_t slot = 0; slot < each; ++slot)
      own_.push_back(of_step_[(setup.local * each + slot) % of_step_.size()]);
  }

  Status BindCpus(const Binding& binding) {
    const pb::NodeSettings& settings = part_.tenancy.spec.settings();
    const bool pins = settings.confinement().cores() || settings.affinity();
    // Unless it is asked for, tasks are kept apart only if they have the step's CPUs between them.
    const bool fills = std::size_t{part_.held().share().tasks()} * part_.step().cpus_per_task() == of_step_.size();
    const std::string kind = !binding.kind.empty() ? binding.kind : pins && fills ? "threads" : "none";
    Cpus cpus = kind == "none" ? of_step_ : own_;
    if (kind == "cores") cpus = Within(part_.tenancy.spec.cpus(), &pb::Cpu::core, Project(own_, &pb::Cpu::core));
    if (kind == "sockets") cpus = Within(of_step_, &pb::Cpu::socket, Project(own_, &pb::Cpu::socket));
    if (kind == "ldoms") cpus = Within(of_step_, &pb::Cpu::memory_node, Project(own_, &pb::Cpu::memory_node));
    if (!binding.items.empty()) {
      const std::vector<std::uint32_t>& wanted = binding.ItemFor(setup_.local);
      own_ = cpus =
          Within(part_.tenancy.spec.cpus(), kind.ends_with("ldom") ? &pb::Cpu::memory_node : &pb::Cpu::number, wanted);
      if (cpus.empty()) {
        return Error{
            fmt::format("CPU binding outside of job step allocation: task {} asks for {}, and the job has CPUs {}",
                        setup_.rank, Join(wanted), Join(CpusOf(part_.tenancy.spec.cpus())))};
      }
    }
    const Numbers numbers = Project(cpus, &pb::Cpu::number);
    if ((pins || kind != "none") && !PinTo(numbers)) return SystemError("cannot bind to CPUs " + Join(numbers));
    Describe(binding, "cpu", kind, Join(numbers));
    return Ok{};
  }

  Status BindMemory(const Binding& binding) const {
    if (binding.kind.empty() || binding.kind == "none") return Ok{};
    Numbers nodes = Project(own_, &pb::Cpu::memory_node);
    const Numbers all = Project(of_step_, &pb::Cpu::memory_node);
    if (binding.kind == "rank")
      nodes = {*std::next(all.begin(), static_cast<std::ptrdiff_t>(setup_.local % all.size()))};
    if (!binding.items.empty()) nodes = {binding.ItemFor(setup_.local).begin(), binding.ItemFor(setup_.local).end()};
    std::array<std::uint64_t, 16> mask{};
    for (const std::uint32_t node : nodes) mask[node / 64 % mask.size()] |= std::uint64_t{1} << (node % 64);
    // A kernel without NUMA has only the one node.
    if (syscall(SYS_set_mempolicy, binding.prefer ? MPOL_PREFERRED : MPOL_BIND, mask.data(), 64 * mask.size()) != 0 &&
        errno != ENOSYS) {
      return SystemError("cannot bind to memory nodes " + Join(nodes));
    }
    Describe(binding, "mem", binding.kind, Join(nodes));
    return Ok{};
  }

  Result<std::vector<std::uint32_t>> ChooseGpus(const Binding& binding) const {
    const std::vector<std::uint32_t> all = GpusOf(part_.held().share());
    const bool by_task = binding.kind == "per_task" || (binding.kind.empty() && part_.step().gpus_per_task() > 0);
    const std::size_t count =
        std::max(binding.items.empty() ? part_.step().gpus_per_task() : binding.items.front().front(), 1U);
    std::vector<std::uint32_t> gpus;
    for (std::size_t place = 0; place < all.size(); ++place) {
      if (by_task && place < count) gpus.push_back(all[(setup_.local * count + place) % all.size()]);
      if (binding.kind == "single" && place == setup_.local / count % all.size()) gpus.push_back(all[place]);
      if (binding.kind == "closest" && IsNear(all[place])) gpus.push_back(all[place]);
      if (binding.kind.ends_with("_gpu") && Contains(binding.ItemFor(setup_.local), place)) gpus.push_back(all[place]);
    }
    if (gpus.empty() && binding.kind.ends_with("_gpu")) {
      return Error{
          fmt::format("--gpu-bind gives task {} none of the step's {} GPUs on this node", setup_.rank, all.size())};
    }
    if (gpus.empty()) gpus = all;
    Describe(binding, "gpu", binding.kind, Join(gpus));
    return gpus;
  }

 private:
  bool IsNear(std::uint32_t gpu) const {
    return std::ranges::any_of(part_.tenancy.spec.devices(), [&](const pb::Device& device) {
      return device.gpu() && device.index() == gpu && !Within(own_, &pb::Cpu::core, device.near_cores()).empty();
    });
  }

  void Describe(const Binding& binding, std::string_view what, const std::string& kind,
                const std::string& numbers) const {
    if (!binding.verbose) return;
    std::ignore =
        WriteAll(STDERR_FILENO, fmt::format("{}-bind={} - {}, task {:2} {:2} [{}]: {}\n", what, Upper(kind),
                                            part_.held().share().node(), setup_.rank, setup_.local, getpid(), numbers));
  }

  const StepPart& part_;
  const TaskSetup& setup_;
  Cpus of_step_;
  Cpus own_;
};

}  // namespace

Status BindTask(const StepPart& part, const TaskSetup& setup, Environment& environment) {
  const Binding cpus = TRY(ParseCpuBind(part.launch().cpu_bind()));
  const Binding memory = TRY(ParseMemBind(part.launch().mem_bind()));
  const Binding gpus = TRY(ParseGpuBind(part.launch().gpu_bind()));
  Binder binder(part, setup);
  TRY(binder.BindCpus(cpus));
  TRY(binder.BindMemory(memory));
  ShowGpus(part.tenancy, TRY(binder.ChooseGpus(gpus)), environment);
  return Ok{};
}

}  // namespace sluice
