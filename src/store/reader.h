// Reads the store beside its writer. A reader sees every commit that had finished when it asked, and nothing that is
// not yet durable. No call keeps a transaction open after it returns, so a slow client holds nothing up.
#pragma once

#include <functional>
#include <optional>

#include "model/job_picks.h"
#include "proto/accounts.pb.h"
#include "proto/store.pb.h"
#include "store/history_reader.h"
#include "store/key_filter.h"

namespace sluice {

// What the history has of a job, or of the family with that id.
std::optional<Standing> ReadEnded(Database& database, JobId id);

// What a writer keeps in memory, to make the readers in its process quicker.
struct Shortcuts {
  QueueOwners owners;
  KeyFilter keys;
};

class StoreReader {
 public:
  // Takes a serialised Job, and returns whether to go on.
  using Visit = std::function<bool(std::string_view job)>;

  explicit StoreReader(const std::string& path, const Shortcuts* shortcuts = nullptr);
  explicit StoreReader(Database& borrowed) : database_(borrowed) {}

  // What `read` reads is all from one moment.
  void AtOneMoment(const std::function<void()>& read);
  std::uint64_t LastBatch();

  // In the queue, or else its last attempt in the history.
  std::optional<pb::Job> FindJob(JobId id);
  bool ReadJob(JobId id, pb::Job& job);
  // Those that have ended, the first first.
  std::vector<pb::Job> EarlierAttempts(const pb::Job& job);
  // Of the last attempt that had such a step.
  std::optional<pb::Step> FindStep(JobId job, std::uint32_t id);
  void ReadSteps(const pb::Job& job, bool only_running, google::protobuf::RepeatedPtrField<pb::Step>& steps);
  std::optional<JobId> FindKey(const std::string& key);
  std::vector<pb::ImportMark> MarksOf(JobId id);
  // These two have the job's updates in them.
  pb::JobDetails DetailsOf(const pb::Job& job);
  pb::Submission SubmissionOf(const pb::Job& job);
  // Without any updates. The script and the environment are left out unless it is to be `whole`.
  pb::Submission ReadSubmission(JobId id, bool whole);
  void ReadConditions(const pb::Job& job, google::protobuf::RepeatedPtrField<pb::Condition>& conditions);
  pb::Directory ReadDirectory();

  // Whether the job with that id, or any of the family with that id, has yet to end.
  bool IsQueued(JobId id);
  std::optional<Standing> Ended(JobId id) { return ReadEnded(database_, id); }
  // The records that may hold what the pick names, each with its PlaceOf. There are none if it is of no family.
  std::vector<std::pair<std::int64_t, JobId>> FamilyRecords(const JobPick& pick, Time ended_since);

  // These two go on from a bookmark, which they move. They return whether `visit` stopped them short of the end.
  bool ScanQueue(std::int64_t& after_id, std::optional<std::uint32_t> uid, const Visit& visit);
  // Leaves out attempts that were followed by another.
  bool ScanEnded(Time since, HistoryBookmark& after, const Visit& visit);

  HistoryReader history() { return HistoryReader(database_, owners()); }

 private:
  const QueueOwners* owners() const { return shortcuts_ != nullptr ? &shortcuts_->owners : nullptr; }

  std::unique_ptr<Database> own_;
  Database& database_;
  const Shortcuts* shortcuts_ = nullptr;
};

}  // namespace sluice
