#include "ctld/account_listing.h"

#include <fmt/core.h>
#include "model/refusal.h"
#include "os/process.h"

namespace sluice {
namespace {

Time UntilOf(const pb::Window& window) { return window.has_until() ? FromUnix(window.until()) : Time::max(); }

pb::Reply ListWithReport(const Context& context, const Sight& sight,
                         const std::function<pb::UsageReport(HistoryReader)>& make) {
  StoreReader& reader = context.reader();
  pb::DirectoryListing listing;
  reader.AtOneMoment([&] { *listing.mutable_report() = make(reader.history()); });
  return ListAccounts(*context.config(), sight, reader.ReadDirectory(), std::move(listing));
}

}  // namespace

pb::Reply ListAccounts(const Config& config, const Sight& sight, pb::Directory directory,
                       pb::DirectoryListing listing) {
  listing.set_cluster(config.cluster_name);
  *listing.mutable_directory() = std::move(directory);
  listing.set_limits_enforced(config.enforce_limits);
  for (const std::string& name : config.tracked_gres) listing.add_tres(name);
  sight.Trim(listing);
  pb::Reply reply;
  *reply.mutable_accounts() = std::move(listing);
  return reply;
}

pb::Reply ReportUsage(const Context& context, const Sight& sight, const pb::Window& window) {
  return ListWithReport(context, sight, [&](HistoryReader history) {
    return history.ReportUsage(FromUnix(window.since()), UntilOf(window), Now());
  });
}

pb::Reply ReportDays(const Context& context, const Sight& sight, std::uint32_t days) {
  constexpr std::uint32_t kMostDays = 92;
  if (days > kMostDays) return ReplyWith(Refuse(Refusal::TOO_LARGE, fmt::format("{} days at most", kMostDays)));
  return ListWithReport(context, sight, [&](HistoryReader history) { return history.ReportDays(days, Now()); });
}

void SendLog(Context& context, const Sight& sight, ReadLog read, const pb::Window& window, const ChannelPtr& replies,
             std::int64_t after_serial) {
  pb::Reply reply;
  reply.mutable_log()->set_cluster(context.config()->cluster_name);
  HistoryReader history = context.reader().history();
  reply.set_more((history.*read)(FromUnix(window.since()), UntilOf(window), after_serial, *reply.mutable_log()));
  sight.Trim(*reply.mutable_log());
  if (!reply.more()) return Answer(replies, reply);
  replies->Write(reply.SerializeAsString(), [=, &context](bool sent) {
    sent ? context.Work(replies, [=, &context] { SendLog(context, sight, read, window, replies, after_serial); })
         : replies->Abort();
  });
}

}  // namespace sluice
