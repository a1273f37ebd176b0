#include "cli/steps/printer.h"

#include <sys/eventfd.h>

#include <thread>

namespace sluice {

void Printer::Write(int fd, std::string text, Done done) {
  if (text.empty() && idle()) return done(0);
  if (!shared_) {
    shared_ = std::make_shared<Shared>();
    shared_->bell = Fd(eventfd(0, EFD_CLOEXEC));
    std::thread(&Shared::Serve, shared_).detach();
  }
  waiting_.push_back(std::move(done));
  const std::lock_guard lock(shared_->mutex);
  shared_->texts.emplace_back(fd, std::move(text));
  shared_->work.notify_one();
}

void Printer::Shared::Serve() {
  std::unique_lock lock(mutex);
  while (true) {
    work.wait(lock, [this] { return !texts.empty(); });
    const std::pair<int, std::string> next = std::move(texts.front());
    texts.pop_front();
    lock.unlock();
    const int error = WriteAll(next.first, next.second) ? 0 : errno;
    lock.lock();
    results.push_back(error);
    if (results.size() == 1) eventfd_write(bell.get(), 1);
  }
}

void Printer::Prepare(Poller& poller) {
  if (idle()) return;
  poller.Watch(shared_->bell.get(), POLLIN, [this] {
    eventfd_t rings = 0;
    eventfd_read(shared_->bell.get(), &rings);
    std::unique_lock lock(shared_->mutex);
    const std::deque<int> results = std::exchange(shared_->results, {});
    lock.unlock();
    for (const int error : results) {
      const Done done = std::move(waiting_.front());
      waiting_.pop_front();
      done(error);
    }
  });
}

}  // namespace sluice
