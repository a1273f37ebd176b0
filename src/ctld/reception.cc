#include "ctld/reception.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include "config/service_keys.h"
#include "ctld/node_settings.h"
#include "model/refusal.h"
#include "os/locations.h"
#include "os/process.h"
#include "os/sockets.h"
#include "web/site.h"

namespace sluice {
namespace {

Traffic TrafficOfNodes(const Config& config) {
  // A small part of SlurmdTimeout, which begins to run only once the silence is noticed.
  const Seconds patience = std::clamp(config.node_timeout / 20, Seconds{1}, Seconds{30});
  return {.ping_interval = std::max(patience, std::chrono::ceil<Seconds>(SpreadFor(config))), .patience = patience};
}

// For code that asks as a command does, and may block: one end of a connection whose other end goes to `serve`.
Fd ConnectWithin(Loop& loop, pb::Credentials credentials, OnCommand serve) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return {};
  const ChannelPtr channel = UnixChannel(loop, Fd(ends[0]));
  channel->Read(
      [channel, credentials = std::move(credentials), serve = std::move(serve)](std::optional<std::string> request) {
        request ? serve(credentials, *std::move(request), channel) : channel->Abort();
      });
  return Fd(ends[1]);
}

}  // namespace

Status Reception::OpenSocket() {
  const std::string socket = run_folder_ + std::string(kControllerSocket);
  TRY(ServeCommands(context_.io, socket, std::bind_front(&Reception::ServeCommand, this)));
  spdlog::info("serving commands at {}", socket);
  return Ok{};
}

Status Reception::OpenPorts(const pb::Authority& authority) {
  if (std::exchange(has_ports_, true)) return Ok{};
  TRY(ServeRpc(context_.io, address_, MakeControllerFiles(authority), TrafficOfNodes(*context_.config()),
               std::bind_front(&Reception::ServeCall, this)));
  spdlog::info("serving nodes at {}", address_);
  return OpenWeb(authority);
}

Status Reception::OpenWeb(const pb::Authority& authority) {
  context_.web_url = TRY(ServeWeb({.config = [this] { return context_.config(); },
                                   .authority = authority,
                                   .run_folder = run_folder_,
                                   .connect =
                                       [this](const pb::Credentials& credentials) {
                                         return ConnectWithin(context_.io, credentials,
                                                              std::bind_front(&Reception::ServeCommand, this));
                                       }}));
  if (!context_.web_url.empty()) spdlog::info("serving the dashboard, REST and metrics at {}", context_.web_url);
  return Ok{};
}

void Reception::Lead(Leader leader) {
  context_.io.Post([this, leader = std::move(leader)] {
    leader_ = leader;
    for (const ChannelPtr& vigil : vigils_) Announce(vigil);
  });
}

void Reception::FindLeader(const pb::Authority& authority, const std::string& own_host) {
  const std::shared_ptr<const Config> config = context_.config();
  std::vector<std::string> others;
  for (const ControllerHost& host : config->controller_hosts) {
    if (host.name != own_host) others.push_back(AddressOf(host, *config));
  }
  if (others.empty()) return;
  TlsFiles files{.authority = authority.certificate(), .certificate = {}, .private_key = MakePrivateKey()};
  constexpr std::uint32_t kPastAllRevocations = std::numeric_limits<std::uint32_t>::max();
  files.certificate =
      CertifyNode(authority, {pb::LOGIN, own_host, kPastAllRevocations}, PublicKeyOf(files.private_key));
  context_.io.Post([this, files, others] { link_.emplace(context_.io, files, others); });
}

void Reception::ReportTrouble(const std::string& trouble) {
  if (!trouble.empty()) spdlog::warn("does not stand by yet: {}", trouble);
  context_.io.Post([this, trouble] { trouble_ = trouble; });
}

Status Reception::FetchSnapshot(const std::string& path) {
  pb::Credentials own;
  own.set_uid(geteuid());
  own.set_gid(getegid());
  pb::Request request;
  request.mutable_back_up();
  const Fd leader = ConnectWithin(context_.io, own, std::bind_front(&Reception::ServeCommand, this));
  const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (!leader || !file) return SystemError(path);
  TRY(SendFrame(leader.get(), request.SerializeAsString()));
  pb::Reply reply;
  do {
    reply.ParseFromString(TRY(ReceiveFrame(leader.get(), kMaxReplyBytes)));
    if (!reply.has_backup()) return Error{"the leader gives no snapshot: " + reply.refusal().hint()};
    TRY(WriteAll(file.get(), reply.backup().data()));
  } while (reply.more());
  if (fsync(file.get()) != 0) return SystemError(path);
  return Ok{};
}

pb::Reply Reception::NoLeader() const {
  return ReplyWith(Refuse(
      Refusal::OUT_OF_REACH,
      "no controller is known to lead" + (trouble_.empty() ? "" : "; this one says: " + trouble_.substr(0, kKiB))));
}

void Reception::ServeCommand(pb::Credentials credentials, std::string request, const ChannelPtr& replies) {
  if (leader_) return leader_->serve_command(std::move(credentials), std::move(request), replies);
  if (link_ && link_->has_leader()) return link_->Relay(std::move(credentials), std::move(request), replies);
  Answer(replies, NoLeader());
}

void Reception::ServeCall(Method method, const std::optional<NodeIdentity>& peer, const ChannelPtr& channel) {
  if (method == Method::kVigil) return KeepVigil(channel);
  if (leader_) return leader_->serve_node(method, peer, channel);
  method == Method::kRelay ? Answer(channel, NoLeader()) : channel->Abort();
}

// The caller says one thing, and then nothing until it goes.
void Reception::KeepVigil(const ChannelPtr& channel) {
  channel->ReadWithin(Seconds{30}, [this, channel](const std::optional<std::string>& greeting) {
    if (!greeting) return channel->Abort();
    vigils_.insert(channel);
    if (leader_) Announce(channel);
    channel->Read([this, channel](const std::optional<std::string>& /*hang_up*/) {
      vigils_.erase(channel);
      channel->Abort();
    });
  });
}

void Reception::Announce(const ChannelPtr& vigil) const {
  const std::shared_ptr<const Config> config = context_.config();
  pb::Leadership news;
  news.set_epoch(leader_->epoch);
  news.set_spread_milliseconds(static_cast<std::uint32_t>(SpreadFor(*config).count()));
  for (const ControllerHost& host : config->controller_hosts) {
    if (config->etcd.is_used()) news.add_controllers(AddressOf(host, *config));
  }
  vigil->Write(news.SerializeAsString());
}

}  // namespace sluice
