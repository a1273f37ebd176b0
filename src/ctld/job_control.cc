#include "ctld/job_control.h"

#include "ctld/job_scan.h"
#include "model/job.h"
#include "os/process.h"

namespace sluice {
namespace {

constexpr std::size_t kPicksInAPage = 1000;

class Control : public std::enable_shared_from_this<Control> {
 public:
  Control(Context& context, Engine& engine, ScreeningLine& screening, Caller caller, JobCommand command, JobPicks picks,
          ChannelPtr replies)
      : context_(context),
        engine_(engine),
        screening_(screening),
        caller_(std::move(caller)),
        command_(std::move(command)),
        replies_(std::move(replies)),
        named_(std::move(picks)),
        scan_(command_.request.filter(), {}, Time::max(), caller_.sight) {}

  void Begin() {
    LookUp(context_.reader(), command_.history);
    if (command_.requeues()) FindEnded();
    Continue();
  }

 private:
  bool by_id() const { return !named_.empty(); }

  void FindEnded() {
    History& history = command_.history;
    StoreReader& reader = context_.reader();
    if (history.standings.empty()) history.as_of = reader.LastBatch();
    const auto add = [&](const pb::Job& job) {
      if (!HasEnded(job.state())) return true;
      for (const JobId id : std::set{JobId{job.id()}, FamilyIdOf(job)}) {
        if (named_.by_id().contains(id)) history.to_requeue.emplace(id, job);
        if (history.standings.try_emplace(id).second && id == FamilyIdOf(job) && !reader.IsQueued(id))
          history.standings[id] = reader.Ended(id);
      }
      return true;
    };
    JobScan scan({}, named_, OldestInQueue(*context_.config(), Now()));
    while (by_id() && !scan.done() && history.to_requeue.size() <= context_.config()->max_job_count)
      scan.Continue(reader, add);
    // One that ends meanwhile is then looked up again.
    for (const auto& [id, pick] : named_.by_id()) {
      if (!pick.members) history.standings.try_emplace(id);
    }
  }

  void Continue() {
    context_.Work(replies_, [self = shared_from_this()] {
      self->is_screened_ ? self->ScreenNext() : self->Act(self->NextPicks(), nullptr);
    });
  }

  // The site may make something else of the update for each job, so they go one by one.
  void ScreenNext() {
    if (to_screen_.empty()) std::ranges::reverse_copy(NextPicks(), std::back_inserter(to_screen_));
    if (to_screen_.empty()) return Report({});
    const JobPick pick = to_screen_.back();
    to_screen_.pop_back();
    screening_.Join(caller_, replies_, [this, self = shared_from_this(), pick](Screening& screening) {
      const std::optional<pb::Job> job = context_.reader().FindJob(pick.id);
      if (!job) return Act({pick}, nullptr);
      OrRefusal<JobCommand> screened = screening.Screen(command_.request, *job);
      messages_ = screening.messages;
      if (screened) {
        LookUp(context_.reader(), screened->history);
        return Act({pick}, std::make_shared<const JobCommand>(*std::move(screened)));
      }
      pb::JobRefusals refusals;
      refusals.add_entries()->set_job(pick.text);
      *refusals.mutable_entries(0)->mutable_refusal() = screened.error();
      Report(refusals);
    });
  }

  // What has been looked up holds only for one event, so then there is only one.
  std::vector<JobPick> NextPicks() {
    std::vector<JobPick> picks;
    while (next_named_ != named_.by_id().end() && (picks.size() < kPicksInAPage || !command_.history.standings.empty()))
      picks.push_back(next_named_++->second);
    if (by_id()) return picks;
    // A family is picked whole, so that a task which starts meanwhile is not missed.
    scan_.Continue(context_.reader(), [&](const pb::Job& job) {
      const JobId id = FamilyIdOf(job);
      if (!job.has_family() || families_.insert(id).second) picks.push_back({id, {}, std::to_string(id.value())});
      return true;
    });
    return picks;
  }

