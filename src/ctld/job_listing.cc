#include "ctld/job_listing.h"

#include "core/jobs/admission.h"
#include "ctld/job_scan.h"
#include "ctld/site_facts.h"
#include "model/job.h"
#include "model/step.h"
#include "model/text.h"
#include "os/process.h"

namespace sluice {
namespace {

std::string RequestedTres(const Config& config, const pb::Job& job) {
  if (EndedInSlurm(job)) return job.imported().requested_tres();
  const auto partition =
      config.FindPartition(job.has_allocation() ? job.allocation().partition() : job.request().partitions(0));
  if (!partition) return {};
  const auto demand = MakeDemand(config, job, *partition);
  if (!demand) return {};
  const Tres tres = EstimateTres(config, *demand);
  return FormatTres(tres, BillingOf(tres, config[*partition], config), config);
}

// Whether the job was in `state` at some time in the window.
bool WasIn(const pb::Job& job, int state, std::int64_t since, std::int64_t until) {
  constexpr std::int64_t kNever = std::numeric_limits<std::int64_t>::max();
  const std::int64_t end = HasEnded(job.state()) ? job.outcome().end_time() : kNever;
  const std::int64_t start = job.has_allocation() ? job.allocation().start_time() : end;
  if (state == pb::PENDING)
    return job.has_eligible_time() && job.eligible_time() <= until && start >= since && (start > job.eligible_time());
  if (state == pb::SUSPENDED || state == pb::CONFIGURING) return ShownStateOf(job) == state;
  if (state == pb::SPECIAL_EXIT) return IsHeldOnExit(job);
  if (state == pb::RUNNING) return job.has_allocation() && start <= until && end >= since;
  return job.state() == state && (end == kNever || (since <= end && end <= until));
}

bool IsInWindow(const pb::Job& job, const pb::ListJobs& request, Time now) {
  const std::int64_t until = request.window().has_until() ? request.window().until() : ToUnix(now);
  const auto& states = request.filter().states();
  if (!states.empty())
    return std::ranges::any_of(states, [&](int state) { return WasIn(job, state, request.window().since(), until); });
  // A job that is asked for by its id is shown although it has never been eligible.
  const bool named = !request.filter().ids().empty();
  return named || HasEnded(job.state()) ? job.submit_time() <= until
                                        : job.has_eligible_time() && job.eligible_time() <= until;
}

JobScan ScanFor(const pb::ListJobs& request, JobPicks picks, const Config& config, const Sight& sight, Time now) {
  if (!request.has_window()) {
    JobScan scan(request.filter(), std::move(picks), OldestInQueue(config, now), sight);
    scan.BeginAfter(JobId{request.after_id()});
    return scan;
  }
  pb::JobFilter any_state = request.filter();
  any_state.clear_states();
  JobScan scan(any_state, std::move(picks), FromUnix(request.window().since()), sight);
  scan.SearchUntil(any_state, request.window().has_until() ? FromUnix(request.window().until()) : now);
  return scan;
}

class Listing : public std::enable_shared_from_this<Listing> {
 public:
  Listing(Context& context, const Caller& caller, const pb::ListJobs& request, JobPicks picks, QueueView view,
          ChannelPtr replies)
      : context_(context),
        view_(std::move(view)),
        replies_(std::move(replies)),
        request_(request),
        parts_(request.parts()),
        wants_one_job_(request.filter().ids_size() == 1 && !request.has_window()),
        scan_(ScanFor(request, std::move(picks), *context.config(), caller.sight, now_)) {
    if (request.hidden_partitions() || request.has_window() || caller.superuser || !request.filter().ids().empty())
      return;
    for (const PartitionConfig& partition : view_.config->partitions) {
      const bool named = Contains(request.filter().partitions(), partition.name);
      if (!named && (partition.hidden || !MayUseByGroup(partition, caller))) hidden_.push_back(partition.name);
    }
  }

  void Continue() {
    constexpr int kPagesOfAShortListing = 64;
    const Task send = [self = shared_from_this()] { self->SendPage(); };
    ++pages_ > kPagesOfAShortListing ? context_.WorkInBackground(replies_, send) : context_.Work(replies_, send);
  }

 private:
  // Messages that follow each other are read as one, so each row is written out as a reply of its own.
  void SendPage() {
    // A page that fits the socket's buffer lets the command work while the next is made. Named jobs are better read at
    // one moment.
    const std::size_t page_bytes = scan_.picks().empty() ? 64 * kKiB : kMiB;
    std::string bytes;
    pb::Reply piece;
    pb::JobRow& row = *piece.mutable_jobs()->add_rows();
    const auto add = [&](pb::Job& job) {
      if (IsHidden(job) || (request_.has_window() && !IsInWindow(job, request_, now_))) return;
      Fill(job, row);
      row.unsafe_arena_set_allocated_job(&job);  // Only lent, to save a copy.
      piece.AppendToString(&bytes);
      std::ignore = row.unsafe_arena_release_job();
      row.Clear();
      ++rows_;
    };
    const auto visit = [&](pb::Job& job) {
      if (request_.window().all_attempts() && job.attempt() > 0) {
        for (pb::Job& earlier : context_.reader().EarlierAttempts(job)) {
          if (earlier.outcome().end_time() >= request_.window().since()) add(earlier);
        }
      }
      add(job);
      return bytes.size() < page_bytes && !has_enough();
    };
    context_.reader().AtOneMoment([&] { scan_.Continue(context_.reader(), visit); });
    pb::Reply rest;
    rest.set_more(!scan_.done() && !has_enough());
    if (!rest.more() && wants_one_job_ && !scan_.found_an_id())
      return Answer(replies_, ReplyWith(Refuse(Refusal::INVALID_JOB)));
    rest.mutable_jobs()->set_cluster(context_.config()->cluster_name);
    if ((parts_ & pb::PRIORITY_TERMS) != 0 && context_.config()->priority.multifactor)
      *rest.mutable_jobs()->mutable_weights() = view_.priorities->Weights();
    rest.AppendToString(&bytes);
    if (!rest.more()) return replies_->WriteLast(std::move(bytes));
    // The next page is made while this one goes out, and no more until it has.
    const bool may_go_on = pages_unsent_++ == 0;
    replies_->Write(std::move(bytes), [self = shared_from_this()](bool sent) {
      if (!sent) return self->replies_->Abort();
      if (--self->pages_unsent_ == 1) self->Continue();
    });
    if (may_go_on) Continue();
  }

