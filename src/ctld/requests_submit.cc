// A submission's way to the core.
#include <unistd.h>

#include "ctld/job_control.h"
#include "ctld/requests.h"
#include "net/certificates.h"

namespace sluice {
namespace {

std::optional<std::string> HintAboutMail(const Config& config, const NewJob& fresh) {
  if (MailTypesIn(fresh.components.front().submission.submission().details()) == 0) return std::nullopt;
  if (access(config.mail.program.c_str(), X_OK) == 0) return std::nullopt;
  return "no mail will be sent: the controller has no MailProg";
}

}  // namespace

// A plain submission, for which nothing has to be looked up.
bool Requests::IsLight(const Arrival& arrival) const {
  const pb::Submit& submit = arrival.request.submit();
  const pb::JobDetails& details = submit.submission().details();
  return arrival.request.has_submit() && submit.more().empty() && submit.array().empty() &&
         details.dependency().empty() && MailTypesIn(details) == 0 &&
         context_.config()->submit_filters.plugins.empty() &&
         !context_.shortcuts.keys.MayHave(KeyOf(submit, arrival.credentials.uid(), 0));
}

void Requests::Submit(const Caller& caller, const pb::Credentials& credentials, pb::Submit submit,
                      const ChannelPtr& replies) {
  const bool test_only = submit.test_only();
  // A retry of one that was taken must get its job, whatever the script would say now.
  if (context_.config()->submit_filters.plugins.empty() ||
      (!test_only && context_.reader().FindKey(KeyOf(submit, caller.uid, 0))))
    return Enter(caller, credentials, NewJob::From(std::move(submit), caller.uid), test_only, {}, replies);
  screening_.Join(caller, replies,
                  [=, this, held = std::make_shared<pb::Submit>(std::move(submit))](Screening& screening) {
                    OrRefusal<NewJob> screened = screening.Screen(std::move(*held));
                    Enter(caller, credentials, std::move(screened), test_only, screening.messages, replies);
                  });
}

void Requests::Enter(const Caller& caller, const pb::Credentials& credentials, OrRefusal<NewJob> read, bool test_only,
                     const std::vector<std::string>& messages, const ChannelPtr& replies) {
  const auto reply_for = [messages](OrRefusal<pb::Submitted> outcome) {
    pb::Reply reply;
    auto& lines = outcome ? *(*reply.mutable_submitted() = *std::move(outcome)).mutable_messages()
                          : *(*reply.mutable_refusal() = outcome.error()).mutable_messages();
    lines.Assign(messages.begin(), messages.end());
    return reply;
  };
  if (!read) return Answer(replies, reply_for(read.error()));
  NewJob fresh = *std::move(read);
  LookUp(context_.reader(), fresh.history);
  if (test_only) {
    return Decide(replies, [=, fresh = std::move(fresh)](Cluster& cluster, Time now) -> OrRefusal<pb::Reply> {
      return reply_for(cluster.TestSubmission(caller, fresh, now));
    });
  }
  for (NewJob::Component& component : fresh.components) {
    pb::NewSubmission& stored = component.submission;
    stored.set_script_digest(Sha256(stored.submission().script()));
    stored.set_environment_digest(Sha256(stored.submission().environment()));
    *stored.mutable_submission()->mutable_details()->mutable_groups() = credentials.groups();
  }
  fresh.stored_under_key = context_.reader().FindKey(fresh.key());
  const std::optional<std::string> hint = HintAboutMail(*context_.config(), fresh);
  Decide(replies, [=, this, fresh = std::move(fresh)](Cluster& cluster, Time now) mutable -> OrRefusal<pb::Reply> {
    const pb::JobRequest& first = fresh.components.front().request;
    const bool attended = first.interactive() && !first.unattended();
    OrRefusal<pb::Submitted> submitted = cluster.Submit(caller, std::move(fresh), now);
    if (submitted && attended) watchers_.Expect({JobId{submitted->job_id()}, std::nullopt});
    if (submitted && hint) submitted->add_hints(*hint);
    return reply_for(std::move(submitted));
  });
}

}  // namespace sluice
