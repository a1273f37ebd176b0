#include "twin/shared_log.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <thread>

#include "model/limits.h"

namespace sluice {
namespace {

constexpr std::size_t kPieceBytes = 256 * kKiB;  // etcd takes 1.5 MiB in a request.
constexpr int kPiecesInARead = 64;
constexpr int kSections = 16;

std::string PieceKey(std::uint64_t batch, std::size_t piece) { return fmt::format("log/{:020}/{:06}", batch, piece); }

}  // namespace

SharedLog::SharedLog(Etcd& etcd, const Config& config)
    : etcd_(etcd), prefix_(fmt::format("/sluice/{}/", config.cluster_name)), policy_(config.etcd) {}

pb::etcd::Range SharedLog::RangeOf(const std::string& first, const std::string& end) const {
  pb::etcd::Range range;
  range.set_key(prefix_ + first);
  if (!end.empty()) range.set_end(prefix_ + end);
  return range;
}

void SharedLog::AddPut(pb::etcd::Transaction& transaction, const std::string& key, std::string value,
                       std::int64_t lease) const {
  pb::etcd::Put& put = *transaction.add_then()->mutable_put();
  put.set_key(prefix_ + key);
  put.set_value(std::move(value));
  put.set_lease(lease);
}

void SharedLog::RequireLeader(pb::etcd::Transaction& transaction, std::int64_t lease) const {
  pb::etcd::Condition& condition = *transaction.add_conditions();
  condition.set_key(prefix_ + "leader");
  condition.set_target(pb::etcd::Condition::LEASE);
  condition.set_lease(lease);
}

void SharedLog::RequireRevision(pb::etcd::Transaction& transaction, const std::string& key,
                                std::int64_t revision) const {
  pb::etcd::Condition& condition = *transaction.add_conditions();
  condition.set_key(prefix_ + key);
  condition.set_target(pb::etcd::Condition::MOD_REVISION);
  condition.set_mod_revision(revision);
}

Result<SharedLog::Board> SharedLog::ReadBoard() {
  const pb::etcd::Pairs found = TRY(etcd_.Read(BoardRange()));
  Board board{.revision = found.header().revision()};
  for (const pb::etcd::Pair& pair : found.pairs()) {
    const std::string key = pair.key().substr(prefix_.size());
    bool is_whole = true;
    if (key == "authority") is_whole = board.authority.emplace().ParseFromString(pair.value());
    if (key == "head") {
      is_whole = board.head.emplace().ParseFromString(pair.value());
      board.head_revision = pair.mod_revision();
    }
    if (key == "leader") {
      board.leader = pair.value();
      board.leaders_lease = pair.lease();
    }
    if (!is_whole) return Error{pair.key() + " in etcd is damaged"};
  }
  return board;
}

void SharedLog::AwaitChange(const Board& board) { etcd_.AwaitChange(BoardRange(), board.revision); }

// All is read as of the board's revision, since a later leader may write over the pieces of an unfinished entry.
Result<bool> SharedLog::Replay(const Board& board, std::uint64_t last_batch,
                               const std::function<void(std::span<const pb::Batch>)>& apply) {
  std::string bytes;
  std::size_t pieces = 0;
  while (last_batch < board.head->last_batch()) {
    pb::etcd::Range range = RangeOf(PieceKey(last_batch + 1, pieces), PieceKey(board.head->last_batch() + 1, 0));
    range.set_limit(kPiecesInARead);
    range.set_revision(board.revision);
    const pb::etcd::Pairs found = TRY(etcd_.Read(range));
    if (found.pairs().empty()) return false;
    std::vector<pb::Batch> batches;
    for (const pb::etcd::Pair& pair : found.pairs()) {
      if (pair.key() != prefix_ + PieceKey(last_batch + 1, pieces++)) return false;
      pb::LogPiece piece;
      if (!piece.ParseFromString(pair.value())) return false;
      bytes += piece.data();
      if (!piece.last()) continue;
      pb::LogEntry entry;
      if (!entry.ParseFromString(std::exchange(bytes, {})) || entry.batches().empty()) return false;
      std::ranges::move(*entry.mutable_batches(), std::back_inserter(batches));
      last_batch = batches.back().number();
      pieces = 0;
    }
    if (!batches.empty()) apply(batches);
  }
  return true;
}

Status SharedLog::Enlist(const std::string& host, std::int64_t lease) {
  pb::etcd::Transaction transaction;
  AddPut(transaction, "up/" + host, "", lease);
  TRY(etcd_.Transact(transaction));
  return Ok{};
}

Result<std::map<std::string, std::int64_t>> SharedLog::ReadEnlisted() {
  const pb::etcd::Range range = RangeOf("up/", "up0");
  const pb::etcd::Pairs found = TRY(etcd_.Read(range));
  std::map<std::string, std::int64_t> leases;
  for (const pb::etcd::Pair& pair : found.pairs()) leases[pair.key().substr(range.key().size())] = pair.lease();
  return leases;
}

Status SharedLog::Campaign(const Board& board, const std::string& host, std::int64_t lease) {
  pb::etcd::Transaction transaction;
  RequireRevision(transaction, "leader", 0);
  RequireRevision(transaction, "head", board.head_revision);
  AddPut(transaction, "leader", host, lease);
  TRY(etcd_.Transact(transaction));
  return Ok{};
}

Status SharedLog::HandOver(std::int64_t own_lease, const std::string& host, std::int64_t lease) {
  pb::etcd::Transaction transaction;
  RequireLeader(transaction, own_lease);
  AddPut(transaction, "leader", host, lease);
  TRY(etcd_.Transact(transaction));
  return Ok{};
}

void SharedLog::BeginWriting(const Board& board, pb::LogHead head, std::int64_t lease) {
  head_ = std::move(head);
  head_revision_ = board.head_revision;
  section_revision_ = board.revision;
  lease_ = lease;
}

// A try that seemed to fail may have been carried out. Its repeat then finds the head that it put.
Result<std::int64_t> SharedLog::Write(pb::etcd::Transaction transaction, const std::string& new_head) {
  RequireLeader(transaction, lease_);
  RequireRevision(transaction, "head", head_revision_);
  *transaction.add_otherwise()->mutable_read() = RangeOf("head", "");

  const auto deadline = std::chrono::steady_clock::now() + 2 * policy_.lease;
  Result<pb::etcd::Outcome> outcome = etcd_.Transact(transaction);
  while (!outcome && !Etcd::IsFull(outcome.error()) && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds{50});
    outcome = etcd_.Transact(transaction);
  }
  if (!outcome) return outcome.error();
  if (outcome->held()) return new_head.empty() ? head_revision_ : outcome->header().revision();
  for (const pb::etcd::Outcome::Answer& answer : outcome->answers()) {
    for (const pb::etcd::Pair& head : answer.read().pairs()) {
      if (head.value() == new_head) return head.mod_revision();
    }
  }
  return Error{"it no longer leads"};
}

