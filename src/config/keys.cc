#include "config/keys.h"
#include "os/files.h"

namespace sluice {
namespace {

bool MeansUnlimited(std::string_view text) { return FindName("UNLIMITED,INFINITE,-1", text).has_value(); }

template <std::optional<pb::Memory> JobDefaults::*member, pb::Memory::Per per>
Status ReadMemory(JobDefaults& defaults, const Reading& reading) {
  pb::Memory memory;
  memory.set_megabytes(MeansUnlimited(reading.value()) ? 0 : TRY(ParseMegabytes(reading.value())));
  memory.set_per(per);
  if (memory.megabytes() > 0) {
    defaults.*member = memory;
  } else if (defaults.*member && (defaults.*member)->per() == per) {
    (defaults.*member).reset();
  }
  return Ok{};
}

constexpr Key<JobDefaults> kJobDefaultKeys[] = {
    {"DefMemPerCPU", ReadMemory<&JobDefaults::memory, pb::Memory::CPU>},
    {"DefMemPerNode", ReadMemory<&JobDefaults::memory, pb::Memory::NODE>},
    {"MaxMemPerCPU", ReadMemory<&JobDefaults::max_memory, pb::Memory::CPU>},
    {"MaxMemPerNode", ReadMemory<&JobDefaults::max_memory, pb::Memory::NODE>},
    {"DefCpuPerGPU", kInto<&JobDefaults::cpus_per_gpu, ParsePositive>},
    {"DefMemPerGPU", kInto<&JobDefaults::memory_per_gpu, ParseMegabytes>},
};

}  // namespace

Result<std::uint32_t> ParseCount(std::string_view text) {
  if (const auto count = ParseNumber<std::uint32_t>(text)) return *count;
  return Error{"expected a whole number"};
}

Result<std::uint32_t> ParsePositive(std::string_view text) {
  if (const auto count = ParseNumber<std::uint32_t>(text); count && *count > 0 && *count <= kMaxCount) return *count;
  return Error{fmt::format("expected a whole number from 1 to {}", kMaxCount)};
}

Result<std::optional<std::uint32_t>> ParseCountOrUnlimited(std::string_view text) {
  if (MeansUnlimited(text)) return std::nullopt;
  return TRY(ParseCount(text));
}

Result<Seconds> ParseSeconds(std::string_view text) {
  if (const auto count = ParseNumber<std::uint32_t>(text)) return Seconds{*count};
  return Error{"expected a number of seconds"};
}

Result<TimeLimit> ParseOvertime(std::string_view text) {
  return text == "0" || EqualsIgnoreCase(text, "NONE") ? TimeLimit{0} : ParseTimeLimit(text);
}

Result<bool> ParseBoolean(std::string_view text) {
  if (FindName("yes,true,1,up,on", text)) return true;
  if (FindName("no,false,0,down,off", text)) return false;
  return Error{"expected YES or NO"};
}

Result<std::string> ParseText(std::string_view text) { return std::string(text); }
Result<std::string> ParseLowerText(std::string_view text) { return Lower(text); }
Result<std::vector<std::string>> ParseList(std::string_view text) { return SplitList(text); }

Result<std::size_t> ParseChoice(std::string_view text, std::string_view choices) {
  const std::vector<std::string_view> names = Split(choices, ',');
  for (std::size_t position = 0; position < names.size(); ++position) {
    if (EqualsIgnoreCase(names[position], text)) return position;
  }
  return Error{fmt::format("'{}' is not one of {}", Excerpt(text), Join(names, ", "))};
}

std::span<const Key<JobDefaults>> JobDefaultKeys() { return kJobDefaultKeys; }

std::optional<std::string_view> FindName(std::string_view names, std::string_view key) {
  for (const std::string_view name : Split(names, ',')) {
    if (EqualsIgnoreCase(name, key)) return name;
  }
  return std::nullopt;
}

bool MeansOff(std::string_view value) { return FindName(",0,no,off,none,false", value) || value.ends_with("/none"); }

std::string BesideTheFile(const Reading& reading, std::string_view name) {
  if (name.starts_with('/')) return std::string(name);
  const std::string& where = reading.where();
  return fmt::format("{}/{}", FolderOf(AbsolutePath(where.substr(0, where.rfind(':')))), name);
}

}  // namespace sluice
