// A simulated cluster that is spoken to in its users' own terms.
#pragma once

#include <string>

#include "cli/sacctmgr/draft.h"
#include "sim/sim_cluster.h"
#include "support/helpers.h"

namespace sluice {

using namespace std::chrono_literals;

inline const Caller kRoot{.uid = 0, .user = "root", .superuser = true};
inline const Caller kAda{.uid = 1001, .user = "ada"};
inline const Caller kBen{.uid = 1002, .user = "ben"};

// With cores and memory as the resources, and 100 MB for a CPU.
Config SiteConfig(const std::string& lines, const std::string& gres_conf = "", const std::string& topology_conf = "");
// As sbatch reads them.
pb::Submit SubmissionFor(const std::string& options);
pb::JobRequest RequestFor(const std::string& options);

class Site : public SimCluster {
 public:
  explicit Site(const std::string& lines, const std::string& gres_conf = "", const std::string& topology_conf = "")
      : SimCluster(SiteConfig(lines, gres_conf, topology_conf)) {}

  Site(const std::string& lines, RealStore store) : SimCluster(SiteConfig(lines), std::move(store)) {}

  JobId Sbatch(const std::string& options, const Caller& caller = kAda);
  Refusal RefusalOf(const std::string& options, const Caller& caller = kAda);
  OrRefusal<> Order(pb::ControlJobs::Action action, const std::string& jobs, const Caller& caller = kAda);
  // `changes` is one KEY=VALUE.
  OrRefusal<> Update(const std::string& jobs, const std::string& changes, const Caller& caller = kAda);

  // Lines of a file for `sacctmgr load`.
  void Load(const std::string& lines);
  OrRefusal<> ChangeAccounts(const std::function<void(Draft&)>& edit, const Caller& caller = kRoot);
  OrRefusal<> UpdatePartition(const std::string& name, const std::string& key, const std::string& value);
  // The words of `scontrol create reservation`, or of update or delete.
  OrRefusal<std::string> Reserve(const std::string& words,
                                 pb::ChangeReservation::Action action = pb::ChangeReservation::CREATE);
  // In seconds of that resource, for the account as a whole if there is no user.
  double Used(const std::string& account, const std::string& user = "", std::string_view tres = "usage") const;

  // The record that holds 42, 42_7 or 42+1.
  JobId Find(const std::string& label) const;
  // "1_1 R, 1_[2-9] Resources"
  std::string Queue();
  // "RUNNING on n[1-2]", "PENDING (Resources)" or "COMPLETED".
  std::string Describe(JobId job);
  // How long it is until its planned start, if it has one.
  std::optional<Seconds> Planned(JobId job);
  pb::Diagnosis Diagnose(JobId job);
  // What `sluice why` prints.
  std::string Why(JobId job);
  NodeId Named(const std::string& name) const { return config().FindNode(name).value(); }
};

}  // namespace sluice
