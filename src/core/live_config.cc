#include "core/live_config.h"

#include "config/partition_lines.h"
#include "model/text.h"

namespace sluice {

LiveConfig::LiveConfig(const Config& from_file, const pb::StoredState& stored, Journal& journal)
    : journal_(journal), current_(from_file) {
  for (const pb::Amendment& update : RecordsOf<pb::Amendment>(stored, pb::Record::PARTITION)) {
    const std::optional<PartitionId> id = current_.FindPartition(update.name());
    if (!id || current_[*id].declaration != update.declaration()) {
      journal_.Erase(pb::Record::PARTITION, update.name());
      continue;
    }
    for (const pb::Setting& setting : update.settings())
      std::ignore = ChangePartition(current_, *id, setting.key(), setting.value());  // It was accepted once.
    updates_[update.name()] = update;
  }
  snapshot_ = std::make_shared<const Config>(current_);
}

OrRefusal<PartitionId> LiveConfig::Update(const pb::Amendment& update, const Directory& directory) {
  const std::optional<PartitionId> id = current_.FindPartition(update.name());
  if (!id) return Refuse(Refusal::INVALID_PARTITION, "sinfo -a lists the partitions");
  if (update.ByteSizeLong() > kMaxRequestBytes) return Refuse(Refusal::TOO_LARGE, "those settings are past the limit");
  Config next = current_;
  std::vector<std::pair<std::string_view, std::string>> accepted;
  for (const pb::Setting& setting : update.settings()) {
    const Result<std::string_view> key = ChangePartition(next, *id, setting.key(), setting.value());
    if (!key) return Refuse(Refusal::OTHER, key.error().hint, key.error().message);
    if (const std::string& qos = next[*id].own_qos; *key == "QoS" && !qos.empty() && directory.FindQos(qos) == nullptr)
      return Refuse(Refusal::INVALID_QOS, "add it first, with sacctmgr add qos " + Excerpt(qos));
    accepted.emplace_back(*key, setting.value());
  }
  for (const auto& [key, value] : accepted) Remember(next[*id], key, value);
  if (const auto old = current_.default_partition; old && old != id && old != next.default_partition)
    Remember(next[*old], "Default", "NO");
  std::ranges::copy(next.partitions, current_.partitions.begin());
  current_.default_partition = next.default_partition;
  snapshot_ = std::make_shared<const Config>(std::move(next));
  return *id;
}

// They are applied again in the order in which they were last set.
void LiveConfig::Remember(const PartitionConfig& partition, std::string_view key, const std::string& value) {
  pb::Amendment& update = updates_[partition.name];
  update.set_name(partition.name);
  update.set_declaration(partition.declaration);
  auto& settings = *update.mutable_settings();
  if (const auto old = std::ranges::find(settings, key, &pb::Setting::key); old != settings.end()) settings.erase(old);
  pb::Setting& setting = *settings.Add();
  setting.set_key(std::string(key));
  setting.set_value(value);
  journal_.Put(pb::Record::PARTITION, partition.name, update.SerializeAsString());
}

}  // namespace sluice
