#include "ctld/job_control.h"

#include "ctld/job_scan.h"

namespace sluice {
namespace {

constexpr int kIdsInAPage = 1000;

class Control : public std::enable_shared_from_this<Control> {
 public:
  Control(Context& context, Engine& engine, Caller caller, pb::ControlJobs request, ChannelPtr replies)
      : context_(context),
        engine_(engine),
        caller_(std::move(caller)),
        request_(std::move(request)),
        replies_(std::move(replies)),
        matches_(request_.filter()),
        scan_(request_.filter(), Time::max()) {}

  void Continue() {
    context_.Work(replies_, [self = shared_from_this()] { self->Act(self->NextIds()); });
  }

 private:
  bool by_id() const { return !request_.filter().ids().empty(); }

  std::vector<JobId> NextIds() {
    std::vector<JobId> ids;
    const auto& named = request_.filter().ids();
    while (next_named_ < named.size() && std::ssize(ids) < kIdsInAPage) ids.emplace_back(named[next_named_++]);
    if (by_id()) return ids;
    scan_.Continue(context_.reader(), [&](const pb::Job& job) {
      ids.emplace_back(job.id());
      return true;
    });
    return ids;
  }

  void Act(std::vector<JobId> ids) {
    engine_.Post([this, self = shared_from_this(), ids = std::move(ids)](Cluster& cluster, Time now) {
      pb::JobRefusals refusals;
      refusals.set_matched(static_cast<std::uint32_t>(ids.size()));
      for (const JobId id : ids) {
        const OrRefusal<> done = cluster.ControlJob(caller_, id, request_, matches_, now);
        // A job that was picked by a filter and has ended since is no one's mistake.
        if (done || (!by_id() && done.error().code() == Refusal::INVALID_JOB)) continue;
        pb::JobRefusals::Entry& entry = *refusals.add_entries();
        entry.set_job_id(id.value());
        *entry.mutable_refusal() = done.error();
      }
      return [this, self, refusals = std::move(refusals)](const Status& stored) {
        if (!stored) return Answer(replies_, ReplyWith(NotStored(stored.error())));
        context_.Work(replies_, [self, refusals] { self->Report(refusals); });
      };
    });
  }

  void Report(pb::JobRefusals refusals) {
    for (pb::JobRefusals::Entry& entry : *refusals.mutable_entries()) {
      if (entry.refusal().code() == Refusal::INVALID_JOB && context_.reader().FindJob(JobId{entry.job_id()})) {
        *entry.mutable_refusal() = Refuse(Refusal::JOB_FINISHED);
      }
    }
    pb::Reply reply;
    *reply.mutable_job_refusals() = std::move(refusals);
    reply.set_more(by_id() ? next_named_ < request_.filter().ids_size() : !scan_.done());
    if (!reply.more()) return Answer(replies_, reply);
    replies_->Write(reply.SerializeAsString(),
                    [self = shared_from_this()](bool sent) { sent ? self->Continue() : self->replies_->Abort(); });
  }

  Context& context_;
  Engine& engine_;
  const Caller caller_;
  const pb::ControlJobs request_;
  const ChannelPtr replies_;
  const JobMatcher matches_;
  JobScan scan_;
  int next_named_ = 0;
};

}  // namespace

void ControlJobs(Context& context, Engine& engine, Caller caller, pb::ControlJobs request, ChannelPtr replies) {
  std::make_shared<Control>(context, engine, std::move(caller), std::move(request), std::move(replies))->Continue();
}

Refusal NotStored(const Error& cause) {
  return Refuse(Refusal::NOT_STORED,
                "nothing was changed, because the controller cannot write to its store: " + cause.message);
}

}  // namespace sluice
