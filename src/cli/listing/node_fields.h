// What sinfo can show of a group of nodes.
#pragma once

#include <span>
#include <vector>

#include "cli/json/shape.h"
#include "cli/listing/layout.h"
#include "proto/command.pb.h"

namespace sluice {

struct NodeGroup {
  // A blank one, if the group is empty.
  const pb::NodeInfo& first() const { return nodes.empty() ? pb::NodeInfo::default_instance() : *nodes.front(); }

  const pb::ClusterListing* cluster;
  const pb::PartitionInfo* partition;
  std::vector<const pb::NodeInfo*> nodes;
};

struct NodeField {
  // Whether nodes that differ in this field can share a row.
  enum class Merging {
    kByPartition,
    kByState,
    kByNode,
    kUnlessExact,  // The row shows the least value and a '+', or a range.
    kAlways,
  };

  FieldSpec spec;
  JsonField<NodeGroup> json;
  Merging merging;
  Cell (*get)(const NodeGroup& group);
};

std::span<const NodeField> NodeFields();

// As `scontrol show partition` words it. Empty if that has no such key.
std::string SettingOf(const pb::PartitionInfo& partition, std::string_view key);

struct UseCounts {
  std::int64_t total() const { return allocated + idle + other; }

  std::int64_t allocated = 0;
  std::int64_t idle = 0;
  std::int64_t other = 0;
};
UseCounts CountNodes(const NodeGroup& group);
UseCounts CountCpus(const NodeGroup& group);

}  // namespace sluice
