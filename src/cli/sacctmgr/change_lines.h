// A change to the directory in words, a line for each record.
#pragma once

#include <string>
#include <vector>

#include "proto/accounts.pb.h"

namespace sluice {

struct ChangeLine {
  std::string action;  // "Modify Associations"
  std::string where;   // "user ada in account physics"
  std::string info;    // "MaxJobs=4 (was 2)"
  std::string account = {};
  std::string user = {};
};

std::vector<ChangeLine> DescribeChange(const pb::DirectoryChange& change);

}  // namespace sluice
