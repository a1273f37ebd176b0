#include "ctld/statistics.h"

#include "model/durations.h"
#include "os/process.h"

namespace sluice {
namespace {

using Kind = pb::Request;

// Slurm's names where it has the like, since exporters label their figures by them.
constexpr std::pair<Kind::KindCase, std::string_view> kRequestNames[] = {
    {Kind::kPing, "PING"},
    {Kind::kSubmit, "SUBMIT_BATCH_JOB"},
    {Kind::kListJobs, "JOB_INFO"},
    {Kind::kControlJobs, "UPDATE_JOB"},
    {Kind::kGetScript, "BATCH_SCRIPT"},
    {Kind::kListCluster, "NODE_INFO"},
    {Kind::kUpdateNodes, "UPDATE_NODE"},
    {Kind::kAmendNodes, "AMEND_NODE"},
    {Kind::kListSettings, "BUILD_INFO"},
    {Kind::kAddAccounts, "ADD_ACCOUNTS"},
    {Kind::kChangeAccounts, "MODIFY_ACCOUNTS"},
    {Kind::kListAccounts, "ASSOC_MGR_INFO"},
    {Kind::kCreateToken, "JOIN_TOKEN"},
    {Kind::kWatch, "JOB_WATCH"},
    {Kind::kRelinquish, "COMPLETE_JOB_ALLOCATION"},
    {Kind::kCreateStep, "JOB_STEP_CREATE"},
    {Kind::kControlStep, "CANCEL_JOB_STEP"},
    {Kind::kReachStep, "STEP_LAYOUT"},
    {Kind::kListBalances, "SHARE_INFO"},
    {Kind::kReportUsage, "USAGE_REPORT"},
    {Kind::kListTransactions, "TRANSACTIONS"},
    {Kind::kListEvents, "NODE_EVENTS"},
    {Kind::kCreatePartition, "CREATE_PARTITION"},
    {Kind::kUpdatePartition, "UPDATE_PARTITION"},
    {Kind::kDeletePartition, "DELETE_PARTITION"},
    {Kind::kChangeReservation, "UPDATE_RESERVATION"},
    {Kind::kDiagnose, "JOB_WHY"},
    {Kind::kCreateNodes, "CREATE_NODE"},
    {Kind::kDeleteNodes, "DELETE_NODE"},
    {Kind::kReconfigure, "RECONFIGURE"},
    {Kind::kListStatistics, "STATS_INFO"},
    {Kind::kResetStatistics, "STATS_RESET"},
    {Kind::kImportFromSlurm, "IMPORT"},
    {Kind::kBackUp, "BACKUP"},
    {Kind::kTakeOver, "TAKEOVER"},
    {Kind::kRevoke, "REVOKE"},
    {Kind::kCreateWebToken, "AUTH_TOKEN"},
    {Kind::kFollowJobs, "JOB_EVENTS"},
    {Kind::kReportDays, "USAGE_BY_DAY"},
};

void Count(pb::Durations& durations, Statistics::Began began) {
  AddDuration(durations, std::chrono::floor<std::chrono::microseconds>(Statistics::Begin() - began));
  durations.set_last_time(ToUnix(Now()));
}

}  // namespace

void Statistics::Add(const JobCounts& counts) {
  const std::lock_guard lock(mutex_);
  totals_.set_submitted(totals_.submitted() + counts.submitted);
  totals_.set_started(totals_.started() + counts.started);
  totals_.set_backfilled(totals_.backfilled() + counts.backfilled);
  totals_.set_backfilled_since_start(totals_.backfilled_since_start() + counts.backfilled);
  totals_.set_completed(totals_.completed() + counts.completed);
  totals_.set_cancelled(totals_.cancelled() + counts.cancelled);
  totals_.set_failed(totals_.failed() + counts.failed);
  for (const auto& [job, wait] : counts.waits) AddDuration(*totals_.mutable_waits(), wait);
}

void Statistics::AddScheduling(Began began) {
  const std::lock_guard lock(mutex_);
  Count(*totals_.mutable_scheduling(), began);
}

void Statistics::AddCommit(Began began) {
  const std::lock_guard lock(mutex_);
  Count(*totals_.mutable_commits(), began);
}

void Statistics::AddRequest(pb::Request::KindCase kind, const Caller& caller, Began began) {
  const std::lock_guard lock(mutex_);
  Count(by_kind_[kind], began);
  pb::RequestCount& of_user = by_user_[caller.uid];
  of_user.set_id(caller.uid);
  of_user.set_name(caller.user);
  Count(*of_user.mutable_durations(), began);
}

pb::Statistics Statistics::Read() const {
  const std::lock_guard lock(mutex_);
  pb::Statistics all = totals_;
  all.set_time(ToUnix(Now()));
  for (const auto& [kind, name] : kRequestNames) {
    if (!by_kind_.contains(kind)) continue;
    pb::RequestCount& count = *all.add_by_kind();
    count.set_name("REQUEST_" + std::string(name));
    count.set_id(kind);
    *count.mutable_durations() = by_kind_.at(kind);
  }
  for (const auto& [uid, count] : by_user_) *all.add_by_user() = count;
  return all;
}

void Statistics::Reset() {
  const std::lock_guard lock(mutex_);
  totals_.set_backfilled_since_start(std::exchange(totals_, {}).backfilled_since_start());
  totals_.set_since(ToUnix(Now()));
  by_kind_.clear();
  by_user_.clear();
}

}  // namespace sluice
