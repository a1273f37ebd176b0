// The rows that sacctmgr shows, and their fields.
#pragma once

#include <string>
#include <vector>

#include "cli/listing/field_table.h"
#include "proto/command.pb.h"

namespace sluice {

// The parts that do not apply are blank.
struct Entry {
  std::string cluster;
  pb::Account account;
  pb::User user;
  pb::Association association;
  pb::Qos qos;
  std::vector<std::string> ancestors;     // The accounts above the association.
  std::vector<std::string> coordination;  // An account's coordinators, or the accounts that a user coordinates.
};

enum class Inherited { kNo, kYes };
// Depth first, with an account's users ahead of the accounts beneath it.
std::vector<Entry> AssociationEntries(const pb::DirectoryListing& listing, Inherited inherited = Inherited::kYes);

// A number, or "parent".
Cell SharesCell(const pb::Association& association);

// In a tree, accounts are indented.
std::vector<TableField<Entry>> EntryFields(bool tree);
// `format` is a list of NAME[%[-]WIDTH].
Status PrintEntries(const std::vector<Entry>& entries, std::string_view format, const TableStyle& style, bool tree);

}  // namespace sluice
