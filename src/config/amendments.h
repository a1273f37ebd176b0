// What scontrol has changed, over and above the files.
#pragma once

#include <map>
#include <string>

#include "proto/cluster.pb.h"

namespace sluice {

struct Amendments {
  using ByName = std::map<std::string, pb::Amendment, std::less<>>;

  ByName nodes;
  ByName partitions;
};

}  // namespace sluice
