// The --json option of Slurm's commands, and the printing of their documents.
#pragma once

#include "cli/json/document.h"
#include "os/command_line.h"

namespace sluice {

// With --json=list, it prints the versions and ends the process.
Option JsonOption(bool& wanted);
// It is refused by name.
Option YamlOption();

// Prints the members, then meta, errors and warnings. A failure is in the document, and is returned to be reported.
OrRefusal<> PrintJsonDocument(const std::string& cluster, const JsonMembers& write_members);
// The same, for a command that has yet to learn the cluster's name. If the controller does not answer it prints no
// document, which would read as an empty listing.
OrRefusal<> PrintJsonDocument(const JsonMembers& write_members);
// The same, for members that are all at hand.
void PrintJsonListing(const std::string& cluster, const std::function<void(JsonWriter& json)>& write_members);

}  // namespace sluice
