// Adds a past to a store that no controller has open, through the code by which a controller writes it.
//
// Every day has the same 10,000 jobs of 200 users, give or take chance, so more jobs make a longer history and not a
// busier day. They wait for up to four hours, and run for ten seconds to two days.
#include <fmt/core.h>

#include <cmath>
#include <random>

#include "core/journal.h"
#include "model/text.h"
#include "os/command_line.h"
#include "os/process.h"
#include "store/roll_ups.h"
#include "store/writer.h"

namespace sluice {
namespace {

constexpr std::int64_t kDay = 24 * kHour;
constexpr std::uint32_t kJobsADay = 10'000;
constexpr std::uint32_t kUsers = 200;
constexpr std::uint32_t kFirstUid = 20'000;

pb::Job MakeJob(std::uint32_t id, std::int64_t submitted, std::mt19937& chance) {
  const auto between = [&](double least, double most) {
    return std::llround(std::exp(std::uniform_real_distribution(std::log(least), std::log(most))(chance)));
  };
  const auto user = static_cast<std::uint32_t>(chance() % kUsers);
  pb::Job job;
  job.set_id(id);
  job.set_uid(kFirstUid + user);
  job.set_user(fmt::format("user{}", user));
  job.set_group(job.user());
  job.set_state(pb::COMPLETED);
  job.set_submit_time(submitted);
  job.set_eligible_time(submitted);
  job.mutable_request()->set_name(fmt::format("run-{}", id));
  job.mutable_request()->set_account(fmt::format("group{}", user / 10));
  job.mutable_request()->set_qos("normal");
  job.mutable_request()->add_partitions("main");
  job.mutable_size()->set_nodes(1);
  job.mutable_size()->set_cpus(2);
  job.mutable_size()->set_time_limit_minutes(2880);
  pb::Allocation& allocation = *job.mutable_allocation();
  allocation.set_partition("main");
  allocation.set_start_time(submitted + between(1, 4 * kHour));
  allocation.set_node_list("n1");
  allocation.set_tres("cpu=2,mem=4G,node=1,billing=2");
  allocation.set_script_tres("cpu=2,mem=4G,node=1");
  allocation.add_shares()->set_node("n1");
  pb::Outcome& outcome = *job.mutable_outcome();
  outcome.set_state(pb::COMPLETED);
  outcome.set_end_time(allocation.start_time() + between(10, 2 * kDay));
  outcome.mutable_usage()->set_peak_memory_bytes(chance());
  outcome.mutable_usage()->set_user_cpu_microseconds(chance());
  *job.mutable_script_outcome() = outcome;
  return job;
}

void Add(const pb::Job& job, pb::Batch& batch) {
  pb::NewSubmission& submission = *batch.add_submissions();
  submission.set_job_id(job.id());
  submission.set_key(fmt::format("{:032}", job.id()));
  submission.set_script_digest(job.user());
  submission.mutable_submission()->set_script("#!/bin/sh");
  submission.mutable_submission()->mutable_details()->set_work_dir("/home/" + job.user());
  pb::JobChange& change = *batch.add_jobs();
  change.set_kind(pb::JobChange::END);
  change.set_id(job.id());
  change.set_uid(job.uid());
  change.set_submit_time(job.submit_time());
  change.set_end_time(job.outcome().end_time());
  change.set_job(job.SerializeAsString());
}

void Fill(const std::string& path, std::uint32_t days) {
  StoreWriter writer(path);
  pb::Counters counters = RecordsOf<pb::Counters>(writer.Load(), pb::Record::COUNTERS).at(0);
  std::mt19937 chance(1);
  const std::int64_t end = (ToUnix(Now()) / kDay - 3) * kDay;
  std::uint32_t id = 0;
  for (std::int64_t day = end - days * kDay; day < end; day += kDay) {
    Journal journal;
    RollUps sums;
    for (std::int64_t count = 0; count < kJobsADay; ++count) {
      const pb::Job job = MakeJob(++id, day + count * kDay / kJobsADay, chance);
      Add(job, journal.batch);
      sums.AddSpans(job);
    }
    std::ranges::sort(*journal.batch.mutable_jobs(), {}, &pb::JobChange::end_time);
    pb::Upkeep& upkeep = *journal.batch.add_upkeep();
    sums.CopyTo(*upkeep.mutable_additions());
    upkeep.set_rolled_through(id);
    counters.set_last_job_id(id);
    journal.Put(pb::Record::COUNTERS, "", counters.SerializeAsString());
    writer.Commit({&journal.batch, 1});
  }
}

}  // namespace
}  // namespace sluice

int main(int argc, char** argv) {
  using namespace sluice;
  const auto jobs = argc == 3 ? ParseNumber<std::uint32_t>(argv[2]) : std::nullopt;
  if (!jobs) return Fail({"usage: fill-history STORE JOBS"});
  try {
    Fill(argv[1], *jobs / kJobsADay);
  } catch (const std::exception& failure) {
    return Fail({failure.what()});
  }
}
