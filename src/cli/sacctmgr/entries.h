// The rows that sacctmgr shows, and their fields.
#pragma once

#include <string>
#include <vector>

#include "cli/listing/table.h"
#include "proto/command.pb.h"

namespace sluice {

// The parts that do not apply are blank.
struct Entry {
  std::string cluster;
  pb::Account account;
  pb::User user;
  pb::Association association;  // With what it inherits.
  pb::Qos qos;
  std::vector<std::string> ancestors;  // The accounts above the association.
  bool indented = false;
};

// Depth first, with an account's users ahead of the accounts beneath it.
std::vector<Entry> AssociationEntries(const pb::DirectoryListing& listing);

// `format` is a list of NAME[%[-]WIDTH].
Status PrintEntries(const std::vector<Entry>& entries, const std::vector<std::string>& format, const TableStyle& style,
                    bool tree);

}  // namespace sluice
