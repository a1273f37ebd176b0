#include "cli/sacctmgr/draft.h"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <set>

#include "model/limits.h"
#include "os/users.h"

namespace sluice {
namespace {

template <class Record>
using Records = google::protobuf::RepeatedPtrField<Record>;

template <class Key, class Record>
void Index(const Records<Record>& records, std::map<Key, Record>& table) {
  for (const Record& record : records) table[KeyOf(record)] = record;
}

template <class Key, class Record>
void Compare(const Records<Record>& original, std::map<Key, Record> table, Records<Record>& before,
             Records<Record>& after) {
  for (const Record& old : original) {
    const auto kept = table.find(KeyOf(old));
    const bool is_same = kept != table.end() && kept->second.SerializeAsString() == old.SerializeAsString();
    is_same ? void(table.erase(kept)) : void(*before.Add() = old);
  }
  for (auto& [key, record] : table) *after.Add() = std::move(record);
}

void HintAtIdleLimits(const pb::DirectoryChange& change, const pb::DirectoryListing& listing) {
  std::set<std::string> limited;
  const auto note = [&](const auto& records) {
    for (const auto& record : records) {
      for (const pb::Limit& limit : record.limits()) limited.insert(limit.tres());
    }
  };
  note(change.after().associations());
  note(change.after().qos());
  if (!limited.empty() && !listing.limits_enforced())
    PrintHint("limits bind only if AccountingStorageEnforce has limits or safe");
  for (const std::string& tres : limited) {
    if (Contains(tres, '/') && !Contains(LowerEach({listing.tres().begin(), listing.tres().end()}), tres))
      PrintHint(tres + " is not in AccountingStorageTRES; check its spelling with `sacctmgr show tres`");
  }
}

// It is no error, since the login may be made later, or be known only on other hosts.
void HintAtUnknownLogins(const pb::DirectoryChange& change) {
  std::set<std::string> added;
  for (const pb::User& user : change.after().users()) added.insert(user.name());
  for (const pb::User& user : change.before().users()) added.erase(user.name());
  for (const std::string& name : added) {
    if (!FindUser(name)) PrintHint("this host has no login called " + name + "; check its spelling and its case");
  }
}

OrRefusal<> Send(const pb::DirectoryChange& change, bool dry_run) {
  pb::Request request;
  *request.mutable_change_accounts()->mutable_change() = change;
  request.mutable_change_accounts()->set_dry_run(dry_run);
  TRY(Ask(request, dry_run ? Patience{} : OnlyOnce()));
  return Ok{};
}

bool Confirm() {
  Print("Would you like to commit changes? (You have 30 seconds to decide)\n(N/y): ");
  const std::string answer = ReadLine(Seconds{30}).value_or("");
  if (isatty(STDIN_FILENO) == 0) Print("\n");
  return Abbreviates(Trim(answer), "yes");
}

}  // namespace

Draft::Draft(pb::DirectoryListing listing) : original(std::move(listing)) {
  Index(original.directory().accounts(), accounts);
  Index(original.directory().users(), users);
  Index(original.directory().associations(), associations);
  Index(original.directory().qos(), qos);
}

pb::DirectoryChange Draft::Change() const {
  pb::DirectoryChange change;
  pb::Directory& before = *change.mutable_before();
  pb::Directory& after = *change.mutable_after();
  const pb::Directory& old = original.directory();
  Compare(old.accounts(), accounts, *before.mutable_accounts(), *after.mutable_accounts());
  Compare(old.users(), users, *before.mutable_users(), *after.mutable_users());
  Compare(old.associations(), associations, *before.mutable_associations(), *after.mutable_associations());
  Compare(old.qos(), qos, *before.mutable_qos(), *after.mutable_qos());
  *change.mutable_cleared() = cleared;
  return change;
}

bool Draft::IsWithin(std::string account, const std::string& ancestor) const {
  for (int depth = 0; account != ancestor; ++depth) {
    const auto place = associations.find({"", account, ""});
    if (place == associations.end() || depth > kMaxAccountDepth) return false;
    account = place->second.parent();
  }
  return true;
}

Status Draft::TakeCluster(Clauses& clauses) const {
  for (const std::string& name : LowerEach(clauses.TakeList("Clusters", 2))) {
    if (name != original.cluster())
      return Error{fmt::format(" This cluster '{}' doesn't exist.", Excerpt(name)),
                   "this one is called " + original.cluster()};
  }
  return Ok{};
}

std::string Draft::LineFor(const pb::Association& association, int account_width) const {
  std::string line = fmt::format("  C = {:10} A = {:{}}", original.cluster(), association.account(), account_width);
  if (!association.user().empty()) line += fmt::format(" U = {:9}", association.user());
  return line + (association.partition().empty() ? "\n" : fmt::format(" P = {}\n", association.partition()));
}

Status Commit(const SacctmgrOptions& options, const std::function<Result<std::string>(Draft& draft)>& edit) {
  constexpr int kMostTries = 50;
  if (options.read_only) return Error{"Can't run this command in readonly mode."};
  for (int tries = 1;; ++tries) {
    Draft draft(TRY(AskForDirectory()));
    const std::string told = TRY(edit(draft));
    const pb::DirectoryChange change = draft.Change();
    OrRefusal<> sent = Send(change, !options.immediate);
    if (!sent && sent.error().code() == Refusal::OUT_OF_DATE && tries < kMostTries) continue;
    if (!sent) return AsSacctmgrWordsIt(sent.error());
    if (!options.quiet || !options.immediate) Print(told);
    if (isatty(STDERR_FILENO) != 0) {
      HintAtIdleLimits(change, draft.original);
      HintAtUnknownLogins(change);
    }
    if (options.immediate) return Ok{};
    if (!Confirm()) {
      Print(" Changes Discarded\n");
      return Ok{};
    }
    sent = Send(change, false);
    return sent ? Status() : AsSacctmgrWordsIt(sent.error());
  }
}

std::optional<std::string> ReadLine(std::optional<Seconds> patience) {
  std::fflush(stdout);
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  const int milliseconds = patience ? static_cast<int>(patience->count() * 1000) : -1;
  std::string line;
  for (char c = 0; line.size() < kMaxLineBytes && poll(&input, 1, milliseconds) > 0 && read(STDIN_FILENO, &c, 1) == 1;
       line += c) {
    if (c == '\n') return line;
  }
  return line.empty() ? std::nullopt : std::optional(line);
}

std::string Indented(const Names& names) { return "  " + Join(names, "\n  ") + "\n"; }

}  // namespace sluice
