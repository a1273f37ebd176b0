#include "ctld/job_listing.h"

#include <google/protobuf/arena.h>

#include "core/jobs/admission.h"
#include "ctld/job_scan.h"
#include "model/text.h"
#include "os/process.h"

namespace sluice {
namespace {

std::string RequestedTres(const Config& config, const pb::Job& job) {
  const auto partition =
      config.FindPartition(job.has_allocation() ? job.allocation().partition() : job.request().partitions(0));
  if (!partition) return {};
  const auto demand = MakeDemand(config, job, *partition);
  if (!demand) return {};
  const Tres tres = EstimateTres(config, *demand);
  return FormatTres(tres, BillingOf(tres, config[*partition]), config);
}

class Listing : public std::enable_shared_from_this<Listing> {
 public:
  Listing(Context& context, const Caller& caller, const pb::ListJobs& request, QueueView view, ChannelPtr replies)
      : context_(context),
        view_(std::move(view)),
        replies_(std::move(replies)),
        parts_(request.parts()),
        wants_one_job_(request.filter().ids_size() == 1),
        scan_(request.filter(), context.config.min_job_age > Seconds{0} ? now_ - context.config.min_job_age : Time{}) {
    if (request.hidden_partitions() || caller.superuser || !request.filter().ids().empty()) return;
    for (const PartitionConfig& partition : context.config.partitions) {
      const bool named = Contains(request.filter().partitions(), partition.name);
      if (!named && (partition.hidden || !MayUseByGroup(partition, caller))) hidden_.push_back(partition.name);
    }
  }

  void Continue() {
    context_.Work(replies_, [self = shared_from_this()] { self->SendPage(); });
  }

 private:
  void SendPage() {
    google::protobuf::Arena arena;
    pb::Reply& reply = *google::protobuf::Arena::CreateMessage<pb::Reply>(&arena);
    pb::JobPage& page = *reply.mutable_jobs();
    page.set_cluster(context_.config.cluster_name);
    std::size_t bytes = 0;
    scan_.Continue(context_.reader(), [&](pb::Job& job) {
      if (IsHidden(job)) return true;
      pb::JobRow& row = *page.add_rows();
      Fill(job, row);
      bytes += row.ByteSizeLong();
      return bytes < kMiB;
    });
    if (scan_.done()) {
      return Answer(replies_, wants_one_job_ && !scan_.found_an_id() ? ReplyWith(Refuse(Refusal::INVALID_JOB)) : reply);
    }
    reply.set_more(true);
    replies_->Write(reply.SerializeAsString(),
                    [self = shared_from_this()](bool sent) { sent ? self->Continue() : self->replies_->Abort(); });
  }

  bool IsHidden(const pb::Job& job) const {
    const auto hidden = [&](const std::string& name) { return Contains(hidden_, name); };
    return job.has_allocation() ? hidden(job.allocation().partition())
                                : std::ranges::all_of(job.request().partitions(), hidden);
  }

  void Fill(pb::Job& job, pb::JobRow& row) const {
    if ((parts_ & pb::REQUESTED_TRES) != 0) row.set_requested_tres(RequestedTres(context_.config, job));
    if ((parts_ & pb::DETAILS) != 0) *row.mutable_details() = context_.reader().DetailsOf(JobId{job.id()});
    if ((parts_ & pb::REQUESTED_RESOURCES) == 0) job.mutable_request()->clear_resources();
    if ((parts_ & pb::SHARES) == 0 && job.has_allocation()) job.mutable_allocation()->clear_shares();
    *row.mutable_job() = job;
    view_.Explain(context_.config, row, now_);
  }

  Context& context_;
  const Time now_ = Now();
  const QueueView view_;
  const ChannelPtr replies_;
  const std::uint32_t parts_;
  const bool wants_one_job_;
  JobScan scan_;
  std::vector<std::string> hidden_;
};

}  // namespace

void ListJobs(Context& context, const Caller& caller, const pb::ListJobs& request, QueueView view, ChannelPtr replies) {
  std::make_shared<Listing>(context, caller, request, std::move(view), std::move(replies))->Continue();
}

}  // namespace sluice
