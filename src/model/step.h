// Steps' names, and what can be told of a step from its record.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/result.h"
#include "proto/command.pb.h"

namespace sluice {

// These have the numbers that Slurm gives them.
inline constexpr std::uint32_t kInteractiveStep = 0xFFFFFFFA;
inline constexpr std::uint32_t kBatchStep = 0xFFFFFFFB;
inline constexpr std::uint32_t kExternStep = 0xFFFFFFFC;  // Only in history that was imported.
// From here up to those, ids are made up for sbcast.
inline constexpr std::uint32_t kFirstCopyStep = 0x80000000;

// "0", "batch", "extern" or "interactive".
std::string StepName(std::uint32_t step);
// "42.0"
std::string StepLabel(std::uint32_t job, std::uint32_t step);
std::optional<std::uint32_t> ParseStepName(std::string_view text);

// Steps in several components of a job run as one: `next` gets the ranks and node positions that follow.
void JoinSteps(pb::StepCredential& whole, const pb::StepCredential& next);
// With every node and rank, but with the ids and shape of the part that is on this node.
pb::Step StepSeenFrom(const pb::Step& step, std::uint32_t node);
// What MPI calls it. It is the same on every node.
std::string WorldName(const pb::Step& step);

// The script of a batch job that has started, as a step. It has no record of its own.
pb::Step BatchStepOf(const pb::Job& job);

// The position of each rank's node.
std::vector<std::uint32_t> NodesOfRanks(const pb::Step& step);
std::uint32_t CpusOf(const pb::Step& step);

// The higher is the worse: a status, or 128 and a signal, as a shell gives them.
inline std::uint32_t Badness(std::uint32_t exit_code, std::uint32_t signal) {
  return signal != 0 ? 128 + signal : exit_code;
}

void AddUsage(pb::Usage& total, const pb::Usage& part, const std::string& node);

// The text that --label puts before a line.
std::string RankLabel(std::uint32_t rank, std::uint32_t tasks);

Result<pb::TaskLaunch::Mpi> ParseMpi(std::string_view text);

}  // namespace sluice
