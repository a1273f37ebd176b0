// Takes one piece of an import from Slurm. In a dry run it judges the piece against scratch copies, and changes
// nothing.
#pragma once

#include "core/cluster.h"

namespace sluice {

// With what has been looked up for it outside the core.
struct ImportPiece {
  struct Item {
    std::optional<pb::ImportVerdict> verdict;  // If the store has settled it.
    Caller owner = {};                         // The rest are for a waiting job.
    std::vector<std::vector<pb::Condition>> conditions = {};
    std::vector<pb::NewSubmission> submissions = {};
  };

  pb::Import import;
  std::vector<Item> items;  // For each past or waiting job.
  History history;
};

pb::ImportVerdict Verdict(pb::ImportVerdict::Kind kind, std::string why = {});

class Importer {
 public:
  Importer(Cluster& cluster, ImportPiece& piece, Time now) : cluster_(cluster), piece_(piece), now_(now) {}

  OrRefusal<pb::ImportReport> Run();

 private:
  bool is_dry() const { return piece_.import.dry_run(); }
  pb::ImportVerdict Carry(const pb::PastUsage& usage, Ledger& ledger) const;
  pb::ImportVerdict Carry(const pb::ChangeReservation& change, const Directory& directory);
  pb::ImportVerdict Carry(pb::PastJob& past);
  OrRefusal<> Carry(const pb::WaitingJob& waiting, ImportPiece::Item& item, Ledger& ledger);
  OrRefusal<Admitted> AdmitWherePossible(const pb::JobRequest& request, const Caller& owner, Ledger& ledger) const;
  // The waiting record that stands for the job here.
  std::optional<pb::Job> CopyOf(const pb::Job& ended) const;
  void JoinFamily(pb::Job& job);

  Cluster& cluster_;
  ImportPiece& piece_;
  const Time now_;
};

}  // namespace sluice
