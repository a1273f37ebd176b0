#include "cli/json/shape.h"

#include <cmath>
#include <csignal>
#include <cstring>

namespace sluice {
namespace {

using enum JsonForm;

std::optional<std::int64_t> NumberIn(const Cell& cell) {
  if (const auto* number = std::get_if<std::int64_t>(&cell)) return *number;
  if (const auto* time = std::get_if<Time>(&cell)) return ToUnix(*time);
  if (const auto* duration = std::get_if<Seconds>(&cell)) return duration->count();
  if (const auto* size = std::get_if<Size>(&cell)) return static_cast<std::int64_t>(size->megabytes);
  if (const auto* ranked = std::get_if<Ranked>(&cell)) return ranked->rank;
  if (const auto* limit = std::get_if<TimeLimit>(&cell); limit != nullptr && !limit->unlimited())
    return limit->minutes();
  return std::nullopt;
}

std::string_view TextIn(const Cell& cell) {
  if (const auto* text = std::get_if<std::string>(&cell)) return *text;
  if (const auto* ranked = std::get_if<Ranked>(&cell)) return ranked->text;
  return {};
}

void WriteOptional(bool is_set, bool is_infinite, JsonWriter& json, std::invocable auto write_number) {
  json.Object([&] {
    json.Key("set").Boolean(is_set);
    json.Key("infinite").Boolean(is_infinite);
    json.Key("number");
    write_number();
  });
}

void WriteOptionalReal(const Cell& cell, JsonForm form, JsonWriter& json) {
  std::optional<double> number;
  if (const auto* real = std::get_if<Real>(&cell)) number = real->number;
  if (const std::optional<std::int64_t> whole = NumberIn(cell)) number = static_cast<double>(*whole);
  const bool is_set = number && std::isfinite(*number);
  WriteOptional(is_set, number ? std::isinf(*number) : form == kRealOrInfinite, json,
                [&] { json.Real(is_set ? *number : 0); });
}

std::string SignalName(std::uint32_t signal) {
  const char* name = signal < NSIG ? sigabbrev_np(static_cast<int>(signal)) : nullptr;
  return name != nullptr ? name : std::to_string(signal);
}

// Without a status, it has yet to end.
void WriteExitCode(const ExitStatus* status, JsonWriter& json) {
  const bool exited = status != nullptr && status->signal == 0;
  const bool signalled = status != nullptr && !exited;
  json.Object([&] {
    json.Key("status").List([&] {
      json.Text(exited ? (status->code == 0 ? "SUCCESS" : "ERROR") : signalled ? "SIGNALED" : "PENDING");
    });
    WriteCell(exited ? Cell(status->code) : NotAvailable{}, kOrUnset, json.Key("return_code"));
    json.Key("signal").Object([&] {
      WriteCell(signalled ? Cell(status->signal) : NotAvailable{}, kOrUnset, json.Key("id"));
      json.Key("name").Text(signalled ? SignalName(status->signal) : "");
    });
  });
}

}  // namespace

void WriteCell(const Cell& cell, JsonForm form, JsonWriter& json) {
  if (form == kText) return json.Text(TextIn(cell));
  if (form == kList) return json.Texts(SplitList(TextIn(cell)));
  if (form == kExitCode) return WriteExitCode(std::get_if<ExitStatus>(&cell), json);
  if (form == kRealOrUnset || form == kRealOrInfinite) return WriteOptionalReal(cell, form, json);
  const std::optional<std::int64_t> number = NumberIn(cell);
  if (form == kInteger) return json.Integer(number.value_or(0));
  if (form == kBoolean) return json.Boolean(number.value_or(0) != 0);
  const bool is_infinite = !number && (form == kOrInfinite || std::holds_alternative<TimeLimit>(cell));
  WriteOptional(number || (form == kOrZero && !is_infinite), is_infinite, json,
                [&] { json.Integer(number.value_or(0)); });
}

void JsonOutline::Add(std::string_view path, std::size_t field) {
  const Halves keys = Cut(path, '.');
  const auto found = std::ranges::find(members_, keys.before, &JsonOutline::key_);
  JsonOutline& member = found != members_.end() ? *found : members_.emplace_back();
  member.key_ = keys.before;
  member.field_ = field;
  if (keys.after) member.Add(*keys.after, field);
}

void JsonOutline::WriteMembers(const std::function<void(std::size_t field)>& write_field, JsonWriter& json) const {
  for (const JsonOutline& member : members_) {
    json.Key(member.key_);
    member.members_.empty() ? write_field(member.field_) : json.Object([&] { member.WriteMembers(write_field, json); });
  }
}

}  // namespace sluice
