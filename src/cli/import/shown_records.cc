#include "cli/import/shown_records.h"

#include "model/text.h"

namespace sluice {
namespace {

// The first line's keys say which record it is, so nothing that its user wrote further down may replace them.
void AddPairs(std::string_view line, bool is_first, ShownRecord& record) {
  constexpr std::string_view kToEndOfLine =
      "JobName,Command,WorkDir,Comment,StdErr,StdIn,StdOut,SubmitLine,AdminComment,SystemComment";
  constexpr std::string_view kOfFirstLine =
      "JobId,ArrayJobId,ArrayTaskId,ArrayTaskThrottle,HetJobId,HetJobOffset,JobName,ReservationName";
  while (!(line = Trim(line)).empty()) {
    const Halves word = Cut(line.substr(0, line.find(' ')), '=');
    const bool takes_rest = word.after && Contains(Split(kToEndOfLine, ','), word.before);
    const std::string_view value = takes_rest ? line.substr(word.before.size() + 1) : word.after.value_or("");
    if (word.after && (is_first || !Contains(Split(kOfFirstLine, ','), word.before))) record.pairs[word.before] = value;
    line.remove_prefix(word.before.size() + (word.after ? 1 + value.size() : 0));
  }
}

}  // namespace

std::string ShownRecord::operator[](std::string_view keys) const {
  for (const std::string_view key : Split(keys, ',')) {
    const auto found = pairs.find(key);
    if (found != pairs.end())
      return found->second == "(null)" || found->second == "N/A" ? "" : std::string(found->second);
  }
  return {};
}

std::vector<ShownRecord> ReadShownRecords(std::string_view text, std::string_view opening) {
  Consume(text, kByteOrderMark);
  std::vector<ShownRecord> records;
  for (const std::string_view line : Split(text, '\n')) {
    if (line.starts_with(opening)) records.push_back({line});
    if (records.empty()) continue;
    records.back().text = {records.back().text.begin(), line.end()};
    AddPairs(line, line.starts_with(opening), records.back());
  }
  return records;
}

}  // namespace sluice
