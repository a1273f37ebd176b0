#include "cli/steps/joint_step.h"

#include <fmt/core.h>

#include "model/job_variables.h"
#include "model/limits.h"
#include "model/text.h"

namespace sluice {
namespace {

struct Part {
  std::vector<std::string> words;
  std::optional<std::uint32_t> component;
};

// A part without a command runs that of the next.
OrMistake<std::vector<Part>> SplitParts(Words words, JobOptions& scratch) {
  std::vector<Part> parts;
  std::size_t lacking = 0;
  for (bool more = true; more;) {
    const Words own = words.first(static_cast<std::size_t>(std::ranges::find(words, ":") - words.begin()));
    more = own.size() < words.size();
    words = words.subspan(own.size() + (more ? 1 : 0));
    scratch = {.command = JobOptions::Command::kSrun};
    const Words command = TRY(ApplyCommandLine(own, scratch));
    for (; !command.empty() && lacking < parts.size(); ++lacking)
      parts[lacking].words.insert(parts[lacking].words.end(), command.begin(), command.end());
    if (scratch.het_groups.empty()) parts.push_back({{own.begin(), own.end()}});
    for (const std::uint32_t component : scratch.het_groups) parts.push_back({{own.begin(), own.end()}, component});
    if (!command.empty()) lacking = parts.size();
    if (std::ssize(parts) > kMaxComponents)
      return Mistake{{fmt::format("a step may have at most {} parts", kMaxComponents)}};
  }
  return parts;
}

}  // namespace

OrMistake<> ReadStepPlans(Words words, const Environment& environment, std::vector<StepPlan>& plans) {
  plans.resize(1);
  const std::vector<Part> parts = TRY(SplitParts(words, plans.front().options));
  const auto size = environment.find("SLURM_HET_SIZE");
  const std::uint32_t components = size == environment.end() ? 0 : ParseNumber<std::uint32_t>(size->second).value_or(0);
  plans.front() = {};
  for (std::uint32_t index = 0; index < parts.size(); ++index) {
    if (index > 0) {
      JobOptions next = NextComponent(plans.back().options);
      if (std::exchange(next.job, std::nullopt)) next.request.clear_name();
      plans.push_back({std::move(next)});
    }
    const std::uint32_t component = parts[index].component.value_or(components > 0 ? index : 0);
    if (components > 0 && component >= components) {
      return Mistake{{fmt::format("Requested het-group offset exceeds highest hetjob index ({} > {})", component,
                                  components - 1)}};
    }
    Environment own = environment;
    if (components > 0 && component > 0) EnterComponent(component, own);
    TRY(ReadStepPlan(parts[index].words, std::move(own), plans.back()));
    JobOptions& options = plans.back().options;
    if (components > 0) continue;
    if (parts[index].component)
      return Mistake{{"--het-group is for a step within a heterogeneous job",
                      "from outside, name the component's own id with --jobid"}};
    if (parts.size() == 1 || !options.job) continue;
    // The parts share out one job, and a later one must not wait for an earlier, which has not begun.
    options.step.set_sharing(pb::StepRequest::EXACT);
    if (index > 0) options.immediate = Seconds{1};
  }
  return Ok{};
}

void AddPrograms(const StepPlan& part, std::uint32_t first_rank, std::uint32_t tasks, pb::TaskLaunch& launch) {
  for (const pb::Program& program : part.programs) {
    pb::Program& added = *launch.add_programs() = program;
    for (std::uint32_t rank = 0; program.ranks().empty() && rank < tasks; ++rank) added.add_ranks(rank);
    for (std::uint32_t& rank : *added.mutable_ranks()) rank += first_rank;
  }
}

}  // namespace sluice
