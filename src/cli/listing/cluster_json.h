// The JSON of sinfo, and of what `scontrol show` says of the cluster. Each list is a member of a document.
#pragma once

#include "cli/listing/node_fields.h"

namespace sluice {

void WriteNodes(const std::vector<const pb::NodeInfo*>& nodes, JsonWriter& json);
void WritePartitions(const std::vector<const pb::PartitionInfo*>& partitions, JsonWriter& json);
void WriteReservations(const std::vector<const pb::ReservationInfo*>& reservations, JsonWriter& json);
void WriteLicences(const std::vector<const pb::LicenceInfo*>& licences, JsonWriter& json);
void WriteNodeGroups(const std::vector<NodeGroup>& groups, JsonWriter& json);

// Without a pong, the controller did not answer.
void WritePings(const pb::Pong* pong, std::chrono::microseconds latency, JsonWriter& json);

}  // namespace sluice
