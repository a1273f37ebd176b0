// The server through which a node's MPI ranks find the others. Nodes exchange what they know through srun.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "stepd/shepherd/task_launch.h"
#include "stepd/shepherd/uplink.h"

namespace sluice {

class Mpi {
 public:
  virtual ~Mpi() = default;

  // Gives a task that is about to start what it needs to reach the server.
  virtual Status Admit(TaskSetup& task) = 0;
  virtual void Prepare(Poller& poller) = 0;
  // A Fence or a Letter.
  void Receive(const pb::ToStep& message);

 protected:
  Mpi(const StepPart& part, Uplink& uplink) : part_(part), uplink_(uplink) {}

  // With what every node brought to it, run together.
  virtual void FenceIsComplete(const std::string& name, std::string data) = 0;
  virtual void ReadLetter(const pb::Letter& /*letter*/) {}
  void Abort(int status);

  const StepPart& part_;
  Uplink& uplink_;

 private:
  std::string pieces_;
};

// Null for a step that uses none.
Result<std::unique_ptr<Mpi>> StartMpi(const StepPart& part, Uplink& uplink);

std::unique_ptr<Mpi> MakePmiServer(const StepPart& part, Uplink& uplink);
Result<std::unique_ptr<Mpi>> StartPmixServer(const StepPart& part, Uplink& uplink);

}  // namespace sluice
