#include "model/submission.h"

#include <fmt/core.h>

#include "model/limits.h"

namespace sluice {
namespace {

struct SizedPart {
  std::string_view name;
  std::size_t size;
  std::size_t limit;
};

OrRefusal<> CheckSizes(std::initializer_list<SizedPart> parts) {
  for (const SizedPart& part : parts) {
    if (part.size <= part.limit) continue;
    return Refuse(Refusal::TOO_LARGE,
                  fmt::format("{}: {} bytes is past the limit of {}", part.name, part.size, part.limit));
  }
  return Ok{};
}

}  // namespace

OrRefusal<> CheckJobSize(const pb::JobRequest& request, const pb::JobDetails& details) {
  return CheckSizes({{"the job's name", request.name().size(), kMaxNameBytes},
                     {"the account and QoS", request.account().size() + request.qos().size(), kMaxNameBytes},
                     {"the node lists, constraints and other options", request.ByteSizeLong(), kMaxRequestBytes},
                     {"the arguments, paths, dependency and comment", details.ByteSizeLong(), kMaxDetailsBytes}});
}

OrRefusal<> CheckSubmissionSize(const pb::Submit& submit) {
  TRY(CheckSizes({{"the script", submit.submission().script().size(), kMaxScriptBytes},
                  {"the environment", submit.submission().environment().size(), kMaxEnvironmentBytes},
                  {"the submission's key", submit.key().size(), kMaxNameBytes}}));
  TRY(CheckJobSize(submit.request(), submit.submission().details()));
  if (submit.more_size() >= kMaxComponents)
    return Refuse(Refusal::TOO_LARGE, fmt::format("a job may have at most {} components", kMaxComponents));
  for (const pb::Component& component : submit.more()) TRY(CheckJobSize(component.request(), component.details()));
  if (submit.key().empty()) return Refuse(Refusal::OTHER, "a submission needs a key");
  return Ok{};
}

}  // namespace sluice
