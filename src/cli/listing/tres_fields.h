// Trackable resources, with the ids by which Slurm's accounting knows them.
#pragma once

#include <google/protobuf/repeated_ptr_field.h>

#include "cli/listing/field_table.h"

namespace sluice {

// The site's, as "gres/gpu" or "gres/gpu:a40".
using TrackedGres = google::protobuf::RepeatedPtrField<std::string>;

struct TresCount {
  // `full_name` is "cpu" or "gres/gpu". The id is 0 if the site does not track it.
  static TresCount Of(std::string_view full_name, std::uint64_t count, const TrackedGres& tracked);

  std::string type;
  std::string name;
  int id;
  std::uint64_t count;
};

// None of each that the site tracks.
std::vector<TresCount> EveryTres(const TrackedGres& tracked);

std::vector<TableField<TresCount>> TresFields();

void WriteTres(const std::vector<TresCount>& counts, JsonWriter& json);
// Of a list such as "cpu=4,mem=2G".
void WriteTres(std::string_view list, const TrackedGres& tracked, JsonWriter& json);

}  // namespace sluice
