#include "noded/compute_node.h"

#include <spdlog/spdlog.h>

#include "model/confinement.h"
#include "model/text.h"
#include "net/daemon.h"
#include "noded/stale_scratch.h"
#include "os/files.h"
#include "os/process.h"

namespace sluice {
namespace {

using namespace std::chrono_literals;

Result<std::string> IncarnationOf(const Spool& spool) {
  if (!Exists(spool.identity())) {
    TRY(ReplaceFile(spool.identity(), fmt::format("{} {}\n", Spool::kFormatVersion, Hex(RandomBytes(8))), 0600,
                    Flush::kYes));
  }
  const std::string identity = TRY(ReadFile(spool.identity()));
  const auto [version, name] = Cut(Trim(identity), ' ');
  if (!name || ParseNumber<std::uint32_t>(version) > Spool::kFormatVersion) {
    return Error{spool.folder + " is not a spool that this release can read", "run the release that last used it"};
  }
  return fmt::format("{} {}", Trim(TRY(ReadFile("/proc/sys/kernel/random/boot_id"))), *name);
}

}  // namespace

ComputeNode::ComputeNode(Loop& loop, ControllerLink& controller, Options options)
    : controller_(controller),
      options_(std::move(options)),
      launcher_(options_.spool, options_.spawn_launcher),
      remains_(loop, options_.spool, [this] { ReportFaults(); }),
      attempts_(loop, options_.spool, launcher_, remains_, [this](const pb::NodeMessage& report) { Send(report); }),
      health_(
          loop, [this] { return Occupancy(); }, [this] { ReportFaults(); }),
      reconnect_timer_(loop),
      load_timer_(loop),
      activity_timer_(loop) {}

Status ComputeNode::Start() {
  TRY(MakeFolders(options_.spool.folder, 0711));
  TRY(MakeFolders(options_.spool.attempts(), 0711));
  incarnation_ = TRY(IncarnationOf(options_.spool));
  topology_ = TRY(Topology::Discover());
  unenforceable_ = TRY(launcher_.AskUnenforceable());
  remains_.Recover();
  attempts_.Recover();
  Connect();
  return Ok{};
}

void ComputeNode::Connect() {
  pb::NodeMessage message;
  pb::Hello& hello = *message.mutable_hello();
  hello.set_incarnation(incarnation_);
  hello.set_link_address(options_.link_address);
  hello.set_checks_itself(true);
  shortfall_.reset();
  *hello.mutable_machine() = machine_;
  attempts_.Describe(hello);
  *message.mutable_load() = MeasureLoad();
  session_ = controller_.Open(Method::kSession);
  Send(message);
  Listen();
}

void ComputeNode::Hasten() {
  if (!session_) reconnect_timer_.After(Seconds{0}, [this] { Connect(); });
  is_overtaken_ = session_ != nullptr;
}

void ComputeNode::Listen() {
  session_->Read([this](const std::optional<std::string>& bytes) {
    pb::ControllerMessage message;
    if (!bytes || !message.ParseFromString(*bytes)) return Reconnect();
    if (!message.dismissal().empty()) Die({"the controller turned this node away: " + message.dismissal()});
    if (message.epoch() < epoch_) return Reconnect();  // It has been superseded.
    Obey(message);
    Listen();
  });
}

void ComputeNode::Reconnect() {
  // Often enough to find the cause in the log, and not so often as to fill it.
  if (failures_ % 600 == 0) spdlog::warn("out of touch with the controller: {}", session_->failure());
  std::exchange(session_, nullptr)->Abort();
  const std::chrono::milliseconds pause = controller_.PauseAfter(failures_++);
  reconnect_timer_.After(std::exchange(is_overtaken_, false) ? 0ms : pause, [this] { Connect(); });
}

void ComputeNode::Obey(pb::ControllerMessage& message) {
  epoch_ = message.epoch();
  if (message.has_settings()) Adopt(message.settings());
  for (pb::Order& order : *message.mutable_orders()) {
    if (!order.has_launch()) {
      attempts_.Pass(order);
    } else if (std::cmp_less(order.launch().share(), order.launch().job().allocation().shares_size())) {
      attempts_.Launch(order.id(), SpecFor(std::move(*order.mutable_launch())));
    }
  }
}

void ComputeNode::Adopt(const pb::NodeSettings& settings) {
  spdlog::info("has its settings from the controller of {}", settings.cluster());
  failures_ = 0;
  is_overtaken_ = false;
  const bool has_other_scratch = settings.job_tmp_dir() != settings_.job_tmp_dir() ||
                                 settings.private_mounts().base() != settings_.private_mounts().base();
  settings_ = settings;
  if (has_other_scratch) EraseStaleScratch(settings, options_.spool, std::bind_front(&Attempts::Runs, &attempts_));
  if (const std::string unmet = UnmetLimits(settings.confinement(), unenforceable_); !unmet.empty())
    spdlog::warn("{}", unmet);

  Result<std::vector<Gpu>> detected = settings.detect_gpus() ? Nvml().Gpus() : std::vector<Gpu>{};
  if (!detected) spdlog::warn("{}", detected.error().message);
  devices_ = Devices(settings, detected ? *std::move(detected) : std::vector<Gpu>{}, PresentGpuFiles());
  std::vector<std::string> missing = ShortfallsOf(topology_, settings);
  if (!devices_.shortfall().empty()) missing.push_back(devices_.shortfall());
  shortfall_ = settings.trust_declaration() || options_.as_declared ? "" : Join(missing, "; ");
  if (!shortfall_->empty()) spdlog::error("{}", *shortfall_);
  health_.Adopt(settings.health_check(), {{"SLURMD_NODENAME", settings.node()},
                                          {"SLURM_CLUSTER_NAME", settings.cluster()},
                                          {"SLURM_CONF", options_.slurm_conf}});
  ReportFaults();
  ReportLoad();
  ReportActivity();
}

void ComputeNode::ReportFaults() {
  if (health_.is_in_first_run()) return;
  pb::NodeMessage message;
  message.set_checked(shortfall_.has_value());
  message.set_fault(std::exchange(shortfall_, std::nullopt).value_or(""));
  message.set_passing_fault(remains_.fault().empty() ? health_.fault() : remains_.fault());
  Send(message);
}

pb::HealthCheck::State ComputeNode::Occupancy() const {
  const std::size_t cores = attempts_.CoresInUse();
  if (cores == 0) return pb::HealthCheck::IDLE;
  return cores < settings_.cores() ? pb::HealthCheck::MIXED : pb::HealthCheck::ALLOCATED;
}

pb::AttemptSpec ComputeNode::SpecFor(pb::Launch launch) const {
  pb::AttemptSpec spec;
  spec.set_format_version(Spool::kFormatVersion);
  const pb::Share& share = launch.job().allocation().shares(static_cast<int>(launch.share()));
  topology_.Grant(share, settings_, spec);
  devices_.Grant(share, spec);
  *spec.mutable_launch() = std::move(launch);
  *spec.mutable_settings() = settings_;
  spec.set_slurm_conf(options_.slurm_conf);
  return spec;
}

// Without a session there is no need: the next one's Hello tells all.
void ComputeNode::Send(const pb::NodeMessage& message) const {
  if (session_) session_->Write(message.SerializeAsString());
}

void ComputeNode::ReportActivity() {
  if (settings_.activity_seconds() == 0) return activity_timer_.Cancel();
  activity_timer_.After(Seconds{settings_.activity_seconds()}, [this] {
    pb::NodeMessage message;
    attempts_.Measure(message);
    if (!message.activity().empty()) Send(message);
    ReportActivity();
  });
}

void ComputeNode::ReportLoad() {
  load_timer_.After(100s, [this] {
    pb::NodeMessage message;
    *message.mutable_load() = MeasureLoad();
    Send(message);
    ReportLoad();
  });
}

}  // namespace sluice
