#include "core/live_config.h"

#include "config/load.h"

namespace sluice {
namespace {

Amendments::ByName AmendmentsIn(const pb::StoredState& stored, pb::Record::Kind kind) {
  Amendments::ByName amendments;
  for (const pb::Amendment& each : RecordsOf<pb::Amendment>(stored, kind)) amendments[each.name()] = each;
  return amendments;
}

void StoreDifference(const Amendments::ByName& before, const Amendments::ByName& after, pb::Record::Kind kind,
                     Journal& journal) {
  for (const auto& [name, amendment] : before) {
    if (!after.contains(name)) journal.Erase(kind, name);
  }
  for (const auto& [name, amendment] : after) {
    std::string packed = amendment.SerializeAsString();
    if (const auto old = before.find(name); old == before.end() || old->second.SerializeAsString() != packed)
      journal.Put(kind, name, std::move(packed));
  }
}

}  // namespace

LiveConfig::LiveConfig(const Config& from_files, const pb::StoredState& stored, Journal& journal)
    : journal_(journal),
      amendments_{AmendmentsIn(stored, pb::Record::NODE_AMENDMENT), AmendmentsIn(stored, pb::Record::PARTITION)} {
  Amendments standing = StillStanding(amendments_, from_files);
  if (standing.nodes.empty() && standing.partitions.empty()) {
    Adopt({from_files, {}});
  } else if (Result<Revision> revision = Revise(from_files, std::move(standing))) {
    Adopt(*std::move(revision));
  } else {  // The controller must start all the same.
    Revision plain{from_files, {}};
    plain.config.notices.push_back(
        {"scontrol", Notice::Kind::kWarning,
         "its changes no longer fit the files, and are dropped: " + revision.error().message});
    Adopt(std::move(plain));
  }
}

void LiveConfig::Adopt(Revision revision) {
  StoreDifference(amendments_.nodes, revision.amendments.nodes, pb::Record::NODE_AMENDMENT, journal_);
  StoreDifference(amendments_.partitions, revision.amendments.partitions, pb::Record::PARTITION, journal_);
  amendments_ = std::move(revision.amendments);
  current_ = revision.config;
  snapshot_ = std::make_shared<const Config>(std::move(revision.config));
}

Amendments StillStanding(Amendments amendments, const Config& from_files) {
  std::erase_if(amendments.nodes, [&](const auto& entry) {
    const std::optional<NodeId> id = from_files.FindNode(entry.first);
    if (entry.second.kind() == pb::Amendment::CREATE) return id.has_value();
    return !id || *from_files[*id].declaration != entry.second.declaration();
  });
  std::erase_if(amendments.partitions, [&](const auto& entry) {
    const std::optional<PartitionId> id = from_files.FindPartition(entry.first);
    return (id ? from_files[*id].declaration : "") != entry.second.declaration();
  });
  return amendments;
}

Result<Revision> Revise(const Config& base, Amendments amendments) {
  Config config = TRY(ParseConfig(base.files, amendments));
  return Revision{std::move(config), std::move(amendments)};
}

}  // namespace sluice
