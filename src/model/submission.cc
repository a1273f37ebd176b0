#include "model/submission.h"

#include <fmt/core.h>

#include "model/limits.h"

namespace sluice {

OrRefusal<> CheckSubmissionSize(const pb::Submit& submit) {
  struct Part {
    std::string_view name;
    std::size_t size;
    std::size_t limit;
  };
  const pb::JobRequest& request = submit.request();
  const Part parts[] = {
      {"the script", submit.submission().script().size(), kMaxScriptBytes},
      {"the environment", submit.submission().environment().size(), kMaxEnvironmentBytes},
      {"the job's name", request.name().size(), kMaxNameBytes},
      {"the account and QoS", request.account().size() + request.qos().size(), kMaxNameBytes},
      {"the node lists, constraints and other options", request.ByteSizeLong(), kMaxRequestBytes},
      {"the arguments, paths and comment", submit.submission().details().ByteSizeLong(), kMaxDetailsBytes},
      {"the submission's key", submit.key().size(), kMaxNameBytes}};
  for (const Part& part : parts) {
    if (part.size <= part.limit) continue;
    return Refuse(Refusal::TOO_LARGE,
                  fmt::format("{}: {} bytes is past the limit of {}", part.name, part.size, part.limit));
  }
  if (submit.key().empty()) return Refuse(Refusal::OTHER, "a submission needs a key");
  return Ok{};
}

}  // namespace sluice
