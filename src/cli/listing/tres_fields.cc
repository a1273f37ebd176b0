#include "cli/listing/tres_fields.h"

#include "model/tres_list.h"

namespace sluice {
namespace {

constexpr std::pair<std::string_view, int> kBuiltInTres[] = {{"cpu", 1}, {"mem", 2}, {"node", 4}, {"billing", 5}};
constexpr int kFirstGresId = 1001;

int IdOfTres(std::string_view full_name, const TrackedGres& tracked) {
  for (const auto& [name, id] : kBuiltInTres) {
    if (name == full_name) return id;
  }
  for (int at = 0; at < tracked.size(); ++at) {
    if (EqualsIgnoreCase(tracked[at], full_name)) return kFirstGresId + at;
  }
  return 0;
}

}  // namespace

TresCount TresCount::Of(std::string_view full_name, std::uint64_t count, const TrackedGres& tracked) {
  const Halves parts = Cut(full_name, '/');
  return {std::string(parts.before), std::string(parts.after.value_or("")), IdOfTres(full_name, tracked), count};
}

std::vector<TresCount> EveryTres(const TrackedGres& tracked) {
  std::vector<TresCount> counts;
  for (const auto& [name, id] : kBuiltInTres) counts.push_back(TresCount::Of(name, 0, tracked));
  for (const std::string& gres : tracked) counts.push_back(TresCount::Of(gres, 0, tracked));
  return counts;
}

std::vector<TableField<TresCount>> TresFields() {
  using Row = const TresCount&;
  return {{"ID", {"ID", 6}, [](Row tres) { return tres.id; }, {"id", JsonForm::kInteger}},
          {"Name", {"Name", 10}, [](Row tres) { return tres.name; }, {"name"}},
          {"Type", {"Type", 8}, [](Row tres) { return tres.type; }, {"type"}}};
}

void WriteTres(const std::vector<TresCount>& counts, JsonWriter& json) {
  static constexpr JsonField<TresCount> kCount[] = {
      {"count", JsonForm::kInteger, [](const TresCount& tres) { return NumberCell(tres.count); }}};
  static const JsonShape<TresCount> kShape(TresFields(), kCount);
  kShape.WriteList(counts, json);
}

void WriteTres(std::string_view list, const TrackedGres& tracked, JsonWriter& json) {
  std::vector<TresCount> counts;
  for (const auto& [name, count] : ParseTresList(list)) counts.push_back(TresCount::Of(name, count, tracked));
  WriteTres(counts, json);
}

}  // namespace sluice
