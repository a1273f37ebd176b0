#include "model/efficiency.h"

#include "model/limits.h"
#include "support/helpers.h"

namespace sluice {
namespace {

// Four cores and 16 GB for two hours, of which it used half an hour, one core and 2.2 GB.
pb::Job Wasteful() {
  pb::Job job;
  job.set_id(7);
  job.set_user("ada");
  job.set_group("lab");
  job.set_state(pb::COMPLETED);
  job.mutable_request()->mutable_resources()->set_cpus_per_task(4);
  job.mutable_size()->set_nodes(1);
  job.mutable_size()->set_tasks(1);
  job.mutable_size()->set_cpus(4);
  job.mutable_size()->set_time_limit_minutes(120);
  job.mutable_allocation()->set_tres("cpu=4,mem=16G,node=1,billing=4");
  job.mutable_allocation()->add_shares()->set_memory_megabytes(16384);
  job.mutable_outcome()->set_end_time(1800);
  pb::Usage& usage = *job.mutable_outcome()->mutable_usage();
  usage.set_user_cpu_microseconds(1'700'000'000);
  usage.set_system_cpu_microseconds(100'000'000);
  usage.set_peak_memory_bytes(2253 * kMiB);
  usage.set_summed_memory_bytes(2253 * kMiB);
  return job;
}

TEST(Efficiency, ItIsToldInSeffsLayout) {
  EXPECT_EQ(DescribeEfficiency(Wasteful(), "campus"), R"(Job ID: 7
Cluster: campus
User/Group: ada/lab
State: COMPLETED (exit code 0)
Nodes: 1
Cores per node: 4
CPU Utilized: 00:30:00
CPU Efficiency: 25.00% of 02:00:00 core-walltime
Job Wall-clock time: 00:30:00
Memory Utilized: 2.20 GB
Memory Efficiency: 13.75% of 16.00 GB (16.00 GB/node)
Time Efficiency: 25.00% of 02:00:00 time limit
Request that would have fitted: --cpus-per-task=2 --mem=3G --time=0:40:00
)");
}

TEST(Efficiency, MoreIsAdvisedOnlyOfWhatEndedTheJob) {
  pb::Job job = Wasteful();
  job.mutable_request()->clear_resources();
  job.mutable_size()->set_time_limit_minutes(30);
  job.mutable_allocation()->mutable_shares(0)->set_memory_megabytes(2300);
  EXPECT_EQ(FittingRequest(job), "--mem=2300M --time=0:30:00");
  job.set_state(pb::TIMEOUT);
  EXPECT_EQ(FittingRequest(job), "--mem=2300M --time=1:00:00");
  job.set_state(pb::OUT_OF_MEMORY);
  EXPECT_EQ(FittingRequest(job), "--mem=4600M --time=0:30:00");
}

TEST(Efficiency, AnIdleGpuIsWasteHoweverBusyTheCores) {
  pb::Job job = Wasteful();
  EXPECT_EQ(Efficiency(job).Overall(), 0.25);
  job.mutable_outcome()->mutable_usage()->mutable_gpus()->set_watched_seconds(1800);
  EXPECT_EQ(Efficiency(job).Overall(), 0);
}

}  // namespace
}  // namespace sluice
