#include "cli/import/carrier.h"

#include <fmt/format.h>

#include "cli/client.h"
#include "model/limits.h"
#include "model/text.h"

namespace sluice {

Status Carrier::Queue(std::string label, std::function<void()> if_here) {
  constexpr std::size_t kItemsInAPiece = 500;
  queued_.emplace_back(std::move(label), std::move(if_here));
  if (!piece_.past().empty()) bytes_ += piece_.past().rbegin()->ByteSizeLong();
  if (!piece_.waiting().empty()) bytes_ += piece_.waiting().rbegin()->ByteSizeLong();
  // A reservation goes alone, since the refusal of one of its people is that of its piece.
  return queued_.size() < kItemsInAPiece && bytes_ < 256 * kKiB && piece_.reservations().empty() ? Ok{} : Send();
}

Status Carrier::Send() {
  const auto items = std::exchange(queued_, {});
  bytes_ = 0;
  pb::Request request;
  pb::Import& import = *request.mutable_import_from_slurm() = std::exchange(piece_, {});
  import.set_dry_run(dry_run_);
  if (rehearsed_ && import.past().empty()) *import.mutable_rehearsed_accounts() = *rehearsed_;
  piece_.set_usage_time(import.usage_time());
  const OrRefusal<pb::Reply> reply = Ask(request);
  const Refusal::Code code = reply ? Refusal::OTHER : reply.error().code();
  if (code == Refusal::INVALID_USER || code == Refusal::INVALID_GROUP || code == Refusal::TOO_LARGE) {
    for (const auto& [label, if_here] : items) LeaveOut(label, reply.error().hint());
    if (!items.empty()) return Ok{};
  }
  if (!reply) return ToError(reply.error());
  if (std::ssize(items) != reply->imported().verdicts_size()) return Error{"the controller's reply is malformed"};
  for (std::size_t position = 0; const pb::ImportVerdict& verdict : reply->imported().verdicts()) {
    const auto& [label, if_here] = items[position++];
    const bool is_old = verdict.kind() == pb::ImportVerdict::ALREADY;
    verdict.kind() == pb::ImportVerdict::REFUSED ? LeaveOut(label, verdict.why())
                                                 : Count(is_old ? 0 : 1, is_old ? 1 : 0);
    if (verdict.kind() != pb::ImportVerdict::REFUSED && if_here) if_here();
    if (verdict.kind() == pb::ImportVerdict::IN_PLACE_OF_COPY)
      Remark("Jobs that have since ended in Slurm leave the queue here.");
  }
  return Ok{};
}

void Carrier::Count(std::size_t carried, std::size_t already) {
  counts_.back().carried += carried;
  counts_.back().already += already;
}

void Carrier::LeaveOut(const std::string& label, const std::string& why) {
  constexpr std::size_t kMostCauses = 1000;
  constexpr std::size_t kMostExamples = 20;
  ++counts_.back().left_out;
  Cause& cause = left_out_[left_out_.size() < kMostCauses || left_out_.contains(why) ? why : "of other causes"];
  if (cause.count++ < kMostExamples) cause.examples.push_back(Excerpt(label));
}

std::string Carrier::Summary() const {
  constexpr std::string_view kLine = "{:24}{:>10}{:>14}{:>13}\n";
  std::string text = fmt::format(kLine, "", dry_run_ ? "To carry" : "Carried", "Already here", "Not carried");
  for (const Counts& each : counts_) text += fmt::format(kLine, each.kind, each.carried, each.already, each.left_out);
  if (!left_out_.empty()) text += "\nNot carried:\n";
  for (const auto& [why, cause] : left_out_) {
    const std::size_t more = cause.count - cause.examples.size();
    text += fmt::format("  {}{}: {}\n", Join(cause.examples, ", "), more > 0 ? fmt::format(" and {} more", more) : "",
                        Printable(why));
  }
  if (!remarks_.empty()) text += "\n";
  for (const std::string& remark : remarks_) text += Printable(remark) + "\n";
  return text;
}

}  // namespace sluice
