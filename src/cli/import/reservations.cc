// Reservations, from `scontrol show reservation`.
#include <fmt/format.h>

#include "cli/import/parts.h"
#include "cli/import/shown_records.h"
#include "cli/scontrol/reservation_change.h"
#include "model/hostlist.h"
#include "model/reservation.h"
#include "os/files.h"
#include "os/process.h"

namespace sluice {
namespace {

// One for each node, if it holds only some of their cores.
std::vector<std::size_t> CoreCountsIn(const ShownRecord& record) {
  std::vector<std::size_t> counts;
  for (const std::string_view line : Split(record.text, '\n')) {
    const std::size_t at = line.find(" CoreIDs=");
    if (at == std::string_view::npos) continue;
    if (const auto cores = ExpandNumbers(Trim(line.substr(at + std::size(" CoreIDs")))); cores)
      counts.push_back(cores->size());
  }
  return counts;
}

// As `scontrol create reservation` would take it.
Names WordsFor(const ShownRecord& record, Carrier& carrier) {
  const Names flags = SplitList(record["Flags"]);
  Names words;
  if (!record["Nodes"].empty()) words.push_back("Nodes=" + (Contains(flags, "ALL_NODES") ? "ALL" : record["Nodes"]));
  for (const char* key : {"ReservationName", "StartTime", "EndTime", "PartitionName", "Users", "Groups", "Accounts",
                          "Licenses", "Features", "QOS", "AllowedPartitions", "Comment"}) {
    if (!record[key].empty()) words.push_back(fmt::format("{}={}", key, record[key]));
  }
  if (const std::vector<std::size_t> cores = CoreCountsIn(record); !cores.empty())
    words.push_back("CoreCnt=" + Join(cores));
  for (const std::string& flag : flags) {
    if (flag == "ALL_NODES" || flag == "SPEC_NODES") continue;
    ParseReservationFlag(flag)
        ? words.push_back("Flags=" + flag)
        : carrier.LeaveOut(fmt::format("flag {} of reservation {}", flag, record["ReservationName"]),
                           "Sluice has no such setting");
  }
  return words;
}

}  // namespace

Result<std::set<std::string>> ImportReservations(const SlurmExport& files, Carrier& carrier) {
  std::set<std::string> carried;
  if (files.reservations.empty()) return carried;
  carrier.Begin("Reservations");
  const std::string text = TRY(ReadFile(files.reservations));
  for (const ShownRecord& record : ReadShownRecords(text, "ReservationName=")) {
    const std::string name = record["ReservationName"];
    const Result<pb::ChangeReservation> change =
        ReadReservationChange(pb::ChangeReservation::CREATE, WordsFor(record, carrier), Now());
    if (!change) {
      carrier.LeaveOut("reservation " + name, Explain(change.error()));
      continue;
    }
    *carrier.piece().add_reservations() = *change;
    TRY(carrier.Queue("reservation " + name, [&carried, name] { carried.insert(name); }));
  }
  return carried;
}

}  // namespace sluice
