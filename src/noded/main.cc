#include <spdlog/spdlog.h>

#include <csignal>

#include "model/hostlist.h"
#include "model/text.h"
#include "net/daemon.h"
#include "net/unix.h"
#include "noded/compute_node.h"
#include "noded/hearsay.h"
#include "noded/join.h"
#include "noded/renewal.h"
#include "os/command_line.h"
#include "os/files.h"
#include "os/process.h"
#include "os/readiness.h"

namespace sluice {
namespace {

struct Options {
  Joining joining{.state_folder = std::string(kSystemNodeFolder), .name = HostName()};
  std::string run_folder = std::string(kSystemRunFolder);
  std::string slurm_conf;
  std::string listen = ":6818";
  bool external_launcher = false;
  bool as_declared = false;
  bool describe = false;
};

Result<Options> ReadDaemonOptions(std::span<const std::string> words) {
  Options options;
  Joining& joining = options.joining;
  std::string controllers;
  const auto read_token = [&](const std::string& path) -> Status {
    if (!WasRestarted()) joining.token = TRY(ReadFile(path, kKiB));  // It has joined, and the file may have gone.
    return Ok{};
  };
  TRY(ReadOptions(
      {.usage = "Usage: sluice-noded --controller=HOST[:PORT] [OPTION...]\n"
                "Runs a compute or login node's daemon in the foreground, and logs to standard error.",
       .options =
           {{{"controller", 0, "HOST[:PORT]", "Where the controller listens (port 6817). A comma list names several.",
              "SLUICE_CONTROLLER"},
             &controllers},
            {{"token-file", 0, "FILE", "A file with a join token. Needed only until the node has joined."}, read_token},
            {{"token", 0, "TOKEN", "The token itself. Other users can read a command line.", "SLUICE_TOKEN"},
             &joining.token},
            {{"name", 0, "NAME", "This node's NodeName (the short host name)."}, &joining.name},
            {{"listen", 0, "ADDRESS", "Where a compute node takes steps from other nodes (:6818)."}, &options.listen},
            {{"state-dir", 0, "DIR", "For the certificate and the spool (/var/lib/sluice/noded)."},
             &joining.state_folder},
            {{"run-dir", 0, "DIR", "Where to put the socket for commands (/run/sluice)."}, &options.run_folder},
            {{"slurm-conf", 0, "FILE", "What jobs get as SLURM_CONF (slurm.conf in the run folder)."},
             &options.slurm_conf},
            {{"external-launcher", 0, "", "Never start sluice-stepd: it is a service of its own."},
             &options.external_launcher},
            {{"as-declared", 0, "", "Stay in service although declared memory or devices are missing."},
             &options.as_declared},
            {{"describe", 'C', "", "Print this machine's NodeName line, and exit."}, &options.describe}},
       .speaks_as_slurm = false},
      words));
  if (!IsNodeName(joining.name))
    return Error{fmt::format("'{}' cannot be a node's name", joining.name), "choose one with --name"};
  if (options.describe) return options;
  joining.controllers = SplitList(controllers);
  if (joining.controllers.empty()) return Error{"no controller is named", "give its address with --controller"};
  for (std::string& address : joining.controllers) {
    if (!Contains(address, ':') || address.ends_with(']')) address += ":6817";
  }
  joining.state_folder = AbsolutePath(joining.state_folder);
  return options;
}

Status Describe(const std::string& name) {
  const Result<std::vector<Gpu>> gpus = Nvml().Gpus();
  if (!gpus) Print(fmt::format("# {}\n", gpus.error().message));
  Print(fmt::format("NodeName={} {}{}\n", name, TRY(Topology::Discover()).Describe(),
                    gpus && !gpus->empty() ? " Gres=" + DescribeGpus(*gpus) : ""));
  std::fflush(stdout);
  return Ok{};
}

Status Serve(Options options) {
  Joining& joining = options.joining;
  std::signal(SIGCHLD, SIG_DFL);  // Were it ignored, a health check's status would be lost.
  TRY(MakeFolders(joining.state_folder, 0711));
  TRY(MakeFolders(options.run_folder, 0755));
  const Fd lock = TRY(LockPidFile(joining.state_folder + "/pid"));
  const TlsFiles files = TRY(ObtainCertificate(joining));
  const pb::Role role = TRY(IdentityIn(files.certificate)).role;
  const Hearsay hearsay(joining.state_folder);
  std::ranges::move(hearsay.Controllers(), std::back_inserter(joining.controllers));
  if (options.slurm_conf.empty()) {
    options.slurm_conf = AbsolutePath(options.run_folder + "/slurm.conf");
    if (!Exists(options.slurm_conf)) {
      TRY(ReplaceFile(options.slurm_conf, "# Commands find their socket beside this file. See: scontrol show config\n",
                      0644));
    }
  }

  Loop loop;
  Task hasten;
  const auto hear = [&](const pb::Leadership& news) {
    hearsay.Keep(news);
    hasten();
  };
  ControllerLink controller(loop, files, joining.controllers, hear, hearsay.Spread());
  Renewal renewal(loop, controller, joining.state_folder, files);
  ComputeNode node(loop, controller,
                   {.spool = {joining.state_folder + std::string(kSpoolFolder)},
                    .slurm_conf = options.slurm_conf,
                    .link_address = options.listen,
                    .spawn_launcher = !options.external_launcher,
                    .as_declared = options.as_declared});
  hasten = [&] {
    if (role == pb::COMPUTE) node.Hasten();
  };
  LinkRouter links(loop, files, joining.name, std::bind_front(&Attempts::Call, &node.attempts()));
  const auto serve_peer = [&](Method method, const std::optional<NodeIdentity>& /*peer*/, const ChannelPtr& channel) {
    method == Method::kLink ? links.ServePeer(channel) : channel->Abort();
  };
  const auto serve_command = [&](pb::Credentials credentials, std::string request, const ChannelPtr& replies) {
    if (pb::Request parsed; parsed.ParseFromString(request) && parsed.has_open_link())
      return links.Serve(std::move(*parsed.mutable_open_link()), credentials.uid(), replies);
    controller.Relay(std::move(credentials), std::move(request), replies);
  };
  const std::string address = options.listen.starts_with(':') ? "[::]" + options.listen : options.listen;
  Status serving = role == pb::COMPUTE ? ServeRpc(loop, address, files, {.is_bulky = true}, serve_peer) : Ok{};
  if (serving && role == pb::COMPUTE) serving = node.Start();
  if (serving) serving = ServeCommands(loop, options.run_folder + std::string(kNodeSocket), serve_command);
  if (!serving) Die(serving.error());  // gRPC's threads are not made to be unwound.
  spdlog::info("{} is serving as a {} node", joining.name, role == pb::COMPUTE ? "compute" : "login");
  AnnounceReadiness();
  loop.Run();
  return Ok{};
}

}  // namespace
}  // namespace sluice

int main(int argc, char** argv) {
  using namespace sluice;
  RunDaemon([&]() -> Status {
    Options options = TRY(ReadDaemonOptions(std::vector<std::string>(argv + 1, argv + argc)));
    return options.describe ? Describe(options.joining.name) : Serve(std::move(options));
  });
}
