#include "twin/twin.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <thread>

#include <unistd.h>
#include "model/text.h"
#include "net/daemon.h"
#include "os/process.h"
#include "store/backup.h"
#include "store/schema.h"
#include "twin/lease.h"

namespace sluice {

class Twin::Standby {
 public:
  Standby(Twin& twin, const std::string& store_path, const Hooks& hooks)
      : twin_(twin), log_(twin.log_), store_path_(store_path), hooks_(hooks), writer_(store_path) {}

  Status Run() {
    for (std::string reported;;) {
      const Result<SharedLog::Board> board = log_.ReadBoard();
      if (board && board->head) TRY(CheckLineage(*board->head));
      const Result<bool> leads = board ? Step(*board) : board.error();
      if (leads && *leads) return Ok{};
      const std::string trouble = leads ? "" : leads.error().message;
      if (std::exchange(reported, trouble) != trouble) hooks_.report(trouble);
      // Even without trouble: a busy leader's commits are best taken a few at a time.
      std::this_thread::sleep_for(std::chrono::milliseconds{leads ? 20 : 200});
    }
  }

 private:
  pb::Counters Counters() {
    pb::Counters counters;
    counters.ParseFromString(writer_->Counters());
    return counters;
  }

  // A store that has jobs of which the log knows nothing is never written over.
  Status CheckLineage(const pb::LogHead& head) {
    const std::string own = writer_->Counters();
    const bool is_in_line = Counters().lineage() == head.lineage() && Counters().last_batch() <= head.last_batch();
    if (own.empty() || own == head.founded_on() || is_in_line) return Ok{};
    return Error{fmt::format("the store {} is not the one that the log in etcd continues", store_path_),
                 fmt::format("move it away, and this controller copies the leader's; or, to go on from this store, "
                             "stop all controllers and run: etcdctl del --prefix {}",
                             log_.prefix())};
  }

  // Returns whether it now leads.
  Result<bool> Step(const SharedLog::Board& board) {
    if (board.authority && !std::exchange(has_met_authority_, true)) hooks_.met_authority(*board.authority);
    if (!board.head && twin_.host_ != twin_.first_host_)
      return Error{fmt::format("the log in etcd has to be begun by {}", twin_.first_host_)};
    if (board.head) TRY(CatchUp(board));
    if (twin_.lease_ != 0 && board.leaders_lease == twin_.lease_) {
      TakeOver(board);
      return true;
    }
    // The pid file's lock shows that whoever led under this name is dead, so its lease need not be waited out.
    const Status stood = board.leader == twin_.host_ ? twin_.etcd_.Revoke(board.leaders_lease) : Stand(board);
    if (!stood && Etcd::IsFull(stood.error()) && board.leader.empty()) {
      spdlog::warn("etcd is full, so its log is emptied; EtcdLogSize should be under a quarter of its quota");
      TRY(log_.Empty());
    }
    TRY(stood);
    return false;
  }

  Status Stand(const SharedLog::Board& board) {
    if (twin_.lease_ == 0) twin_.lease_ = TRY(HoldLease(twin_.etcd_, twin_.lease_length_));
    if (!is_enlisted_) {
      TRY(log_.Enlist(twin_.host_, twin_.lease_));
      is_enlisted_ = true;
      spdlog::info("stands by, at batch {}", Counters().last_batch());
    }
    if (board.leader.empty()) return log_.Campaign(board, twin_.host_, twin_.lease_);
    log_.AwaitChange(board);
    return Ok{};
  }

  // One that cannot follow gives up its lease, or it might be handed the lead.
  Status CatchUp(const SharedLog::Board& board) {
    const auto unfit = [&](std::string why) {
      if (twin_.lease_ != 0) twin_.Resign(why);
      return Error{std::move(why)};
    };
    if (board.head->format() > StoreFormat())
      return unfit("the log is in the format of a newer release, so this controller must be upgraded");
    try {
      const auto apply = [&](std::span<const pb::Batch> batches) { writer_->Commit(batches); };
      if (TRY(log_.Replay(board, Counters().last_batch(), apply))) return Ok{};
      if (twin_.lease_ != 0 || board.leader.empty())
        return unfit("it has fallen behind the log, and needs a leader's snapshot");
      TRY(TakeSnapshot());
      return Error{"it has taken the leader's snapshot"};
    } catch (const StoreError& failure) {
      return unfit(fmt::format("cannot write to its store: {}", failure.what()));
    }
  }

  Status TakeSnapshot() {
    const std::string snapshot = store_path_ + ".snapshot";
    const Status fetched = hooks_.fetch_snapshot(snapshot);
    if (!fetched) unlink(snapshot.c_str());
    TRY(fetched);
    writer_.reset();
    try {
      AdoptSnapshot(snapshot, store_path_);
      writer_.emplace(store_path_);
    } catch (const StoreError& failure) {
      Die({fmt::format("cannot take up the leader's snapshot: {}", failure.what())});
    }
    return Ok{};
  }

  void TakeOver(const SharedLog::Board& board) {
    constexpr std::size_t kLineageBytes = 8;
    pb::LogHead head = board.head.value_or(pb::LogHead());
    head.set_format(StoreFormat());
    if (!board.head) {
      head.set_lineage(Hex(RandomBytes(kLineageBytes)));
      head.set_founded_on(writer_->Counters());
    }
    twin_.lineage_ = head.lineage();
    log_.BeginWriting(board, std::move(head), twin_.lease_);
    spdlog::info("takes the lead, at batch {}", Counters().last_batch());
  }

  Twin& twin_;
  SharedLog& log_;
  const std::string& store_path_;
  const Hooks& hooks_;
  std::optional<StoreWriter> writer_;
  bool has_met_authority_ = false;
  bool is_enlisted_ = false;
};

Twin::Twin(const Config& config, std::string host, const std::optional<TlsFiles>& tls)
    : host_(std::move(host)),
      first_host_(config.controller_hosts.front().name),
      lease_length_(config.etcd.lease),
      etcd_(config.etcd.members, tls),
      log_(etcd_, config) {}

Status Twin::StandBy(const std::string& store_path, const Hooks& hooks) {
  return Standby(*this, store_path, hooks).Run();
}

Result<std::set<std::string>> Twin::ListUp() {
  std::set<std::string> hosts;
  const std::map<std::string, std::int64_t> leases = TRY(log_.ReadEnlisted());
  for (const auto& [host, lease] : leases) hosts.insert(host);
  return hosts;
}

Error Twin::HandOver(const std::string& host) {
  const Result<std::map<std::string, std::int64_t>> leases = log_.ReadEnlisted();
  if (!leases) return leases.error();
  if (!leases->contains(host)) return {host + " is not standing by", "its log says why"};
  // Even if that failed, it may have been done.
  const Status handed = log_.HandOver(lease_, host, leases->at(host));
  Twin::Resign(handed ? "it has handed over to " + host : handed.error().message);
}

void Twin::Append(std::span<const pb::Batch> batches) {
  if (const Status appended = log_.Append(batches); !appended) Resign(appended.error().message);
}

void Twin::Resign(const std::string& why) {
  std::ignore = etcd_.Revoke(lease_);
  Restart(why);
}

}  // namespace sluice
