#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <thread>

#include "cli/client.h"
#include "cli/commands.h"
#include "cli/sluice/cluster_folder.h"
#include "model/confinement.h"
#include "model/hostlist.h"
#include "model/text.h"
#include "os/command_line.h"
#include "os/files.h"
#include "os/process.h"
#include "os/sockets.h"

namespace sluice {
namespace {

using namespace std::chrono_literals;

// Relative to the folder, in which the daemons run, because a socket's address is short.
constexpr const char* kNodeAddress = "unix:ctld/nodes.sock";
constexpr std::chrono::seconds kPatience = 120s;

class Daemon {
 public:
  Daemon(std::string state_folder, std::vector<std::string> command)
      : state_(std::move(state_folder)), command_(std::move(command)) {}

  bool is_running() const { return pid_ || PidFileHolder(state_ + "/pid"); }

  // Starts it if it is not running, but only once.
  Status Keep(const ClusterFolder& folder) {
    if (pid_ && waitpid(*pid_, nullptr, WNOHANG) != 0) return Failure("has stopped");
    if (is_running()) return Ok{};
    const Fd log(open(log_file().c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
    if (!log) return SystemError(log_file());
    pid_ = TRY(Spawn(command_, {.output = log.get(), .errors = log.get(), .folder = folder.path}));
    return Ok{};
  }

  Error Failure(std::string_view what) const {
    const Result<std::string> log = ReadFile(log_file());
    const std::vector<std::string_view> lines = Split(log ? Trim(*log) : "", '\n');
    return {fmt::format("{} {}; its log ends:\n{}", command_.front(), what,
                        Join(std::span(lines).last(std::min<std::size_t>(lines.size(), 2)), "\n")),
            "all of it is in " + log_file()};
  }

 private:
  std::string log_file() const { return state_ + "/log"; }

  std::string state_;
  std::vector<std::string> command_;
  std::optional<pid_t> pid_;
};

// `step` returns a daemon that is not ready yet, or null.
template <class Step>
Status Await(Step step) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (const Daemon* unready = TRY(step())) {
    if (std::chrono::steady_clock::now() > deadline) return unready->Failure("does not answer");
    std::this_thread::sleep_for(10ms);
  }
  return Ok{};
}

Result<pb::Reply> AskOnce(const ClusterFolder& folder, const pb::Request& request) {
  OrRefusal<pb::Reply> reply = Ask(request, {.to_connect = 2s, .to_answer = 10s, .socket = folder.socket()});
  if (!reply)
    return Error{reply.error().detail().empty() ? std::string(MessageOf(reply.error())) : reply.error().detail(),
                 reply.error().hint()};
  return *std::move(reply);
}

Status StartController(const ClusterFolder& folder) {
  TRY(MakeFolders(folder.controller(), 0700));
  std::vector<std::string> command = {SiblingProgram("sluice-ctld"),
                                      "--conf",
                                      folder.conf(),
                                      "--state-dir",
                                      folder.controller(),
                                      "--run-dir",
                                      folder.path,
                                      "--listen",
                                      kNodeAddress};
  if (geteuid() != 0) command.emplace_back("--single-user");
  Daemon controller(folder.controller(), command);
  return Await([&]() -> Result<const Daemon*> {
    TRY(controller.Keep(folder));
    pb::Request request;
    request.mutable_ping();
    const OrRefusal<pb::Reply> reply = Ask(request, {.to_connect = 0s, .to_answer = 10s, .socket = folder.socket()});
    return !reply && reply.error().code() == Refusal::OUT_OF_REACH ? &controller : nullptr;
  });
}

Status WriteToken(const ClusterFolder& folder, const std::vector<std::string>& names, const std::string& path) {
  pb::Request request;
  pb::JoinToken& token = *request.mutable_create_token();
  token.set_role(pb::COMPUTE);
  token.set_nodes(FoldHostList(names));
  token.set_expiry_time(ToUnix(Now() + 2 * kPatience));
  return ReplaceFile(path, TRY(AskOnce(folder, request)).token(), 0600);
}

Status CheckNodeCount(std::size_t nodes) {
  if (nodes <= kMaxNodesOnOneMachine) return Ok{};
  return Error{
      fmt::format("the configuration has {} nodes, and one machine runs at most {}", nodes, kMaxNodesOnOneMachine),
      "`sluice check` reads a configuration without starting it"};
}

// Those that the controller has, which scontrol may have added to.
Status StartNodes(const ClusterFolder& folder) {
  const std::string token_file = folder.controller() + "/token";
  pb::Request request;
  request.mutable_list_cluster();
  const pb::Reply known = TRY(AskOnce(folder, request));
  TRY(CheckNodeCount(static_cast<std::size_t>(known.cluster().nodes_size())));
  std::vector<std::string> names;
  std::map<std::string, Daemon> daemons;
  for (const pb::NodeInfo& node : known.cluster().nodes()) {
    const std::string& name = names.emplace_back(node.record().name());
    const std::string own = folder.node(name);
    TRY(MakeFolders(own, 0711));
    daemons.try_emplace(
        name, own,
        std::vector<std::string>{SiblingProgram("sluice-noded"), "--name", name, "--controller", kNodeAddress,
                                 "--token-file", token_file, "--state-dir", own, "--run-dir", own, "--slurm-conf",
                                 folder.conf(), "--listen", "unix:nodes/" + name + "/link.sock", "--as-declared"});
  }
  if (!std::ranges::all_of(daemons, [](const auto& entry) { return entry.second.is_running(); }))
    TRY(WriteToken(folder, names, token_file));

  return Await([&]() -> Result<const Daemon*> {
    const pb::Reply reply = TRY(AskOnce(folder, request));
    for (auto& [name, daemon] : daemons) TRY(daemon.Keep(folder));
    for (const pb::NodeInfo& node : reply.cluster().nodes()) {
      const auto daemon = daemons.find(node.record().name());
      if (daemon != daemons.end() &&
          !(node.responding() && ConnectTo(folder.node(daemon->first) + std::string(kNodeSocket))))
        return &daemon->second;
    }
    return nullptr;
  });
}

Status HaveItReadAnew(const ClusterFolder& folder) {
  pb::Request request;
  request.mutable_reconfigure();
  const pb::Reply reply = TRY(AskOnce(folder, request));
  for (const std::string& line : reply.notices().lines()) Print(line + "\n");
  return Ok{};
}

std::string UnmetLimitsOf(const ClusterFolder& folder, const Config& config) {
  const Fd launcher =
      config.nodes.empty() ? Fd() : ConnectTo(folder.spool(config.nodes.front().name).launcher_socket(), 5s);
  const Result<std::string> answer = SendFrame(launcher.get(), "") ? ReceiveFrame(launcher.get(), kKiB) : Error{};
  return answer ? UnmetLimits(config.confinement, *answer) : "";
}

void Announce(const ClusterFolder& folder, const Config& config) {
  std::uint64_t cpus = 0;
  std::uint64_t gpus = 0;
  Megabytes memory = 0;
  for (const NodeConfig& node : config.nodes) {
    cpus += node.cpus;
    memory += node.memory;
    for (const GresPool& pool : node.gres) gpus += pool.name == "gpu" ? pool.count : 0;
  }
  const auto count = [](std::uint64_t number, std::string_view noun) {
    return fmt::format("{} {}{}", number, noun, number == 1 ? "" : "s");
  };
  Print(fmt::format("The cluster in {} is up: {}, {}, {} of memory, {}.\n", folder.path,
                    count(config.nodes.size(), "node"), count(cpus, "CPU"), FormatMegabytes(memory),
                    count(gpus, "GPU")));
  if (const std::string unmet = UnmetLimitsOf(folder, config); !unmet.empty()) Print(unmet + ".\n");
  if (std::ranges::any_of(config.notices,
                          [](const Notice& notice) { return notice.kind != Notice::Kind::kNotNeeded; })) {
    Print(fmt::format("Some of its configuration has no effect. To see what:\n  sluice check {}\n", folder.conf()));
  }
  if (FindCommandSocket() != folder.socket())
    Print(fmt::format("To send commands to it:\n  export SLURM_CONF={}\n", folder.conf()));
}

Status Up(Words words) {
  std::string chosen;
  std::string source;
  TRY(ReadOptions(
      {.usage = "Usage: sluice up [OPTION...]\n"
                "Starts a controller and its nodes on this machine, or those that have died or been added.\n"
                "Without root, the cluster runs only your own jobs.",
       .options = {{{"dir", 0, "DIR", "Where to keep the cluster (~/.local/state/sluice)."}, &chosen},
                   {{"conf", 0, "FILE", "A slurm.conf to use (one node, with all that this machine has)."}, &source}},
       .speaks_as_slurm = false},
      words));
  umask(022);  // Other users must reach the socket, and their jobs' scripts.
  const ClusterFolder folder = TRY(OpenClusterFolder(chosen, true));
  const SettledConfig settled = TRY(SettleConfig(folder, source));
  TRY(CheckNodeCount(settled.config.nodes.size()));
  TRY(StartController(folder));
  if (settled.is_news) TRY(HaveItReadAnew(folder));
  TRY(StartNodes(folder));
  Announce(folder, settled.config);
  return Ok{};
}

}  // namespace

int RunUp(Words words) {
  const Status outcome = Up(words);
  return outcome ? 0 : Fail(outcome.error());
}

}  // namespace sluice
