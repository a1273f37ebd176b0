#include "net/loop.h"

#include <thread>
#include <utility>  // Boost 1.74 needs it, and does not include it.
#include <vector>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

namespace sluice {

namespace asio = boost::asio;

struct Loop::State {
  asio::io_context context;
  asio::executor_work_guard<asio::io_context::executor_type> work{context.get_executor()};
  std::vector<std::jthread> threads;
};

Loop::Loop() : state_(std::make_unique<State>()) {}
Loop::~Loop() { Stop(); }

void Loop::Post(Task task) { asio::post(state_->context, std::move(task)); }
void Loop::Run() { state_->context.run(); }
void Loop::Stop() { state_->context.stop(); }
asio::io_context& Loop::context() { return state_->context; }

void Loop::RunOnThreads(int count) {
  for (int thread = 0; thread < count; ++thread)
    state_->threads.emplace_back([&context = context()] { context.run(); });
}

struct Timer::State {
  asio::steady_timer timer;
  std::uint64_t setting = 0;  // Asio cannot recall a wait that has already expired.
};

Timer::Timer(Loop& loop) : state_(std::make_shared<State>(State{asio::steady_timer(loop.context())})) {}
Timer::~Timer() = default;

void Timer::After(std::chrono::nanoseconds delay, Task task) {
  state_->timer.expires_after(delay);
  state_->timer.async_wait([weak = std::weak_ptr(state_), setting = ++state_->setting,
                            task = std::move(task)](const boost::system::error_code& /*error*/) {
    const std::shared_ptr<State> state = weak.lock();
    if (state && state->setting == setting) task();
  });
}

void Timer::Cancel() {
  ++state_->setting;
  state_->timer.cancel();
}

}  // namespace sluice
