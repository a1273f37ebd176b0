#include "cli/why/inquiry.h"

#include "model/family.h"
#include "model/text.h"

namespace sluice {
namespace {

// Of several records: one that waits, else one that runs, else one that did not end well.
const JobView& MostTelling(const std::vector<JobView>& jobs) {
  return *std::ranges::min_element(jobs, {}, [](const JobView& view) {
    const pb::JobState state = view.job().state();
    return std::tuple(state != pb::PENDING, HasEnded(state), state == pb::COMPLETED,
                      view.row->reason() == pb::DEPENDENCY, view.Rank());
  });
}

}  // namespace

OrRefusal<Inquiry> InquireAfter(const std::string& label, std::uint32_t more_parts) {
  pb::ListJobs list;
  if (const Status read = Worded("Invalid job id: ", AddIds(*list.mutable_filter(), label)); !read)
    return Refuse(Refusal::INVALID_JOB, read.error().hint, read.error().message);
  list.mutable_window();
  list.set_parts(pb::DETAILS | pb::CONDITIONS | pb::REQUESTED_RESOURCES | more_parts);
  while (true) {
    JobListing listing = TRY(AskForJobs(list));
    if (listing.jobs.empty()) return Refuse(Refusal::INVALID_JOB, "", "there is no job " + Excerpt(label));
    const JobView view = MostTelling(listing.jobs);
    pb::Request request;
    request.set_diagnose(view.job().id());
    const OrRefusal<pb::Reply> reply = view.job().state() == pb::PENDING ? Ask(request) : pb::Reply();
    if (!reply && reply.error().code() == Refusal::JOB_NOT_PENDING) continue;  // It has just started.
    if (!reply) return reply.error();
    return Inquiry{std::move(listing), view, reply->diagnosis()};
  }
}

}  // namespace sluice
