// An event loop. Asio is slow to compile, so it stays behind this header.
#pragma once

#include <chrono>
#include <functional>
#include <memory>

namespace boost::asio {
class io_context;
}

namespace sluice {

using Task = std::function<void()>;

class Loop {
 public:
  Loop();
  ~Loop();

  // From any thread.
  void Post(Task task);
  // Runs tasks on the calling thread until Stop.
  void Run();
  // Runs them on new threads, which are joined when the loop is destroyed.
  void RunOnThreads(int count);
  void Stop();

  boost::asio::io_context& context();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// For use on its loop's thread. A task that was cancelled or replaced does not run.
class Timer {
 public:
  explicit Timer(Loop& loop);
  ~Timer();

  void After(std::chrono::nanoseconds delay, Task task);
  void Cancel();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace sluice
