// Tables of configuration keys: one row says how a key is read, and a key in no row is a mistake.
#pragma once

#include <fmt/core.h>

#include <span>

#include "config/config.h"
#include "config/lines.h"
#include "model/text.h"
#include "proto/cluster.pb.h"

namespace sluice {

// Reading one pair: its value, and the means to say that part of it has no effect.
class Reading {
 public:
  Reading(const ConfigPair& pair, std::vector<Notice>& notices) : pair_(pair), notices_(notices) {}

  const std::string& value() const { return pair_.value; }
  const std::string& where() const { return pair_.where; }
  // "select/cons_tres" may also be written "cons_tres".
  std::string_view plugin() const { return Cut(value(), '/').after.value_or(value()); }
  Ok NotNeeded(std::string_view part = {}) const { return Note(Notice::Kind::kNotNeeded, part); }
  Ok NotBuilt(std::string_view part = {}) const { return Note(Notice::Kind::kNotBuilt, part); }

 private:
  Ok Note(Notice::Kind kind, std::string_view part) const {
    notices_.push_back({pair_.where, kind, part.empty() ? pair_.key : fmt::format("{}={}", pair_.key, part)});
    return {};
  }

  const ConfigPair& pair_;
  std::vector<Notice>& notices_;
};

template <class Target>
struct Key {
  std::string_view name;
  Status (*read)(Target&, const Reading&);
  std::string_view shown_default = {};  // For `scontrol show config`.
  std::string_view unit = {};           // Likewise.
};

template <class Target>
struct KeyTable {
  std::span<const Key<Target>> keys;
  std::string_view not_needed = {};  // Comma lists of the keys that are accepted and have no effect.
  std::string_view not_built = {};
  std::span<const std::string_view> elsewhere = {};  // Keys of other tables, for which an unknown one may be a slip.
};

Result<std::uint32_t> ParseCount(std::string_view text);
Result<std::uint32_t> ParsePositive(std::string_view text);
Result<std::optional<std::uint32_t>> ParseCountOrUnlimited(std::string_view text);
Result<Seconds> ParseSeconds(std::string_view text);
// Minutes, or UNLIMITED. Unlike in a time limit, 0 means none.
Result<TimeLimit> ParseOvertime(std::string_view text);
Result<bool> ParseBoolean(std::string_view text);
Result<std::string> ParseText(std::string_view text);
Result<std::string> ParseLowerText(std::string_view text);
Result<std::vector<std::string>> ParseList(std::string_view text);
// The position in the comma list `choices`, in any case.
Result<std::size_t> ParseChoice(std::string_view text, std::string_view choices);

// The row that reads a value with `parse` and keeps it in `member`.
template <auto member, auto parse>
inline constexpr auto kInto = [](auto& target, const Reading& reading) -> Status {
  target.*member = TRY(parse(reading.value()));
  return Ok{};
};

// The keys that slurm.conf takes both for the site and on a partition's line.
std::span<const Key<JobDefaults>> JobDefaultKeys();

// The key's proper spelling in the comma list `names`.
std::optional<std::string_view> FindName(std::string_view names, std::string_view key);
// A file's name alone is looked for beside the file that names it, as in Slurm.
std::string BesideTheFile(const Reading& reading, std::string_view name);
// Whether a value only turns its feature off, so that nothing is lost if the feature is missing.
bool MeansOff(std::string_view value);

template <class Target>
const Key<Target>* FindKey(std::span<const Key<Target>> keys, std::string_view name) {
  const auto found = std::ranges::find_if(keys, [&](const auto& key) { return EqualsIgnoreCase(key.name, name); });
  return found == keys.end() ? nullptr : &*found;
}

// For a setting from scontrol, which is refused if a file's would have no effect.
template <class Target>
Status ReadSetting(const Key<Target>& key, const pb::Setting& setting, Target& target) {
  const ConfigPair pair{setting.key(), setting.value(), ""};
  std::vector<Notice> notices;
  const Status read = key.read(target, Reading(pair, notices));
  if (!read)
    return Error{fmt::format("{}={}: {}", key.name, Excerpt(pair.value), read.error().message), read.error().hint};
  if (!notices.empty()) return Error{Excerpt(notices.front().text) + " is not supported"};
  return Ok{};
}

// Returns the key's proper spelling.
template <class Target>
Result<std::string_view> ReadPair(const KeyTable<Target>& table, const ConfigPair& pair, Target& target,
                                  std::vector<Notice>& notices) {
  const Reading reading(pair, notices);
  if (const Key<Target>* key = FindKey(table.keys, pair.key)) {
    if (Status read = key->read(target, reading); !read) return ErrorAt(pair, read.error());
    return key->name;
  }
  if (const auto name = FindName(table.not_needed, pair.key)) {
    reading.NotNeeded();
    return *name;
  }
  if (const auto name = FindName(table.not_built, pair.key)) {
    MeansOff(pair.value) ? reading.NotNeeded() : reading.NotBuilt();
    return *name;
  }
  std::vector<std::string_view> names = Split(table.not_built, ',');
  for (const std::string_view name : Split(table.not_needed, ',')) names.push_back(name);
  for (const Key<Target>& key : table.keys) names.push_back(key.name);
  names.insert(names.end(), table.elsewhere.begin(), table.elsewhere.end());
  const auto nearest = Nearest(pair.key, names);
  return Error{fmt::format("{}: unknown key '{}'", pair.where, Excerpt(pair.key)),
               nearest && !nearest->empty() ? fmt::format("did you mean {}?", *nearest) : ""};
}

}  // namespace sluice
