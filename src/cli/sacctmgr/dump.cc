// sacctmgr dump and sacctmgr load.
#include <fmt/format.h>

#include "cli/sacctmgr/change_lines.h"
#include "cli/sacctmgr/flat_file.h"
#include "os/files.h"

namespace sluice {
namespace {

void KeepOnlyRoot(Draft& draft) {
  const auto is_other = [](const auto& entry) { return entry.first != kRootAccount; };
  std::erase_if(draft.accounts, is_other);
  std::erase_if(draft.users, is_other);
  std::erase_if(draft.associations, [&](const auto& entry) {
    return entry.second.account() != kRootAccount ||
           (!entry.second.user().empty() && entry.second.user() != kRootAccount);
  });
  draft.accounts.begin()->second.clear_coordinators();
}

}  // namespace

Status Dump(const SacctmgrOptions& /*options*/, Words words) {
  Clauses clauses(words);
  const std::optional<std::string> file = clauses.Take("File", 1);
  const Names clusters = LowerEach(clauses.TakeNames("Clusters"));
  TRY(clauses.CheckAllTaken(" Unknown option: "));
  const Draft draft(TRY(AskForDirectory()));
  const std::string& cluster = draft.original.cluster();
  if (!Allows(clusters, cluster))
    return Error{fmt::format(" Cluster {} doesn't exist.", Excerpt(clusters.front())), "this one is called " + cluster};
  const std::string path = file.value_or("./" + cluster + ".cfg");
  if (!file) Print(fmt::format(" No filename given, using {}.\n", path));
  const Fd output = TRY(OpenOutput(path, false));
  return WriteAll(output.get(), FlatFileOf(draft)) ? Status() : SystemError(path);
}

Status Load(const SacctmgrOptions& options, Words words) {
  return Commit(options, [&](Draft& draft) -> Result<std::string> {
    Clauses clauses(words);
    const bool any_cluster = Clauses(clauses).Take("Clusters", 2).has_value();
    TRY(draft.TakeCluster(clauses));
    if (clauses.TakeFlag("clean", 5)) KeepOnlyRoot(draft);
    const Names files = clauses.TakeNames("File");
    TRY(clauses.CheckAllTaken(" Unknown option: "));
    if (files.size() != 1) return Error{" No filename given, specify one with file=''"};
    const std::string contents = TRY(ReadFile(files.front(), kMaxMessageBytes));
    TRY(LoadFlatFile(contents, any_cluster, draft));
    std::string told = "For cluster " + draft.original.cluster() + "\n";
    const std::vector<ChangeLine> lines = DescribeChange(draft.Change());
    for (const ChangeLine& line : lines)
      told += fmt::format(" {}: {}{}{}\n", line.action, line.where, line.info.empty() ? "" : ": ", line.info);
    return lines.empty() ? told + " Nothing new added.\n" : told;
  });
}

}  // namespace sluice
