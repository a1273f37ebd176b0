// Lists of trackable resources, as jobs' records and balances have them.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "proto/accounts.pb.h"

namespace sluice {

// Balances count these two beside the real resources: one for each job, and billing as fair share sees it.
inline constexpr std::string_view kJobsTres = "jobs";
inline constexpr std::string_view kUsageTres = "usage";

// "cpu=4,mem=2G,gres/gpu=1". Memory comes in megabytes, and the names point into `text`.
std::vector<std::pair<std::string_view, std::uint64_t>> ParseTresList(std::string_view text);
std::uint64_t CountIn(std::string_view tres_list, std::string_view name);

double AmountIn(const google::protobuf::RepeatedPtrField<pb::TresAmount>& amounts, std::string_view name);
void AddAmount(google::protobuf::RepeatedPtrField<pb::TresAmount>& amounts, std::string_view name, double amount);

}  // namespace sluice
