// The standard streams of a node's tasks: to and from srun, files, or a terminal.
#pragma once

#include <deque>
#include <map>
#include <string>

#include "stepd/shepherd/task_launch.h"
#include "stepd/shepherd/uplink.h"

namespace sluice {

class TaskStreams {
 public:
  TaskStreams(const StepPart& part, Uplink& uplink) : part_(part), uplink_(uplink) {}

  // Once for each task, in order. Returns the task's own ends.
  Result<StandardStreams> Open(std::uint32_t rank);

  // `counted` input is srun's, which sends only so far ahead of input_taken. Other input is dropped if too much waits.
  void AddInput(std::string_view data, bool counted);
  void EndInput() { input_ended_ = true; }
  std::uint64_t input_taken() const;
  void Resize(const pb::WindowSize& size) const;

  void Prepare(Poller& poller);
  // Passes on what a task has written so far, and returns whether there was room for all of it.
  bool CatchUp(std::size_t task);
  // The same for every task, once they have all gone.
  bool Drain();

 private:
  struct Source {
    std::size_t task;
    std::uint32_t rank;
    bool is_error;
    Fd pipe;
    int file = -1;        // Where it goes, with labels, if not to srun.
    std::string partial;  // The line that is not yet whole.
  };
  struct Sink {
    Fd pipe;
    std::uint64_t written = 0;
  };

  Result<StandardStreams> OpenTerminal();
  Result<Fd> OpenInput(std::uint32_t rank);
  Result<Fd> OpenSource(const pb::Route& route, std::uint32_t rank, bool is_error);
  std::string PathFor(const pb::Route& route, std::uint32_t rank) const;
  // Returns whether there may be more.
  bool Read(Source& source);
  void Pass(const Source& source, std::string data);
  void Write(Sink& sink);

  const StepPart& part_;
  Uplink& uplink_;
  std::size_t tasks_ = 0;
  std::deque<Source> sources_;
  std::size_t next_source_ = 0;  // So that each has its turn when there is room for only a few.
  std::map<std::string, Fd> files_;
  std::deque<Sink> sinks_;
  Fd terminal_;
  std::string input_;  // From `input_start_` on.
  std::uint64_t input_start_ = 0;
  std::uint64_t counted_input_ = 0;
  bool input_ended_ = false;
};

}  // namespace sluice
