// One kind of JSON object, made from tables with a row for each field.
#pragma once

#include <span>
#include <vector>

#include "cli/json/writer.h"
#include "cli/listing/cell.h"
#include "model/text.h"

namespace sluice {

// As a number, a moment is in seconds since 1970, a time limit in minutes and a size in megabytes. Text has none.
enum class JsonForm {
  kText,
  kList,  // Of the items in a comma list.
  kInteger,
  kBoolean,
  kExitCode,
  // These are objects with `set`, `infinite` and `number`, and differ in what they say of a cell that has no number.
  kOrUnset,
  kOrZero,
  kOrInfinite,
  kRealOrUnset,
  kRealOrInfinite,
};

void WriteCell(const Cell& cell, JsonForm form, JsonWriter& json);

// `paths` is a comma list of places, such as "time.start".
template <class Row>
struct JsonField {
  constexpr JsonField() noexcept = default;  // GCC 12 crashes if it has to work that out.
  // With no getter, it has the value that its row of a listing's table prints. In no such row, it is always empty:
  // programs read Slurm's fields without looking whether they are there.
  constexpr JsonField(std::string_view at, JsonForm as = JsonForm::kText, Cell (*getter)(const Row&) = nullptr)
      : paths(at), form(as), get(getter) {}
  // For one with parts of its own.
  constexpr JsonField(std::string_view at, void (*writer)(const Row&, JsonWriter&)) : paths(at), write(writer) {}

  std::string_view paths;
  JsonForm form = JsonForm::kText;
  Cell (*get)(const Row& row) = nullptr;
  void (*write)(const Row& row, JsonWriter& json) = nullptr;
};

// How paths nest.
class JsonOutline {
 public:
  void Add(std::string_view path, std::size_t field);
  void WriteMembers(const std::function<void(std::size_t field)>& write_field, JsonWriter& json) const;

 private:
  std::string_view key_;
  std::size_t field_ = 0;  // Unless it has members.
  std::vector<JsonOutline> members_;
};

// It keeps views of the paths.
template <class Row>
class JsonShape {
 public:
  using Writer = std::function<void(const Row& row, JsonWriter& json)>;

  // Where a table serves several kinds of object, each path begins with its kind, such as "qos.".
  explicit JsonShape(std::span<const JsonField<Row>> only_in_json, std::string_view kind = {}) : kind_(kind) {
    for (const JsonField<Row>& field : only_in_json) Add(field, [](const Row&) -> Cell { return NotAvailable{}; });
  }
  template <class Table>
  JsonShape(const Table& listed, std::span<const JsonField<Row>> only_in_json, std::string_view kind = {})
      : JsonShape(only_in_json, kind) {
    for (const auto& field : listed) Add(field.json, field.get);
  }

  void Add(const JsonField<Row>& field, const std::function<Cell(const Row&)>& printed) {
    if (field.write != nullptr) return AddWriter(field.paths, field.write);
    AddWriter(field.paths, [get = field.get != nullptr ? field.get : printed, form = field.form](
                               const Row& row, JsonWriter& json) { WriteCell(get(row), form, json); });
  }
  void AddWriter(std::string_view paths, const Writer& write) {
    for (std::string_view path : Split(paths, ',')) {
      if (path.empty() || !Consume(path, kind_)) continue;
      outline_.Add(path, writers_.size());
      writers_.push_back(write);
    }
  }

  void WriteMembers(const Row& row, JsonWriter& json) const {
    outline_.WriteMembers([&](std::size_t field) { writers_[field](row, json); }, json);
  }
  void Write(const Row& row, JsonWriter& json) const {
    json.Object([&] { WriteMembers(row, json); });
  }
  void WriteList(const auto& rows, JsonWriter& json) const {
    json.List([&] {
      for (const Row& row : rows) Write(row, json);
    });
  }

 private:
  std::string_view kind_;
  JsonOutline outline_;
  std::vector<Writer> writers_;
};

}  // namespace sluice