  bool has_enough() const { return request_.most() != 0 && rows_ >= request_.most(); }

  bool IsHidden(const pb::Job& job) const {
    const auto hidden = [&](const std::string& name) { return Contains(hidden_, name); };
    return job.has_allocation() ? hidden(job.allocation().partition())
                                : std::ranges::all_of(job.request().partitions(), hidden);
  }

  void Fill(pb::Job& job, pb::JobRow& row) const {
    view_.Explain(job, row, now_);
    if ((parts_ & pb::PRIORITY_TERMS) != 0) AddPriorityTerms(job, row);
    if ((parts_ & pb::REQUESTED_TRES) != 0) row.set_requested_tres(RequestedTres(*view_.config, job));
    if ((parts_ & pb::SITE_FACTS) != 0)
      *row.mutable_site() = SiteFactsOf(job, *view_.config, view_.priorities->directory());
    if ((parts_ & pb::DETAILS) != 0) *row.mutable_details() = context_.reader().DetailsOf(job);
    if ((parts_ & pb::CONDITIONS) != 0 && job.dependency() != pb::NO_REASON)
      context_.reader().ReadConditions(job, *row.mutable_conditions());
    if (IsFolded(job) && !scan_.picks().empty()) {
      const IndexSet named = scan_.picks().Among(job);
      const auto pick = scan_.picks().by_id().find(FamilyIdOf(job));
      if (!named.empty() && pick != scan_.picks().by_id().end() && pick->second.members) SetMembers(job, named);
    }
    job.clear_amended();
    if ((parts_ & (pb::RUNNING_STEPS | pb::ALL_STEPS)) != 0 && job.has_allocation()) AddSteps(job, row);
    if ((parts_ & pb::REQUESTED_RESOURCES) == 0) job.mutable_request()->clear_resources();
    if ((parts_ & pb::SHARES) == 0 && job.has_allocation()) job.mutable_allocation()->clear_shares();
  }

  // Only for a job that is in line.
  void AddPriorityTerms(const pb::Job& job, pb::JobRow& row) const {
    if (job.state() != pb::PENDING || !job.has_eligible_time() || FromUnix(job.eligible_time()) > now_) return;
    for (const std::string& name : job.request().partitions()) {
      if (const auto partition = view_.config->FindPartition(name))
        *row.add_priority_terms() = view_.priorities->TermsOf(job, *partition, now_);
    }
  }

  void AddSteps(const pb::Job& job, pb::JobRow& row) const {
    const bool only_running = (parts_ & pb::ALL_STEPS) == 0;
    if (EndedInSlurm(job)) {
      context_.reader().ReadSteps(job, only_running, *row.mutable_steps());
      std::stable_partition(row.mutable_steps()->begin(), row.mutable_steps()->end(),
                            [](const pb::Step& step) { return step.id() >= kInteractiveStep; });
      return;
    }
    if (HasScript(job) && !(only_running && job.has_script_outcome())) *row.add_steps() = BatchStepOf(job);
    if (job.allocation().steps_made() > 0 || job.request().interactive())
      context_.reader().ReadSteps(job, only_running, *row.mutable_steps());
    for (pb::Step& step : *row.mutable_steps()) step.clear_key();
  }

  Context& context_;
  const Time now_ = Now();
  const QueueView view_;
  const ChannelPtr replies_;
  const pb::ListJobs request_;
  const std::uint32_t parts_;
  const bool wants_one_job_;
  JobScan scan_;
  int pages_ = 0;
  std::atomic<int> pages_unsent_ = 0;
  std::uint32_t rows_ = 0;
  std::vector<std::string> hidden_;
};

}  // namespace

Owners OwnersIn(Context& context, const pb::JobFilter& filter) {
  constexpr int kMostLookUps = 16;
  std::set<std::string> owners;
  if (!filter.uids().empty() && filter.uids_size() <= kMostLookUps) {
    for (const std::uint32_t uid : filter.uids()) {
      const std::optional<SystemUser> user = context.names.UserIfKnown(uid);
      if (!user) return std::nullopt;
      owners.insert(user->name);
    }
    return owners;
  }
  if (filter.ids().empty() || filter.ids_size() > kMostLookUps) return std::nullopt;
  for (const std::string& text : filter.ids()) {
    const Result<JobPick> pick = JobPick::Parse(text);
    if (const std::optional<pb::Job> job = pick ? context.reader().FindJob(pick->id) : std::nullopt)
      owners.insert(job->user());
  }
  return owners;
}

void ListJobs(Context& context, const Caller& caller, const pb::ListJobs& request, QueueView view, ChannelPtr replies) {
  Result<JobPicks> picks = JobPicks::Parse(request.filter().ids());
  if (!picks) return Answer(replies, ReplyWith(Refuse(Refusal::INVALID_JOB, picks.error())));
  std::make_shared<Listing>(context, caller, request, *std::move(picks), std::move(view), std::move(replies))
      ->Continue();
}

}  // namespace sluice