bool SharedLog::Advance(std::span<const pb::Batch> batches, std::size_t bytes, pb::etcd::Transaction& transaction) {
  constexpr std::size_t kOverhead = 512;  // Its key, and the version of the head that it leaves behind.
  head_.set_last_batch(batches.back().number());
  head_.set_bytes_in_section(head_.bytes_in_section() + bytes + kOverhead);
  if (head_.bytes_in_section() < policy_.log_size * kMiB / kSections) return false;
  head_.set_bytes_in_section(0);
  head_.add_sections(batches.front().number());
  if (head_.sections_size() == kSections) {
    *transaction.add_then()->mutable_erase() = RangeOf("log/", PieceKey(head_.sections(0), 0));
    head_.mutable_sections()->erase(head_.sections().begin());
  }
  return true;
}

// The head moves with the last piece, so an entry is in the log whole or not at all.
Status SharedLog::Append(std::span<const pb::Batch> batches) {
  pb::LogEntry entry;
  entry.mutable_batches()->Add(batches.begin(), batches.end());
  const std::string bytes = entry.SerializeAsString();
  const std::uint64_t number = batches.front().number();

  pb::etcd::Transaction transaction;
  std::size_t pieces = 0;
  for (pb::LogPiece piece; !piece.last();) {
    if (pieces > 0) TRY(Write(std::exchange(transaction, {}), ""));
    piece.set_data(bytes.substr(pieces * kPieceBytes, kPieceBytes));
    piece.set_last((pieces + 1) * kPieceBytes >= bytes.size());
    AddPut(transaction, PieceKey(number, pieces++), piece.SerializeAsString());
  }
  // What an earlier leader left of a longer entry.
  *transaction.add_then()->mutable_erase() = RangeOf(PieceKey(number, pieces), PieceKey(number + 1, 0));
  for (const pb::Record& record : batches.front().records()) {
    if (record.kind() == pb::Record::AUTHORITY) AddPut(transaction, "authority", record.value());
  }
  const bool closes_section = Advance(batches, bytes.size(), transaction);
  const std::string head = head_.SerializeAsString();
  AddPut(transaction, "head", head);
  head_revision_ = TRY(Write(std::move(transaction), head));

  // One section behind, so as not to pull away the revision that a standby is reading.
  if (const Status compacted = closes_section ? etcd_.Compact(std::exchange(section_revision_, head_revision_)) : Ok{};
      !compacted)
    spdlog::warn("cannot compact: {}", compacted.error().message);
  return Ok{};
}

Status SharedLog::Empty() {
  pb::etcd::Transaction transaction;
  *transaction.add_then()->mutable_erase() = RangeOf("log/", "log0");
  return etcd_.Reclaim(TRY(etcd_.Transact(transaction)).header().revision());
}

}  // namespace sluice
