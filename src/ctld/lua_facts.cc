#include "ctld/lua_facts.h"

#include "model/job.h"
#include "model/text.h"

namespace sluice {
namespace {

constexpr std::uint64_t kLuaUnset = 0xFFFF'FFFE;
constexpr std::uint64_t kLuaInfinite = 0xFFFF'FFFF;

void Say(pb::Facts& facts, std::string_view name, std::uint64_t number) {
  pb::Facts::Fact& fact = *facts.add_facts();
  fact.set_name(std::string(name));
  fact.set_number(number);
}

// What is empty is nil to the script.
void Say(pb::Facts& facts, std::string_view name, const std::string& text) {
  if (text.empty()) return;
  pb::Facts::Fact& fact = *facts.add_facts();
  fact.set_name(std::string(name));
  fact.set_text(text);
}

void SayMemory(pb::Facts& facts, const std::string& prefix, const std::optional<pb::Memory>& memory) {
  Say(facts, prefix + (memory && memory->per() == pb::Memory::CPU ? "_mem_per_cpu" : "_mem_per_node"),
      memory ? memory->megabytes() : 0);
}

}  // namespace

pb::Facts FactsOf(const PartitionConfig& partition) {
  pb::Facts facts;
  facts.set_name(partition.name);
  Say(facts, "name", partition.name);
  Say(facts, "allow_accounts", Join(partition.accounts.allowed));
  Say(facts, "allow_groups", Join(partition.groups));
  Say(facts, "allow_qos", Join(partition.qos.allowed));
  Say(facts, "billing_weights_str", partition.billing_text);
  Say(facts, "default_time", partition.default_time ? partition.default_time->minutes() : kLuaUnset);
  Say(facts, "deny_accounts", Join(partition.accounts.denied));
  Say(facts, "deny_qos", Join(partition.qos.denied));
  Say(facts, "flag_default", partition.is_default ? 1 : 0);
  Say(facts, "max_cpus_per_node", partition.max_cpus_per_node.value_or(kLuaInfinite));
  Say(facts, "max_nodes", partition.max_nodes.value_or(kLuaInfinite));
  Say(facts, "max_time", partition.max_time.minutes());
  Say(facts, "min_nodes", partition.min_nodes);
  Say(facts, "nodes", partition.node_list);
  Say(facts, "priority_job_factor", partition.priority_factor);
  Say(facts, "priority_tier", partition.priority_tier);
  Say(facts, "qos", partition.own_qos);
  Say(facts, "state_up", (partition.accepts_jobs() ? 1U : 0U) | (partition.schedules() ? 2U : 0U));
  Say(facts, "total_cpus", partition.cpus);
  Say(facts, "total_nodes", partition.nodes.size());
  SayMemory(facts, "def", partition.defaults.memory);
  SayMemory(facts, "max", partition.defaults.max_memory);
  return facts;
}

pb::Facts FactsOf(const Reservation& reservation) {
  const pb::Reservation& record = reservation.record;
  pb::Facts facts;
  facts.set_name(record.name());
  Say(facts, "name", record.name());
  Say(facts, "accounts", Join(record.accounts()));
  Say(facts, "comment", record.comment());
  Say(facts, "duration", static_cast<std::uint64_t>(record.seconds() / 60));
  Say(facts, "end_time", static_cast<std::uint64_t>(ToUnix(reservation.turns.front().until)));
  Say(facts, "features", record.features());
  Say(facts, "groups", Join(record.groups()));
  Say(facts, "licenses", record.licences());
  Say(facts, "node_cnt", reservation.holds.size() - reservation.holds.count(kLicenceDesk));
  Say(facts, "node_list", record.nodes());
  Say(facts, "partition", record.partition());
  Say(facts, "start_time", static_cast<std::uint64_t>(ToUnix(reservation.turns.front().from)));
  Say(facts, "users", Join(record.users()));
  return facts;
}

pb::Facts QosPrioritiesIn(const Directory& directory) {
  pb::Facts facts;
  for (const auto& [name, qos] : directory.qos()) Say(facts, name, qos.priority());
  return facts;
}

pb::JobDescription DescribeRecord(const pb::Job& job) {
  pb::JobDescription description;
  pb::JobRequest& request = *description.mutable_request() = job.request();
  request.set_time_limit_minutes(LimitOf(job).minutes());
  if (job.hold() != pb::NO_REASON) request.set_priority(0);
  if (job.has_allocation()) request.clear_partitions();
  if (job.has_allocation()) request.add_partitions(job.allocation().partition());
  description.set_job_id(job.id());
  description.set_uid(job.uid());
  description.set_gid(job.gid());
  description.set_user(job.user());
  pb::Job& record = *description.mutable_record() = job;
  record.clear_request();
  if (job.has_allocation()) record.mutable_allocation()->clear_shares();
  return description;
}

void AddDefaults(const Directory& directory, pb::JobDescription& description) {
  const pb::User* user = directory.FindUser(description.user());
  if (user == nullptr) return;
  description.set_default_account(user->default_account());
  const pb::JobRequest& request = description.request();
  const pb::Association* association = directory.AssociationFor(
      user->name(), request.account().empty() ? user->default_account() : Lower(request.account()),
      request.partitions().empty() ? "" : request.partitions(0));
  if (association == nullptr) return;
  description.set_default_qos(directory.DefaultQos(*association));
  description.set_allowed_qos(Join(directory.AllowedQos(*association)));
}

}  // namespace sluice
