// The folder in which one node keeps its jobs' temporary folders, beneath a base that the site has named.
//
// Its name follows from the settings and the spool's path alone, so that it is found again even if the spool is lost.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "os/fd.h"
#include "os/locations.h"
#include "proto/node.pb.h"

namespace sluice {

class ScratchArea {
 public:
  enum class Use { kTmpDir, kMounts };
  // Those that the settings ask for.
  static std::vector<Use> UsesIn(const pb::NodeSettings& settings);
  // Makes it if it is missing.
  static Result<ScratchArea> Open(Use use, const pb::NodeSettings& settings, const Spool& spool);

  std::string PathOf(const std::string& name) const { return path_ + "/" + name; }
  // An empty folder that only that user can enter. Returns its path.
  Result<std::string> Make(const std::string& name, uid_t uid, gid_t gid) const;
  Status Erase(const std::string& name) const;
  std::vector<std::string> List() const;
  // Frees the name at once, for a folder that is to be erased later. Returns its new one.
  std::string SetAside(const std::string& name) const;

 private:
  ScratchArea(std::string path, Fd folder) : path_(std::move(path)), folder_(std::move(folder)) {}

  std::string path_;
  Fd folder_;
};

}  // namespace sluice
