#include "ctld/controller.h"

#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/load.h"
#include "ctld/hook_runner.h"
#include "ctld/housekeeper.h"
#include "ctld/mailer.h"
#include "ctld/node_sessions.h"
#include "ctld/requests.h"
#include "net/daemon.h"
#include "net/rpc.h"
#include "net/unix.h"
#include "os/command_line.h"
#include "os/files.h"
#include "os/locations.h"
#include "os/process.h"
#include "os/readiness.h"
#include "store/backup.h"

namespace sluice {
namespace {

constexpr int kBackgroundNiceness = 10;
constexpr Seconds kRollUpDelay{60};

class Controller {
 public:
  Controller(const Config& config, const std::string& conf_path, const std::string& store_path,
             std::optional<std::uint32_t> only_uid)
      : context_(config, conf_path, store_path),
        watchers_(context_, engine_),
        gate_(context_, engine_, watchers_),
        sessions_(context_, engine_),
        housekeeper_(context_, engine_),
        mailer_(context_),
        hook_runner_(context_, engine_),
        requests_(context_, engine_, watchers_, gate_, only_uid),
        engine_(config, store_path, context_.statistics,
                {.deliver = [this](Journal& journal, std::uint64_t epoch) { return Deliver(journal, epoch); },
                 .reloaded = [this] { sessions_.DropAll(); },
                 .configured = std::bind_front(&Controller::Follow, this)}) {}

  Status Serve(const std::string& address, const std::string& socket) {
    context_.workers.RunOnThreads(Context::kWorkers);
    context_.background.Post([] { setpriority(PRIO_PROCESS, static_cast<id_t>(gettid()), kBackgroundNiceness); });
    context_.background.RunOnThreads(1);
    watchers_.ExpectAll();
    housekeeper_.Wake(Seconds{0});
    // A small part of SlurmdTimeout, which begins to run only once the silence is noticed.
    const Seconds ping_interval = std::clamp(context_.config()->node_timeout / 20, Seconds{1}, Seconds{30});
    TRY(ServeRpc(context_.io, address, MakeControllerFiles(engine_.authority()), ping_interval,
                 [this](Method method, const std::optional<NodeIdentity>& peer, const ChannelPtr& channel) {
                   if (method == Method::kJoin) return sessions_.Join(channel);
                   if (method == Method::kLink) return channel->Abort();
                   method == Method::kSession ? sessions_.Begin(*peer, channel)
                                              : requests_.ServeRelayed(*peer, channel);
                 }));
    TRY(ServeCommands(context_.io, socket, std::bind_front(&Requests::ServeLocal, &requests_)));
    spdlog::info("serving nodes at {} and commands at {}", address, socket);
    AnnounceReadiness();
    context_.io.Run();
    return Ok{};
  }

 private:
  Engine::Effect Follow(const std::shared_ptr<const Config>& config, std::uint64_t epoch) {
    context_.Follow(config);
    for (const Notice& notice : config->notices) {
      if (notice.where == "scontrol") spdlog::warn("{}", FormatNotice(notice));
    }
    return sessions_.Follow(*config, epoch);
  }

  Engine::Effect Deliver(Journal& journal, std::uint64_t epoch) {
    std::vector<Subject> changed;
    for (const pb::JobChange& job : journal.batch.jobs()) {
      changed.emplace_back(job.id(), std::nullopt);
      if (job.kind() != pb::JobChange::END) continue;
      housekeeper_.Wake(kRollUpDelay);
      if (job.family() != 0) changed.emplace_back(job.family(), std::nullopt);
    }
    for (const pb::Step& step : journal.batch.steps()) changed.emplace_back(step.job(), step.id());
    std::ranges::sort(changed);
    changed.erase(std::unique(changed.begin(), changed.end()), changed.end());
    for (const Subject& subject : changed) gate_.Changed(subject.first);
    return [this, send = sessions_.Deliver(std::move(journal.orders), epoch), changed = std::move(changed),
            hooks = std::move(journal.hooks), mails = std::move(journal.mails)](const Status& stored) {
      send(stored);
      if (!stored) return;
      if (!changed.empty()) watchers_.Changed(changed);
      for (const HookOrder& order : hooks) hook_runner_.Obey(order);
      for (const MailOrder& order : mails) mailer_.Send(order);
    };
  }

  Context context_;
  Watchers watchers_;
  StepGate gate_;
  NodeSessions sessions_;
  Housekeeper housekeeper_;
  Mailer mailer_;
  HookRunner hook_runner_;
  Requests requests_;
  Engine engine_;  // Last, since its thread calls the others as soon as it exists.
};

}  // namespace

Status RestoreController(const ControllerOptions& options, const std::string& backup) {
  TRY(MakeFolders(options.state_folder, 0700));
  const Result<Fd> lock = LockPidFile(options.state_folder + "/pid");
  if (!lock) return Error{lock.error().message, "stop the controller first"};
  umask(077);
  try {
    const std::string old = RestoreStore(backup, options.state_folder + "/store.db", Now());
    if (!old.empty()) Print(fmt::format("The store that was there is now {}.\n", old));
    Print("Start the controller. It holds the jobs that were waiting, since they may have run.\n");
    return Ok{};
  } catch (const StoreError& failure) {
    return Error{fmt::format("cannot restore {}: {}", backup, failure.what()), "nothing has been changed"};
  }
}

Status RunController(const ControllerOptions& options) {
  const Config config = TRY(LoadConfig(options.conf));
  for (const Notice& notice : config.notices) {
    if (notice.kind != Notice::Kind::kNotNeeded) spdlog::warn("{}", FormatNotice(notice));
  }
  TRY(MakeFolders(options.run_folder, 0755));
  TRY(MakeFolders(options.state_folder, 0700));
  if (IsOnNetworkFilesystem(options.state_folder)) {
    return Error{options.state_folder + " is on a network file system", "the store is safe only on a local disk"};
  }
  const Fd lock = TRY(LockPidFile(options.state_folder + "/pid"));
  umask(077);  // The store holds the authority's key, and every job's environment.

  const std::string store = options.state_folder + "/store.db";
  try {
    Controller controller(config, options.conf, store, options.single_user ? std::optional(geteuid()) : std::nullopt);
    const Status served =
        controller.Serve(options.address.empty() ? fmt::format("[::]:{}", config.controller_port) : options.address,
                         options.run_folder + std::string(kControllerSocket));
    Die(served ? Error{"the controller stopped"} : served.error());  // Its threads are not made to be unwound.
  } catch (const StoreError& failure) {
    return Error{fmt::format("cannot use the store {}: {}", store, failure.what())};
  }
}

}  // namespace sluice
