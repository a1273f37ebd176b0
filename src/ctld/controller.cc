#include "ctld/controller.h"

#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/load.h"
#include "config/service_keys.h"
#include "ctld/hook_runner.h"
#include "ctld/housekeeper.h"
#include "ctld/mailer.h"
#include "ctld/node_sessions.h"
#include "ctld/reception.h"
#include "ctld/requests.h"
#include "model/address.h"
#include "model/text.h"
#include "net/daemon.h"
#include "os/command_line.h"
#include "os/files.h"
#include "os/process.h"
#include "os/readiness.h"
#include "store/backup.h"
#include "twin/twin.h"

namespace sluice {
namespace {

constexpr Seconds kRollUpDelay{60};

// All that only a leader has.
class Controller {
 public:
  Controller(Context& context, std::optional<std::uint32_t> only_uid)
      : context_(context),
        watchers_(context_, engine_),
        gate_(context_, engine_, watchers_),
        sessions_(context_, engine_),
        housekeeper_(context_, engine_),
        mailer_(context_),
        hook_runner_(context_, engine_),
        feed_(std::ref(engine_)),
        requests_(context_, engine_, watchers_, gate_, feed_),
        intake_(context_, engine_, only_uid, std::bind_front(&Requests::Carry, &requests_),
                std::bind_front(&Requests::IsLight, &requests_)),
        engine_(context_, {.deliver = [this](Journal& journal, std::uint64_t epoch) { return Deliver(journal, epoch); },
                           .reloaded = [this] { sessions_.DropAll(); },
                           .configured = std::bind_front(&Controller::Follow, this)}) {}

  Status Serve(Reception& reception) {
    context_.workers.RunOnThreads(Context::kWorkers);
    context_.background.Post(GiveWayToOtherThreads);
    context_.background.RunOnThreads(1);
    context_.background.Post([this] { watchers_.ExpectAll(); });
    housekeeper_.Wake(Seconds{0});
    TRY(reception.OpenPorts(engine_.authority()));
    reception.Lead({std::bind_front(&Controller::ServeNode, this), std::bind_front(&Intake::ServeLocal, &intake_),
                    engine_.epoch()});
    return Ok{};
  }

 private:
  void ServeNode(Method method, const std::optional<NodeIdentity>& peer, const ChannelPtr& channel) {
    if (method == Method::kJoin) return sessions_.Join(peer, channel);
    if (method == Method::kSession) return sessions_.Begin(*peer, channel);
    method == Method::kRelay ? intake_.ServeRelayed(*peer, channel) : channel->Abort();
  }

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
    for (const std::string& node : journal.expelled) sessions_.Expel(node);
    return [this, send = sessions_.Deliver(std::move(journal.orders), epoch), publish = feed_.Note(journal),
            changed = std::move(changed), hooks = std::move(journal.hooks),
            mails = std::move(journal.mails)](const Status& stored) {
      send(stored);
      if (!stored) return;
      if (publish) publish();
      if (!changed.empty()) watchers_.Changed(changed);
      for (const HookOrder& order : hooks) hook_runner_.Obey(order);
      for (const MailOrder& order : mails) mailer_.Send(order);
    };
  }

