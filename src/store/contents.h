// The writer's side of scripts and environments, which are stored once for each distinct content.
#pragma once

#include <string>
#include <unordered_map>

#include "store/sqlite.h"

namespace sluice {

// All but Forget are for within a transaction.
class Contents {
 public:
  explicit Contents(Database& database) : database_(database) {}

  // Returns its serial.
  std::int64_t Intern(const std::string& digest, const std::string& bytes);
  // By one submission. Uses are listed, and counted in bulk: each count lies on another page.
  void NoteUse(std::int64_t script, std::int64_t environment);
  // It goes with its last use.
  void DropUse(std::int64_t serial);
  // After a transaction has been rolled back.
  void Forget() { serials_.clear(); }

 private:
  void CountUses();

  Database& database_;
  std::unordered_map<std::string, std::int64_t> serials_;  // Of some, by digest.
};

}  // namespace sluice
