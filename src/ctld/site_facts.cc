#include "ctld/site_facts.h"

namespace sluice {
namespace {

void AddAssociation(const pb::Job& job, const std::string& partition, const Directory& directory,
                    pb::SiteFacts& facts) {
  const pb::Association* present = directory.AssociationFor(job.user(), job.request().account(), partition);
  facts.set_association(job.has_allocation() || present == nullptr ? job.allocation().association() : present->id());
  if (present != nullptr && present->id() == facts.association()) facts.set_association_partition(present->partition());
}

pb::Resources::Sharing SharingOf(const pb::Job& job, const Config& config, const PartitionConfig* partition) {
  const pb::Resources::Sharing asked = job.request().resources().sharing();
  if (config.unit == Config::Unit::kNode || asked == pb::Resources::EXCLUSIVE) return pb::Resources::EXCLUSIVE;
  return partition != nullptr && partition->sharing != pb::Resources::SHARED ? partition->sharing : asked;
}

}  // namespace

pb::SiteFacts SiteFactsOf(const pb::Job& job, const Config& config, const Directory& directory) {
  const bool has_choice = !job.has_allocation() && !job.request().partitions().empty();
  const std::string& name = has_choice ? job.request().partitions(0) : job.allocation().partition();
  const std::optional<PartitionId> id = config.FindPartition(name);
  const PartitionConfig* partition = id ? &config[*id] : nullptr;

  pb::SiteFacts facts;
  AddAssociation(job, name, directory, facts);
  facts.mutable_tracked_gres()->Assign(config.tracked_gres.begin(), config.tracked_gres.end());
  if (!job.has_allocation()) return facts;

  const bool by_socket = (partition != nullptr ? config.UnitIn(*partition) : config.unit) == Config::Unit::kSocket;
  facts.set_select_type(std::string(by_socket ? "CR_SOCKET" : "CR_CORE") +
                        (config.memory_is_consumable ? "_MEMORY" : "") +
                        (config.one_task_per_core ? ",CR_ONE_TASK_PER_CORE" : ""));
  facts.set_sharing(SharingOf(job, config, partition));
  for (const pb::Share& share : job.allocation().shares()) {
    pb::SiteFacts::NodeShape& shape = *facts.add_shapes();
    if (const std::optional<NodeId> node = config.FindNode(share.node())) {
      shape.set_sockets(config[*node].sockets);
      shape.set_cores_per_socket(config[*node].cores_per_socket);
    }
  }
  return facts;
}

}  // namespace sluice
