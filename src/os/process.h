// This process, its host, and the programs that it starts.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/environment.h"
#include "model/times.h"
#include "os/fd.h"

namespace sluice {

Time Now();
// Up to the first dot.
std::string HostName();
std::string RandomBytes(std::size_t count);

// Lowers the priority of the calling thread, and of those that it starts.
void GiveWayToOtherThreads();

// Unset if the variable is missing or empty.
std::optional<std::string> GetVariable(const char* name);
Environment CurrentEnvironment();

// The path of the program called `name` that lies beside this one.
std::string SiblingProgram(std::string_view name);

// As execve takes them. The pointers last as long as `strings`.
std::vector<char*> CStrings(std::span<const std::string> strings);

struct SpawnOptions {
  int output = STDOUT_FILENO;
  int errors = STDERR_FILENO;
  std::string folder = "/";
  int input = -1;
  const Environment* environment = nullptr;  // In place of this process's.
};
// Starts a program in a session of its own, with none of this process's other descriptors.
Result<pid_t> Spawn(const std::vector<std::string>& command, const SpawnOptions& options);
// Runs a program to its end and returns what it printed.
Result<std::string> OutputOf(const std::vector<std::string>& command);

bool EndsWithin(pid_t pid, std::chrono::milliseconds patience);

// Asks the processes to stop, waits until they have, and kills those that outlast `patience`.
void StopProcesses(std::span<const pid_t> pids, std::chrono::milliseconds patience);

}  // namespace sluice
