// A job or one of its steps, as sacct and sstat see it.
#pragma once

#include "cli/listing/job_fields.h"
#include "model/step.h"

namespace sluice {

struct AccountingStyle;

struct Accounted {
  const pb::Job& job() const { return view.job(); }
  pb::JobState state() const { return step != nullptr ? step->state() : job().state(); }
  const pb::Outcome& outcome() const { return step != nullptr ? step->outcome() : job().outcome(); }
  const pb::Usage& usage() const { return outcome().usage(); }
  const auto& tracked_gres() const { return view.row->site().tracked_gres(); }
  std::uint64_t cpus() const {
    return step != nullptr ? CpusOf(*step) : job().has_allocation() ? job().size().cpus() : 0;
  }
  std::uint64_t nodes() const {
    return step != nullptr ? static_cast<std::uint64_t>(step->shares_size()) : job().size().nodes();
  }
  Seconds Elapsed() const {
    if (step == nullptr) return view.Elapsed();
    return (HasEnded(state()) ? FromUnix(outcome().end_time()) : view.now) - FromUnix(step->start_time());
  }
  Seconds Waited() const {
    const Time until = job().has_allocation() || job().has_outcome() ? *view.StartTime() : view.now;
    return std::max(until - view.EligibleTime().value_or(until), Seconds{0});
  }

  const JobView& view;
  const pb::Step* step;
  const AccountingStyle& style;
};

}  // namespace sluice
