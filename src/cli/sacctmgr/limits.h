// The limits of associations and QoS: one row for each name, for both setting and showing.
#pragma once

#include <span>
#include <string>

#include "model/result.h"
#include "proto/accounts.pb.h"

namespace sluice {

using Limits = google::protobuf::RepeatedPtrField<pb::Limit>;

struct LimitField {
  enum class Form { kCount, kWall, kTres };

  // A value of -1 takes the limit away. "+cpu=8" and "-cpu=8" move that of one resource.
  Status Set(Limits& limits, const std::string& text) const;
  std::string Show(const Limits& limits) const;

  std::string_view header;
  std::string_view other_names;  // The first is what `sacctmgr add` calls it.
  int width;
  pb::Limit::Kind kind;
  Form form;
  std::string_view json_paths;  // A comma list. Each begins with the kind of record.
  bool only_for_qos = false;
  std::string_view tres = {};  // For a count of one resource within a TRES limit.
};

std::span<const LimitField> LimitFields();

}  // namespace sluice
