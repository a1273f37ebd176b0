// The file in which a node keeps an attempt. It grows by one frame at each stage, and a torn last frame does not count.
// It is one file, because making and removing files is much of what a short job costs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "os/fd.h"

namespace sluice {

class AttemptRecord {
 public:
  enum Stage : std::uint8_t {
    kSpec,     // An AttemptSpec, from the node daemon.
    kStarted,  // The job's cgroups, a line each, before anything runs.
    kResult,   // An AttemptResult.
  };

  // Makes an empty one if there is none.
  static Result<AttemptRecord> Open(const std::string& path);

  // Marks this process as the supervisor, for PidFileHolder, while the record is open.
  void Claim() const;
  std::optional<std::string> At(Stage stage) const;
  // Replaces that stage and any after it. Earlier ones that are missing become empty.
  Status Write(Stage stage, std::string bytes);

 private:
  std::string path_;
  Fd file_;
  std::vector<std::string> stages_;
};

}  // namespace sluice
