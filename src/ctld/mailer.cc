#include "ctld/mailer.h"

#include <spdlog/spdlog.h>
#include <sys/mman.h>

#include "ctld/site_program.h"
#include "os/fd.h"

namespace sluice {
namespace {

constexpr int kMailersAtOnce = 4;

ArrayResults ResultsOfArray(StoreReader& reader, JobId array) {
  std::set<JobId> ids;
  for (const auto& [place, id] : reader.FamilyRecords({array}, Time{})) ids.insert(id);
  ArrayResults results;
  for (const JobId id : ids) {
    if (const std::optional<pb::Job> record = reader.FindJob(id)) results.Add(*record);
  }
  return results;
}

Status HandToMailer(const Config& config, const std::string& conf_path, Letter letter) {
  // A file rather than a pipe, which a mailer that reads nothing would block.
  const Fd body(memfd_create("mail", MFD_CLOEXEC));
  if (!body) return SystemError("cannot hold the mail");
  TRY(WriteAll(body.get(), letter.body));
  lseek(body.get(), 0, SEEK_SET);
  return RunForSite(config, conf_path, config.mail.program,
                    {.environment = std::move(letter.variables),
                     .arguments = {"-s", letter.subject, letter.to},
                     .may_leave_children = true,
                     .timeout = config.mail.timeout},
                    body.get());
}

}  // namespace

void Mailer::Send(MailOrder order) {
  if (!TakePlace(order.job.uid()))
    return spdlog::warn("no mail is sent about job {}: its user has {} waiting", order.job.id(), kMaxMailsWaiting);
  std::call_once(started_, [this] { senders_.RunOnThreads(kMailersAtOnce); });
  senders_.Post([this, order = std::move(order)] {
    try {
      Deliver(order);
    } catch (const StoreError& failure) {
      spdlog::error("no mail is sent about job {}: {}", order.job.id(), failure.what());
    }
    const std::lock_guard lock(mutex_);
    if (--waiting_[order.job.uid()] == 0) waiting_.erase(order.job.uid());
  });
}

bool Mailer::TakePlace(std::uint32_t uid) {
  const std::lock_guard lock(mutex_);
  return waiting_[uid] < kMaxMailsWaiting && ++waiting_[uid] > 0;
}

void Mailer::Deliver(const MailOrder& order) const {
  const std::shared_ptr<const Config> config = context_.config();
  if (config->mail.program.empty()) return;
  StoreReader& reader = context_.reader();
  const bool sums_up = order.of_whole_array && (order.type == MailType::kEnd || order.type == MailType::kFail);
  Letter letter = WriteLetter(order, reader.DetailsOf(order.job),
                              sums_up ? ResultsOfArray(reader, FamilyIdOf(order.job)) : ArrayResults(),
                              config->cluster_name, config->mail.domain);
  if (const Status sent = HandToMailer(*config, context_.conf_path, std::move(letter)); !sent)
    spdlog::warn("the mail about job {} was not sent: {}", order.job.id(), sent.error().message);
}

}  // namespace sluice
