// What sacct and sstat can show of a job or a step.
#pragma once

#include "cli/listing/table.h"
#include "cli/sacct/accounted.h"

namespace sluice {

struct AccountingStyle {
  // --units and --noconvert, with the table's own.
  std::vector<Option> Options();

  TableStyle table;
  char unit = 0;  // K, M, G, T or P. Otherwise the largest that shows a size exactly.
  bool convert = true;
  bool expand_patterns = false;
  bool truncated = false;  // What still runs is shown as ending now.
};

struct AccountingField {
  enum class For { kAll, kJobs, kSteps, kMeasuredSteps };
  struct Json {
    JsonField<Accounted> job = {};
    JsonField<Accounted> step = {};
  };

  TableColumn column;
  For rows;
  Json json;
  Cell (*get)(const Accounted& row);
  std::uint32_t needs = pb::BASICS;
};

std::span<const AccountingField> AccountingFields();

class AccountingTable {
 public:
  // `format` is a comma list of NAME[%[-]WIDTH].
  static Result<AccountingTable> FromFormat(std::string_view format, AccountingStyle style);
  static std::string DescribeFields();

  // The parts of a JobRow that it needs.
  std::uint32_t parts() const;
  void PrintHeader() { table_.emplace(columns_, style_.table); }
  // The job's own row, if `step` is null.
  void PrintRow(const JobView& job, const pb::Step* step);

 private:
  AccountingStyle style_;
  std::vector<std::size_t> fields_;
  std::vector<TableColumn> columns_;
  std::optional<Table> table_;
};

}  // namespace sluice
