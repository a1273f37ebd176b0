// What the core has decided since it was last asked: changes to store, and effects that must wait until they are.
#pragma once

#include <memory>
#include <vector>

#include "model/ids.h"
#include "model/letter.h"
#include "model/times.h"
#include "proto/node.pb.h"
#include "proto/store.pb.h"

namespace sluice {

// What a job's launches have in common. Each names all of its nodes, so a wide job is packed once for them all.
struct LaunchedJob {
  std::string packed;
  JobId submission;
  bool has_script;
  pb::JobDetails amended;
};

struct NodeOrder {
  std::string node;
  pb::Order order;  // A launch lacks its job, and its submission, which is in the store.
  std::shared_ptr<const LaunchedJob> job = {};
};

// Safe to repeat. Each is answered by Cluster::HookEnded.
struct HookOrder {
  enum class Kind { kProlog, kStopProlog, kEpilog };
  Kind kind;
  pb::Job job;
};

// What has happened to jobs, for sdiag. An array counts task by task.
struct JobCounts {
  std::uint64_t submitted = 0;
  std::uint64_t started = 0;
  std::uint64_t backfilled = 0;
  std::uint64_t completed = 0;  // As in Slurm, whatever their exit status.
  std::uint64_t cancelled = 0;
  std::uint64_t failed = 0;
  std::vector<std::pair<JobId, Seconds>> waits;  // Of those that have started, since they were eligible.
};

struct Journal {
  void Put(pb::Record::Kind kind, std::string key, std::string value) {
    pb::Record& record = *batch.add_records();
    record.set_kind(kind);
    record.set_key(std::move(key));
    record.set_value(std::move(value));
  }

  void Erase(pb::Record::Kind kind, std::string key) {
    Put(kind, std::move(key), {});
    batch.mutable_records()->rbegin()->set_erase(true);
  }

  pb::Order& AddOrder(const std::string& node, JobId job, std::uint32_t attempt) {
    pb::Order& order = orders.emplace_back(NodeOrder{node, {}}).order;
    order.mutable_id()->set_job(job.value());
    order.mutable_id()->set_attempt(attempt);
    return order;
  }

  std::size_t changes() const {
    return static_cast<std::size_t>(batch.records_size() + batch.submissions_size() + batch.jobs_size() +
                                    batch.steps_size() + batch.transactions_size() + batch.events_size() +
                                    batch.upkeep_size() + batch.marks_size());
  }

  bool has_orders() const { return !orders.empty() || !mails.empty() || !hooks.empty(); }

  pb::Batch batch;
  std::vector<NodeOrder> orders;
  std::vector<MailOrder> mails;
  std::vector<HookOrder> hooks;
  std::vector<std::string> expelled;  // Nodes whose certificates have been revoked.
  JobCounts counts;
};

// The stored records of one kind, as messages.
template <class Message>
std::vector<Message> RecordsOf(const pb::StoredState& stored, pb::Record::Kind kind) {
  std::vector<Message> messages;
  for (const pb::Record& record : stored.records()) {
    if (record.kind() == kind) messages.emplace_back().ParseFromString(record.value());
  }
  return messages;
}

}  // namespace sluice
