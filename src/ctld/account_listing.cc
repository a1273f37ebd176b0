#include "ctld/account_listing.h"

#include "os/process.h"

namespace sluice {
namespace {

Time UntilOf(const pb::Window& window) { return window.has_until() ? FromUnix(window.until()) : Time::max(); }

}  // namespace

pb::Reply ListAccounts(const Config& config, pb::Directory directory, pb::DirectoryListing listing) {
  listing.set_cluster(config.cluster_name);
  *listing.mutable_directory() = std::move(directory);
  listing.set_limits_enforced(config.enforce_limits);
  for (const std::string& name : config.tracked_gres) listing.add_tres(name);
  pb::Reply reply;
  *reply.mutable_accounts() = std::move(listing);
  return reply;
}

pb::Reply ReportUsage(const Context& context, const pb::Window& window) {
  StoreReader& reader = context.reader();
  pb::DirectoryListing listing;
  reader.AtOneMoment([&] {
    *listing.mutable_report() = reader.history().ReportUsage(FromUnix(window.since()), UntilOf(window), Now());
  });
  return ListAccounts(*context.config(), reader.ReadDirectory(), std::move(listing));
}

void SendLog(Context& context, ReadLog read, const pb::Window& window, const ChannelPtr& replies,
             std::int64_t after_serial) {
  pb::Reply reply;
  reply.mutable_log()->set_cluster(context.config()->cluster_name);
  HistoryReader history = context.reader().history();
  reply.set_more((history.*read)(FromUnix(window.since()), UntilOf(window), after_serial, *reply.mutable_log()));
  if (!reply.more()) return Answer(replies, reply);
  replies->Write(reply.SerializeAsString(), [=, &context](bool sent) {
    sent ? context.Work(replies, [=, &context] { SendLog(context, read, window, replies, after_serial); })
         : replies->Abort();
  });
}

}  // namespace sluice
