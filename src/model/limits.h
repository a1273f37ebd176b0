// The sizes past which input is refused. docs/limits.md lists them for users.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sluice {

inline constexpr std::size_t kKiB = 1024;
inline constexpr std::size_t kMiB = 1024 * kKiB;

inline constexpr std::size_t kMaxScriptBytes = 4 * kMiB;
inline constexpr std::size_t kMaxEnvironmentBytes = 2 * kMiB;
inline constexpr std::size_t kMaxDetailsBytes = 1 * kMiB;   // A job's arguments, paths and comment together.
inline constexpr std::size_t kMaxRequestBytes = 64 * kKiB;  // Its constraints, node lists and so on together.
inline constexpr std::size_t kMaxNameBytes = 1024;
inline constexpr std::size_t kMaxMessageBytes = 8 * kMiB;  // From a command to a daemon.
inline constexpr std::size_t kMaxReplyBytes = 256 * kMiB;
inline constexpr std::size_t kMaxConfigBytes = 64 * kMiB;  // With all that it includes.

inline constexpr std::size_t kMaxLineBytes = 1 * kMiB;      // Of a task, for it to be kept whole.
inline constexpr std::size_t kInputWindowBytes = 1 * kMiB;  // How far srun reads ahead of the slowest task.

inline constexpr std::size_t kMaxIndexRanges = 32'768;  // The separate runs among an array's waiting tasks.
inline constexpr std::size_t kMaxJobsNamed = 200'000;   // In one command, or one dependency.
inline constexpr std::size_t kConditionsPerJob = 50;    // For each of MaxJobCount, over the whole queue.
inline constexpr int kMaxAccountDepth = 64;
inline constexpr int kMaxComponents = 128;

inline constexpr std::size_t kMaxHosts = 262'144;
inline constexpr std::size_t kMaxHostNameBytes = 255;
inline constexpr std::size_t kMaxNodesOnOneMachine = 512;  // For `sluice up`.
inline constexpr std::size_t kMaxNodesCreatedAtOnce = 1024;
inline constexpr std::size_t kMaxPartitions = 1024;  // Past which scontrol creates no more.
inline constexpr std::size_t kMaxConstraintTerms = 256;
inline constexpr int kMaxNesting = 16;  // Of parentheses in a constraint, and of Include.
inline constexpr std::size_t kMaxGresKinds = 32;
inline constexpr std::size_t kMaxLicenceKinds = 1024;
inline constexpr std::size_t kMaxReservations = 1000;
inline constexpr std::size_t kMaxMailsWaiting = 2000;  // For each user.
inline constexpr std::size_t kMaxLuaBytes = 256 * kMiB;
inline constexpr int kMaxJobsForLua = 100'000;  // In slurm.jobs.
inline constexpr std::size_t kMaxColumnWidth = 4096;

inline constexpr std::uint32_t kMaxImportedId = 1 << 30;
inline constexpr std::uint32_t kMaxCoresPerNode = 2048;
inline constexpr std::uint32_t kMaxDevicesPerType = 64;
inline constexpr std::uint32_t kMaxCount = 1 << 24;                     // Of a job's nodes, tasks or CPUs.
inline constexpr std::uint64_t kMaxMegabytes = std::uint64_t{1} << 36;  // 64 PiB.

}  // namespace sluice
