// How much of what a job was given it used, and what it might have asked for.
#pragma once

#include <optional>
#include <string>

#include "model/times.h"
#include "proto/job.pb.h"

namespace sluice {

// Of an attempt that ran and has ended.
struct Efficiency {
  explicit Efficiency(const pb::Job& job);

  // From 0 to 1: how busy its GPUs were where that is known, and else the better used of its CPUs and memory.
  double Overall() const;

  double seconds;
  double cpus;
  double cpu_seconds;
  double memory_bytes;  // These two are summed over its nodes.
  double peak_bytes;
  double gpus;
  double billing;
  std::optional<double> gpu_busy;  // From 0 to 1.
};

// "--mem=3G --time=0:40:00". It has a margin, and asks for more than the job had only if that is what ended it.
std::string FittingRequest(const pb::Job& job);

// What seff prints.
std::string DescribeEfficiency(const pb::Job& job, const std::string& cluster);

}  // namespace sluice
