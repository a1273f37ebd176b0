// What may be typed at the cursor, going by a command's option table and by the forms that its usage shows.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "os/help.h"

namespace sluice {

struct Choices {
  // Only the shell knows the first two, and only the controller the rest.
  enum class Kind {
    kNone,
    kFiles,
    kPrograms,
    kAccounts,
    kOwnAccounts,
    kJobs,
    kLicences,
    kNodes,
    kPartitions,
    kQos,
    kReservations,
    kUsers,
  };

  std::vector<std::string> words;
  Kind kind = Kind::kNone;  // Of the names that may be typed besides.
  std::string stem;         // The end of the word at the cursor, which a choice would replace.
};

// `words` follow the command's name, and the last is at the cursor.
Choices ChoicesAtCursor(const Help& help, std::span<const std::string> words);

}  // namespace sluice