  Context& context_;
  Watchers watchers_;
  StepGate gate_;
  NodeSessions sessions_;
  Housekeeper housekeeper_;
  Mailer mailer_;
  HookRunner hook_runner_;
  EventFeed feed_;
  Requests requests_;
  Intake intake_;
  Engine engine_;  // Last, since its thread calls the others as soon as it exists.
};

// Null if slurm.conf does not name this host, which is fine for a controller on its own.
Result<const ControllerHost*> FindOwnHost(const Config& config, const std::string& name) {
  const std::vector<ControllerHost>& hosts = config.controller_hosts;
  const auto own = std::ranges::find_if(
      hosts, [&](const ControllerHost& host) { return host.name == name || Cut(host.name, '.').before == name; });
  if (own == hosts.end() && config.etcd.is_used())
    return Error{fmt::format("no SlurmctldHost line names {}", name), "--name says which of them this is"};
  if (own == hosts.end()) return nullptr;
  if (own != hosts.begin() && !config.etcd.is_used()) {
    return Error{fmt::format("only the first controller, {}, may run", hosts.front().name),
                 "a standby needs EtcdEndpoints"};
  }
  return &*own;
}

Result<std::optional<TlsFiles>> ReadEtcdFiles(const EtcdPolicy& etcd) {
  const auto read = [](const std::string& path) { return path.empty() ? Result<std::string>() : ReadFile(path); };
  if (!etcd.tls) return std::nullopt;
  return TlsFiles{TRY(read(etcd.authority_file)), TRY(read(etcd.certificate_file)), TRY(read(etcd.key_file))};
}

Status AwaitElection(Context& context, Twin& twin, Reception& reception) {
  TRY(reception.OpenSocket());
  AnnounceReadiness();
  TRY(twin.StandBy(context.store_path, {.met_authority =
                                            [&](const pb::Authority& authority) {
                                              reception.FindLeader(authority, twin.host());
                                              if (const Status open = reception.OpenPorts(authority); !open)
                                                Die(open.error());
                                            },
                                        .fetch_snapshot = std::bind_front(&Reception::FetchSnapshot, &reception),
                                        .report = std::bind_front(&Reception::ReportTrouble, &reception)}));
  // The file may have been edited since, and the last leader been told to read it.
  Result<Config> fresh = LoadConfig(context.conf_path);
  fresh ? context.Follow(std::make_shared<const Config>(*std::move(fresh)))
        : spdlog::error("the configuration stays as it was: {}", Explain(fresh.error()));
  return Ok{};
}

// The threads are not made to be unwound, so a failure from here on ends the process where it is.
[[noreturn]] void Operate(Context& context, Reception& reception, bool single_user) {
  const auto must = [](const Status& done) { done ? void() : Die(done.error()); };
  const auto cannot_use = [&](const StoreError& failure) {
    return fmt::format("cannot use the store {}: {}", context.store_path, failure.what());
  };
  context.io.RunOnThreads(1);
  try {
    if (context.twin != nullptr) must(AwaitElection(context, *context.twin, reception));
    Controller controller(context, single_user ? std::optional(geteuid()) : std::nullopt);
    must(controller.Serve(reception));
    if (context.twin == nullptr) must(reception.OpenSocket());
    AnnounceReadiness();
    while (true) pause();
  } catch (const StoreDamaged& failure) {
    Die({cannot_use(failure), context.twin != nullptr
                                  ? "move it away, and this controller copies the leader's"
                                  : "it has been left as it is; to go back to a backup: sluice-ctld --restore FILE"});
  } catch (const StoreError& failure) {
    Die({cannot_use(failure)});
  }
}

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
  const ControllerHost* host = TRY(FindOwnHost(config, options.name));
  TRY(MakeFolders(options.run_folder, 0755));
  TRY(MakeFolders(options.state_folder, 0700));
  if (IsOnNetworkFilesystem(options.state_folder)) {
    return Error{options.state_folder + " is on a network file system", "the store is safe only on a local disk"};
  }
  const Fd lock = TRY(LockPidFile(options.state_folder + "/pid"));
  umask(077);  // The store holds the authority's key, and every job's environment.

  Context context(config, options.conf, options.state_folder + "/store.db");
  std::optional<Twin> twin;
  std::uint32_t port = config.controller_port;
  if (config.etcd.is_used()) {
    context.twin = &twin.emplace(config, host->name, TRY(ReadEtcdFiles(config.etcd)));
    port = Address::Parse(AddressOf(*host, config), 0)->port;
  }
  Reception reception(context, options.address.empty() ? fmt::format("[::]:{}", port) : options.address,
                      options.run_folder);
  Operate(context, reception, options.single_user);
}

}  // namespace sluice
