#include "core/jobs/idle_watch.h"

#include <fmt/format.h>

namespace sluice {
namespace {

// Over the nodes that could measure it.
struct UseOfOneKind {
  std::string_view noun;
  double used = 0;
  double held = 0;
};

}  // namespace

std::optional<std::string> IdleWatch::Note(const MailPolicy& policy, const pb::Job& job, const std::string& node,
                                           const pb::Activity& activity) {
  Watched& watched = watched_[JobId{job.id()}];
  watched.round[node] = activity;
  if (std::ssize(watched.round) < job.allocation().shares_size()) return std::nullopt;

  std::array<UseOfOneKind, 3> uses = {{{"CPUs"}, {"GB of memory"}, {"GPUs"}}};
  const auto add = [&](std::size_t kind, double used, double held) {
    uses.at(kind).used += used;
    uses.at(kind).held += held;
  };
  Seconds covered = Seconds::max();
  for (const pb::Share& share : job.allocation().shares()) {
    const pb::Activity& there = watched.round[share.node()];
    covered = std::min(covered, Seconds{there.seconds()});
    if (there.has_busy_cpus()) add(0, there.busy_cpus(), share.usable_cpus());
    if (there.has_memory_bytes())
      add(1, static_cast<double>(there.memory_bytes()) / (kKiB * kMiB),
          static_cast<double>(share.memory_megabytes()) / kKiB);
    if (there.has_busy_gpus()) add(2, there.busy_gpus(), there.gpus());
  }
  watched.round.clear();

  std::string figures;
  for (std::size_t kind = 0; const UseOfOneKind& use : uses) {
    Seconds& idle_for = watched.idle_for.at(kind);
    idle_for = use.used < use.held * policy.idle_below.at(kind++) ? idle_for + covered : Seconds{0};
    if (idle_for < policy.idle_time) continue;
    figures += fmt::format("It is using {:.1f} of its {:.4g} {}, and has left most of that idle for {}.\n", use.used,
                           use.held, use.noun, FormatDuration(idle_for, DurationStyle::kPadded));
  }
  return figures.empty() ? std::nullopt : std::optional(figures);
}

}  // namespace sluice
