// A partition as JSON, for scontrol and sinfo.
#pragma once

#include "cli/json/shape.h"
#include "proto/cluster.pb.h"

namespace sluice {

const JsonShape<pb::PartitionInfo>& PartitionShape();

}  // namespace sluice
