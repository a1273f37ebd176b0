// What can be set on an account, user, association or QoS. Adding, modifying, loading, dumping and the log of changes
// all read the same rows.
#pragma once

#include <functional>
#include <map>

#include "cli/sacctmgr/clauses.h"
#include "proto/accounts.pb.h"

namespace sluice {

template <class Record>
class Edits {
 public:
  // Takes the clauses that are settings of such a record.
  explicit Edits(Clauses& clauses);

  bool empty() const { return edits_.empty(); }
  Status ApplyTo(Record& record) const;

 private:
  struct Edit {
    std::string_view name;
    std::function<Status(Record&)> apply;
  };
  std::vector<Edit> edits_;
};

// Those that are set, by name, written as they would be given.
using Settings = std::map<std::string, std::string>;
template <class Record>
Settings SettingsOf(const Record& record);

// `list` has plain names, or +name and -name. Only the latter keep an association following its parent.
Status EditQosList(pb::Association& association, const std::string& list);
Result<pb::User::Level> ParseLevel(const std::string& text);
std::string NameOf(pb::User::Level level);

}  // namespace sluice