  // `screened` stands in for the command.
  void Act(std::vector<JobPick> picks, const std::shared_ptr<const JobCommand>& screened) {
    engine_.PostFor(
        *replies_, [this, screened, self = shared_from_this(), picks = std::move(picks)](Cluster& cluster, Time now) {
          return [this, self, refusals = cluster.ControlJobs(caller_, picks, screened ? *screened : command_, now)](
                     const Status& stored) {
            if (!stored) return Answer(replies_, ReplyWith(NotStored(stored.error())));
            if (!refusals) return Answer(replies_, ReplyWith(refusals.error()));
            context_.Work(replies_, [self, refusals] { self->Report(*refusals); });
          };
        });
  }

  bool HasExisted(const JobPick& pick) const {
    if (!pick.members) return context_.reader().FindJob(pick.id).has_value();
    return std::ranges::any_of(context_.reader().FamilyRecords(pick, Time{}), [&](const auto& record) {
      const std::optional<pb::Job> job = context_.reader().FindJob(record.second);
      return job && !pick.Among(*job).empty();
    });
  }

  void Report(const pb::JobRefusals& refusals) {
    pb::Reply reply;
    reply.mutable_job_refusals()->set_matched(refusals.matched());
    for (const pb::JobRefusals::Entry& entry : refusals.entries()) {
      const bool is_missing = entry.refusal().code() == Refusal::INVALID_JOB;
      // A job that was picked by a filter and has ended since is no one's mistake.
      if (is_missing && !by_id()) continue;
      pb::JobRefusals::Entry& told = *reply.mutable_job_refusals()->add_entries() = entry;
      if (const Result<JobPick> pick = JobPick::Parse(entry.job()); is_missing && pick && HasExisted(*pick))
        *told.mutable_refusal() = Refuse(Refusal::JOB_FINISHED);
    }
    for (std::string& line : std::exchange(messages_, {})) reply.mutable_job_refusals()->add_messages(std::move(line));
    reply.set_more(!to_screen_.empty() || (by_id() ? next_named_ != named_.by_id().end() : !scan_.done()));
    if (!reply.more()) return Answer(replies_, reply);
    replies_->Write(reply.SerializeAsString(),
                    [self = shared_from_this()](bool sent) { sent ? self->Continue() : self->replies_->Abort(); });
  }

  Context& context_;
  Engine& engine_;
  ScreeningLine& screening_;
  const Caller caller_;
  JobCommand command_;
  const ChannelPtr replies_;
  const JobPicks named_;
  std::map<JobId, JobPick>::const_iterator next_named_ = named_.by_id().begin();
  JobScan scan_;
  std::unordered_set<JobId> families_;
  const bool is_screened_ =
      command_.request.action() == pb::ControlJobs::UPDATE && !context_.config()->submit_filters.plugins.empty();
  std::vector<JobPick> to_screen_;  // The next is last.
  std::vector<std::string> messages_;
};

}  // namespace

OrRefusal<> ControlJobs(Context& context, Engine& engine, ScreeningLine& screening, Caller caller,
                        const pb::ControlJobs& request, ChannelPtr replies) {
  Result<JobPicks> picks = JobPicks::Parse(request.filter().ids());
  if (!picks) return Refuse(Refusal::INVALID_JOB, picks.error());
  JobCommand command(request);
  TRY(command.ReadUpdate());
  std::make_shared<Control>(context, engine, screening, std::move(caller), std::move(command), *std::move(picks),
                            std::move(replies))
      ->Begin();
  return Ok{};
}

void LookUp(StoreReader& reader, History& history) {
  if (history.standings.empty()) return;
  reader.AtOneMoment([&] {
    history.as_of = reader.LastBatch();
    for (auto& [id, standing] : history.standings) {
      if (!reader.IsQueued(id)) standing = reader.Ended(id);
    }
  });
}

Refusal NotStored(const Error& cause) {
  return Refuse(Refusal::NOT_STORED,
                "nothing was changed, because the controller cannot write to its store: " + cause.message);
}

}  // namespace sluice
