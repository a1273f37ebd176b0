// Each takes the words after its keyword. An error is worded as sacctmgr prints it.
#pragma once

#include "cli/client.h"
#include "cli/json_output.h"
#include "cli/sacctmgr/clauses.h"

namespace sluice {

struct SacctmgrOptions {
  TableStyle style;
  bool immediate = false;
  bool json = false;
  bool quiet = false;
  bool read_only = false;
  bool with_associations = false;
  std::function<void(const std::string& cluster, const std::function<void(JsonWriter&)>&)> put_json = PrintJsonListing;
};

Status AddEntities(const SacctmgrOptions& options, Words words);
Status ModifyEntities(const SacctmgrOptions& options, Words words);
Status DeleteEntities(const SacctmgrOptions& options, Words words);
Status ShowEntities(const SacctmgrOptions& options, Words words);
Status Dump(const SacctmgrOptions& options, Words words);
Status Load(const SacctmgrOptions& options, Words words);

// These take the clauses after "show transactions" and the like.
Status ShowTransactions(const SacctmgrOptions& options, Clauses& clauses);
Status ShowEvents(const SacctmgrOptions& options, Clauses& clauses);

Error AsSacctmgrWordsIt(const Refusal& refusal);
Result<pb::DirectoryListing> AskForDirectory();

// The row whose `first`, a comma list of names, has the first of `words`.
template <class Row, std::size_t size>
Result<const Row*> FindEntity(const Row (&table)[size], Words words, std::string_view command) {
  std::vector<std::string> names;
  for (const Row& row : table) {
    if (!words.empty() && NamesOneOf(words.front(), row.first, 1)) return &row;
    names.push_back(Lower(Cut(row.first, ',').before));
  }
  const bool is_slurms =
      !words.empty() &&
      NamesOneOf(words.front(), "Configuration,Federations,Instances,Jobs,Reservations,Resources,Stats,WCKeys", 3);
  return Error{is_slurms ? "sacctmgr " + std::string(command) + " " + words.front() + " is not supported"
                         : "No valid entity in " + std::string(command) + " command",
               "name one of: " + Join(names, ", ")};
}

}  // namespace sluice
