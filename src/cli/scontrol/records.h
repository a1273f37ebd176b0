// What `scontrol show` prints of a job, a node, a partition or a reservation: lines of Key=Value pairs.
#pragma once

#include <string>
#include <vector>

#include "cli/listing/job_fields.h"
#include "proto/command.pb.h"

namespace sluice {

using Record = std::vector<std::string>;

Record DescribeJob(const JobView& view, bool detailed);
Record DescribeStep(const pb::Job& job, const pb::Step& step);
Record DescribeNode(const pb::NodeInfo& node, bool detailed);
Record DescribePartition(const pb::PartitionInfo& partition);
Record DescribeReservation(const pb::ReservationInfo& info);

void PrintRecord(const Record& record, bool one_line);

}  // namespace sluice
